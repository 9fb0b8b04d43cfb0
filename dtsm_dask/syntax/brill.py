"""The Brill lexicon, with its tags as bit masks."""

from functools import cache

from dtsm_dask.language.brill_lexicon import load_penn_tags
from dtsm_dask.syntax import tags as t


@cache
def load_lexicon() -> dict[str, int]:
    """Return the tag of each case-sensitive form."""
    tags = dict(t.PENN_TAGS)
    return {form: tags[name] for form, name in load_penn_tags().items() if name in tags}
