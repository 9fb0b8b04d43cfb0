import os

from dtsm_dask.utils import kernel_cache
from dtsm_dask.utils.kernel_cache import load_entry, save_entry


def test_load_entry_rejects_any_flipped_byte(tmp_path):
    save_entry(tmp_path, "key", b"payload")
    assert load_entry(tmp_path, "key") == b"payload"
    (path,) = tmp_path.iterdir()
    content = path.read_bytes()
    for index, byte in enumerate(content):
        path.write_bytes(content[:index] + bytes([byte ^ 1]) + content[index + 1 :])
        assert load_entry(tmp_path, "key") is None


def test_load_entry_rejects_file_of_other_key(tmp_path):
    save_entry(tmp_path, "first", b"1")
    save_entry(tmp_path, "second", b"2")
    source, destination = tmp_path.iterdir()
    source.replace(destination)
    assert load_entry(tmp_path, "first") is None
    assert load_entry(tmp_path, "second") is None


def test_save_entry_evicts_least_recently_used_files(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_cache, "MAX_BYTES", 2500)
    payload = bytes(1000)
    save_entry(tmp_path, "used", payload)
    save_entry(tmp_path, "unused", payload)
    (tmp_path / "orphan.tmp").write_bytes(payload)
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    load_entry(tmp_path, "used")
    save_entry(tmp_path, "new", payload)
    assert len(list(tmp_path.iterdir())) == 2
    assert load_entry(tmp_path, "used") == load_entry(tmp_path, "new") == payload
