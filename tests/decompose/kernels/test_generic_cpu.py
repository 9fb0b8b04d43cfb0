import os
import subprocess
import sys
from pathlib import Path

KERNEL_TEST_DIRECTORY = Path(__file__).parent
TEST_DIRECTORY = KERNEL_TEST_DIRECTORY.parents[1]


def test_kernels_support_generic_cpu(tmp_path):
    """Rerun the tests of the SIMD kernels for a CPU without AVX or fused multiply-add."""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    (byte_search_tests,) = TEST_DIRECTORY.glob("corpus/**/test_*search.py")
    paths = KERNEL_TEST_DIRECTORY, byte_search_tests, TEST_DIRECTORY / "utils/test_simd.py"
    command = [sys.executable, "-m", "pytest", *paths, "-k", "dense or hals or search or simd"]
    process = subprocess.run(
        [*command, "--ignore", __file__], env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout
