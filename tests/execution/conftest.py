import pytest

from tests.support import generate_random_sentences, join_sentences


@pytest.fixture(scope="session")
def corpus_path(tmp_path_factory):
    """A corpus whose tensor is large enough for several slab groups."""
    path = tmp_path_factory.mktemp("corpus") / "corpus.txt"
    path.write_text(
        join_sentences(generate_random_sentences(0, 14000, word_count=300, max_length=20))
    )
    return path
