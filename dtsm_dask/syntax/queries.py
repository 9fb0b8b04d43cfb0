"""Parse the tokens of queries with the corpus's tagger and chunker."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from dtsm_dask.corpus.token_table import DOCUMENT_SCHEMA, TokenTable
from dtsm_dask.syntax import features as f
from dtsm_dask.syntax import tags as t
from dtsm_dask.syntax.annotation import tag_and_parse
from dtsm_dask.syntax.lemmas import find_lemma
from dtsm_dask.syntax.lexicon import look_up_forms, score_verb_evidence
from dtsm_dask.utils.arrays import IntArray

_MAX_PHRASE_LENGTH = 8
_PHRASE_TAGS = t.NOUN_PHRASE_START | t.VERB | t.RB | t.IN | t.RELATIVE | t.PERIOD | t.POS
_FINITE_READINGS = f.CAN_BE_BASE | f.CAN_BE_VBZ | f.CAN_BE_VBD
# A verb's score is its evidence (0 to 4) plus a bonus for its position.
_MIN_VERB_SCORE = 3


def parse_forms(sentences: Sequence[Sequence[str]]) -> TokenTable:
    """Return the annotated table of ``sentences``, which are non-empty sequences of tokens.

    A sentence may also be a phrase of uninflected words, such as "dog chase cat".
    """
    sentences = list(map(_undo_title_case, sentences))
    forms = [form.encode(errors="replace").decode() for sentence in sentences for form in sentence]
    sentence_ends = np.cumsum(list(map(len, sentences)), dtype=np.int32)
    form_array = pa.array(forms, pa.string())
    tags, features = look_up_forms(form_array)
    for start, end in pairwise([0, *sentence_ends.tolist()]):
        if end - start <= _MAX_PHRASE_LENGTH:
            words = [form.lower() for form in forms[start:end]]
            _resolve_phrase(words, tags[start:end], features[start:end])
    # One type per token, so that two occurrences of a word can get different readings.
    types = pa.table({"form": form_array})
    tokens = pa.table({"type": np.arange(len(forms), dtype=np.int32)})
    table = TokenTable(types, tokens, sentence_ends, DOCUMENT_SCHEMA.empty_table())
    return tag_and_parse(table, tags, features, use_compiled=False)


def _undo_title_case(forms: Sequence[str]) -> Sequence[str]:
    """Lower the case of a headline, in which a capital does not mark a name."""
    is_headline = len(forms) > 2 and all(map(str.istitle, forms))
    return [form.lower() for form in forms] if is_headline else forms


def _resolve_phrase(words: list[str], tags: IntArray, features: IntArray) -> None:
    """Select the verb of a one-clause phrase, and fix the tags of the other words in place.

    The tagger relies on agreement and determiners, and "police officer arrest thief" has neither.
    """
    is_auxiliary = (features & f.AUXILIARY != 0) | (tags == t.MD)
    # A modal that ends the phrase is a noun, as in "free will".
    if len(words) <= 2 and features[-1] & f.MODAL_NOUN and not tags[0] & t.PRP:
        tags[-1], features[-1] = t.NN, 0
        return
    if is_auxiliary.any() or (tags & _PHRASE_TAGS == 0).any():
        return
    is_past = (features & f.CAN_BE_VBD != 0) & (features & (f.CAN_BE_BASE | f.CAN_BE_NOUN) == 0)
    has_relative = ((tags & t.RELATIVE != 0) | (features & f.THAT != 0)).any()
    if is_past[1:].any() and (is_past.sum() > 1 or has_relative or (tags == t.IN).any()):
        return
    scores = [_score_verb(words, tags, features, index) for index in range(len(words))]
    verb = int(np.argmax(scores)) if max(scores) >= _MIN_VERB_SCORE else -1
    if verb < 0 and (tags & t.VERB != 0).any():
        return
    is_sentence = has_relative and (tags == t.DT).any()  # It may have a second verb.
    for index, feature in enumerate(features.tolist()):
        if index == verb:
            present_tag = t.VBZ if feature & f.CAN_BE_VBZ else t.VBP if index else t.VB
            tags[index] = present_tag if feature & (f.CAN_BE_BASE | f.CAN_BE_VBZ) else t.VBD
            features[index] &= ~(f.READINGS | f.MINE)
        elif verb > 0 and tags[index] == t.JJ and index in (verb - 1, len(words) - 1):
            if index < verb or (feature & f.CAN_BE_NOUN and not features[verb] & f.LINKING):
                tags[index], features[index] = t.NN, 0
        elif feature & _FINITE_READINGS and not is_past[index] and not is_sentence:
            if tags[index] & t.VERB:
                tags[index] = t.NNS if feature & f.CAN_BE_VBZ else t.NN
            features[index] &= ~f.CAN_BE_VERB


def _score_verb(words: list[str], tags: IntArray, features: IntArray, index: int) -> int:
    """Score the reading of ``words[index]`` as the phrase's verb; 0 excludes it."""
    feature = int(features[index])
    if not feature & _FINITE_READINGS or (index and feature & f.CAN_BE_NAME):
        return 0
    if feature & f.CAN_BE_BASE:
        evidence = score_verb_evidence(words[index]) or 2
    else:
        lemma = find_lemma(words[index], t.VBZ if feature & f.CAN_BE_VBZ else t.VBD)
        evidence = 4 if tags[index] & t.VERB else score_verb_evidence(lemma)
    next_tag = int(tags[index + 1]) if index + 1 < len(words) else t.PERIOD
    has_particle = next_tag != t.PERIOD and features[index + 1] & f.PARTICLE
    if index == 0:
        if not feature & f.CAN_BE_BASE or (tags[0] == t.JJ and next_tag & t.NOUN):
            return 0
        if has_particle or next_tag & (t.DETERMINER | t.PRP):
            return evidence + 4
        return evidence + (evidence < 4 and next_tag != t.PERIOD)
    previous = index - 1
    while previous and tags[previous] == t.RB:
        previous -= 1
    is_relative = tags[previous] & t.RELATIVE or features[previous] & f.THAT
    can_be_noun = features[previous] & f.CAN_BE_NOUN or tags[previous] & (t.NOUN | t.PRP)
    if not (is_relative or can_be_noun or (previous == 0 and tags[0] == t.JJ and len(words) == 3)):
        return 0
    if next_tag == t.PERIOD:
        has_determiner = bool(tags[0] & (t.DETERMINER | t.PRP)) and evidence > 1
        return evidence + (has_determiner or len(words) > 3)
    if features[index + 1] & f.OF:
        return evidence - 1
    return evidence + (1 if tags[previous] == t.JJ else 3 if tags[index] == t.JJ else 4)
