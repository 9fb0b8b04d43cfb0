"""Classify files by name: compression codec, container type, and corpus text or auxiliary."""

import re
from functools import lru_cache
from typing import Literal

type ContainerType = Literal["zip", "tar", "parquet"]

_TARBALL_CODECS = frozendict(tgz="gzip", tbz="bz2", tbz2="bz2", txz="xz", tzst="zstd")
_CODECS = _TARBALL_CODECS | frozendict(
    gz="gzip", bz2="bz2", zst="zstd", zstd="zstd", xz="xz", lzma="lzma", lz4="lz4"
)
_CONTAINER_TYPES: frozendict[str, ContainerType] = frozendict(
    zip="zip", tar="tar", parquet="parquet"
)

_HIDDEN_PATH = re.compile(r"(^|/)(\.|~\$|__MACOSX/)|~$")
_METADATA_FILE_NAME = re.compile(
    r"(\d*_?read[_-]?me([ _-].*)?|liesmich|licen[cs]e|(?-i:LICEN[CS]E[ _-].*)|copying|copyright"
    r"|changelog|citation|contributing"
    r"|(.*\.|file_?)?index|contents|manifest|_?metadata|dataset_infos?|_success"
    r"|(md5|sha\d+|check)sums?)"
    r"(\.[a-z]\w*)*",
    re.IGNORECASE,
)
# The tables beside `*-sentences.txt` in a download from the Leipzig Corpora Collection.
_LEIPZIG_TABLE = re.compile(
    r"((^|/)[a-z]{3}[-_][^/]*(_\d{4}|\d[KM])[^/]*[-/](words|sources|meta|sentences_tagged)"
    r"|(^|[-/])(co_[ns]|inv_(w|so)|sim_w_co|words_pos_base))\.txt(\.\w+)?$"
)
_NON_CORPUS_SUFFIX = re.compile(
    r"html?|css|js|xslt?|xsd|dtd|rn[gc]|pdf|docx?|odt|rtf|xlsx?|csv|png|jpe?g|gif|svg|ico"
    r"|wav|mp[34]|py|sh|bat|exe|jar|ya?ml|toml|ini|db|sql|bak|log|md5|sha\d+"
)
_URL_QUERY = re.compile(r"\?[^/]*=.*")


def get_compression_codec(path: str) -> str | None:
    """Return the codec that the last suffix of ``path`` indicates, or ``None``."""
    return _CODECS.get(_split_suffixes(path)[-1])


def get_content_suffix(path: str) -> str:
    """Return the suffix of ``path`` after decompression, such as "txt" for ``a.TXT.gz``."""
    return _split_suffixes(path)[-2 if get_compression_codec(path) else -1]


def get_container_type(path: str) -> ContainerType | None:
    """Return the container format that the suffixes of ``path`` indicate, or ``None``."""
    if _split_suffixes(path)[-1] in _TARBALL_CODECS:
        return "tar"
    return _CONTAINER_TYPES.get(get_content_suffix(path))


def is_archive(path: str) -> bool:
    return get_container_type(path) in ("zip", "tar")


def is_auxiliary_file(path: str, glob_pattern: str = "") -> bool:
    """Return whether ``path`` is hidden, is corpus metadata or has a non-corpus suffix.

    ``path`` is relative to a directory or an archive. The suffix of ``glob_pattern``, as in
    ``*.csv``, counts as a corpus suffix.
    """
    suffix = get_content_suffix(path)
    if _NON_CORPUS_SUFFIX.fullmatch(suffix) and suffix != get_content_suffix(glob_pattern):
        return True
    if _LEIPZIG_TABLE.search(path):
        return True
    return is_hidden(path) or bool(_METADATA_FILE_NAME.fullmatch(path.rpartition("/")[2]))


def is_hidden(path: str) -> bool:
    """Return whether ``path`` is a dotfile, an editor's backup or macOS metadata."""
    return bool(_HIDDEN_PATH.search(path))


def escape_invalid_utf8(name: str) -> str:
    """Backslash-escape the undecodable bytes of ``name``, so that it can be stored and printed."""
    return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


@lru_cache(maxsize=64)  # Each file is classified many times in a row.
def _split_suffixes(path: str) -> tuple[str, ...]:
    """Return the lower-case suffixes of ``path``, preceded by "" so that there is at least one."""
    file_name = _URL_QUERY.sub("", path).rpartition("/")[2]
    return ("", *file_name.lower().split(".")[1:])
