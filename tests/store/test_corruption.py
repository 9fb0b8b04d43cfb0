"""A changed byte gives the original answer or a ``StoreError``, and a rebuild repairs it."""

import random
import shutil
from contextlib import suppress

import pytest

import dtsm_dask
from dtsm_dask.errors import StoreError
from tests.store.samples import MODEL_SETTINGS, run_queries


@pytest.fixture(scope="module")
def expected_answers(sample_directory):
    return run_queries(sample_directory / "model")


@pytest.fixture
def model_directory(sample_directory, tmp_path):
    return shutil.copytree(sample_directory / "model", tmp_path / "model")


def mutate_bytes(path, offsets, masks=(1,)):
    """Yield once for each offset, while that byte of ``path`` is changed."""
    original, rng = path.read_bytes(), random.Random(0)
    for offset in offsets:
        content = bytearray(original)
        content[offset] ^= rng.choice(masks)
        path.write_bytes(content)
        yield
    path.write_bytes(original)


def test_query_detects_corrupt_json(model_directory, expected_answers):
    rng, error_count = random.Random(0), 0
    for path in sorted([*model_directory.glob("*.json"), *model_directory.glob("*/*/manifest*")]):
        for _ in mutate_bytes(path, rng.sample(range(path.stat().st_size), 12)):
            with suppress(StoreError):
                repr(dtsm_dask.status(model_directory))
            try:
                assert run_queries(model_directory) == expected_answers
            except StoreError:
                error_count += 1
    assert error_count > 24


def test_query_detects_corrupt_bundle_directory(sample_directory, tmp_path, expected_answers):
    path = shutil.copy(sample_directory / "bundle.zip", tmp_path / "bundle.zip")
    content, error_count = path.read_bytes(), 0
    directory_offset = content.index(b"PK\1\2")
    member_offset = content.index(b"PK\1\2", content.rindex(b"words.parquet") - 100)
    entry_offsets = [start + i for start in (0, directory_offset, member_offset) for i in range(47)]
    for _ in mutate_bytes(path, [*entry_offsets, *range(-22, 0)], masks=(1, 8, 12, 0x80, 0xFF)):
        try:
            assert run_queries(path) == expected_answers
        except StoreError as error:
            assert "Export the bundle" in str(error) or "no model" in str(error)  # noqa: PT017
            error_count += 1
    assert error_count > 40


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("counts/*/manifest.json", b'"nnz"', b'"nny"'),
        ("tensor/*/manifest.json", b'"part-0"', b'"pert-0"'),
        ("dtsm-model.json", b'"stages"', b'"stagez"'),
        ("*/*/*.parquet", b"PAR1\x15", b"PAR1\xff"),
    ],
)
def test_rebuild_repairs_corrupt_file(
    build, sample_directory, model_directory, expected_answers, pattern, old, new
):
    paths = [*model_directory.glob(pattern), *model_directory.glob("tokens/shards/*.json")]
    for path in paths:
        path.write_bytes(path.read_bytes().replace(old, new).replace(b'"spans"', b'"spanz"'))
    with pytest.raises(StoreError, match=r"corrupt.*Rerun the build"):
        run_queries(model_directory)
    build(sample_directory / "corpus.txt", model_directory, **MODEL_SETTINGS)
    assert run_queries(model_directory) == expected_answers
