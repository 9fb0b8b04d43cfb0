import math
import traceback

import pytest

import dtsm_dask
from dtsm_dask.errors import CorpusError, StoreError
from tests.http_server import serve_http
from tests.store.samples import run_queries
from tests.support import generate_topical_sentences, read_sentences

SENTENCES = generate_topical_sentences(300)
READERS = {"corpus.txt.gz": read_sentences, "model": run_queries, "bundle.zip": run_queries}


@pytest.fixture(params=[False, True], ids=["no-ranges", "ranges"])
def server(request, sample_directory):
    with serve_http(sample_directory, supports_ranges=request.param) as server:
        yield server


@pytest.mark.parametrize(
    "source",
    [
        "{}/corpus.txt",
        "{}/corpus.txt.gz",
        "{}/corpus.parquet",
        "{}/corpus.zip",
        "zip://**/*.txt::{}/corpus.zip",
        "{}/corpus",
        "{}/corpus/",
        "{}/corpus/**/*.txt",
    ],
)
def test_http_corpus_is_read_completely(server, source):
    assert read_sentences(source.format(server.url), block_bytes=2000) == SENTENCES


@pytest.mark.parametrize(
    ("prefix", "name", "download_count"), [("", "corpus.txt", 1), ("zip://**::", "corpus.zip", 2)]
)
def test_shards_do_not_repeat_download_without_ranges(
    sample_directory, prefix, name, download_count
):
    with serve_http(sample_directory) as server:
        read_sentences(f"{prefix}{server.url}/{name}", block_bytes=2000)
    assert server.sent_bytes == download_count * (sample_directory / name).stat().st_size


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("failure", [503, "truncate"])
def test_transient_http_failure_is_retried(server, sample_directory, name, failure):
    server.failure, server.failure_count = failure, 3
    assert READERS[name](f"{server.url}/{name}") == READERS[name](sample_directory / name)
    assert server.failure_count == 0


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    ("failure", "advice"), [(503, "temporary"), ("truncate", "temporary"), (403, "credentials")]
)
def test_persistent_http_failure_names_cause(server, name, failure, advice, caplog):
    server.failure, server.failure_count = failure, math.inf
    url = server.url.replace("//", "//user:hunter2@")
    with pytest.raises((CorpusError, StoreError), match=advice) as raised:
        READERS[name](f"{url}/{name}")
    assert "corrupt" not in str(raised.value)
    output = caplog.text + "".join(traceback.format_exception(raised.value))
    assert "hunter2" not in output
    assert "dXNlcjpodW50ZXIy" not in output  # The token of the Authorization header.


def test_missing_http_file_is_reported_as_missing(server):
    with pytest.raises(CorpusError, match="No corpus file was found"):
        read_sentences(f"{server.url}/missing.txt")
    with pytest.raises(StoreError, match="There is no model"):
        dtsm_dask.load(f"{server.url}/missing")
