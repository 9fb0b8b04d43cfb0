import random
from itertools import pairwise

import numpy as np
import pytest

from dtsm_dask.syntax.annotation import annotate_table
from dtsm_dask.syntax.records import MAX_SEGMENT_LENGTH
from tests.syntax.tables import build_table, format_events, list_tokens

WORDS = """the the a his her that which who what when if dog dogs cat chase chases chased chasing
    saw leaves gave said become big able is was been has did will to not only never and and , , ,
    by of in after up on there it he him Smith May 1990 three yesterday 's ' " ( ) ; - . $ zzz"""
TAGS = "NN NNS NNP PRP VB VBZ VBD VBN VBG MD JJ RB RP DT POS IN TO CC WDT HYPH EX , VERB PRON ?"
FORMS = "The cats that she has chased were not picked up by Smith 's dog ."


def generate_sentences(seed, with_tags):
    generator = random.Random(seed)
    lengths = [generator.randint(1, 25) for _ in range(300)] + [2 * MAX_SEGMENT_LENGTH + 1]
    tokens = WORDS.split()
    if with_tags:
        tokens = [f"{word}/{tag}" for word in tokens for tag in TAGS.split()]
    return [" ".join(generator.choices(tokens, k=length)) for length in lengths]


@pytest.fixture(params=["form", "form tag"])
def random_corpus(request):
    return generate_sentences(0, "tag" in request.param), request.param


@pytest.mark.parametrize(
    ("column", "tags"),
    [
        ("tag", "DT NNS WDT PRP VBZ VBN VBD RB VBN RP IN NNP POS NN ."),
        ("tag", "DT NNS WDT PP VHZ VVN VBD RB VVN RP IN NP POS NN SENT"),
        ("tag", "AT0 NN2 CJT PNP VHZ VVN VBD XX0 VVN-VVD AVP PRP NP0 POS NN1 PUN"),
        ("tag", "AT NN2 CST PPHS1 VHZ VVN VBDR XX VVN RP II NP1 GE NN1 YSTP"),
        ("pos", "DET NOUN PRON PRON AUX VERB AUX PART VERB ADP ADP PROPN PART NOUN PUNCT"),
        ("tag", "DET NOUN PRON PRON AUX VERB AUX PART VERB ADP ADP PROPN PART NOUN PUNCT"),
    ],
    ids=["penn", "treetagger", "claws5", "claws7", "universal", "universal-as-tag"],
)
def test_annotate_table_parses_each_tag_set(column, tags):
    sentence = " ".join(map("/".join, zip(FORMS.split(), tags.split(), strict=True)))
    table = build_table(sentence, columns=f"form {column}")
    result = annotate_table(table)
    assert result.types is table.types
    assert result.tokens["type"] == table.tokens["type"]
    assert format_events(result) == "she chased cats; dog not picked_up cats"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [("dogs/NNS chase/NN cats/NNS", ""), ("dogs/NNS table/VBP cats/NNS", "dogs table cats")],
)
def test_annotate_table_follows_given_tags(sentence, expected):
    assert format_events(annotate_table(build_table(sentence, columns="form tag"))) == expected


def test_annotate_table_returns_parsed_table_unchanged():
    table = build_table("dogs/2/nsubj bark/0/root", columns="form head relation")
    assert annotate_table(table) is table


def test_annotate_table_splits_types_by_tag():
    result = annotate_table(build_table("He saw the saw", "He saw the saw"))
    assert result.types["lemma"].to_pylist() == ["he", "see", "the", "saw"]
    assert result.tokens["type"].to_pylist() == [0, 1, 2, 3] * 2


def test_annotate_table_accepts_empty_table():
    assert format_events(annotate_table(build_table())) == ""


def test_annotate_table_compiled_equals_plain_python(random_corpus):
    sentences, columns = random_corpus
    table = build_table(*sentences, columns=columns)
    expected = annotate_table(table, use_compiled=False)
    assert list_tokens(annotate_table(table)) == list_tokens(expected)


def test_annotate_table_preserves_tokens_and_builds_forests(random_corpus):
    sentences, columns = random_corpus
    table = build_table(*sentences, columns=columns)
    result = annotate_table(table)
    tokens = list_tokens(result)
    assert [token["form"] for token in tokens] == [token["form"] for token in list_tokens(table)]
    assert np.array_equal(result.sentence_ends, table.sentence_ends)
    assert result.documents is table.documents
    assert all((token["head"] == 0) == (token["relation"] in ("root", "dep")) for token in tokens)
    for start, end in pairwise([0, *table.sentence_ends]):
        heads = [0] + [token["head"] or 0 for token in tokens[start:end]]
        assert 0 <= min(heads) <= max(heads) <= end - start
        ancestors = np.array(heads)
        for _ in range(10):
            ancestors = ancestors[ancestors]
        assert not ancestors.any()


@pytest.mark.parametrize("block_size", [1, 37])
def test_annotate_table_is_independent_of_block_size(random_corpus, block_size):
    sentences, columns = random_corpus
    sentences = sentences[-80:]
    blocks = [
        annotate_table(build_table(*sentences[start : start + block_size], columns=columns))
        for start in range(0, len(sentences), block_size)
    ]
    expected = annotate_table(build_table(*sentences, columns=columns))
    assert [token for block in blocks for token in list_tokens(block)] == list_tokens(expected)
    assert "; ".join(filter(None, map(format_events, blocks))) == format_events(expected)


def test_annotate_table_vectorised_lookup_equals_per_form_lookup(monkeypatch):
    table = build_table("Dogs saw Zork , Émile , American Will , I , A1 , 19th and The US")
    expected = list_tokens(annotate_table(table))
    monkeypatch.setattr("dtsm_dask.syntax.lexicon._MIN_VECTORISED_FORMS", 0)
    assert list_tokens(annotate_table(table)) == expected
