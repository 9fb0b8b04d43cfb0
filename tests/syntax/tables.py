"""Build token tables from strings, and format their annotations as strings."""

import numpy as np
import pyarrow as pa

from dtsm_dask.corpus.token_table import DOCUMENT_SCHEMA, TYPE_SCHEMA, TokenTable
from dtsm_dask.syntax.events import extract_events


def build_table(*sentences, columns="form"):
    """Each token has the values of ``columns``, separated by slashes."""
    rows = [
        dict(zip(columns.split(), token.split("/"), strict=True))
        for sentence in sentences
        for token in sentence.split()
    ]
    type_ids = {}
    keys = [tuple(map(row.get, TYPE_SCHEMA.names)) for row in rows]
    tokens = {"type": pa.array([type_ids.setdefault(k, len(type_ids)) for k in keys], pa.int32())}
    if "head" in columns:
        tokens["head"] = pa.array([int(row["head"]) for row in rows], pa.int32())
        tokens["relation"] = pa.array([row["relation"] for row in rows]).dictionary_encode()
    types = [dict(zip(TYPE_SCHEMA.names, key, strict=True)) for key in type_ids]
    return TokenTable(
        pa.Table.from_pylist(types, TYPE_SCHEMA),
        pa.table(tokens),
        np.cumsum([len(sentence.split()) for sentence in sentences], dtype=int),
        DOCUMENT_SCHEMA.empty_table(),
    )


def list_tokens(table):
    """Return a dictionary per token, with its type's columns, its head and its relation."""
    types = table.types.to_pylist()
    return [types[token.pop("type")] | token for token in table.tokens.to_pylist()]


def format_events(table):
    """Return "subject verb object" for each event, with "-" for an absent argument.

    A verb includes the particle and the negation that depend on it.
    """
    tokens = list_tokens(table)
    words = [(token["lemma"] or token["form"]).lower() for token in tokens] + ["-"]
    lengths = np.diff(table.sentence_ends, prepend=0)
    starts = (table.sentence_ends - lengths).repeat(lengths)
    verb_labels = words.copy()
    for word, token, start in zip(words, tokens, starts, strict=False):
        head = start + token["head"] - 1
        if token["relation"] in ("compound:prt", "prt"):
            verb_labels[head] += f"_{word}"
        elif token["head"] and word in ("not", "n't", "never", "cannot"):
            verb_labels[head] = f"not {verb_labels[head]}"
    return "; ".join(
        f"{words[subject]} {verb_labels[verb]} {words[object_]}"
        for verb, subject, object_ in zip(*extract_events(table), strict=True)
    )
