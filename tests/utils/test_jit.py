"""Kernel compilation and caching. The cache tests run a copy of the package in subprocesses."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numba
import numpy as np
import pytest

import dtsm_dask
from dtsm_dask.utils import jit

PROBE_MODULES = {
    "probe_constants": "OFFSET = 100\n",
    "probe_helpers": """
from numba import types
from numba.extending import intrinsic

from dtsm_dask.utils.jit import compile_inline
from dtsm_dask.probe_constants import OFFSET

@intrinsic
def get_scale(typing_context):
    return types.int64(), lambda context, *_: context.get_constant(types.int64, 10)

@compile_inline
def transform_value(value):
    return value * get_scale() + OFFSET + 1
""",
    "probe": """
import os

from dtsm_dask.utils.jit import compile_kernel, to_signed
from dtsm_dask.probe_helpers import transform_value

# Not part of the cache key, so the result shows which process compiled the code.
TAG = int(os.environ.get("PROBE_TAG", 0))

@compile_kernel
def compute_result(value):
    return to_signed(transform_value(value + 0.5)) + TAG
""",
}
INITIAL_RESULT = 126
PROBE_SCRIPT = """
from dtsm_dask.probe import compute_result
print([compute_result(2), len(compute_result.stats.cache_hits)])
"""
# Large enough for an index of cache entries, but not for machine code.
FILE_SIZE_LIMIT_CODE = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"


class Installation:
    """A copy of the package with the probe modules added, and a separate kernel cache."""

    def __init__(self, root):
        self.package_directory = root / "dtsm_dask"
        self.cache_directory = root / "cache"
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(Path(dtsm_dask.__file__).parent, self.package_directory, ignore=ignore)
        for name, source in PROBE_MODULES.items():
            (self.package_directory / f"{name}.py").write_text(source)

    def start_probe(self, setup_code="", **environment):
        return subprocess.Popen(
            [sys.executable, "-B", "-c", setup_code + PROBE_SCRIPT],
            cwd=self.package_directory.parent,
            env=os.environ | {"NUMBA_CACHE_DIR": str(self.cache_directory)} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run_probe(self, setup_code="", **environment):
        return read_result(self.start_probe(setup_code, **environment))

    def edit_module(self, name, old, new):
        path = self.package_directory / f"{name}.py"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def list_cache_files(self):
        return [path for path in self.cache_directory.rglob("*") if path.is_file()]


def read_result(process):
    """Return the kernel's result and the number of cache hits."""
    stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stderr) == (0, "")
    return tuple(json.loads(stdout))


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path)


def test_cache_loads_kernel_through_private_numba_api(installation):
    """Cache errors are suppressed, so only this cache hit shows that the API still works."""
    assert installation.run_probe() == (INITIAL_RESULT, 0)
    installation.edit_module("errors", "class ", "class  ")  # The probe does not import it.
    assert installation.run_probe() == (INITIAL_RESULT, 1)
    assert [path.suffix for path in installation.list_cache_files()] == [".kernel"]


@pytest.mark.parametrize(
    ("module", "old", "new", "expected"),
    [
        pytest.param("probe_helpers", "+ 1", "+ 2", 127, id="inlined"),
        pytest.param("probe_helpers", "int64, 10", "int64, 20", 151, id="intrinsic"),
        pytest.param("probe_constants", "100", "200", 226, id="constant"),
        pytest.param("utils/jit", "np.int64)", "np.bool_)", 1, id="jit"),
    ],
)
def test_cache_misses_after_dependency_change(installation, module, old, new, expected):
    installation.run_probe()
    installation.edit_module(module, old, new)
    assert installation.run_probe() == (expected, 0)


def test_cache_ignores_kernel_imported_before_upgrade(installation):
    upgrade_code = (
        "import dtsm_dask.probe; open('dtsm_dask/probe_constants.py', 'w').write('OFFSET=0')"
    )
    assert installation.run_probe(upgrade_code) == (INITIAL_RESULT, 0)
    assert installation.run_probe() == (26, 0)


