import pytest

from dtsm_dask.utils import kernel_sources
from dtsm_dask.utils.kernel_sources import hash_sources


@pytest.fixture
def package_directory(tmp_path, monkeypatch):
    package_directory = tmp_path / "dtsm_dask"
    (package_directory / "inner").mkdir(parents=True)
    monkeypatch.setattr(kernel_sources, "_PACKAGE_DIRECTORY", package_directory)
    return package_directory


@pytest.mark.parametrize(
    ("statement", "dependency"),
    [
        ("import dtsm_dask.inner.helper", "inner/helper.py"),
        ("import os, dtsm_dask.helper as alias", "helper.py"),
        ("from dtsm_dask.inner import VALUE", "inner/__init__.py"),
        ("from dtsm_dask.inner import (\n    other,  # f(x)\n    helper,\n)", "inner/helper.py"),
        ("from . import helper", "inner/helper.py"),
        ("from . import VALUE", "inner/__init__.py"),
        ("from ..helper import VALUE", "helper.py"),
        ("lazy import dtsm_dask.inner.helper", "inner/helper.py"),
        ("lazy from dtsm_dask.helper import VALUE", "helper.py"),
        ("lazy from . import (\n    helper,\n)", "inner/helper.py"),
        ("def get_value():\n    from dtsm_dask.helper import VALUE", "helper.py"),
    ],
)
def test_hash_sources_follows_imports(package_directory, statement, dependency):
    path = package_directory / "inner/kernel.py"
    path.write_text(statement)
    digests = set()
    for value in range(2):
        (package_directory / dependency).write_text(
            f"import dtsm_dask.inner.kernel\nVALUE = {value}"
        )
        kernel_sources._read_source.cache_clear()
        digests.add(hash_sources(path))
    assert len(digests - {None}) == 2


def test_hash_sources_returns_none_for_missing_or_changed_file(package_directory):
    path = package_directory / "kernel.py"
    assert hash_sources(path) is None
    path.write_text("VALUE = 1")
    assert hash_sources(path) is not None
    path.write_text("VALUE = 10")
    assert hash_sources(path) is None
