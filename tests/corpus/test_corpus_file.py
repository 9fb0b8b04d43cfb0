import gzip
import lzma
import os
import zlib

import fsspec
import pytest
from moto.server import ThreadedMotoServer

from dtsm_dask.corpus import chunks
from dtsm_dask.corpus.blocks import Block, read_blocks
from dtsm_dask.corpus.discovery import find_files
from dtsm_dask.corpus.formats.base import ReadOptions
from dtsm_dask.corpus.shards import plan_shards
from dtsm_dask.errors import CorpusError
from dtsm_dask.pipeline.stages import tokens
from tests.corpus.sample_archives import write_archive
from tests.support import PLAIN_SETTINGS

OLD_TEXT, NEW_TEXT = b"one old two\n" * 30_000, b"one new two\n" * 30_000
CHANGE_MESSAGE = "changed after the build listed it"
BUILD_SETTINGS = PLAIN_SETTINGS | {"until": "counts"}


def create_block_iterator(source, block_bytes=10**7):
    """List ``source`` now, and return an iterator that reads its blocks later."""
    shards = plan_shards(find_files([str(source)]).files)
    return (block for shard in shards for block in read_blocks(shard, ReadOptions(), block_bytes))


def write_preserving_mtime(path, data):
    stat = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def write_corpus(path, text):
    """Write ``text`` in the format of the suffix of ``path``, and return the corpus source."""
    if path.suffix in (".zip", ".tar"):
        return f"{path.suffix[1:]}://*.txt::{write_archive(path, {'a.txt': text})}"
    path.write_bytes(gzip.compress(text, 0) if path.suffix == ".gz" else text)
    return str(path)


@pytest.mark.parametrize("suffix", ["txt", "gz", "zip", "tar"])
@pytest.mark.parametrize("text", [b"", OLD_TEXT[:1200], OLD_TEXT * 2, NEW_TEXT], ids=len)
@pytest.mark.parametrize("consumed_block_count", [0, 1])
def test_read_blocks_rejects_changed_file(tmp_path, suffix, text, consumed_block_count):
    blocks = create_block_iterator(
        write_corpus(path := tmp_path / f"a.{suffix}", OLD_TEXT), 100_000
    )
    for _ in range(consumed_block_count):
        next(blocks)
    write_corpus(path, text)
    with pytest.raises(CorpusError, match=rf"a\.{suffix} {CHANGE_MESSAGE}"):
        next(blocks)


def test_read_blocks_rejects_deleted_file(tmp_path):
    blocks = create_block_iterator(write_corpus(path := tmp_path / "a.txt", OLD_TEXT))
    path.unlink()
    with pytest.raises(CorpusError, match="no longer exists"):
        next(blocks)


def test_read_blocks_rejects_replacement_with_equal_size_and_mtime(tmp_path):
    blocks = create_block_iterator(write_corpus(path := tmp_path / "a.txt", OLD_TEXT))
    (replacement_path := tmp_path / "b.txt").write_bytes(NEW_TEXT)
    os.utime(replacement_path, ns=(0, path.stat().st_mtime_ns))
    replacement_path.replace(path)
    with pytest.raises(CorpusError, match="inode"):
        next(blocks)


def test_read_blocks_rejects_reverted_symlink_swap(tmp_path, monkeypatch):
    for name, text in {"old": OLD_TEXT, "new": NEW_TEXT}.items():
        (tmp_path / name).write_bytes(text)
    link, choose_reader = tmp_path / "a.txt", chunks.choose_reader

    def set_link_target(name):
        link.unlink(missing_ok=True)
        link.symlink_to(name)

    def restore_link_and_choose_reader(*args):
        set_link_target("old")
        return choose_reader(*args)

    set_link_target("old")
    blocks = create_block_iterator(link)
    set_link_target("new")
    monkeypatch.setattr(chunks, "choose_reader", restore_link_and_choose_reader)
    with pytest.raises(CorpusError, match=CHANGE_MESSAGE):
        next(blocks)


