from collections import Counter

import pytest

from dtsm_dask.errors import CorpusError, SettingsError
from dtsm_dask.language.detection import detect_foreign_language
from dtsm_dask.store.summary import summarise_status
from tests.support import read_build_status

GERMAN = "Der Hund und die Katze sind in dem Garten.\nDie Bauern ernten den Weizen.\n"
SETTINGS = {"until": "counts", "min_count": 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("le chat de la voisine est dans le jardin et il dort", "fr"),
        ("собака и кошка были в саду но она уже не спит", "ru"),
        ("农民种小麦 工人修道路", "zh"),
        ("私は図書館で本を読む", "ja"),
        ("ውሻው ድመቷን አሳደደ ገበሬው ስንዴ", ""),
        ("the café and the naïve chef de la maison", None),
        ("dog chase cat farmer grow wheat", None),
        ("a b c d e i o u w1 w2", None),
        ("", None),
    ],
)
def test_detect_foreign_language_needs_evidence(text, expected):
    assert detect_foreign_language(Counter(text.split())) == expected


@pytest.mark.parametrize("corpus", [GERMAN, [line.split() for line in GERMAN.splitlines()]])
def test_build_requires_language_of_foreign_corpus(build, corpus):
    with pytest.raises(CorpusError, match="--language de"):
        build(corpus, **SETTINGS)
    assert "und" in build(corpus, language="en", **SETTINGS).words
    assert "und" not in build(corpus, language="deu", **SETTINGS).words


def test_build_rejects_invalid_language_code(build):
    with pytest.raises(SettingsError, match="language code"):
        build(GERMAN, language="cz", stop_words="none")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        (
            "en",
            'Far\xadmers ﬁnd <a href="x y">sea @-@ horses</a> &amp; www.a.org dog \'s <unk> food',
        ),
        ("fr", "L’homme mange-t-il l'orange d'Italie?"),
        ("zh", "农民种小麦，孩子喝牛奶。"),
        ("az", "İnsan IŞIQ Qapı"),
    ],
)
def test_query_has_terms_of_corpus(build, language, text):
    model = build(
        f"{text}\n",
        language=language,
        stop_words="none",
        min_count=1,
        weighting="count",
        method="none",
    )
    query = model.parse_query(text)
    assert set(query["term"][query["status"] == "used"]) == set(model.words)
    assert "unknown" not in set(query["status"])


def test_summary_counts_removed_items(build, tmp_path):
    build("Dogs <unk> chase http://a.org cats <unk>.\n", tmp_path, **SETTINGS)
    lines = summarise_status(read_build_status(tmp_path))
    assert "  Removed or decoded in plain text: URLs (1), placeholders (2)." in lines
