import pytest

from dtsm_dask.utils.formatting import escape_control_characters


@pytest.mark.parametrize(
    "word",
    [
        pytest.param("ёж café 犬 a\\b", id="letters"),
        pytest.param("10\xa0000\u202f€", id="no_break_spaces"),
        pytest.param("co\xadoperate", id="soft_hyphen"),
        pytest.param("می\u200cخواهم", id="zwnj"),
        pytest.param("👩\u200d🔬", id="zwj"),
        pytest.param("שלום\u200f", id="directional_mark"),
    ],
)
def test_escape_control_characters_preserves_words(word):
    assert escape_control_characters(word) == word


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("a\x00\t\n\x1b[2J\x1f", r"a\x00\t\n\x1b[2J\x1f", id="c0"),
        pytest.param("\x7f\x80\x9b\x9f", r"\x7f\x80\x9b\x9f", id="del_and_c1"),
        pytest.param("\u2028\u2029", r"\u2028\u2029", id="line_separators"),
        pytest.param("\u202a\u202e\u2066\u2069", r"\u202a\u202e\u2066\u2069", id="bidirectional"),
        pytest.param("\ud800 caf\udce9\udfff", r"\ud800 caf\udce9\udfff", id="surrogates"),
    ],
)
def test_escape_control_characters_escapes_controls(text, expected):
    assert escape_control_characters(text) == expected
