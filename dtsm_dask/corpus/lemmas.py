"""Repair the forms and lemmas that an annotated corpus provides."""

import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.language.lemma_cache import lemmatise_cached
from dtsm_dask.language.lemmatiser import can_lemmatise
from dtsm_dask.utils.arrow import is_in, match_pattern, to_bool_array

_BRACKETS = frozendict(
    {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
)
_EMPTY_VALUES = ("", " ", "_", "-", "--", "|", "||")
# What TreeTagger, spaCy 2, the Sketch Engine and others write for a word that they do not know.
PLACEHOLDER_LEMMAS = frozenset(
    {"-PRON-", "-pron-", "UNKNOWN", "__UNDEF__"}
    | {
        f"{opening}{spelling}{closing}"
        for opening, closing in ("<>", "()", "[]")
        for name in ("unknown", "unk", "number", "num", "none", "nolem")
        for spelling in (name, name.upper())
    }
)


def repair_types(types: pa.Table, language: str) -> pa.Table:
    """Return ``types`` with literal brackets, and with a lemma for each word.

    A placeholder such as ``<unknown>`` is replaced by the form. A missing lemma is computed as for
    plain text if there is a lemmatiser for ``language``, and is null otherwise.
    """
    forms, lemmas = (types[name].combine_chunks() for name in ("form", "lemma"))
    if (is_bracket := is_in(forms, list(_BRACKETS))).any():
        brackets = [_BRACKETS[form] for form in forms.filter(is_bracket).to_pylist()]
        forms = pc.replace_with_mask(forms, is_bracket, pa.array(brackets))
    if (is_placeholder := is_in(lemmas, PLACEHOLDER_LEMMAS) | is_bracket).any():
        lemmas = pc.if_else(is_placeholder, forms, lemmas)
    is_missing = is_in(lemmas, _EMPTY_VALUES) | to_bool_array(lemmas.is_null())
    # Punctuation often lacks a lemma, and must not cause the dictionary to be loaded.
    is_missing[is_missing] = match_pattern(forms.filter(is_missing), r"\pL")
    if is_missing.any():
        lemmas = pc.replace_with_mask(
            lemmas, is_missing, _compute_lemmas(forms.filter(is_missing), language)
        )
    return types.set_column(0, "form", forms).set_column(1, "lemma", lemmas)


def _compute_lemmas(forms: pa.Array, language: str) -> pa.Array:
    if not can_lemmatise(language):
        return pa.nulls(len(forms), pa.string())
    encoded_forms = forms.dictionary_encode()  # A form occurs once per tag.
    return lemmatise_cached(encoded_forms.dictionary, language).take(encoded_forms.indices)
