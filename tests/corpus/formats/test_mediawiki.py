from xml.sax.saxutils import escape

import pytest

from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences

SITE_INFO = """<siteinfo><sitename>Wiki</sitename><namespaces>
<namespace key="0" case="first-letter" /><namespace key="1" case="first-letter">Talk</namespace>
<namespace key="14" case="first-letter">Kategorie</namespace></namespaces></siteinfo>"""


def format_page(*revisions, title="Dog", fields="<ns>0</ns>"):
    texts = "".join(
        f"<revision><id>9</id><comment>An edit</comment><text>{escape(text)}</text></revision>"
        for text in revisions
    )
    return f"  <page>\n<title>{title}</title>{fields}<id>1</id>{texts}</page>\n"


def format_dump(*pages):
    root_tag = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">'
    return f"{root_tag}{SITE_INFO}{''.join(pages)}</mediawiki>\n"


@pytest.mark.parametrize("block_bytes", [150, 10**6])
def test_mediawiki_reads_last_revision_of_articles(tmp_path, block_bytes):
    pages = [
        format_page("Old text", "Dogs bark[[Kategorie:Tier|Hund]]"),
        format_page("Chat", title="Talk:Dog", fields="<ns>1</ns>"),
        format_page("Chat", title="Talk:Dog", fields=""),
        format_page("#WEITERLEITUNG [[Dog]]", fields="<ns>0</ns><redirect title='Dog'/>"),
        format_page("#redirect [[Dog]]"),
        format_page(""),
        format_page("Cats purr\n\nCats sleep", title="Cats: A Musical", fields=""),
    ]
    (path := tmp_path / "a.xml").write_text(format_dump(*pages))
    actual = read_sentences(path, block_bytes=block_bytes)
    assert actual == [["Dogs", "bark"], ["Cats", "purr"], ["Cats", "sleep"]]
    assert read_documents(path, block_bytes=block_bytes) == [
        (0, {"id": "1", "title": "Dog"}),
        (1, {"id": "1", "title": "Cats: A Musical"}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_dump(format_page("a"))[:-30], "line 3: the dump ends inside"),
        (format_dump(format_page("a", title="R&D")), "line 3: malformed <page>"),
        (format_dump(format_page("a").replace("<page>", "<pag>")), "outside a <page>"),
    ],
    ids=["truncated", "malformed", "lost-tag"],
)
def test_mediawiki_rejects_corrupt_dump(tmp_path, text, message):
    (path := tmp_path / "a.xml").write_text(text)
    with pytest.raises(CorpusError, match=message):
        read_sentences(path)
