"""CP with other tensor libraries. Each function returns the seconds per iteration and the fit.

The peer environment imports this module on Python 3.14, which has no ``lazy import``. No
environment has all three libraries, so each is imported in its function.
"""

import io
import os
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import Timing, time_call


def time_genten(entries_path: Path, rank: int, iteration_count: int, seed: int) -> Timing[float]:
    """Run unconstrained CP-ALS, because only GenTen's slower gradient methods accept bounds."""
    os.environ.update(OMP_PROC_BIND="spread", OMP_PLACES="threads")  # GenTen warns without these.
    import pygenten

    indices, values, shape = _load_entries(entries_path)
    tensor = pygenten.Sptensor(shape, indices.astype(np.uint64), values)
    with redirect_stdout(io.StringIO()):
        *_, history = pygenten.cp_als(
            tensor, rank=rank, maxiters=iteration_count, tol=0, printitn=0, seed=seed + 1
        )
    first_entry, last_entry = history.getEntry(1), history.lastEntry()
    seconds = last_entry.cum_time - first_entry.cum_time
    return Timing(seconds / (last_entry.iteration - first_entry.iteration), last_entry.fit)


def time_pyttb(entries_path: Path, rank: int, iteration_count: int, seed: int) -> Timing[float]:
    import pyttb

    indices, values, shape = _load_entries(entries_path)
    tensor = pyttb.sptensor(indices, values[:, None], shape)
    np.random.seed(seed)
    factorise = partial(pyttb.cp_als, stoptol=0, maxiters=iteration_count, printitn=0)
    timing = time_call(factorise, tensor, rank)
    *_, statistics = timing.result
    return Timing(timing.seconds / iteration_count, statistics["fit"])


def time_tensorly(entries_path: Path, rank: int, iteration_count: int, seed: int) -> Timing[float]:
    """Run HALS on a dense array. The sparse backend's Khatri-Rao product exceeds the memory."""
    from tensorly.decomposition import non_negative_parafac_hals

    indices, values, shape = _load_entries(entries_path)
    tensor = np.zeros(shape, np.float32)
    tensor[*indices.T] = values
    factorise = partial(
        non_negative_parafac_hals, init="random", tol=1e-30, random_state=seed, return_errors=True
    )
    timing = time_call(factorise, tensor, rank, iteration_count)
    _, relative_errors = timing.result
    return Timing(timing.seconds / iteration_count, 1 - float(relative_errors[-1]))


def _load_entries(entries_path: Path) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
    """Return the COO indices, of shape ``(nnz, 3)``, the values and the tensor's shape."""
    with np.load(entries_path) as arrays:
        indices, values = np.ascontiguousarray(arrays["ids"].T), arrays["values"].astype(float)
    return indices, values, tuple((indices.max(axis=0) + 1).tolist())
