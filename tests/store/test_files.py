from unittest.mock import Mock

import pyarrow as pa
import pytest

from dtsm_dask.errors import StoreError
from dtsm_dask.store.files import Store


@pytest.mark.parametrize("prefix", ["", "memory:/"])
def test_write_file_keeps_old_content_on_error(tmp_path, prefix):
    store = Store.from_location(f"{prefix}{tmp_path}")
    store.write_json("a.json", [1])

    def write_content(file):
        file.write(b"[2")
        raise OSError(28, "No space left on device")

    with pytest.raises(StoreError, match=r"a\.json: No space left"):
        store.write_file("a.json", write_content)
    assert store.read_json("a.json") == [1]
    assert store.list_names("") == ["a.json"]


def test_read_table_detects_corruption(tmp_path):
    store = Store.from_location(tmp_path)
    file = store.write_table("a.parquet", pa.table({"x": [n * n % 977 for n in range(1000)]}))
    assert store.is_intact(file)
    data = bytearray((tmp_path / "a.parquet").read_bytes())
    data[300] ^= 1
    (tmp_path / "a.parquet").write_bytes(data)
    assert not store.is_intact(file)
    with pytest.raises(StoreError, match=r"a\.parquet is missing or corrupt"):
        store.read_table(file)


def test_open_file_does_not_report_denied_read_as_corruption(tmp_path, monkeypatch):
    monkeypatch.setattr(pa, "OSFile", Mock(side_effect=PermissionError("Access Denied")))
    store = Store.from_location(tmp_path)
    with pytest.raises(StoreError, match=r"Cannot read .*Access Denied"), store.open_file("a"):
        pass
