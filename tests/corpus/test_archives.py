import gzip
import tarfile
import zipfile

import pytest
from fsspec.implementations.local import LocalFileOpener

from dtsm_dask.corpus.archives import iterate_tar_members
from dtsm_dask.errors import CorpusError
from tests.corpus.sample_archives import (
    ARCHIVE_SUFFIXES,
    CORRUPTION_MESSAGE,
    SENTENCES,
    SKIPPED_MEMBERS,
    TEXT_MEMBERS,
    write_archive,
)
from tests.support import read_build_status, read_sentences, read_tables


@pytest.mark.parametrize("suffix", ARCHIVE_SUFFIXES)
@pytest.mark.parametrize("block_bytes", [1500, 10**6])
def test_archive_yields_member_sentences(tmp_path, suffix, block_bytes):
    write_archive(tmp_path / f"a.{suffix}", SKIPPED_MEMBERS | TEXT_MEMBERS)
    assert read_sentences(tmp_path, block_bytes=block_bytes) == SENTENCES


@pytest.mark.parametrize("suffix", ["zip", "tar.gz"])
def test_archive_members_are_decompressed_and_transcoded(tmp_path, suffix):
    text = "café\n".encode("utf-16")
    path = write_archive(tmp_path / f"a.{suffix}", {"a.gz": gzip.compress(text), "b": text})
    assert read_sentences(path, encoding="utf-16") == [["café"]] * 2


def test_build_reports_read_and_skipped_members(build, tmp_path):
    path = write_archive(tmp_path.resolve() / "a.tar.gz", SKIPPED_MEMBERS | TEXT_MEMBERS)
    build(path, tmp_path / "model", until="tokens")
    stage_status = read_build_status(tmp_path / "model")["stages"]["tokens"]
    assert stage_status["files"] == len(TEXT_MEMBERS)
    assert stage_status["left_out"] == [f"{path}/{name}" for name in sorted(SKIPPED_MEMBERS)]
    with pytest.raises(CorpusError, match=r"no sentences.*README were skipped"):
        build(write_archive(tmp_path / "b.zip", SKIPPED_MEMBERS))


def test_tar_is_read_in_one_pass(tmp_path, monkeypatch):
    path = write_archive(tmp_path / "a.tar.gz", TEXT_MEMBERS)
    read_sizes = []

    def record_read(file, size):
        data = file.f.read(size)
        read_sizes.append(len(data))
        return data

    monkeypatch.setattr(LocalFileOpener, "read", record_read)
    monkeypatch.setattr(LocalFileOpener, "__enter__", lambda file: file)
    assert len(read_tables(path, block_bytes=1500)) > len(TEXT_MEMBERS)
    assert sum(read_sizes) == path.stat().st_size


def test_iterate_tar_members_caches_no_headers(tmp_path, monkeypatch):
    path = write_archive(tmp_path / "a.tar", TEXT_MEMBERS)
    open_tar, archives = tarfile.open, []

    def record_open(**options):
        archives.append(open_tar(**options))
        return archives[-1]

    monkeypatch.setattr(tarfile, "open", record_open)
    with path.open("rb") as stream:
        cached_header_counts = [len(archives[0].members) for _ in iterate_tar_members(stream)]
    assert cached_header_counts == [0] * len(TEXT_MEMBERS)


@pytest.mark.parametrize("suffix", ARCHIVE_SUFFIXES)
@pytest.mark.parametrize("size_fraction", [0, 0.5])
def test_archive_rejects_truncation(tmp_path, suffix, size_fraction):
    path = write_archive(tmp_path / f"a.{suffix}", TEXT_MEMBERS)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * size_fraction)])
    with pytest.raises(CorpusError, match=f"a.{suffix}.*{CORRUPTION_MESSAGE}"):
        read_tables(path)


@pytest.mark.parametrize("tail", [b"", b"corrupt" * 200], ids=["missing", "corrupt"])
def test_tar_rejects_invalid_header(tmp_path, tail):
    path = write_archive(tmp_path / "a.tar", {"a": b"one", "b": b"two"})
    path.write_bytes(path.read_bytes()[:1024] + tail)
    with pytest.raises(CorpusError, match=f"at byte 1024.*{CORRUPTION_MESSAGE}"):
        read_tables(path)


@pytest.mark.parametrize("field_offset", [32, 44], ids=["comment length", "header offset"])
def test_zip_rejects_corrupt_directory(tmp_path, field_offset):
    path = write_archive(tmp_path / "a.zip", TEXT_MEMBERS)
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\1\2") + field_offset + 1] = 0xFF
    path.write_bytes(data)
    with pytest.raises(CorpusError, match="a member is missing"):
        read_tables(path)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            TEXT_MEMBERS | {"z.txt": b"one two\n" * 50 + b"caf\xe9"},
            r"a\.tar/z\.txt, line 51: .*UTF-8",
        ),
        ({"inner.zip": b""}, r"nested archive inner\.zip.*Extract it"),
    ],
)
def test_archive_error_names_member(tmp_path, members, message):
    with pytest.raises(CorpusError, match=message):
        read_tables(write_archive(tmp_path / "a.tar", members), block_bytes=300)


def test_archive_escapes_non_utf8_member_name(tmp_path):
    (table,) = read_tables(write_archive(tmp_path / "a.tar", {"caf\udce9": b"one"}))
    assert table.documents["file"][0].as_py().endswith(r"a.tar/caf\xe9")


def test_zipfile_exposes_directory_offset(tmp_path):
    """``check_zip_directory`` depends on the undocumented ``ZipFile.start_dir``."""
    path = write_archive(tmp_path / "a.zip", {"a": b"one"})
    with zipfile.ZipFile(path) as archive:
        assert archive.start_dir == path.read_bytes().index(b"PK\1\2")


@pytest.mark.parametrize("mode", ["r:", "r|"])
def test_tarfile_exposes_end_offset_and_stream(tmp_path, mode):
    """``check_tar_padding`` depends on the undocumented ``TarFile.offset`` and ``fileobj``."""
    path = write_archive(tmp_path / "a.tar", {"a": b"one"})
    with tarfile.open(path, mode) as archive:
        archive.getmembers()
        assert archive.offset == 2 * tarfile.BLOCKSIZE
        assert archive.fileobj.tell() == archive.offset + tarfile.BLOCKSIZE
