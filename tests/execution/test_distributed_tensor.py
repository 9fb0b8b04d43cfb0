import numpy as np
import pytest
from distributed import Client, LocalCluster

from dtsm_dask.config.methods import METHODS
from dtsm_dask.decompose.partitioned.blocks import Blocks
from dtsm_dask.decompose.partitioned.matrix import list_block_rows
from dtsm_dask.execution import placement, slabs
from dtsm_dask.execution.dask_runner import DaskRunner
from dtsm_dask.execution.slab_planning import plan_slabs
from dtsm_dask.pipeline.stages import counts as counts_stage
from dtsm_dask.pipeline.stages import factors as factors_stage
from tests.support import (
    PLAIN_SETTINGS,
    generate_random_sentences,
    generate_topical_sentences,
    join_sentences,
)
from tests.tcp_cluster import start_tcp_cluster

SETTINGS = PLAIN_SETTINGS | {"rank": 33, "max_iter": 4, "window": 4}


@pytest.fixture(scope="module")
def reference_model(build, corpus_path):
    return build(corpus_path, **SETTINGS)


def assert_identical_factors(model, reference_model):
    factor_pairs = zip(model.factors.factors, reference_model.factors.factors, strict=True)
    for actual, expected in factor_pairs:
        np.testing.assert_array_equal(actual, expected)


def assert_close_similarity(model, reference_model):
    expected = reference_model.similarity("waa", "wab")
    assert model.similarity("waa", "wab") == pytest.approx(expected, abs=1e-3)


def test_plan_slabs_splits_reference_tensor(reference_model):
    """With fewer groups, the tests below would not exercise the order of summation."""
    tensor = reference_model._stored.tensor
    plan = plan_slabs([tensor], tensor.shape[0])
    assert plan.group_count >= 4
    assert sorted(np.concatenate([*map(list_block_rows, plan.slabs)])) == [*range(tensor.shape[1])]


@pytest.mark.parametrize("worker_count", [1, 3])
def test_factors_independent_of_worker_count(build, corpus_path, reference_model, worker_count):
    model = build(corpus_path, **SETTINGS, client=None, workers=worker_count)
    assert_identical_factors(model, reference_model)


@pytest.mark.parametrize("disk_fraction", [0, 0.5])
def test_factors_independent_of_cache(
    build, corpus_path, reference_model, monkeypatch, disk_fraction
):
    def create_capacity(memory_bytes, _, get_directory):
        return slabs.CacheCapacity(0, disk_fraction, get_directory)

    monkeypatch.setattr(placement, "CacheCapacity", create_capacity)
    model = build(corpus_path, **SETTINGS, client=None, workers=4)
    assert_identical_factors(model, reference_model)


def test_factors_independent_of_memory_limit(build, corpus_path, reference_model):
    model = build(corpus_path, **SETTINGS, client=None, workers=4, memory_limit="112MB")
    assert_identical_factors(model, reference_model)


def test_factors_identical_on_worker_processes(build, corpus_path, reference_model):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster, set_as_default=False):
        model = build(corpus_path, **SETTINGS, client=None, scheduler=cluster.scheduler_address)
    assert_identical_factors(model, reference_model)


@pytest.fixture
def tcp_client():
    """Workers in this process, which serialise what they exchange."""
    with start_tcp_cluster(worker_count=2, thread_count=1, memory_limit="8GB") as client:
        yield client


def test_factors_identical_while_workers_join_and_fail(
    build, corpus_path, reference_model, tcp_client, monkeypatch
):
    """One worker joins before iteration 2, and one loses its blocks before iteration 4."""
    advance_solver, used_worker_counts = factors_stage.advance_solver, []

    def resize_and_advance(solver, tensor, state, seed):
        workers = tensor.partitioning.target_layout.runner.shard_workers
        used_worker_counts.append(len(set(workers)))
        if len(state.fits) == 1:
            tcp_client.cluster.scale(3)
            tcp_client.wait_for_workers(3)
        elif len(state.fits) == 3:
            (worker,) = (w for w in tcp_client.cluster.workers.values() if w.address == workers[0])
            tcp_client.sync(worker.close)
        return advance_solver(solver, tensor, state, seed)

    monkeypatch.setattr(factors_stage, "advance_solver", resize_and_advance)
    assert_identical_factors(build(corpus_path, **SETTINGS, client=tcp_client), reference_model)
    assert used_worker_counts == [2, 2, 3, 3]


@pytest.mark.parametrize("method", [name for name, spec in METHODS.items() if spec.has_factors])
def test_method_on_workers_matches_driver(build, monkeypatch, method):
    """Every function of a solver and of its refinements must survive pickling."""
    space = "triples" if 3 in METHODS[method].axis_counts else "window"
    settings = {"method": method, "space": space, "rank": 3, "max_iter": 1, "until": "factors"}
    text = join_sentences(generate_topical_sentences(60))
    expected = build(text, **settings).vectors
    monkeypatch.setattr(placement, "MAX_DRIVER_BYTES", 0)
    np.testing.assert_array_equal(build(text, **settings).vectors, expected)


def test_driver_receives_no_row_block(build, corpus_path, tcp_client, monkeypatch):
    fetch_results, array_shapes = DaskRunner.fetch_results, []

    def record_shapes(runner, handles):
        results = fetch_results(runner, handles)
        for result in results:
            arrays = result.arrays if isinstance(result, Blocks) else result
            if isinstance(arrays, list):
                array_shapes.extend(array.shape for array in arrays)
        return results

    monkeypatch.setattr(DaskRunner, "fetch_results", record_shapes)
    build(corpus_path, **SETTINGS | {"rank": 4, "max_iter": 1}, client=tcp_client)
    matrix_shapes = [shape for shape in array_shapes if len(shape) == 2]
    assert matrix_shapes
    assert all(row_count == column_count for row_count, column_count in matrix_shapes)


def test_factors_identical_with_more_workers_than_groups(build):
    settings = PLAIN_SETTINGS | {"rank": 2, "client": None}
    sentences = generate_random_sentences(0, 5)
    assert_identical_factors(
        build(sentences, **settings, workers=16), build(sentences, **settings, workers=1)
    )


def test_stored_slab_spans_partitions_and_blocks(build, corpus_path, reference_model, monkeypatch):
    monkeypatch.setattr(counts_stage, "compute_partition_capacity", lambda *_: 5000)
    monkeypatch.setattr(slabs, "MAX_BLOCK_ENTRIES", 7000)
    assert_close_similarity(build(corpus_path, **SETTINGS), reference_model)


def test_stored_slab_bands_change_only_rounding(build, corpus_path, monkeypatch):
    settings = SETTINGS | {"space": "window", "method": "nmf", "rank": 5}
    unbanded_model = build(corpus_path, **settings)
    monkeypatch.setattr(slabs, "_CONTEXTS_PER_BAND", 40)
    assert_close_similarity(build(corpus_path, **settings), unbanded_model)
