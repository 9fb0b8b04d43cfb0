"""Decorators that compile kernels with Numba and cache their machine code on disk.

This module uses private Numba API: the ``_nrt`` option, ``Dispatcher._cache`` and the
serialisation of ``CompileResult``. ``tests/utils/test_jit.py`` fails if any of them changes.
"""

import inspect
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import llvmlite
import numba
import numpy as np
from numba.core import compiler, serialize
from numba.extending import register_jitable

from dtsm_dask.utils.kernel_cache import load_entry, save_entry
from dtsm_dask.utils.kernel_sources import hash_sources
from dtsm_dask.version import __version__

# In a kernel, `int` does not convert an unsigned integer, and uint64 + int64 is a float64.
to_signed = cast(Callable[[Any], int], np.int64)
# Numba omits the wraparound check for negative indices if the index is unsigned.
to_unsigned = cast(Callable[[Any], int], np.uint64)

# The attributes of `numba.config` that change the generated code, apart from the CPU.
_CODEGEN_OPTIONS = "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE"


@cache
def _find_cache_directory() -> Path | None:
    """Return the kernel cache directory, or None if no candidate is writable.

    Numba chooses its parent: ``NUMBA_CACHE_DIR``, ``__pycache__`` or the user's cache directory.
    All kernels share the directory, so entries of renamed or deleted modules are evicted too.
    """
    try:
        return Path(numba.njit(cache=True)(lambda: None).stats.cache_path, "dtsm-kernels")
    except RuntimeError:  # No directory is writable, as in a read-only container.
        return None


class _DispatcherCache:
    """A replacement for Numba's ``FunctionCache`` that treats any failure as a cache miss.

    ``FunctionCache`` hashes only the file that defines the kernel, and raises on I/O errors.
    Numba's dispatcher fixes the names of the public members.
    """

    def __init__(self, function: Callable[..., Any], source_digest: str) -> None:
        line_number = function.__code__.co_firstlineno
        self._identity = function.__module__, function.__qualname__, line_number, source_digest

    @property
    def cache_path(self) -> Path | None:
        return _find_cache_directory()

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()  # Loads the runtime that the cached code links against.
        with suppress(Exception):
            key = self._create_key(signature, context.codegen())
            if self.cache_path and (payload := load_entry(self.cache_path, key)):
                saved_signature, state = pickle.loads(payload)
                if saved_signature == signature:  # Different types can have the same name.
                    return compiler.CompileResult._rebuild(context, *state)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            # Dynamic globals are addresses, which are valid only in this process.
            if self.cache_path and not result.library.has_dynamic_globals:
                payload = serialize.dumps((signature, result._reduce()))
                save_entry(self.cache_path, self._create_key(signature, result.codegen), payload)

    def flush(self) -> None:
        """Do nothing, since entries never become stale. ``Dispatcher.recompile`` calls this."""

    def _create_key(self, signature: Any, codegen: Any) -> str:
        cpu = codegen.magic_tuple()  # The target triple, CPU name and CPU features.
        versions = [module.__version__ for module in (numba, llvmlite, np)]
        options = [getattr(numba.config, name) for name in _CODEGEN_OPTIONS]
        return repr((self._identity, signature, cpu, __version__, sys.version, versions, options))


def compile_kernel[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    """Compile ``function`` on its first call, or load it from the cache.

    The kernel releases the GIL, so a worker's threads can run it concurrently. ``options`` are
    passed to Numba.
    """
    decorator = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher = decorator(function)
    source_digest = hash_sources(Path(inspect.getfile(function)))
    # The sources do not determine the values that a closure has captured.
    if source_digest and not function.__closure__:
        dispatcher._cache = _DispatcherCache(function, source_digest)
    return cast(Function, dispatcher)


def compile_inline[Function: Callable[..., Any]](function: Function, **options: bool) -> Function:
    """Compile ``function`` for inlining into kernels. It cannot be called from Python."""
    options |= {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def compile_kernel_no_refcount[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a kernel without reference counting. It must not allocate or return arrays.

    Reference counting costs an atomic instruction whenever an array is passed to a function, even
    to an inlined one.
    """
    return compile_kernel(function, _nrt=False)


def compile_inline_no_refcount[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an inlined function without reference counting. It must not allocate arrays."""
    return compile_inline(function, _nrt=False)


def register_module_functions(*modules: ModuleType) -> None:
    """Let kernels call the plain Python functions that ``modules`` define, which must not allocate.

    The functions are unchanged, so their modules also run without importing Numba.
    """
    options = {"forceinline": True, "no_cfunc_wrapper": True, "_nrt": False}
    register = register_jitable(error_model="numpy", **options)
    for module in modules:
        for function in vars(module).values():
            is_function = inspect.isfunction(function) and not function.__name__.startswith("__")
            if is_function and function.__module__ == module.__name__:
                register(function)