@pytest.mark.parametrize(
    "environment",
    [{"NUMBA_CPU_NAME": "generic"}, {"NUMBA_CPU_FEATURES": ""}, {"NUMBA_BOUNDSCHECK": "1"}],
    ids=["cpu_name", "cpu_features", "boundscheck"],
)
def test_cache_separates_cpu_targets_after_race(installation, tmp_path, environment):
    # Both processes find an empty cache. One writes its data last, the other its index, if any.
    other_cache_directory = tmp_path / "other"
    installation.run_probe()
    installation.run_probe(
        NUMBA_CACHE_DIR=str(other_cache_directory), PROBE_TAG="1000", **environment
    )
    ignore = shutil.ignore_patterns("*.nbi")
    shutil.copytree(
        other_cache_directory, installation.cache_directory, ignore=ignore, dirs_exist_ok=True
    )
    assert installation.run_probe() == (INITIAL_RESULT, 1)
    assert installation.run_probe(**environment) == (INITIAL_RESULT + 1000, 1)


def test_cache_supports_concurrent_processes(installation):
    processes = [installation.start_probe() for _ in range(3)]
    assert [read_result(process)[0] for process in processes] == [INITIAL_RESULT] * 3
    assert installation.run_probe() == (INITIAL_RESULT, 1)


def test_cache_tolerates_failed_save(installation):
    assert installation.run_probe(FILE_SIZE_LIMIT_CODE) == (INITIAL_RESULT, 0)
    assert installation.list_cache_files() == []


def test_cache_tolerates_unwritable_directory(installation):
    installation.cache_directory.touch()
    (installation.package_directory / "__pycache__").touch()
    environment = {
        "XDG_CACHE_HOME": str(installation.cache_directory),
        "HOME": str(installation.cache_directory),
    }
    assert installation.run_probe(**environment) == (INITIAL_RESULT, 0)


def test_cache_replaces_truncated_file(installation):
    installation.run_probe()
    for path in installation.list_cache_files():
        os.truncate(path, path.stat().st_size // 2)
    assert installation.run_probe() == (INITIAL_RESULT, 0)
    assert installation.run_probe() == (INITIAL_RESULT, 1)


def test_cache_tolerates_unreadable_file(installation):
    installation.run_probe()
    for path in installation.list_cache_files():
        path.unlink()
        path.mkdir()  # Unlike missing permissions, this also fails for root.
    assert installation.run_probe() == (INITIAL_RESULT, 0)


def test_dispatcher_cache_round_trips_compile_result(tmp_path, monkeypatch):
    """Let errors propagate, so that a failure names the private Numba API that changed."""
    monkeypatch.setattr(jit, "suppress", lambda *_: nullcontext())
    monkeypatch.setattr(jit, "_find_cache_directory", lambda: tmp_path)

    def increment_value(value):
        return value + 1

    assert hasattr(numba.njit(increment_value), "_cache")
    for expected_hit_count in (0, 1):
        kernel = jit.compile_kernel(increment_value)
        assert kernel(1) == 2
        assert len(kernel.stats.cache_hits) == expected_hit_count


@pytest.mark.parametrize(
    "decorator", [jit.compile_kernel_no_refcount, jit.compile_inline_no_refcount]
)
def test_no_refcount_decorator_disables_numba_runtime(decorator):
    """Allocation needs Numba's runtime, so it fails only if the private ``_nrt`` option works."""
    count_elements = decorator(lambda array: len(array))
    assert numba.njit(lambda array: count_elements(array))(np.zeros(3)) == 3
    copy_array = decorator(lambda array: len(array.copy()))
    with pytest.raises(Exception, match="NRT"):
        numba.njit(lambda array: copy_array(array))(np.zeros(3))


def test_package_compiles_kernels_only_through_jit():
    pattern = re.compile(r"\bnjit\b|numba\.jit\b|enable_caching")
    sources = Path(dtsm_dask.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if pattern.search(path.read_text("utf-8"))] == ["jit.py"]
