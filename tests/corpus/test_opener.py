import lzma
from compression import zstd

import pytest

from tests.corpus.sample_archives import (
    ARCHIVE_SUFFIXES,
    SENTENCES,
    SKIPPED_MEMBERS,
    TEXT_MEMBERS,
    create_chained_url,
    write_archive,
)
from tests.support import read_build_status, read_sentences


@pytest.mark.parametrize("suffix", ARCHIVE_SUFFIXES)
def test_chained_url_reads_members_in_any_order(tmp_path, suffix):
    members = list((TEXT_MEMBERS | SKIPPED_MEMBERS).items())[::-1]
    members.insert(6, ("large.bin", bytes(3 << 20)))  # Forces seeks beyond the read buffer.
    path = write_archive(tmp_path / f"a.{suffix}", dict(members))
    assert read_sentences(create_chained_url(path), block_bytes=1500) == SENTENCES
    assert read_sentences(create_chained_url(path, "texts/1.txt")) == SENTENCES[100:200]


@pytest.mark.parametrize("suffix", ["zip", "tar.gz"])
def test_chained_url_builds_on_cluster(build, tmp_path, suffix):
    url = create_chained_url(write_archive(tmp_path / f"a.{suffix}", TEXT_MEMBERS))
    build(url, tmp_path / "model", until="tokens")
    assert read_build_status(tmp_path / "model")["stages"]["tokens"]["sentences"] == len(SENTENCES)


@pytest.mark.parametrize(
    ("suffix", "compress", "padding_bytes"), [("xz", lzma.compress, 8), ("zst", zstd.compress, 0)]
)
def test_chained_url_reads_multi_stream_tar(tmp_path, suffix, compress, padding_bytes):
    data = write_archive(tmp_path / "a.tar", {"b.txt": b"two", "a.txt": b"one"}).read_bytes()
    path = tmp_path / f"a.tar.{suffix}"
    path.write_bytes(compress(data[:1024]) + bytes(padding_bytes) + compress(data[1024:]))
    assert read_sentences(create_chained_url(path)) == [["one"], ["two"]]


@pytest.mark.parametrize("suffix", ["zip", "tar.gz"])
def test_chained_url_reads_nested_archives(tmp_path, suffix):
    inner_data = write_archive(tmp_path / "inner.zip", TEXT_MEMBERS).read_bytes()
    outer_path = write_archive(tmp_path / f"a.{suffix}", {"inner.zip": inner_data})
    url = create_chained_url(outer_path, "inner.zip")
    assert read_sentences(url) == read_sentences(f"zip://**/*.txt::{url}") == SENTENCES
