import pytest

from dtsm_dask.corpus.corpus_file import CorpusFile
from dtsm_dask.corpus.shards import allocate_parallel_blocks, plan_shards


@pytest.mark.parametrize(
    ("sizes", "block_count", "expected"),
    [
        ([900], 8, [8]),
        ([900], 1, [1]),
        ([20], 8, [1]),  # A single block.
        ([900, 300, 30], 8, [6, 2, 1]),
        ([900] * 4, 4, [1] * 4),  # Enough shards for two threads.
    ],
)
def test_parallel_blocks_go_to_oversized_shards(sizes, block_count, expected):
    files = [CorpusFile(f"{i}.gz", size, "", None, f"{i}.gz", True) for i, size in enumerate(sizes)]
    assert allocate_parallel_blocks(plan_shards(files, 100), 100, block_count) == expected
