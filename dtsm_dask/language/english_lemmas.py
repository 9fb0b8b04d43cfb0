"""Context-free English lemmas: simplemma's dictionary, checked against the Brill lexicon.

The dictionary also expands abbreviations ("LF" to "loaf") and has obsolete and back-formed lemmas
("playe", "unmarry"). An entry is therefore used only if the form is an inflection of it.
"""

import re
from collections.abc import Callable

from dtsm_dask.language.brill_lexicon import load_penn_tags

type LemmaLookup = Callable[[str], str | None]

_SHORT_SYLLABLE = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")
_INFLECTION = re.compile("(?:s|ed|ing|er|est)$")
_INFLECTED_TAG = re.compile("VB.|NNS|(?:JJ|RB)[RS]|PRP|DT|MD")
_VERB_PREFIXES = frozenset({"co", "de", "pre", "re"})
_BOUND_PREFIXES = _VERB_PREFIXES | {"anti", "counter", "inter", "micro", "multi", "non", "post"}
_PLURAL_SUFFIXES = ("doms", "isms", "ists", "ments", "nces", "ships", "tions")
_MAX_ACRONYM_LENGTH = 3
_MIN_RARE_IRREGULAR_LENGTH = 4


def find_english_lemma(form: str, look_up_lemma: LemmaLookup) -> str:
    """Return the lemma of ``form``, or else ``form``. ``look_up_lemma`` queries the dictionary."""
    if "-" in form:
        return _find_compound_lemma(form, look_up_lemma)
    word, lemma = form.lower(), look_up_lemma(form)
    if lemma is None:
        return form[:-1] if form.endswith(_PLURAL_SUFFIXES) else form
    if lemma.lower() == word:
        return lemma
    tags = load_penn_tags()
    is_name = tags.get(form) == "NNP" and (form.isupper() or not (word in tags or word[-1] == "s"))
    if is_name or (form.isupper() and len(form) <= _MAX_ACRONYM_LENGTH):
        return form
    tag, suffix = tags.get(word, ""), _INFLECTION.search(word)
    stems = list_stems(word, suffix[0]) if suffix else []
    if lemma.lower() in stems:
        return _choose_stem(word, lemma, stems) or form
    if tag:
        return lemma if _INFLECTED_TAG.fullmatch(tag) else form
    # A rare irregular form, such as "oarsmen", and not an abbreviation or a name.
    is_similar = lemma[:2] == form[:2] and len(lemma) <= len(form) + 2
    return lemma if is_similar and len(form) >= _MIN_RARE_IRREGULAR_LENGTH else form


def list_stems(word: str, suffix: str) -> list[str]:
    """Return the words that could inflect to ``word`` by ``suffix``, the most likely first."""
    if suffix == "s":
        if not word.endswith("s") or word.endswith("ss"):
            return []
        if word.endswith("ies"):
            return [word[:-3] + "y", word[:-1]]
        has_es = word.endswith(("ses", "xes", "zes", "ches", "shes", "oes"))
        return [word[:-1], word[:-2]] if has_es else [word[:-1]]
    stem = word.removesuffix(suffix)
    if stem == word or len(stem) < 2:
        return []
    if stem.endswith("i"):
        return [stem[:-1] + "y", stem + "e", stem]
    if stem[-1] == stem[-2]:
        return [stem, stem[:-1], stem + "e"]
    # "hop" would double its consonant, so "hoped" is from "hope".
    return [stem + "e"] if _SHORT_SYLLABLE.fullmatch(stem) else [stem, stem + "e"]


def _choose_stem(word: str, lemma: str, stems: list[str]) -> str | None:
    """Return ``lemma`` if it is attested, or else an attested one of ``stems``.

    Return None if ``word`` only looks inflected, as "unmarried" and "torus" do.
    """
    tags = load_penn_tags()
    tag = tags.get(word, "")
    if tag == "NN" and word.endswith(("ed", "er")):
        return None
    if lemma.lower() in tags or lemma.istitle():
        return lemma
    for stem in stems:
        # "secreted" is not from "secret", nor "parsing" from "pars".
        is_verb_in_se = word[-1] != "s" and stem.endswith("s") and not stem.endswith("ss")
        if tags.get(stem, "JJ") != "JJ" and len(stem) > 2 and not is_verb_in_se:
            return stem
    is_negated_participle = word.startswith("un") and word.endswith("ed") and tag != "VBD"
    is_base_form = tag in ("NN", "JJ") or word.endswith("us")
    return None if is_base_form or is_negated_participle else lemma


def _find_compound_lemma(form: str, look_up_lemma: LemmaLookup) -> str:
    """Prefer the spelling without the hyphen, and lemmatise only the head of a noun or verb."""
    prefix, _, head = form.rpartition("-")
    if not (head.isalpha() and prefix.isalpha()):
        return form
    if head.endswith("s") or prefix.lower() in _VERB_PREFIXES:
        head = find_english_lemma(head, look_up_lemma).lower()
    closed, hyphenated = f"{prefix}{head}".lower(), f"{prefix}-{head}"
    # The hyphen distinguishes "re-sign" and "A-side" from other words.
    may_be_distinct = len(prefix) == 1 or (prefix.lower() == "re" and head[0] != "e")
    if may_be_distinct or look_up_lemma(closed) != closed:
        return hyphenated
    is_established = load_penn_tags().get(hyphenated.lower()) == "JJ" or look_up_lemma(hyphenated)
    return hyphenated if is_established and prefix.lower() not in _BOUND_PREFIXES else closed
