"""Call a function in the environment of environment.yml, which has gensim and GenTen."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

_ROOT = Path(__file__).resolve().parents[2]
_PEER_PYTHON = _ROOT / ".venv/peers/bin/python"


def require_peer_environment() -> None:
    """Raise ``FileNotFoundError`` if the environment has not been created."""
    if not _PEER_PYTHON.exists():
        raise FileNotFoundError(f"{_PEER_PYTHON} does not exist. Run `make peers` to create it.")


def call_in_peer_environment[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    """Return ``function(*arguments)``, evaluated in a subprocess in the same working directory.

    The call and its result are pickled. The module of ``function`` must be importable from the
    repository root on Python 3.14 without ``dtsm_dask``, and must import each peer inside the
    function that uses it. An exception prints its traceback and raises ``CalledProcessError``.
    """
    require_peer_environment()
    with tempfile.TemporaryDirectory() as directory:
        call_path, result_path = Path(directory, "call"), Path(directory, "result")
        call_path.write_bytes(pickle.dumps((function, arguments), protocol=5))
        # -I ignores PYTHONPATH and user site-packages, which may hold builds for another Python.
        script = f"import sys; sys.path.insert(0, {str(_ROOT)!r}); import {__name__} as module"
        command = [_PEER_PYTHON, "-I", "-c", f"{script}; module._execute_call()"]
        subprocess.run([*command, call_path, result_path], check=True)
        return pickle.loads(result_path.read_bytes())


def _execute_call() -> None:
    call_path, result_path = map(Path, sys.argv[1:])
    function, arguments = pickle.loads(call_path.read_bytes())
    result_path.write_bytes(pickle.dumps(function(*arguments)))
