"""Matrices that are partitioned by row, and whose blocks stay on the workers.

The blocks and the order of all sums depend only on the data. The number of shards therefore affects
the run time of a computation, but its result is bit-identical.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtsm_dask.decompose.kernels.column_blocks import ColumnBlocks
from dtsm_dask.decompose.partitioned.blocks import Blocks
from dtsm_dask.decompose.partitioned.runner import (
    Handle,
    PendingSums,
    TaskRunner,
    map_shards,
    reduce_pairwise,
)
from dtsm_dask.utils.arrays import FloatArray, IntArray, allocate_pooled_array

type BlockRows = Sequence[range]
"""The rows of one block."""


def list_block_rows(block: BlockRows) -> IntArray:
    """Return the row indices of ``block``."""
    ranges = (np.arange(rows.start, rows.stop, rows.step) for rows in block)
    return np.concatenate([np.zeros(0, int), *ranges])


@dataclass(frozen=True, eq=False)
class RowLayout:
    """A partition of an axis into 2**k blocks. Each shard has an equal run of them."""

    runner: TaskRunner
    blocks: Sequence[BlockRows]

    @cached_property
    def row_count(self) -> int:
        return sum(len(rows) for block in self.blocks for rows in block)

    @cached_property
    def shard_blocks(self) -> list[range]:
        """For each shard, the indices of its blocks."""
        block_count = len(self.blocks) // len(self.runner.shard_workers)
        return [range(i, i + block_count) for i in range(0, len(self.blocks), block_count)]

    @property
    def indices(self) -> RowMatrix:
        """The vector of row indices. Map a function over it to create a matrix."""
        return RowMatrix(self, self._index_shards)

    @cached_property
    def _index_shards(self) -> list[Handle]:
        blocks = self.blocks
        return self.create_matrix(lambda index: list_block_rows(blocks[index])).shards

    def create_matrix(self, create_block: Callable[[int], NDArray[Any]]) -> RowMatrix:
        """Return the matrix whose block ``i`` is ``create_block(i)``."""
        task = partial(_create_blocks, create_block)
        return RowMatrix(self, map_shards(self.runner, task, self.shard_blocks))

    def distribute_array(self, array: NDArray[Any]) -> RowMatrix:
        """Partition a small array of the driver, such as one value per word."""
        return self.indices.map_rows(partial(array.take, axis=0))


@dataclass(frozen=True, eq=False)
class RowMatrix:
    """An immutable matrix or vector. ``shards`` are handles of ``Blocks``.

    The functions that its methods take are pickled, receive one block of each matrix, and must
    accept a block without rows.
    """

    layout: RowLayout
    shards: list[Handle]

    def __len__(self) -> int:
        return self.layout.row_count

    def map_rows(self, function: Callable[..., NDArray[Any]], *others: RowMatrix) -> RowMatrix:
        """Apply the row-wise ``function`` to this matrix and ``others`` of the same layout."""
        return RowMatrix(self.layout, self._map_shards(partial(_map_blocks, function), others))

    def sum_rows(self, function: Callable[..., FloatArray], *others: RowMatrix) -> PendingSums:
        """Apply ``function``, a sum over rows, as ``map_rows`` does, and add its results."""
        handles = self._map_shards(partial(_sum_blocks, function), others)
        return PendingSums(self.layout.runner, handles)

    def move_rows(self, rows: IntArray, layout: RowLayout, new_rows: IntArray) -> RowMatrix:
        """Return a matrix of ``layout`` that has ``self[rows]`` at ``new_rows``, and else zeros.

        Both arrays ascend. Each worker receives all selected rows.
        """
        extracts = self._map_shards(partial(_extract_rows, rows), [self.layout.indices])
        arguments = {i: (shard, *extracts) for i, shard in enumerate(layout.indices.shards)}
        return RowMatrix(
            layout, layout.runner.submit_tasks(partial(_place_rows, new_rows), arguments)
        )

    def count_columns(self) -> int:
        runner = self.layout.runner
        handles = runner.submit_tasks(lambda shard: shard.arrays[0].shape[1], {0: self.shards[:1]})
        return int(runner.fetch_results(handles)[0])

    def fetch_array(self) -> NDArray[Any]:
        """Return all rows to the driver. Use it for vectors, and not for factors."""
        return _assemble_array(self.layout.blocks, self.layout.runner.fetch_results(self.shards))

    @cached_property
    def replicas(self) -> list[Handle]:
        """For each shard, the whole matrix as ``ColumnBlocks``. Each worker has one copy."""
        runner = self.layout.runner
        shard_by_worker = {worker: shard for shard, worker in enumerate(runner.shard_workers)}
        task = partial(_assemble_column_blocks, self.layout.blocks)
        handles = runner.submit_tasks(task, dict.fromkeys(shard_by_worker.values(), self.shards))
        handle_by_worker = dict(zip(shard_by_worker, handles, strict=True))
        return [handle_by_worker[worker] for worker in runner.shard_workers]

    def _map_shards(self, task: Callable[..., Any], others: Sequence[RowMatrix]) -> list[Handle]:
        assert all(other.layout is self.layout for other in others)
        return map_shards(self.layout.runner, task, self.shards, *(o.shards for o in others))


def map_whole_matrices[Result](
    function: Callable[[str, NDArray[Any]], Result], matrices: Mapping[str, RowMatrix]
) -> list[Result]:
    """Assemble each matrix on one worker, and return ``function(name, array)`` for each."""
    runner = next(iter(matrices.values())).layout.runner
    blocks = {name: matrix.layout.blocks for name, matrix in matrices.items()}
    task, results = partial(_call_with_array, function, blocks), []
    # By descending size, so that the largest matrices are processed at the same time.
    names = sorted(matrices, key=lambda name: -len(matrices[name]))
    for batch in batched(names, len(runner.shard_workers), strict=False):
        arguments = {shard: (name, *matrices[name].shards) for shard, name in enumerate(batch)}
        results += runner.submit_tasks(task, arguments)
    return runner.fetch_results(results)


def _create_blocks(create_block: Callable[[int], NDArray[Any]], indices: range) -> Blocks:
    return Blocks([create_block(index) for index in indices])


def _map_blocks(function: Callable[..., NDArray[Any]], *shards: Blocks) -> Blocks:
    return Blocks(list(map(function, *(shard.arrays for shard in shards), strict=True)))


def _sum_blocks(function: Callable[..., FloatArray], *shards: Blocks) -> list[FloatArray]:
    arguments = list(zip(*(shard.arrays for shard in shards), strict=True))
    return [reduce_pairwise(lambda blocks: function(*blocks), arguments, np.add)]


def _extract_rows(rows: IntArray, shard: Blocks, indices: Blocks) -> Blocks:
    """Return the positions in ``rows`` of the shard's selected rows, and those rows."""
    matches = [np.intersect1d(rows, block, True, True) for block in indices.arrays]
    positions = np.concatenate([match[1] for match in matches])
    selected = [array[match[2]] for array, match in zip(shard.arrays, matches, strict=True)]
    return Blocks([positions, np.concatenate(selected)])


