import pytest

from dtsm_dask.evaluation.datasets.items import strip_tags
from tests.evaluation.support import TOPIC_BY_WORD, create_unit_vectors, load_gold_set
from tests.support import generate_topical_sentences


@pytest.fixture(scope="package")
def model(build):
    return build(
        generate_topical_sentences(),
        term="word",
        phrases=["dog chase", "cat bite", "chef cook", "baker serve", "pilot eat"],
        keep_words=list(TOPIC_BY_WORD),
        method="ntf",
        rank=12,
    )


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to a file below ``tmp_path`` and returns its path."""

    def write_content(content, name="gold.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_content


@pytest.fixture
def write_vectors(write_file):
    """A function that writes its keyword arguments in word2vec text format and returns the path."""

    def write_word2vec(**vectors):
        lines = (f"{word} {' '.join(map(str, vector))}\n" for word, vector in vectors.items())
        return write_file("".join(lines), "vectors.txt")

    return write_word2vec


@pytest.fixture
def read_items(write_file):
    """A function that parses the content of a gold file into items without part-of-speech tags."""

    def parse_content(task, content, **options):
        return strip_tags(load_gold_set(task, write_file(content), **options).items)

    return parse_content


@pytest.fixture
def phrase_vectors_path(write_vectors):
    """Vectors in which the angle of each phrase ``x_y`` is its angle to the composed phrase."""
    return write_vectors(
        **create_unit_vectors(a=0, b=0, c=0, a_b=5, b_c=85, a_c=60, c_a=30, near=10, far=80)
    )
