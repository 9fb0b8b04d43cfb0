"""Parquet-specific behaviour. ``test_jsonl.py`` covers the record handling of both formats."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dtsm_dask.errors import CorpusError
from tests.support import read_documents, read_sentences


def test_parquet_converts_scalar_columns_to_attributes(tmp_path):
    columns = {
        "text": pa.array(["Dogs"]).dictionary_encode(),
        "day": pa.array([0], pa.date32()),
        "overflowing_timestamp": pa.array([10**15], pa.timestamp("ms")),
        "image": [b"\xff"],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    ((_, attributes),) = read_documents(path)
    assert (attributes["day"], attributes.keys()) == (
        "1970-01-01",
        {"day", "overflowing_timestamp"},
    )


@pytest.mark.parametrize("data", [b"", b"PAR1 and no more"])
def test_parquet_reports_corrupt_file(tmp_path, data):
    (path := tmp_path / "a.parquet").write_bytes(data)
    with pytest.raises(CorpusError, match=r"a\.parquet.*truncated, corrupt"):
        read_sentences(path)
