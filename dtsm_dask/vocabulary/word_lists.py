"""Load word lists from the user's files, and the stop lists included in the package."""

from collections.abc import Sequence

from dtsm_dask.corpus.parsing.delimited_text import decode_utf8_text
from dtsm_dask.errors import SettingsError, describe_io_error
from dtsm_dask.language.normaliser import fold_case
from dtsm_dask.language.profiles import load_language_profile, load_thesis_stop_words
from dtsm_dask.utils.urls import resolve_location
from dtsm_dask.vocabulary.word_list_parser import parse_word_list


def read_entries(source: str | Sequence[str] | None, setting: str) -> list[str]:
    """Return the sorted, distinct entries of ``source``: a file's path or URL, or a sequence.

    ``setting`` is the name that error messages give for ``source``.
    """
    raw_entries = _read_file(source, setting) if isinstance(source, str) else source or ()
    # An entry without a letter cannot match any term.
    entries = {" ".join(entry.split()) for entry in raw_entries if any(map(str.isalpha, entry))}
    if isinstance(source, str) and not entries:
        raise SettingsError(
            f"{setting}: {source} has no words. Check that the file is not empty or truncated."
        )
    return sorted(entries)


def load_stop_words(source: str | Sequence[str], language: str) -> frozenset[str]:
    """Return the case-folded stop words for ``source``, a value of the ``stop_words`` setting."""
    if source == "none":
        return frozenset()
    if source == "thesis":
        return load_thesis_stop_words()
    if source != "default":
        return frozenset(fold_case(" ".join(read_entries(source, "stop_words")), language).split())
    if function_words := load_language_profile(language).function_words:
        return function_words
    raise SettingsError(
        f"There is no default stop list for language {language!r}. "
        "Set `stop_words` to the path of a word list, or to none."
    )


def _read_file(path: str, setting: str) -> list[str]:
    filesystem, resolved_path = resolve_location(path, SettingsError)
    try:
        text = decode_utf8_text(filesystem.cat_file(resolved_path))
    except Exception as error:  # Object store clients have no common exception class.
        reason = describe_io_error(error)
        raise SettingsError(f"{setting}: cannot read the word list {path} ({reason}).") from None
    if text is None:
        raise SettingsError(f"{setting}: {path} is not UTF-8. Save it as UTF-8 text.")
    return parse_word_list(text, is_table=resolved_path.lower().endswith((".csv", ".tsv")))
