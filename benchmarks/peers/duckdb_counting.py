"""Count triples with DuckDB, from sentences of word ids that are already in its memory."""

from pathlib import Path

import numpy as np
lazy import duckdb

from benchmarks.timing import Timing, time_call

# Ids are in descending order of frequency, so the contexts have the lowest ids. A word outside the
# vocabulary has id -1. These range joins are faster than unnesting the windows as lists.
_QUERY = """
CREATE TABLE counts AS
WITH numbered AS (SELECT row_number() OVER () AS sentence, ids FROM sentences),
words AS MATERIALIZED (
    SELECT sentence, unnest(ids) AS id, generate_subscripts(ids, 1) AS index FROM numbered
),
contexts AS MATERIALIZED (FROM words WHERE id >= 0 AND id < {context_count}),
pairs AS (
    SELECT t.sentence, t.index, (t.id::BIGINT * {context_count} + l.id) * {context_count} AS base
    FROM words t JOIN contexts l
        ON l.sentence = t.sentence AND l.index BETWEEN t.index - {window} AND t.index - 1
    WHERE t.id >= 0
)
SELECT base + r.id AS key, count(*) AS count
FROM pairs p JOIN contexts r
    ON r.sentence = p.sentence AND r.index BETWEEN p.index + 1 AND p.index + {window}
GROUP BY key HAVING count(*) >= {min_count}
"""


def count_triples(
    ids_path: Path, thread_count: int, context_count: int, window: int, min_count: int
) -> Timing[dict[str, np.ndarray]]:
    """Time the query, whose result has the columns ``key`` and ``count``, sorted by ``key``.

    ``key = (target * context_count + left) * context_count + right``
    """
    config = {"threads": thread_count, "preserve_insertion_order": False}
    with duckdb.connect(config=config) as database:
        database.execute("SET enable_progress_bar = false")
        database.read_parquet(str(ids_path)).create("sentences")
        query = _QUERY.format(window=window, context_count=context_count, min_count=min_count)
        seconds = time_call(database.execute, query).seconds
        return Timing(seconds, database.sql("FROM counts ORDER BY key").fetchnumpy())
