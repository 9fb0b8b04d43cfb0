import gzip
import itertools
import threading
import time

import pytest
from distributed import Client, default_client, get_worker

from dtsm_dask.corpus.blocks import Block
from dtsm_dask.errors import CorpusError
from dtsm_dask.execution.cluster import Cluster
from dtsm_dask.execution.dask_tuning import NonReconnectingClient
from dtsm_dask.execution.subtasks import map_subtasks
from dtsm_dask.pipeline.stages import tokens
from dtsm_dask.store.files import Store
from dtsm_dask.store.model_index import ModelIndex
from tests.support import generate_random_sentences, join_sentences
from tests.tcp_cluster import start_tcp_cluster

TIMEOUT_SECONDS = 60

# Module-level, because Dask pickles a task's closure and arguments, even in one process.
barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)
running_items, finished_items = set(), set()
has_started, has_stopped = threading.Event(), threading.Event()


@pytest.fixture(scope="module")
def two_workers():
    """A client of two single-threaded workers, which serialise what they exchange."""
    with start_tcp_cluster(worker_count=2, thread_count=1) as client:
        yield client


def run_task(client, task, max_concurrency=2):
    cluster = Cluster(client, None, None, is_local=False)
    return cluster.map_tasks(task, [0], max_concurrency=max_concurrency)[0]


def wait_for_other_subtask(item):
    barrier.wait()
    finished_items.add(item)
    return item


def map_in_pairs(_):
    def iterate_items():
        for item in range(8):
            assert item - len(finished_items) < 2
            yield item

    return map_subtasks(wait_for_other_subtask, iterate_items(), max_pending=2)


@pytest.mark.parametrize("client_fixture", ["client", "two_workers"])
def test_subtasks_run_in_parallel_with_bounded_read_ahead(request, client_fixture):
    finished_items.clear()
    assert run_task(request.getfixturevalue(client_fixture), map_in_pairs) == list(range(8))
    with pytest.raises(ValueError, match="No clients found"):
        default_client()


def count_running_subtasks(item):
    running_items.add(item)
    time.sleep(0.02)  # Lets any subtask in excess of the limit start.
    running_count = len(running_items)
    running_items.remove(item)
    return running_count


def test_subtasks_share_concurrency_limit_of_task(client):
    counts = run_task(client, lambda _: map_subtasks(count_running_subtasks, range(6), 4), 1)
    assert counts == [1] * 6


def test_cancelled_subtask_runs_in_task(client, monkeypatch):
    def submit_and_cancel(self, *arguments, **options):
        future = Client.submit(self, *arguments, **options)
        future.cancel()  # As the scheduler does when the subtask's item is lost.
        return future

    monkeypatch.setattr(NonReconnectingClient, "submit", submit_and_cancel)
    assert run_task(client, lambda _: map_subtasks(abs, [-1, -2, -3], 2)) == [1, 2, 3]


def reject_item(item):
    raise CorpusError(f"item {item}")


@pytest.mark.parametrize(("function", "message"), [(reject_item, "item 0"), (abs, "stream")])
def test_subtasks_raise_first_error_in_stream_order(client, function, message):
    def iterate_items():
        yield from range(2)
        raise CorpusError("stream")

    with pytest.raises(CorpusError, match=message):
        run_task(client, lambda _: map_subtasks(function, iterate_items(), 4))


def map_endless_stream(is_failing):
    if is_failing:
        assert has_started.wait(TIMEOUT_SECONDS)
        raise CorpusError("another task")
    try:
        map_subtasks(abs, (has_started.set() or item for item in itertools.count()), 2)
    finally:
        has_stopped.set()


def test_subtasks_stop_when_another_task_fails(client):
    with pytest.raises(CorpusError, match="another task"):
        Cluster(client, None, None, is_local=False).map_tasks(map_endless_stream, [False, True])
    assert has_stopped.wait(TIMEOUT_SECONDS)


def test_compressed_file_is_parsed_by_all_workers(build, two_workers, tmp_path, monkeypatch):
    text = join_sentences(generate_random_sentences(0, 800))
    (path := tmp_path / "a.txt.gz").write_bytes(gzip.compress(text.encode()))
    addresses, parse_tokens = set(), Block.parse_tokens

    def record_worker(block):
        addresses.add(get_worker().address)
        return parse_tokens(block)

    def list_checksums(name, **options):
        build(path, tmp_path / name, until="tokens", **options)
        store = Store.from_location(tmp_path / name)
        files = ModelIndex.load(store).load_manifest(store, "tokens").files
        return {role: file.checksum for role, file in files.items()}

    monkeypatch.setattr(tokens, "BLOCK_BYTES", 2000)
    expected = list_checksums("sequential", client=None, workers=1)
    monkeypatch.setattr(Block, "parse_tokens", record_worker)
    assert list_checksums("parallel", client=two_workers) == expected
    assert "tokens-5" in expected
    assert addresses == set(two_workers.nthreads())
