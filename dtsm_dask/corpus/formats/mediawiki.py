"""MediaWiki's XML export, the format of the Wikipedia dumps. Each article is a document."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from lxml import etree

from dtsm_dask.corpus.formats.base import ParseError, ReadOptions
from dtsm_dask.corpus.formats.plain_text import PlainTextReader
from dtsm_dask.corpus.formats.records import RecordReader, TextRecord
from dtsm_dask.corpus.parsing.wikitext import extract_prose

_ROOT_TAG = re.compile(r"\s*(<[?!][^>]*>\s*)*<mediawiki[\s>]")
_NAMESPACE = re.compile(r"""<namespace key=["'](-?\d+)["'][^>/]*>([^<]+)<""")
# Every wiki accepts these names of the file and category namespaces, besides its own.
_CANONICAL_NAMESPACES = frozenset({"file", "image", "category"})
_HIDDEN_NAMESPACE_KEYS = ("6", "14")
_PAGE_START, _PAGE_END = b"<page>", b"</page>"
_PAGE_BOUNDARY = re.compile(rb"</page>\s*(?=<page>)")
_PAGE_CONTENT_TAG = re.compile(rb"</(page|revision|text)>")


@dataclass(frozen=True)
class MediaWikiReader(RecordReader):
    """A reader for the last revision of each page in the main namespace, except redirects.

    Attributes
    ----------
    namespaces
        The lower-case names of all other namespaces. Old dumps have them only in the titles.
    hidden_namespaces
        The lower-case names of the namespaces of files and categories.
    """

    namespaces: frozenset[str]
    hidden_namespaces: frozenset[str]

    @staticmethod
    def detect_format(sample: str) -> bool:
        return bool(_ROOT_TAG.match(sample))

    @classmethod
    def from_sample(cls, sample: str, options: ReadOptions) -> Self:
        names = {key: html.unescape(name).lower() for key, name in _NAMESPACE.findall(sample)}
        hidden_names = {names[key] for key in _HIDDEN_NAMESPACE_KEYS if key in names}
        return cls(
            PlainTextReader(options.language),
            _CANONICAL_NAMESPACES | set(names.values()),
            _CANONICAL_NAMESPACES | hidden_names,
        )

    def find_boundary(self, data: bytes, start: int) -> int | None:
        # Wikitext is escaped, so these tags cannot occur inside a page.
        match = _PAGE_BOUNDARY.search(data, start)
        return match.end() if match else None

    def iterate_records(self, data: bytes) -> Iterator[TextRecord]:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
        for start, end in _find_pages(data):
            try:
                page = etree.fromstring(data[start:end], parser)
            except etree.XMLSyntaxError as error:
                reason = error.msg.partition(", line")[0]
                raise ParseError(f"malformed <page> ({reason}). Fix the file.", start) from None
            if wikitext := self._get_article_text(page):
                text = extract_prose(wikitext, self.hidden_namespaces).replace("\r", "\n")
                attributes = {
                    name: value for name in ("id", "title") if (value := page.findtext(name))
                }
                yield TextRecord(start, text.encode(), attributes)

    def _get_article_text(self, page: etree.Element) -> str:
        """Return the wikitext of ``page``, or "" if it is not an article."""
        if (namespace_key := page.findtext("ns")) is not None:
            is_article = namespace_key.strip() == "0"
        else:
            prefix, colon, _ = page.findtext("title", "").lower().partition(":")
            is_article = not colon or prefix not in self.namespaces
        wikitext = page.findtext("revision[last()]/text", "")
        is_redirect = page.find("redirect") is not None or wikitext[:9].upper() == "#REDIRECT"
        is_wikitext = page.findtext("revision[last()]/model", "wikitext") == "wikitext"
        return wikitext if is_article and is_wikitext and not is_redirect else ""


def _find_pages(data: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and end offset of each ``<page>``. Raise ``ParseError`` for a partial one."""
    end = 0
    while True:
        start = data.find(_PAGE_START, end)
        if match := _PAGE_CONTENT_TAG.search(data, end, len(data) if start < 0 else start):
            raise ParseError(f"</{match[1].decode()}> is outside a <page>.", match.start())
        if start < 0:
            return
        end = data.find(_PAGE_END, start) + len(_PAGE_END)
        if end < start + len(_PAGE_END):
            raise ParseError("the dump ends inside this <page>. Download it again.", start)
        yield start, end