def _place_rows(new_rows: IntArray, indices: Blocks, *extracts: Blocks) -> Blocks:
    def create_block(block_rows: IntArray) -> NDArray[Any]:
        first_values = extracts[0].arrays[1]
        block = np.zeros((len(block_rows), *first_values.shape[1:]), first_values.dtype)
        for positions, values in (extract.arrays for extract in extracts):
            _, sources, destinations = np.intersect1d(new_rows[positions], block_rows, True, True)
            block[destinations] = values[sources]
        return block

    return _map_blocks(create_block, indices)


def _iterate_runs(
    blocks: Sequence[BlockRows], shards: Sequence[Blocks]
) -> Iterator[tuple[slice, NDArray[Any]]]:
    """Yield each range of rows as a slice, with its values."""
    arrays = (array for shard in shards for array in shard.arrays)
    for block, array in zip(blocks, arrays, strict=True):
        offset = 0
        for rows in block:
            yield slice(rows.start, rows.stop, rows.step), array[offset : offset + len(rows)]
            offset += len(rows)


def _count_rows(shards: Sequence[Blocks]) -> int:
    return sum(len(array) for shard in shards for array in shard.arrays)


def _call_with_array(
    function: Callable[[str, NDArray[Any]], Any],
    blocks: Mapping[str, Sequence[BlockRows]],
    name: str,
    *shards: Blocks,
) -> Any:
    return function(name, _assemble_array(blocks[name], shards))


def _assemble_array(blocks: Sequence[BlockRows], shards: Sequence[Blocks]) -> NDArray[Any]:
    first_block = shards[0].arrays[0]
    array = allocate_pooled_array((_count_rows(shards), *first_block.shape[1:]), first_block.dtype)
    for rows, values in _iterate_runs(blocks, shards):
        array[rows] = values
    return array


def _assemble_column_blocks(blocks: Sequence[BlockRows], *shards: Blocks) -> ColumnBlocks:
    matrix = ColumnBlocks.allocate(_count_rows(shards), shards[0].arrays[0].shape[1])
    for rows, values in _iterate_runs(blocks, shards):
        matrix.set_rows(rows, values)
    return matrix
