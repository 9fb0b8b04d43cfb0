import io
import tarfile
import zipfile

import pytest
from fsspec.implementations.tar import TarFileSystem
from fsspec.implementations.zip import ZipFileSystem

from dtsm_dask.errors import CorpusError
from tests.corpus.sample_archives import (
    ARCHIVE_SUFFIXES,
    CORRUPTION_MESSAGE,
    TEXT_MEMBERS,
    create_chained_url,
    write_archive,
)
from tests.support import read_sentences, read_tables

ZIP_ENTRY_NAME_OFFSET = 46  # Of the file name in a central directory entry.


def assert_path_and_url_fail(path, message, **options):
    for source in (path, create_chained_url(path)):
        with pytest.raises(CorpusError, match=message):
            read_tables(source, **options)


@pytest.mark.parametrize(
    ("field_offset", "value", "message"),
    [
        pytest.param(33, 0xFF, "a member is missing", id="comment length"),
        pytest.param(8, 1, "password", id="encryption flag"),
        pytest.param(ZIP_ENTRY_NAME_OFFSET + 10, ord("X"), CORRUPTION_MESSAGE, id="name"),
    ],
)
def test_chained_url_rejects_corrupt_zip_directory(tmp_path, field_offset, value, message):
    path = write_archive(tmp_path / "a.zip", TEXT_MEMBERS)
    data = bytearray(path.read_bytes())
    data[data.rindex(b"texts/2.txt") - ZIP_ENTRY_NAME_OFFSET + field_offset] = value
    path.write_bytes(data)
    assert_path_and_url_fail(path, message)
    with pytest.raises(CorpusError, match=message):
        read_tables(f"simplecache::{create_chained_url(path)}")


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_ZSTANDARD])
@pytest.mark.parametrize("block_bytes", [100_000, 10**7])
def test_chained_url_rejects_corrupt_zip_member(tmp_path, method, block_bytes):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("a.txt", b"one two\n" * 100_000)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if method == zipfile.ZIP_STORED else 35] ^= 1
    path.write_bytes(data)
    assert_path_and_url_fail(path, CORRUPTION_MESSAGE, block_bytes=block_bytes)


@pytest.mark.parametrize("suffix", ARCHIVE_SUFFIXES)
@pytest.mark.parametrize("size_fraction", [0, 0.5])
def test_chained_url_rejects_truncated_archive(tmp_path, suffix, size_fraction):
    path = write_archive(tmp_path / f"a.{suffix}", TEXT_MEMBERS)
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * size_fraction)])
    assert_path_and_url_fail(path, CORRUPTION_MESSAGE)


@pytest.mark.parametrize("tail", [b"", b"corrupt" * 200], ids=["missing", "corrupt"])
def test_chained_url_rejects_invalid_tar_header(tmp_path, tail):
    path = write_archive(tmp_path / "a.tar", {"a.txt": b"one", "b.txt": b"two"})
    path.write_bytes(path.read_bytes()[:1024] + tail)
    assert_path_and_url_fail(path, CORRUPTION_MESSAGE)


def test_chained_url_verifies_gzip_checksum(tmp_path):
    path = write_archive(tmp_path / "a.tar.gz", TEXT_MEMBERS | {"z": bytes(1 << 20)})
    data = bytearray(path.read_bytes())
    data[-8] ^= 1
    path.write_bytes(data)
    with pytest.raises(CorpusError, match=CORRUPTION_MESSAGE):
        read_tables(create_chained_url(path))


def test_chained_url_rejects_duplicate_names(tmp_path):
    path = write_archive(tmp_path / "a.tar", {"a.txt": b"one", "./a.txt": b"two"})
    with pytest.raises(CorpusError, match=r"2 members named a\.txt"):
        read_tables(create_chained_url(path))


@pytest.mark.parametrize("member_type", [tarfile.SYMTYPE, tarfile.FIFOTYPE])
def test_chained_url_skips_special_members(tmp_path, member_type):
    path = write_archive(tmp_path / "a.tar", {"a.txt": b"one"})
    with tarfile.open(path, "a") as archive:
        info = tarfile.TarInfo("b.txt")
        info.type, info.linkname = member_type, "a.txt"
        archive.addfile(info, io.BytesIO())
    assert read_sentences(create_chained_url(path)) == read_sentences(path) == [["one"]]


def test_zip_file_system_exposes_archive(tmp_path):
    """``check_archive`` depends on the undocumented ``ZipFileSystem.zip``."""
    with write_archive(tmp_path / "a.zip", {"a.txt": b"one"}).open("rb") as stream:
        assert isinstance(ZipFileSystem(stream).zip, zipfile.ZipFile)


def test_tar_file_system_exposes_archive_and_headers(tmp_path):
    """Validation depends on the undocumented ``TarFileSystem.tar`` and ``index``."""
    with write_archive(tmp_path / "a.tar", {"a.txt": b"one"}).open("rb") as stream:
        fs = TarFileSystem(stream)
        assert isinstance(fs.tar, tarfile.TarFile)
        assert isinstance(fs.index["a.txt"][1], tarfile.TarInfo)
