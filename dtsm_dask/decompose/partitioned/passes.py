"""Run a pass over the slabs of a tensor, and reduce its accumulators from worker to worker.

A target's row depends only on that target's slice, so it is updated where its slab is. A context's
row is a sum over all slabs, and ends on the worker that owns the row.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import batched, chain
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

import numpy as np

from dtsm_dask.decompose.kernels.column_blocks import ColumnBlocks
from dtsm_dask.decompose.kernels.csf import CsfBlock
from dtsm_dask.decompose.partitioned.blocks import Blocks
from dtsm_dask.decompose.partitioned.matrix import RowLayout, RowMatrix
from dtsm_dask.decompose.partitioned.runner import (
    Handle,
    PendingSums,
    TaskRunner,
    map_shards,
    reduce_pairwise,
)
from dtsm_dask.utils.arrays import FloatArray, allocate_pooled_array

type Slab = Iterable[CsfBlock]
"""All entries of one row block of the target axis. It can be iterated repeatedly.

Each CSF block spans all those targets, but may hold only some of the entries: part of a very large
target, or a band of the right axis.
"""

type SlabLoader = Callable[[int], Slab]
"""Returns the slab of a row block, given the block's index."""


class Accumulators(NamedTuple):
    """``products`` have a row per context, and stay on the workers. ``totals`` are rank-sized."""

    products: Sequence[ColumnBlocks] = ()
    totals: Sequence[FloatArray] = ()


class TensorPass(Protocol):
    """A computation that reads each slab of a tensor once."""

    def create_accumulators(self) -> Accumulators:
        """Return the zeroed arrays that ``process_slab`` adds to."""

    @property
    def process_slab(self) -> Callable[..., FloatArray | None]:
        """Called with a slab, the accumulators, and the slab's rows of each matrix in ``rows``.

        It adds to the accumulators in place, and returns new rows for the slab's targets or None.
        """


class PassResult(NamedTuple):
    """The rows that ``process_slab`` returned, and the sums of the accumulators."""

    rows: RowMatrix
    products: list[RowMatrix]
    totals: PendingSums


@dataclass(frozen=True)
class Partitioning:
    """The row layouts of the tables of one factorisation, which all have the same targets.

    A group is a run of target blocks that shares one set of accumulators. ``group_count`` is a
    power of two, and is at least the number of shards.
    """

    target_layout: RowLayout
    group_count: int
    _context_layouts: dict[int, RowLayout] = field(default_factory=dict, init=False)

    def get_context_layout(self, row_count: int) -> RowLayout:
        """Interleave the rows, because those of frequent words take longer to update."""
        if row_count not in self._context_layouts:
            blocks = [[range(i, row_count, self.group_count)] for i in range(self.group_count)]
            self._context_layouts[row_count] = RowLayout(self.target_layout.runner, blocks)
        return self._context_layouts[row_count]

    def run_pass(
        self,
        slab_loaders: Sequence[Handle],
        create_pass: Callable[..., TensorPass],
        contexts: Sequence[RowMatrix],
        rows: Sequence[RowMatrix],
        product_sizes: Sequence[int],
    ) -> PassResult:
        """Implement ``Tensor.run_pass``, given a ``SlabLoader`` for each shard."""
        layout, runner = self.target_layout, self.target_layout.runner
        layouts = [self.get_context_layout(size) for size in product_sizes]
        task = _ShardTask(
            create_pass, len(contexts), self.group_count, len(layout.blocks), product_sizes
        )
        results = map_shards(
            runner,
            task.process_shard,
            layout.shard_blocks,
            slab_loaders,
            *(matrix.replicas for matrix in contexts),
            *(matrix.shards for matrix in rows),
        )
        new_rows = RowMatrix(layout, map_shards(runner, attrgetter("rows"), results))
        totals = PendingSums(runner, map_shards(runner, attrgetter("totals"), results))
        if layouts:
            results = _reduce_products(runner, results)
        products = [
            RowMatrix(
                layout, map_shards(runner, partial(_select_product, i, len(layouts)), results)
            )
            for i, layout in enumerate(layouts)
        ]
        return PassResult(new_rows, products, totals)


