import subprocess
import sys
from pathlib import Path

import pytest

# Sends SIGINT to `dtsm ARGUMENTS` when it imports MODULE. Usage: MODULE ARGUMENTS...
SCRIPT = """
import signal, sys

def interrupt_import(event, arguments, module=sys.argv.pop(1)):
    if event == "import" and arguments[0] == module:
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt_import)
import dtsm_dask.__main__
"""


@pytest.mark.parametrize("module", ["numpy", "distributed"])
def test_interrupt_during_import_prints_no_traceback(tmp_path, module):
    command = [sys.executable, "-c", SCRIPT, module, "build", "a.txt", f"--out={tmp_path}"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])
    assert result.stderr.strip().splitlines() == [
        "Stopped. Completed work is cached; rerun the command to resume."
    ]
    assert result.returncode == 130
