"""Dense matrices, such as factors and solver states, as Parquet files."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from dtsm_dask.store.files import Store, StoredFile
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.paths import get_step_paths
from dtsm_dask.utils.arrays import convert_to_numpy

_ROLE_PREFIX = "matrix-"


def write_matrices(
    store: Store, directory: str, matrices: Mapping[str, NDArray[Any]]
) -> dict[str, StoredFile]:
    """Write each matrix as one row-major column, and return the files by manifest role."""

    def write_matrix(name: str, matrix: NDArray[Any]) -> StoredFile:
        column = pa.field("value", pa.from_numpy_dtype(matrix.dtype), nullable=False)
        schema = pa.schema([column], {"shape": ",".join(map(str, matrix.shape))})
        table = pa.table([matrix.ravel()], schema=schema)
        # Factors are mostly zeros, and plain encoding keeps their runs compressible.
        return store.write_table(get_step_paths(directory, name).table, table, encodings={})

    with ThreadPoolExecutor() as pool:
        files = pool.map(write_matrix, matrices, matrices.values())
        return {_ROLE_PREFIX + name: file for name, file in zip(matrices, files, strict=True)}


def read_matrices(
    store: Store, manifest: Manifest[Mapping[str, object]], names: Collection[str] | None = None
) -> dict[str, NDArray[Any]]:
    """Read the matrices of ``manifest`` that are in ``names``; by default, all of them."""

    def read_matrix(name: str) -> NDArray[Any]:
        table = store.read_table(manifest.files[_ROLE_PREFIX + name])
        shape = [int(size) for size in table.schema.metadata[b"shape"].split(b",")]
        return convert_to_numpy(table["value"]).reshape(shape)

    roles = (role for role in manifest.files if role.startswith(_ROLE_PREFIX))
    stored_names = (role.removeprefix(_ROLE_PREFIX) for role in roles)
    selected_names = [name for name in stored_names if names is None or name in names]
    # The members of a bundle share one file handle, and fsspec's zip reader is not thread-safe.
    with ThreadPoolExecutor(None if store.is_local else 1) as pool:
        return dict(zip(selected_names, pool.map(read_matrix, selected_names), strict=True))
