import pytest

import dtsm_dask
from tests.dashboard.support import MARKUP_WORDS
from tests.support import generate_topical_sentences

# The browser tests require Chromium and Jupyter. Run them with `make test-browser`.
collect_ignore = ["browser"]

RECIPE = """
term = "word"
stop_words = "none"
max_iter = 5
[grid]
rank = [6, 9]
[[evaluate]]
task = "word-similarity"
file = "gold/pairs.csv"
"""
GOLD_PAIRS = f"dog,cat,9\nchef,baker,8\ndog,soup,2\nboat,cake,1\nfox,{MARKUP_WORDS[0]},0\n"


@pytest.fixture(scope="session")
def sweep_directory(client, tmp_path_factory):
    """A sweep over a corpus with ``MARKUP_WORDS``. The parent directory contains the gold file."""
    root = tmp_path_factory.mktemp("sweep")
    (root / "gold").mkdir()
    (root / "gold/pairs.csv").write_text(GOLD_PAIRS)
    (root / "grid.toml").write_text(RECIPE)
    replacements = dict(zip(["mouse", "rabbit", "bird"], MARKUP_WORDS, strict=True))
    sentences = [
        [replacements.get(word, word) for word in words]
        for words in generate_topical_sentences(400)
    ]
    options = {"config": root / "grid.toml", "client": client, "progress": False}
    dtsm_dask.sweep(sentences, root / "model", **options)
    return root / "model"