class _ShardResult(NamedTuple):
    """``products`` has the partial sums of some context blocks, ordered by block and product."""

    products: Blocks
    rows: Blocks | None = None
    totals: Sequence[FloatArray] = ()


@dataclass(frozen=True)
class _ShardTask:
    create_pass: Callable[..., TensorPass]
    context_count: int
    group_count: int
    block_count: int
    product_sizes: Sequence[int]

    def process_shard(
        self, block_indices: range, load_slab: SlabLoader, *matrices: Any
    ) -> _ShardResult:
        """``matrices`` are the replicas of the context matrices, and then the shard's rows."""
        tensor_pass = self.create_pass(*matrices[: self.context_count])
        new_blocks = []
        cleared_accumulators: list[Accumulators] = []  # Reused, because new pages are slow.

        def process_group(indices: range) -> Accumulators:
            if not cleared_accumulators:
                cleared_accumulators.append(tensor_pass.create_accumulators())
            accumulators = cleared_accumulators.pop()
            for index in indices:
                offset = index - block_indices.start
                rows = (shard.arrays[offset] for shard in matrices[self.context_count :])
                new_block = tensor_pass.process_slab(load_slab(index), accumulators, *rows)
                if new_block is not None:
                    new_blocks.append(new_block)
            return accumulators

        def merge_accumulators(first: Accumulators, second: Accumulators) -> Accumulators:
            for product, term in zip(first.products, second.products, strict=True):
                product.add_and_clear(term)
            for total, total_term in zip(first.totals, second.totals, strict=True):
                np.add(total, total_term, out=total)
                total_term.fill(0)
            cleared_accumulators.append(second)
            return first

        group_size = self.block_count // self.group_count
        groups = [range(start, start + group_size) for start in block_indices[::group_size]]
        products, totals = reduce_pairwise(process_group, groups, merge_accumulators)
        cleared_accumulators.clear()
        return _ShardResult(self._split_products(products), Blocks(new_blocks), totals)

    def _split_products(self, accumulators: Sequence[ColumnBlocks]) -> Blocks:
        """Cut the stacked ``accumulators`` into products, and those into their row blocks."""
        sizes, products = iter(self.product_sizes), []
        for accumulator in accumulators:
            stop = 0
            while stop < accumulator.row_count:
                start, stop = stop, stop + next(sizes)
                products.append((accumulator, start, stop))
        return Blocks(
            [
                accumulator.get_rows(slice(start + block, stop, self.group_count))
                for block in range(self.group_count)
                for accumulator, start, stop in products
            ]
        )


def _reduce_products(runner: TaskRunner, results: list[Handle]) -> list[Handle]:
    """Reduce-scatter by recursive halving, which adds in the order of ``reduce_pairwise``.

    In each round, a shard sends half of its sums to a partner and keeps the other half. It thus
    sends and receives less than one set of accumulators, however many shards there are.
    """
    shards = range(len(results))
    for level in range(len(shards).bit_length() - 1):
        owner_count, bits = len(shards) >> level, [shard >> level & 1 for shard in shards]
        outgoing = map_shards(
            runner, partial(_select_half, owner_count), results, [1 - bit for bit in bits]
        )
        incoming = [outgoing[shard ^ (1 << level)] for shard in shards]
        results = map_shards(runner, partial(_add_half, owner_count), results, bits, incoming)
    return results


def _select_half(owner_count: int, result: _ShardResult, parity: int) -> Blocks:
    """Return the sums of every second one of the ``owner_count`` shards that own them."""
    arrays = result.products.arrays
    arrays_by_owner = list(batched(arrays, len(arrays) // owner_count, strict=True))
    return Blocks(list(chain.from_iterable(arrays_by_owner[parity::2])))


def _add_half(owner_count: int, result: _ShardResult, parity: int, other: Blocks) -> _ShardResult:
    pairs = zip(_select_half(owner_count, result, parity).arrays, other.arrays, strict=True)
    sums = [np.add(a, b, out=allocate_pooled_array(a.shape, a.dtype)) for a, b in pairs]
    return _ShardResult(Blocks(sums))


def _select_product(index: int, product_count: int, result: _ShardResult) -> Blocks:
    return Blocks(result.products.arrays[index::product_count])
