from functools import partial

import pytest

from dtsm_dask.corpus import shards
from dtsm_dask.pipeline.stages import tokens
from dtsm_dask.store import keyed_table, token_tables
from tests.model.lexicography.support import WINDOW, WORDS, format_conllu, generate_treebank

_BLOCK_BYTES = 12_000


@pytest.fixture(scope="package")
def treebank():
    return generate_treebank()


@pytest.fixture(scope="package")
def build_treebank(build, treebank, tmp_path_factory):
    """Builds models whose documents span blocks, and whose words span batches and row groups."""
    directory = tmp_path_factory.mktemp("treebank")
    (corpus := directory / "a.conllu").write_text(format_conllu(treebank))
    settings = {"method": "none", "targets": len(WORDS), "contexts": len(WORDS), "min_count": 1}

    def build_treebank(name, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                tokens, "plan_shards", partial(shards.plan_shards, block_bytes=_BLOCK_BYTES)
            )
            patch.setattr(tokens, "BLOCK_BYTES", _BLOCK_BYTES)
            patch.setattr(keyed_table, "_BATCH_ROWS", 16)
            patch.setattr(token_tables, "_ROW_GROUP_SIZES", {"tokens": 50, "types": 5})
            return build(corpus, directory / name, **settings | {"window": WINDOW} | options)

    return build_treebank


@pytest.fixture(scope="package")
def treebank_model(build_treebank):
    return build_treebank("model")
