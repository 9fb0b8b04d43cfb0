"""Non-negative CP with SPLATT (branch ``wip/ao-admm``, single precision, 32-bit indices)."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.timing import Timing

_ITERATION_LINE = re.compile(r"its = +\d+ \(([\d.]+)s\) +rel-err = ([\d.]+)")


def write_tensor(
    executable: Path, indices: np.ndarray, values: np.ndarray, output_path: Path
) -> None:
    """Write zero-based COO ``indices``, of shape ``(3, nnz)``, in SPLATT's binary format."""
    text_path = output_path.with_suffix(".tns")
    options = csv.WriteOptions(include_header=False, delimiter=" ")
    csv.write_csv(pa.table([*(indices + 1), values], list("ijkv")), text_path, options)
    command = [executable, "convert", "-t", "bin", text_path, output_path]
    subprocess.run(command, check=True, capture_output=True)
    text_path.unlink()


def time_factorisation(
    executable: Path,
    tensor_path: Path,
    thread_count: int,
    rank: int,
    iteration_count: int,
    seed: int,
) -> Timing[list[tuple[float, float]]]:
    """Return each iteration's seconds and fit as the result. Loading and sorting are not timed."""
    flags = (
        f"--con nonneg --nowrite --tol 0 -r {rank} -i {iteration_count} -t {thread_count} "
        f"--seed {seed + 1}"
    )
    # Multithreaded BLAS doubles SPLATT's time.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    command = [executable, "cpd", tensor_path, *flags.split()]
    output = subprocess.check_output(command, env=environment, text=True)
    iterations = [
        (float(seconds), 1 - float(relative_error))
        for seconds, relative_error in _ITERATION_LINE.findall(output)
    ]
    return Timing(sum(seconds for seconds, _ in iterations), iterations)
