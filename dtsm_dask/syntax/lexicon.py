"""The most likely tag and the features of each form, from the Brill lexicon or from its suffix."""

from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtsm_dask.syntax import features as f
from dtsm_dask.syntax import tags as t
from dtsm_dask.syntax.brill import load_lexicon
from dtsm_dask.syntax.lemmas import IRREGULAR_VERBS, find_lemma
from dtsm_dask.utils.arrays import IntArray
from dtsm_dask.utils.arrow import to_bool_array

_MAX_CACHED_FORMS = 500_000
_MIN_VECTORISED_FORMS = 20_000  # Arrow hashes all known words in each call.
_OPEN_CLASS = t.NOUN | t.ADJECTIVE | t.VERB | t.UH
_PAST = t.VBD | t.VBN

PUNCTUATION_TAGS = frozendict(
    {
        form: tag
        for tag, forms in {
            t.COMMA: ",",
            t.PERIOD: ". ! ? ... …",
            t.COLON: ": ; - -- – —",
            t.QUOTE: "\" ' `` '' ` “ ” ‘ « »",
            t.LEFT_BRACKET: "( [ { -lrb-",
            t.RIGHT_BRACKET: ") ] } -rrb-",
            t.CURRENCY: "$ £ € ¥",
            t.NN: "%",
            t.CC: "& /",
        }.items()
        for form in forms.split()
    }
)
_TAG_CORRECTIONS = PUNCTUATION_TAGS | {
    "cannot": t.MD,
    "'d": t.MD,
    "there": t.RB,
    "including": t.IN,
    "according": t.IN,
    "regarding": t.IN,
    "concerning": t.IN,
    "excluding": t.IN,
    "briefly": t.RB,
    "amongst": t.IN,
    "whilst": t.IN,
    "so": t.RB,
    "yet": t.RB,
    "people": t.NNS,
    "police": t.NN,
}
_INVARIANT_VERBS = "cut put set hit let shut cost hurt spread split cast quit read beat broadcast"
_VERB_READINGS = (
    dict.fromkeys(_INVARIANT_VERBS.split(), f.CAN_BE_BASE | f.CAN_BE_VBD | f.CAN_BE_VBN)
    | dict.fromkeys(("come", "become", "run", "overcome"), f.CAN_BE_BASE | f.CAN_BE_VBN)
    | dict.fromkeys(("bit", "rose", "saw", "bore", "fell"), f.CAN_BE_VBD | f.CAN_BE_NOUN)
    | {"shot": f.CAN_BE_VBD | f.CAN_BE_VBN, "lay": f.CAN_BE_BASE, "like": f.CAN_BE_BASE}
)
_SUFFIX_TAGS = (
    {"ed": t.VBN, "ing": t.VBG, "ly": t.RB, "s": t.NNS, "ss": t.NN, "us": t.NN, "is": t.NN}
    | dict.fromkeys(("ous", "al", "ic", "ive", "ble", "ful", "less", "ish", "ary", "like"), t.JJ)
    | dict.fromkeys(("ize", "ise", "ify"), t.VB)
    | {"men": t.NNS}
)
_NAME_CODE = t.NNP.bit_length()


class _FormCache(dict[str, int]):
    """Maps a form to ``features << 8 | tag.bit_length()``, because ints convert fast to NumPy."""

    def __missing__(self, form: str) -> int:
        # Most rare forms are names or numbers, which need no analysis and would fill the cache.
        if form[:1].isupper():
            if form.lower() not in _collect_known_words():
                return _NAME_CODE
        elif form[:1].isdigit():
            return _encode_number(form)
        tag, features = _analyse_form(form)
        code = features << 8 | tag.bit_length()
        if len(self) < _MAX_CACHED_FORMS:
            self[form] = code
        return code


_FORM_CACHE = _FormCache()


def _encode_number(form: str) -> int:
    if form[-1].isalpha() and form[-1] != "s":  # As in "19th" and "3-day", unlike "1990s".
        return t.JJ.bit_length()
    return (f.YEAR << 8 if len(form) == 4 and form.isdigit() else 0) | t.CD.bit_length()


def look_up_forms(forms: pa.Array) -> tuple[IntArray, IntArray]:
    """Return the most likely tag and the features of each of ``forms``, as int64 arrays."""
    is_name = np.zeros(len(forms), bool)
    if len(forms) >= _MIN_VECTORISED_FORMS:  # The first test of `__missing__`, for ASCII forms.
        is_name = to_bool_array(pc.and_(pc.greater_equal(forms, "A"), pc.less(forms, "[")))
        is_name &= to_bool_array(pc.string_is_ascii(forms))
        words = pc.ascii_lower(forms.filter(is_name))
        is_name[is_name] = ~to_bool_array(pc.is_in(words, _get_known_word_array()))
    codes = np.full(len(forms), _NAME_CODE, np.int64)
    other_forms = forms.filter(~is_name).to_pylist()
    codes[~is_name] = np.fromiter(map(_FORM_CACHE.__getitem__, other_forms), np.int64)
    return 1 << ((codes & 0xFF) - 1), codes >> 8


def clear_form_cache() -> None:
    """Release the memory of the process-wide caches of forms and lemmas."""
    _FORM_CACHE.clear()
    find_lemma.cache_clear()


