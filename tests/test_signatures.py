import inspect

import pytest

import dtsm_dask
from dtsm_dask.model.slices import Slice
from dtsm_dask.store.status import BuildStatus


@pytest.mark.parametrize("namespace", [dtsm_dask, dtsm_dask.Model, Slice, BuildStatus])
def test_public_signatures_resolve_annotations(namespace):
    """``inspect.signature`` raises NameError for a type imported only under ``TYPE_CHECKING``."""
    functions = inspect.getmembers(namespace, inspect.isfunction)
    assert functions
    for _, function in functions:
        inspect.signature(function)
