import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.corpus.formats.plain_text import PlainTextReader
from dtsm_dask.language.query_tokeniser import is_sentence_end, tokenise_word


@pytest.mark.parametrize(
    ("language", "alphabet"),
    [
        ("en", "abnstN2é\u0301я字\U00020001-'’._,!/$("),
        ("fr", [*"ltL-'’.a", "il", "qu", "ce"]),
        ("zh", [*"的麦是a2-'.，ーกข\U00020001", "农民", "小麦", "ข้าว"]),
    ],
)
@given(data=st.data())
def test_tokenise_word_matches_corpus_reader(language, alphabet, data):
    word = "".join(data.draw(st.lists(st.sampled_from(alphabet), min_size=1, max_size=12)))
    table = PlainTextReader(language).parse_block(f"{word}\n".encode()).to_table([0], [("", True)])
    expected = table.types["form"].take(table.tokens["type"]).to_pylist()
    assert list(tokenise_word(word, language)) == expected


@pytest.mark.parametrize("word", ["dog.", "why?", 'stop!"', ".", "1990.", "ہیں۔"])
def test_is_sentence_end_accepts_terminators(word):
    assert is_sentence_end(word, "en")


@pytest.mark.parametrize("word", ["dog", "dog,", "Dr.", "J.", "U.S.", "e.g."])
def test_is_sentence_end_rejects_abbreviations(word):
    assert not is_sentence_end(word, "en")