@lru_cache(maxsize=_MAX_CACHED_FORMS // 10)
def score_verb_evidence(word: str) -> int:
    """Return 0 if the base form ``word`` is not a known verb, and up to 4 if it is mostly one."""
    lexicon = load_lexicon()
    if lexicon.get(word, 0) & (t.VB | t.VBP):
        return 4
    stems = [word[:-1]] if word.endswith("e") else [word, word + word[-1:]]
    if word.endswith("y"):
        stems.append(word[:-1] + "i")
    past_tags = sum({lexicon.get(stem + "ed", 0) for stem in stems})
    has_gerund = any(lexicon.get(stem + "ing") == t.VBG for stem in stems)
    is_irregular = word in _collect_irregular_lemmas()
    has_both = past_tags and any(stem + "ing" in lexicon for stem in stems)
    if not (past_tags & _PAST or has_gerund or is_irregular or has_both):
        return 0
    if word.endswith(("er", "or")) and not (past_tags and has_gerund):  # As in "officered".
        return 0
    has_past_tense = bool(past_tags & t.VBD) or is_irregular
    return 1 + has_past_tense + (lexicon.get(word + "s") == t.VBZ)


@cache
def _collect_known_words() -> frozenset[str]:
    """Return the lower-case forms that need not be names when they are capitalised."""
    words = (form.lower() for form, tag in load_lexicon().items() if tag != t.NNP)
    return frozenset([*words, *f.WORD_FEATURES, *_TAG_CORRECTIONS])


@cache
def _get_known_word_array() -> pa.Array:
    return pa.array(_collect_known_words(), pa.string())


@cache
def _collect_irregular_lemmas() -> frozenset[str]:
    return frozenset([*IRREGULAR_VERBS.values(), *_INVARIANT_VERBS.split()])


def _analyse_form(form: str) -> tuple[int, int]:
    """Return the tag and features of ``form``. A capitalised form is assumed to start a sentence;
    elsewhere the tagger makes it a proper noun if it has ``CAN_BE_NAME``."""
    lexicon = load_lexicon()
    word = form.lower().replace("’", "'")
    tag = _TAG_CORRECTIONS.get(word) or lexicon.get(word, 0)
    features = f.WORD_FEATURES.get(word, 0)
    if form[:1].isupper():
        cased_tag = lexicon.get(form, 0)
        if form in ("US", "IT", "WHO", "May"):
            return t.NNP, f.TIME * (form == "May")
        if cased_tag == t.JJ and tag in (0, t.JJ, t.NNP):
            return t.JJ, features
        if not tag or tag == t.NNP or (form.isupper() and len(form) > 1 and cased_tag == t.NNP):
            return t.NNP, features & f.TIME
        if tag & _OPEN_CLASS or (cased_tag == t.NNP and not features):
            features |= f.CAN_BE_NAME
    elif not tag or tag == t.NNP:
        tag = _guess_tag(word)
        if tag & (t.NN | t.JJ | t.RB | t.SYM) and not features:  # No other reading is known.
            return tag, 0
    if features & f.AUXILIARY:
        return tag, features | (f.CAN_BE_VBD | f.CAN_BE_VBN) * (word == "had")
    features |= _find_readings(word, tag) | _VERB_READINGS.get(word, 0)
    if features & f.CAN_BE_VERB:
        verb_tag = t.VBZ if features & f.CAN_BE_VBZ else t.VBG if word.endswith("ing") else t.VBD
        lemma = word if features & f.CAN_BE_BASE else find_lemma(word, verb_tag)
        features |= f.VERB_FEATURES.get(lemma, 0)
        if tag & (t.COMMON_NOUN | t.JJ) and score_verb_evidence(lemma) < 2:
            features |= f.RARE_VERB
    return tag, features


def _guess_tag(word: str) -> int:
    if not word.isalpha() and not any(map(str.isalnum, word)):
        return t.SYM
    if "-" in word:
        tag = load_lexicon().get(word.rpartition("-")[2], t.NN)
        if word.startswith(("re-", "co-")) or tag == t.NNS:
            return tag if tag & _OPEN_CLASS else t.NN
        return t.NN if tag == t.NN else t.JJ
    get_tag = _SUFFIX_TAGS.get
    return get_tag(word[-4:]) or get_tag(word[-3:]) or get_tag(word[-2:]) or get_tag(word[-1], t.NN)


def _find_readings(word: str, tag: int) -> int:
    """Return the ``CAN_BE_*`` flags of ``word``, whose most frequent tag is ``tag``."""
    lexicon = load_lexicon()
    if tag & (t.VB | t.VBP):
        return f.CAN_BE_BASE | f.CAN_BE_NOUN
    if tag == t.VBZ:
        return f.CAN_BE_VBZ | f.CAN_BE_NOUN
    if tag == t.VBG:
        return f.CAN_BE_VBG | f.CAN_BE_NOUN
    if tag & _PAST:
        if word.endswith(("ed", "t", "d")) or word in ("made", "won", "struck", "hung", "dug"):
            return f.CAN_BE_VBD | f.CAN_BE_VBN
        return f.CAN_BE_VBD if tag == t.VBD else f.CAN_BE_VBN
    if not tag & (t.COMMON_NOUN | t.JJ):
        return 0
    readings = f.CAN_BE_NOUN if tag & t.COMMON_NOUN or lexicon.get(word + "s") == t.NNS else 0
    if tag == t.NNS:
        stems = (word[:-1], word[:-3] + "y" if word.endswith("ies") else word.removesuffix("es"))
        is_verb = word.endswith("s") and any(
            stem in lexicon and score_verb_evidence(stem) for stem in stems
        )
        return readings | f.CAN_BE_VBZ * is_verb
    if word.endswith("ing") and (lemma := find_lemma(word, t.VBG)) != word:
        return readings | f.CAN_BE_VBG * bool(score_verb_evidence(lemma))
    if tag == t.JJ and word.endswith("ed") and "-" not in word and find_lemma(word, t.VBD) != word:
        return f.CAN_BE_VBD | f.CAN_BE_VBN
    return readings | f.CAN_BE_BASE * (word in lexicon and score_verb_evidence(word) > 0)
