import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.errors import StoreError
from dtsm_dask.store import keyed_table
from dtsm_dask.store.files import Store
from dtsm_dask.store.keyed_table import read_keyed_rows, write_keyed_table


def write_keys(store, path, keys):
    columns = {"key": np.array(keys, np.uint16), "row": np.arange(len(keys))}
    return write_keyed_table(store, path, columns, ["label"])


@given(st.lists(st.integers(1, 6), max_size=30).map(sorted))
def test_lookup_equals_scan(tmp_path, monkeypatch, keys):
    monkeypatch.setattr(keyed_table, "_BATCH_ROWS", 4)
    file = write_keys(store := Store.from_location(tmp_path), "a.arrow", keys)
    for key in range(8):
        columns, labels = read_keyed_rows(store, file, key)
        assert columns["row"].tolist() == [row for row, other in enumerate(keys) if other == key]
        assert labels == ["label"]


def test_changed_or_foreign_file_never_gives_other_rows(tmp_path):
    file = write_keys(store := Store.from_location(tmp_path), "a.arrow", [1] * 40)
    write_keys(store, "b.arrow", [1] * 41)
    content, path = (tmp_path / "a.arrow").read_bytes(), tmp_path / "a.arrow"
    row_offset = content.rindex(b"\x27\x00\x00\x00\x00\x00\x00\x00")
    for changed_content in [
        (tmp_path / "b.arrow").read_bytes(),
        content[:-20],
        content[:row_offset] + b"\x26" + content[row_offset + 1 :],
        content.replace(b"[[1],", b"[[2],"),
    ]:
        path.write_bytes(changed_content)
        with pytest.raises(StoreError, match="missing or corrupt"):
            read_keyed_rows(store, file, 1)
