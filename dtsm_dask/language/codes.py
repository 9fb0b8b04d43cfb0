"""Map BCP 47 tags and ISO 639 codes to the codes that name the language resources."""

from functools import cache

lazy from langcodes import Language

# CLDR's preferred code is not the one that simplemma, Snowball and spaCy use.
_ALIASES = frozendict(no="nb", fil="tl")


@cache
def normalise_language_code(tag: str) -> str | None:
    """Return the code for a ``tag`` such as "de", "deu" or "de-AT", or None if it is invalid."""
    if tag == "en":  # The default needs no registry.
        return tag
    try:
        language = Language.get(tag.strip())
    except ValueError:
        return None
    code = language.prefer_macrolanguage().language or "und"
    return _ALIASES.get(code, code) if language.is_valid() else None
