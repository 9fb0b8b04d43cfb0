from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.language.markup import remove_markup


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("caf&eacute; &amp;amp; &#x41;&#66;&nbsp;c & amp ; d", "café & AB c & d"),
        ('a &lt;ref name="b" /&gt;c', "a c"),
        ('<B>D</B>og H<sub>2</sub>O<img src="a.png">x<br>y', "Dog H2O x y"),
        ("a<script>b();</script> <!-- c --> d", "a d"),
        ("(see https://a.org/b?c=1&d=2). www.a.org, or a.b@c.org", "(see ). , or"),
        ("见http://a.cn/b网站", "见 网站"),
        ("<unk> [UNK] formula_12 __label__b <|endoftext|> a [Illustration: b]", "a b]"),
        ("sea @-@ horse 1 @,@ 000 far@@ mer -LRB- a -rrb-", "sea-horse 1,000 farmer ( a )"),
        ("ﬁne far\xadmer\u200b", "fine farmer"),
    ],
)
def test_remove_markup_leaves_prose(text, expected):
    assert remove_markup(text).split() == expected.split()


@pytest.mark.parametrize(
    "text", ["AT&T; R&D &nosuch;", "x < y > z, x<y and z>w, I <3 it", "@user 5@3 awww. sub-b-"]
)
def test_remove_markup_keeps_similar_text(text):
    counts = Counter()
    assert (remove_markup(text, counts), counts) == (text, {})


FRAGMENTS = [*"<>&;#@/ .a1ﬃ\xad", "p", "nGt", "amp", "#10", "#0", "#xd800", "www", "-LRB-", "<p>"]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_remove_markup_never_lengthens_line(text):
    actual = remove_markup(f"&nGt;&#10;{text}")
    assert len(actual.encode()) <= len(f"&nGt;&#10;{text}".encode())
    assert "\n" not in actual