@pytest.fixture(scope="module")
def s3_file_system():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    with pytest.MonkeyPatch.context() as patch:
        options = {"endpoint_url": endpoint, "key": "test", "secret": "test"}
        patch.setitem(fsspec.config.conf, "s3", options)
        fs = fsspec.filesystem("s3", skip_instance_cache=True)
        fs.mkdir("changed-files")
        yield fs
    server.stop()


@pytest.mark.parametrize("suffix", ["txt", "zip"])
@pytest.mark.parametrize("consumed_block_count", [0, 1])
def test_read_blocks_rejects_changed_s3_object(
    s3_file_system, tmp_path, suffix, consumed_block_count
):
    path, url = tmp_path / f"a.{suffix}", f"s3://changed-files/a.{suffix}"
    source = write_corpus(path, OLD_TEXT).replace(str(path), url)
    s3_file_system.pipe(url, path.read_bytes())
    blocks = create_block_iterator(source)
    assert b"".join(chunk.data for block in blocks for chunk in block.chunks) == OLD_TEXT
    blocks = create_block_iterator(source, 100_000)
    for _ in range(consumed_block_count):
        next(blocks)
    write_corpus(path, NEW_TEXT)
    s3_file_system.pipe(url, path.read_bytes())
    with pytest.raises(CorpusError, match=CHANGE_MESSAGE):
        next(blocks)


@pytest.mark.parametrize("suffix", ["txt", "gz"])
@pytest.mark.parametrize(
    ("patch_target", "function_name"), [(tokens, "plan_shards"), (Block, "parse_tokens")]
)
def test_build_caches_no_tokens_of_swapped_file(
    build, tmp_path, monkeypatch, suffix, patch_target, function_name
):
    path, output_directory = tmp_path / f"a.{suffix}", tmp_path / "model"
    write_corpus(replacement_path := tmp_path / f"b.{suffix}", NEW_TEXT)
    write_corpus(path, OLD_TEXT)
    original_data, function = path.read_bytes(), getattr(patch_target, function_name)

    def swap_and_call(*args, **kwargs):
        write_preserving_mtime(path, replacement_path.read_bytes())
        return function(*args, **kwargs)

    monkeypatch.setattr(tokens, "BLOCK_BYTES", 100_000)
    with monkeypatch.context() as patch:
        patch.setattr(patch_target, function_name, swap_and_call)
        with pytest.raises(CorpusError, match=CHANGE_MESSAGE):
            build(path, output_directory, **BUILD_SETTINGS)
    write_preserving_mtime(path, original_data)
    model = build(path, output_directory, **BUILD_SETTINGS)
    assert "old" in model
    assert "new" not in model


def test_build_rereads_tar_with_unchanged_member_headers(build, tmp_path):
    for text, word in [(OLD_TEXT, "old"), (NEW_TEXT, "new")]:
        assert word in build(
            write_corpus(tmp_path / "a.tar", text), tmp_path / "model", **BUILD_SETTINGS
        )


def test_identity_is_name_size_and_stamp(tmp_path):
    def list_identities(source):
        return [file.identity for file in find_files([str(source)]).files]

    path = tmp_path.resolve() / "a.txt"
    write_corpus(path, OLD_TEXT)
    assert list_identities(path) == [(str(path), len(OLD_TEXT), str(path.stat().st_mtime))]

    url = write_corpus(path.with_suffix(".zip"), OLD_TEXT)
    expected = [(url.replace("*", "a"), len(OLD_TEXT), str(zlib.crc32(OLD_TEXT)))]
    assert list_identities(url) == expected

    path = path.with_suffix(".xz")
    path.write_bytes(lzma.compress(OLD_TEXT))
    assert list_identities(path) == [(str(path), path.stat().st_size, str(path.stat().st_mtime))]
