"""Solver checkpoints, whose row blocks the workers write and read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from dtsm_dask.decompose.partitioned.blocks import Blocks
from dtsm_dask.decompose.partitioned.matrix import RowMatrix
from dtsm_dask.decompose.partitioned.passes import Partitioning
from dtsm_dask.decompose.partitioned.runner import map_shards
from dtsm_dask.decompose.protocols import Matrices, SolverState
from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import FileMapper, Manifest, load_verified_manifest
from dtsm_dask.store.matrices import read_matrices, write_matrices
from dtsm_dask.store.metadata import CheckpointMetadata
from dtsm_dask.utils.arrays import FloatArray

type Checkpoint = Manifest[CheckpointMetadata]


@dataclass(frozen=True)
class CheckpointDirectory:
    """Holds the latest state of one solver run."""

    store: Store
    path: str

    @property
    def _manifest_path(self) -> str:
        return f"{self.path}/latest.json"

    def find_checkpoint(self, map_files: FileMapper = map) -> Checkpoint | None:
        return load_verified_manifest(self.store, self._manifest_path, map_files)

    def load_state(self, checkpoint: Checkpoint, partitioning: Partitioning) -> SolverState:
        metadata, matrices = checkpoint.metadata, {}
        for name, context_count in metadata["partitioned"].items():
            layout = partitioning.target_layout
            if context_count is not None:
                layout = partitioning.get_context_layout(context_count)
            matrices[name] = layout.create_matrix(
                partial(_read_block, self.store, checkpoint, name)
            )
        return SolverState(
            Matrices(matrices, read_matrices(self.store, checkpoint, metadata["small"])),
            tuple(metadata["fit"]),
            tuple(metadata["score"]),
            metadata["numbers"],
        )

    def save_state(self, state: SolverState, partitioning: Partitioning) -> Checkpoint:
        """Save ``state``, and only then delete the previous checkpoint."""
        prefix = f"{self.path}/iteration-"
        directory, runner = f"{prefix}{len(state.fits)}", partitioning.target_layout.runner
        files = write_matrices(self.store, directory, state.matrices.small)
        handles = []
        for name, matrix in state.matrices.partitioned.items():
            task = partial(_write_blocks, self.store, directory, name)
            handles += map_shards(runner, task, matrix.layout.shard_blocks, matrix.shards)
        for shard_files in runner.fetch_results(handles):
            files |= shard_files

        def get_context_count(matrix: RowMatrix) -> int | None:
            return None if matrix.layout is partitioning.target_layout else len(matrix)

        metadata = CheckpointMetadata(
            fit=state.fits,
            score=state.scores,
            numbers=state.scalars,
            small=list(state.matrices.small),
            partitioned={n: get_context_count(m) for n, m in state.matrices.partitioned.items()},
        )
        checkpoint = Manifest(files, metadata)
        checkpoint.save(self.store, self._manifest_path)
        for path in self.store.list_paths(self.path):
            if path.startswith(prefix) and path != directory:
                self.store.remove_path(path)
        return checkpoint


def _format_block_name(name: str, index: int) -> str:
    return f"{name}-{index:05}"


def _write_blocks(
    store: Store, directory: str, name: str, indices: Sequence[int], shard: Blocks
) -> dict[str, StoredFile]:
    names = (_format_block_name(name, index) for index in indices)
    return write_matrices(store, directory, dict(zip(names, shard.arrays, strict=True)))


def _read_block(store: Store, checkpoint: Checkpoint, name: str, index: int) -> FloatArray:
    (block,) = read_matrices(store, checkpoint, [_format_block_name(name, index)]).values()
    return block.copy()  # Arrow's buffer is read-only, for which Numba would compile again.
