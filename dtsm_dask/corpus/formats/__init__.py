"""One reader per corpus format. To add a format, subclass ``Reader`` and add it to ``READERS``."""

import re

from dtsm_dask.corpus.formats.base import ParseError, Reader, ReadOptions, UnsupportedFormatError
from dtsm_dask.corpus.formats.bnc import BncReader
from dtsm_dask.corpus.formats.conll import ConllReader
from dtsm_dask.corpus.formats.delimited import DelimitedReader
from dtsm_dask.corpus.formats.jsonl import JsonLinesReader
from dtsm_dask.corpus.formats.mediawiki import MediaWikiReader
from dtsm_dask.corpus.formats.penn_trees import PennTreeReader
from dtsm_dask.corpus.formats.plain_text import PlainTextReader
from dtsm_dask.corpus.formats.tagged_text import TaggedTextReader
from dtsm_dask.corpus.formats.tei import TeiReader
from dtsm_dask.corpus.formats.vertical import VerticalReader

# Format detection tries the readers in this order.
READERS: frozendict[str, type[Reader]] = frozendict(
    mediawiki=MediaWikiReader,
    tei=TeiReader,
    jsonl=JsonLinesReader,
    csv=DelimitedReader,
    conllu=ConllReader,
    tagged=TaggedTextReader,
    vertical=VerticalReader,
    bnc=BncReader,
    trees=PennTreeReader,
    text=PlainTextReader,
)
# Signatures of annotation formats that would otherwise be taken for plain or vertical text.
_UNSUPPORTED_FORMATS = frozendict(
    {
        "NeGra export": r"#(?<![^\n]#)(FORMAT [34]|BOS \d+)",
        "WebAnno TSV": r"\A#FORMAT=WebAnno",
        "brat standoff": r"\AT\d+\t\S+ \d+ \d+[;\t]",
        "CHAT transcript": r"\A(@.*\n)*@Begin\s",
        "AMR": r"\n# ::snt .*\n(#.*\n)*\(",
        "Constraint Grammar": r'"<[^\n]+>"\n[ \t]+"',
        "Apertium stream": r"\A\s*\^[^$\n]+<\w+>[^$\n]*\$",
        "Praat TextGrid": r'\AFile type = "ooTextFile',
        "Shakti Standard": r"\n\d+\t\(\(\t",
    }
)
_MAX_SIGNATURE_OFFSET = 4096


def choose_reader(sample: bytes, options: ReadOptions, suffix: str) -> Reader:
    """Return the reader for a file that starts with ``sample`` and has the extension ``suffix``.

    Raise ``UnsupportedFormatError`` if no format matches, and ``ParseError`` if ``sample`` is
    binary or invalid in its format.
    """
    if b"\0" in sample[:1024]:
        raise ParseError(
            "the file contains NUL bytes, so it is not UTF-8 text. For UTF-16 without a "
            "byte-order mark, set `--encoding utf-16-le`. For a compressed or binary file, add "
            "its suffix (.gz, .bz2, .xz, .zst, .zip, .tar, .parquet)."
        )
    text = re.sub(r"\r\n?", "\n", sample.decode("utf-8", "replace")).replace("\ufeff", "")
    if options.format != "auto":
        return READERS[options.format].from_sample(text, options)
    for name, pattern in _UNSUPPORTED_FORMATS.items():
        if re.search(pattern, text[:_MAX_SIGNATURE_OFFSET]):
            raise UnsupportedFormatError(
                f"the file is in the {name} format, which is not supported. Convert it to CoNLL-U "
                "or to plain text."
            )
    for reader_class in READERS.values():
        if reader_class.can_read_file(text, suffix, options):
            return reader_class.from_sample(text, options)
    raise UnsupportedFormatError(
        "the file contains markup or JSON, but is not vertical text, BNC XML, TEI, a MediaWiki "
        "dump or JSON Lines (one object per line). Convert it, or read it as plain text with "
        "`--format text`."
    )
