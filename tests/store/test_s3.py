import math

import fsspec
import pytest
from s3fs import S3FileSystem

from dtsm_dask.corpus.discovery import find_files
from dtsm_dask.errors import CorpusError, StoreError
from dtsm_dask.store.files import Store
from dtsm_dask.store.lock import lock_model_directory
from tests.s3_server import serve_s3
from tests.store.samples import run_queries
from tests.support import read_sentences

# The reader of each sample, and the part of the key whose requests fail.
READERS = {
    "corpus.zip": (read_sentences, "corpus"),
    "model": (run_queries, ".parquet"),
    "bundle.zip": (run_queries, "bundle"),
}


@pytest.fixture(autouse=True)
def s3(monkeypatch):
    # This shortens the back-off of persistent failures, which s3fs and botocore both retry.
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(S3FileSystem, "retries", 2)
    with serve_s3() as application:
        yield application


def test_lease_has_one_owner_when_builds_start_together(monkeypatch):
    store = Store.from_location("s3://bucket/model")
    with lock_model_directory(store):
        # The second build listed the directory before the first one created its lease.
        monkeypatch.setattr(Store, "list_names", lambda self, directory: [])
        with pytest.raises(StoreError, match="Another build"), lock_model_directory(store):
            pass


@pytest.mark.parametrize("name", ["run[12]", "run?", "r*"])
def test_remove_path_treats_glob_characters_literally(name):
    sibling, store = (Store.from_location(f"s3://bucket/{root}") for root in ("run1", name))
    for path in ("spill/a.json", "spill/nested/b.json", "spill-kept.json", "c.json"):
        sibling.write_json(path, 1)
        store.write_json(path, 2)
    store.remove_path("spill")
    store.remove_path("c.json")
    assert len(sibling.fs.find(sibling.root)) == 4
    assert store.fs.find(store.root) == [store.resolve_path("spill-kept.json")]


@pytest.mark.parametrize("name", READERS)
def test_s3_failures_are_retried_or_named(s3, sample_directory, name, subtests):
    (read, s3.failing_path), url = READERS[name], f"s3://bucket/{name}"
    fsspec.filesystem("s3").put(str(sample_directory / name), url, recursive=True)
    for failure in ("SlowDown", "truncate"):
        with subtests.test(f"one {failure}"):
            s3.failure, s3.failure_count = failure, 1
            assert read(url) == read(sample_directory / name)
            assert s3.failure_count == 0
    for failure, message in {
        "AccessDenied": "AccessDenied.*credentials",
        "ExpiredToken": "ExpiredToken.*credentials",
        "SlowDown": "SlowDown.*temporary",
        "truncate": "temporary",
    }.items():
        with subtests.test(f"persistent {failure}"):
            s3.failure, s3.failure_count = failure, math.inf
            with pytest.raises((CorpusError, StoreError), match=message) as raised:
                read(url)
            assert "corrupt" not in str(raised.value)


def test_directory_markers_are_not_content():
    store = Store.from_location("s3://bucket/model")
    for key in ("model/", "corpus/", "corpus/empty/"):  # As the AWS console creates them.
        store.fs.call_s3("put_object", Bucket="bucket", Key=key)
    with lock_model_directory(store):
        pass
    assert store.list_names("") == ["dtsm-model.json"]
    store.fs.pipe_file("bucket/corpus/a.txt", b"one two\n")
    assert [file.name for file in find_files(["s3://bucket/corpus"]).files] == [
        "s3://bucket/corpus/a.txt"
    ]
