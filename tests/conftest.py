import itertools

import pytest
from hypothesis import HealthCheck, settings

import dtsm_dask
from tests.planted_senses import generate_planted_sentences
from tests.support import PLAIN_SETTINGS
from tests.tcp_cluster import start_tcp_cluster

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def client():
    """One real Dask cluster, since starting one for each build would double the suite's time."""
    with start_tcp_cluster(worker_count=1, thread_count=2) as client:
        yield client


@pytest.fixture(scope="session")
def build(client, tmp_path_factory):
    """Build a model from a corpus or from multi-line text, by default in a new directory."""
    numbers = itertools.count()
    root = tmp_path_factory.mktemp("builds")

    def build(corpus, output_directory=None, **options):
        number = next(numbers)
        if isinstance(corpus, str) and "\n" in corpus:
            text, corpus = corpus, root / f"corpus-{number}.txt"
            corpus.write_text(text, "utf-8")
        output_directory = output_directory or root / f"model-{number}"
        return dtsm_dask.build(
            corpus, output_directory, **{"client": client, "progress": False} | options
        )

    return build


@pytest.fixture(scope="session")
def planted_directory(tmp_path_factory):
    """The parent of the directories ``original``, ``changed`` and ``variants``."""
    return tmp_path_factory.mktemp("planted")


@pytest.fixture(scope="session")
def build_planted_model(build, planted_directory):
    """A function that builds the original corpus with other settings."""
    sentences = generate_planted_sentences(
        0,
        bank={"money": 210, "river": 90},
        pitch={"music": 150, "sport": 90, "space": 60},
        bread={"food": 200},
    )
    return lambda name="variants", **settings: build(
        sentences, planted_directory / name, **PLAIN_SETTINGS, **settings
    )


@pytest.fixture(scope="session")
def planted_model(build_planted_model):
    return build_planted_model("original")


@pytest.fixture(scope="session")
def changed_model(build, planted_directory):
    """A model of lower rank, in which ``bread`` has another sense and ``bank`` has lost one."""
    sentences = generate_planted_sentences(
        1,
        bank={"river": 300},
        pitch={"music": 150, "sport": 90, "space": 60},
        bread={"space": 120},
        novel={"sport": 50},
    )
    return build(sentences, planted_directory / "changed", **PLAIN_SETTINGS, rank=12)
