"""Lemmas that depend on the tag. A lemma is a dictionary word, or else the form itself."""

from functools import lru_cache

from dtsm_dask.language.english_lemmas import list_stems
from dtsm_dask.language.lemmatiser import lemmatise_forms
from dtsm_dask.syntax import tags as t
from dtsm_dask.syntax.brill import load_lexicon

_MAX_CACHED_LEMMAS = 200_000
_SUFFIXES = frozendict({t.NNS: "s", t.VBZ: "s", t.VBG: "ing", t.JJR: "er", t.JJS: "est"})


def _parse_pairs(text: str) -> frozendict[str, str]:
    return frozendict(pair.partition(":")[::2] for pair in text.split())


# simplemma has one lemma per form, so it misses the forms that are also other words.
IRREGULAR_VERBS = _parse_pairs(
    """left:leave felt:feel rose:rise shot:shoot born:bear borne:bear bore:bear bit:bite
    ground:grind wound:wind bound:bind lit:light thought:think spoke:speak broke:break stole:steal
    won:win met:meet lost:lose fed:feed sat:sit slid:slide bent:bend spent:spend stuck:stick
    drunk:drink sung:sing rung:ring hung:hang drove:drive saw:see found:find fell:fall lay:lie
    given:give known:know broken:break chosen:choose fallen:fall frozen:freeze hidden:hide
    written:write done:do gone:go made:make paid:pay said:say laid:lay built:build got:get
    dying:die lying:lie tying:tie being:be been:be 's:be 've:have has:have does:do goes:go"""
)
_IRREGULAR_NOUNS = _parse_pairs(
    """people:people species:species series:series news:news means:means leaves:leaf lives:life
    knives:knife wives:wife halves:half shelves:shelf wolves:wolf calves:calf thieves:thief
    loaves:loaf selves:self bases:base analyses:analysis clothes:clothes"""
)
_FUNCTION_WORDS = _parse_pairs(
    """n't:not ca:can wo:will 'll:will 'd:would 'm:be 're:be 've:have am:be are:be ai:be an:a i:I
    me:I him:he us:we them:they worse:bad worst:bad better:good best:good"""
)
INFLECTED_TAGS = t.NNS | t.VBZ | t.VBD | t.VBN | t.VBG | t.JJR | t.JJS
LEMMATISED_TAGS = INFLECTED_TAGS | t.VBP | t.MD | t.RB | t.PRP | t.DT
"""The tags for which ``find_lemma`` can differ from the lower-case form."""


@lru_cache(maxsize=_MAX_CACHED_LEMMAS)
def find_lemma(word: str, tag: int) -> str:
    """Return the lemma of the lower-case ``word`` when it has ``tag``."""
    word = word.replace("’", "'")
    if word in _FUNCTION_WORDS:
        return _FUNCTION_WORDS[word]
    if not tag & INFLECTED_TAGS:
        return word
    irregular_forms = IRREGULAR_VERBS if tag & t.VERB else _IRREGULAR_NOUNS
    if word in irregular_forms:
        return irregular_forms[word]
    lexicon = load_lexicon()
    stems = [
        stem
        for stem in list_stems(word, _SUFFIXES.get(tag, "ed"))
        if len(stem) > 1 and stem in lexicon
    ]
    if word.endswith("ics") and lexicon.get(word[:-1]) == t.JJ:  # As in "linguistics".
        return word
    lemma = lemmatise_forms([word], "en")[0].lower()
    if lemma in stems:
        return lemma
    if stems:
        expected_tags = t.VB | t.VBP if tag & t.VERB else t.NN if tag == t.NNS else t.JJ
        return max(stems, key=lambda stem: bool(lexicon[stem] & expected_tags))
    return lemma


def guess_lemma(word: str) -> str:
    """Return the lemma of the lower-case ``word`` with its most frequent tag, if it has one."""
    return find_lemma(word, load_lexicon().get(word, t.NN))
