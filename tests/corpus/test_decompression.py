import bz2
import gzip
import lzma
from compression import zstd

import pyarrow as pa
import pytest

from dtsm_dask.errors import CorpusError, EvaluationError
from dtsm_dask.evaluation.datasets.delimited import read_bytes
from tests.corpus.sample_archives import CORRUPTION_MESSAGE, write_archive
from tests.support import generate_random_sentences, join_sentences, read_sentences, read_tables

FIRST_TEXT, SECOND_TEXT = b"one two\n" * 100, b"three four\n" * 100
SENTENCES = generate_random_sentences(0, 2000)
LONG_TEXT = join_sentences(SENTENCES).encode()
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}
SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\3\0\0\0abc"
# Each layout combines two compressed streams into the content of one file.
PADDED_LAYOUTS = {
    "between": lambda first, second: first + bytes(8) + second,
    "after": lambda first, second: first + second + bytes(512),
    "longer than the buffer": lambda first, second: first + bytes(2 << 20) + second,
}
CORRUPT_LAYOUTS = {
    "empty": lambda first, second: b"",
    "only zeros": lambda first, second: bytes(100),
    "second header": lambda first, second: first + b"X" + second[1:],
    "second truncated": lambda first, second: first + second[:-1],
    "second truncated in header": lambda first, second: first + second[:1],
    "trailing garbage": lambda first, second: first + second + b"garbage" * 9,
    "garbage after padding": lambda first, second: first + second + bytes(8) + b"x",
}


@pytest.fixture(params=["file", "zip", "tar", "gold"])
def compressed_reader(request, tmp_path):
    """A function that decompresses data as a corpus file, an archive member or a gold file."""

    def read_compressed(suffix, data):
        (path := tmp_path / f"a.txt.{suffix}").write_bytes(data)
        if request.param == "gold":
            return read_bytes(str(path))
        if request.param != "file":
            path = write_archive(tmp_path / f"a.{request.param}", {path.name: data})
        return "".join(" ".join(words) + "\n" for words in read_sentences(path)).encode()

    read_compressed.error_type = EvaluationError if request.param == "gold" else CorpusError
    return read_compressed


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_decompression_reads_concatenated_streams(compressed_reader, suffix):
    data = b"".join(map(COMPRESSORS[suffix], [b"", FIRST_TEXT, b"", SECOND_TEXT, b""]))
    assert compressed_reader(suffix, data) == FIRST_TEXT + SECOND_TEXT


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("layout", PADDED_LAYOUTS)
def test_decompression_skips_padding_except_in_zstd(compressed_reader, suffix, layout):
    data = PADDED_LAYOUTS[layout](*map(COMPRESSORS[suffix], [FIRST_TEXT, SECOND_TEXT]))
    if suffix == "zst":
        with pytest.raises(compressed_reader.error_type, match="Cannot read"):
            compressed_reader(suffix, data)
    else:
        assert compressed_reader(suffix, data) == FIRST_TEXT + SECOND_TEXT


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("layout", CORRUPT_LAYOUTS)
def test_decompression_rejects_corrupt_input(compressed_reader, suffix, layout):
    data = CORRUPT_LAYOUTS[layout](*map(COMPRESSORS[suffix], [FIRST_TEXT, SECOND_TEXT]))
    with pytest.raises(compressed_reader.error_type, match=rf"Cannot read .*a\.txt\.{suffix}"):
        compressed_reader(suffix, data)


def test_decompression_handles_skippable_frames(compressed_reader):
    data = SKIPPABLE_FRAME.join([b"", zstd.compress(FIRST_TEXT), zstd.compress(SECOND_TEXT), b""])
    assert compressed_reader("zst", data) == FIRST_TEXT + SECOND_TEXT
    with pytest.raises(compressed_reader.error_type, match="Cannot read"):
        compressed_reader("zst", data[:-1])


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [
        ("lzma", lambda data: lzma.compress(data, lzma.FORMAT_ALONE)),
        ("lz4", lambda data: pa.compress(data, "lz4", asbytes=True)),
    ],
)
def test_decompression_reads_lzma_and_lz4(compressed_reader, suffix, compress):
    data = compress(FIRST_TEXT) + compress(SECOND_TEXT)
    assert compressed_reader(suffix, data) == FIRST_TEXT + SECOND_TEXT
    with pytest.raises(compressed_reader.error_type, match="Cannot read"):
        compressed_reader(suffix, data[:-1])


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_decompression_streams_in_blocks(tmp_path, suffix):
    compress, path = COMPRESSORS[suffix], tmp_path / f"a.{suffix}"
    path.write_bytes(compress(LONG_TEXT[:999]) + compress(LONG_TEXT[999:]))
    assert read_sentences(path, block_bytes=5000) == SENTENCES
    assert len(read_tables(path, block_bytes=5000)) > 5


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("size_fraction", [0.5, 0.999])
def test_decompression_rejects_truncated_file(tmp_path, suffix, size_fraction):
    data, path = COMPRESSORS[suffix](LONG_TEXT), tmp_path / f"a.{suffix}"
    path.write_bytes(data[: int(len(data) * size_fraction)])
    with pytest.raises(CorpusError, match=f"a.{suffix}.*{CORRUPTION_MESSAGE}"):
        read_sentences(path)


def test_decompression_accepts_zstd_long_window(compressed_reader):
    """A stream of unknown size declares the whole 2 GiB window, as ``zstd --long=31`` does."""
    frame = bytearray(
        zstd.compress(FIRST_TEXT, options={zstd.CompressionParameter.content_size_flag: 0})
    )
    frame[5] = (31 - 10) << 3  # The Window_Descriptor of RFC 8878.
    with pytest.raises(zstd.ZstdError, match="too much memory"):
        zstd.decompress(frame)
    assert compressed_reader("zst", bytes(frame)) == FIRST_TEXT
