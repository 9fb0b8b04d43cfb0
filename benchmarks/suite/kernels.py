"""The rows that compare each kernel, on one core, with the hardware limit for its work.

The limits are measured too: arithmetic by a large BLAS product, and memory by a large copy.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.model_files import load_manifest, open_sparse_table
from benchmarks.suite.context import SuiteContext
from benchmarks.suite.counting import encode_sentences
from benchmarks.suite.stages import SUITE_SETTINGS, time_stage_group
from benchmarks.suite.table import Row
from benchmarks.timing import Timing, run_in_subprocess, time_call
from dtsm_dask.counting.partitions import plan_partitions
from dtsm_dask.counting.triples import count_triples
from dtsm_dask.counting.windows import WindowExtractor, Windows
from dtsm_dask.decompose.kernels import mttkrp
from dtsm_dask.decompose.kernels.column_blocks import allocate_zero_rows, pad_columns, to_blocks
from dtsm_dask.decompose.kernels.gram import compute_gram
from dtsm_dask.decompose.kernels.updates import HalsUpdate
from dtsm_dask.decompose.partitioned.matrix import list_block_rows
from dtsm_dask.execution.slab_planning import plan_slabs
from dtsm_dask.execution.slabs import StoredSlab
from dtsm_dask.store.matrices import read_matrices

_ARITHMETIC_LIMIT = "its multiply-adds at BLAS's rate"
_MEMORY_LIMIT = "its bytes at a copy's rate"
_MAX_TOKEN_TABLE_COUNT = 4
_EXTRACTION_BUFFER_BYTES = 1 << 27
# A window stores a target (4 bytes), its number of left contexts (2) and an offset (8).
_BYTES_PER_WINDOW = 14
# A triple reads a context (2 bytes), and reads and writes a counter (8 each).
_BYTES_PER_TRIPLE = 18


class KernelCase(NamedTuple):
    """``work`` is in multiply-adds or bytes, according to ``limit``."""

    name: str
    run: Callable[[], object]
    limit: str
    work: float


def compare_with_hardware_limits(context: SuiteContext) -> Iterator[Row]:
    model_directory = context.model_directory
    time_stage_group(
        context.core_count, context.corpus_files, model_directory, "factors", max_iter=10
    )
    yield from run_in_subprocess(1, _time_kernels, model_directory, len(context.seeds)).result


def _time_kernels(model_directory: Path, repeat_count: int) -> Timing[list[Row]]:
    matrix, buffers = np.ones((2000, 2000), np.float32), np.ones((2, 1 << 28), np.uint8)

    def measure_seconds_per_unit(limit: str) -> float:
        if limit == _ARITHMETIC_LIMIT:
            return time_call(np.dot, matrix, matrix).seconds / len(matrix) ** 3
        return time_call(np.copyto, *buffers).seconds / buffers.nbytes

    rows = []
    with threadpool_limits(1):
        for case in (
            *_create_solver_cases(model_directory),
            *_create_counting_cases(model_directory),
        ):
            case.run()  # Warm-up.
            row = Row(job=f"Kernel: {case.name}", peer=case.limit)
            for _ in range(repeat_count):
                seconds = time_call(case.run).seconds
                limit_seconds = case.work * measure_seconds_per_unit(case.limit)
                row.add_timing(Timing(seconds), Timing(limit_seconds))
            rows.append(row)
    return Timing(0, rows)


def _create_solver_cases(model_directory: Path) -> list[KernelCase]:
    tensor = open_sparse_table(model_directory, "tensor")
    factors = read_matrices(tensor.store, load_manifest(model_directory, "factors"))
    left, target, right = factors["left"], factors["target"] * factors["weights"], factors["right"]
    rank = left.shape[1]
    left_blocks, right_blocks, accumulator = to_blocks(left), to_blocks(right), to_blocks(left)
    # For each CSF block: the block, its rows of the target factor, and their MTTKRP result.
    operands = [
        (block, pad_columns(target[rows]), allocate_zero_rows(len(rows), rank))
        for slab in plan_slabs([tensor], len(left)).slabs
        for rows in [list_block_rows(slab)]
        for block in StoredSlab(tensor, slab)
    ]
    update_rows = HalsUpdate(compute_gram(left) * compute_gram(right))

    def run_target_and_left_mttkrp() -> None:
        for block, target_rows, product in operands:
            fiber_sums = mttkrp.allocate_fiber_sum_cache(block, rank)
            product.fill(0)
            mttkrp.accumulate_target_mttkrp(block, left_blocks, right_blocks, product, fiber_sums)
            mttkrp.accumulate_left_mttkrp(block, target_rows, right_blocks, accumulator, fiber_sums)

    def run_right_mttkrp() -> None:
        for block, target_rows, _ in operands:
            mttkrp.accumulate_right_mttkrp(block, left_blocks, target_rows, accumulator)

    def run_hals() -> list[object]:
        return [update_rows(target_rows, product) for _, target_rows, product in operands]

    run_target_and_left_mttkrp()  # HALS reads the products.
    mttkrp_work = sum(len(block.values) + len(block.left) for block, _, _ in operands) * rank
    # In each of two sweeps, each non-zero is multiplied by a row of the Gram matrix.
    hals_work = 2 * np.count_nonzero(target) * rank
    return [
        KernelCase(name, run, _ARITHMETIC_LIMIT, work)
        for name, run, work in (
            ("MTTKRP onto target and left", run_target_and_left_mttkrp, 2 * mttkrp_work),
            ("MTTKRP onto right", run_right_mttkrp, mttkrp_work),
            ("HALS of the targets", run_hals, hals_work),
        )
    ]


def _create_counting_cases(model_directory: Path) -> list[KernelCase]:
    vocabulary, sentences = encode_sentences(model_directory, _MAX_TOKEN_TABLE_COUNT)
    word_ids = sentences.values.to_numpy()
    sentence_ends = sentences.offsets.to_numpy()[1:].astype(np.int64)
    frequencies = np.bincount(word_ids[word_ids >= 0], minlength=len(vocabulary.is_target))
    capacity = load_manifest(model_directory, "counts").metadata["partition_capacity"]
    partitions = plan_partitions(frequencies, vocabulary.is_target, vocabulary.is_context, capacity)
    context_ids = np.flatnonzero(vocabulary.is_context)

    def extract_windows() -> list[Windows]:
        extractor = WindowExtractor(
            word_ids, sentence_ends, vocabulary.is_context, partitions, SUITE_SETTINGS["window"]
        )
        return list(extractor.iterate_partitions(_EXTRACTION_BUFFER_BYTES))

    windows_by_partition = extract_windows()

    def count_partitions() -> None:
        for windows in windows_by_partition:
            list(count_triples(windows, (context_ids, context_ids), SUITE_SETTINGS["min_count"]))

    extraction_bytes, triple_count = word_ids.nbytes, 0
    for windows in windows_by_partition:
        extraction_bytes += windows.contexts.nbytes + _BYTES_PER_WINDOW * len(windows.target)
        right_counts = np.diff(windows.offsets) - windows.left_counts
        triple_count += int(windows.left_counts @ right_counts)
    counting_name = f"counting {triple_count / 1e6:.0f}M triples"
    return [
        KernelCase("extracting windows", extract_windows, _MEMORY_LIMIT, extraction_bytes),
        KernelCase(
            counting_name, count_partitions, _MEMORY_LIMIT, _BYTES_PER_TRIPLE * triple_count
        ),
    ]
