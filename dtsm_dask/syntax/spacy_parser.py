"""Tag and parse token tables with a spaCy pipeline, keeping their tokens and sentences."""

import importlib.metadata
import importlib.util
import json
import threading
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dtsm_dask.corpus.token_table import TYPE_SCHEMA, TokenTable
from dtsm_dask.errors import SettingsError
from dtsm_dask.syntax.label_schemes import ParsedToken, convert_to_universal

# A longer sentence is parsed in segments, because spaCy's memory grows with a batch's tokens.
_MAX_SEGMENT_LENGTH = 256
_BATCH_SIZE = 128
_UNUSED_COMPONENTS = ("ner", "entity_linker", "entity_ruler", "senter", "textcat")
# The threads of a worker share one pipeline, whose vocabulary is not thread-safe.
_PIPELINE_LOCK = threading.Lock()


@dataclass(frozen=True)
class SpacyParser:
    """The pipeline ``model``, which is the name of an installed package or a directory."""

    model: str
    language: str

    @property
    def identity(self) -> object:
        meta = self._read_meta()
        return [importlib.metadata.version("spacy"), self.model, meta]

    def parse_table(self, table: TokenTable) -> TokenTable:
        type_ids: dict[tuple[str, str | None, str | None, str | None], int] = {}
        relation_codes: dict[str, int] = {}
        token_types, heads, relations = array("i"), array("i"), array("i")
        with _PIPELINE_LOCK:
            self._read_meta()  # A worker may lack what the driver has.
            for offset, tokens in _parse_segments(_load_pipeline(self.model), table):
                for token in tokens:
                    key = (token.form, token.lemma or None, token.tag or None, token.pos or None)
                    token_types.append(type_ids.setdefault(key, len(type_ids)))
                    heads.append(0 if token.head is None else offset + token.head + 1)
                    relations.append(relation_codes.setdefault(token.relation, len(relation_codes)))
        columns = {
            "type": np.asarray(token_types),
            "head": np.asarray(heads),
            "relation": pa.DictionaryArray.from_arrays(
                np.asarray(relations), pa.array(list(relation_codes), pa.string())
            ),
        }
        types = [[key[index] for key in type_ids] for index in range(len(TYPE_SCHEMA))]
        return replace(table, types=pa.table(types, schema=TYPE_SCHEMA), tokens=pa.table(columns))

    def clear_caches(self) -> None:
        _load_pipeline.cache_clear()

    def _read_meta(self) -> dict[str, Any]:
        """Return the model's ``meta.json`` without importing spaCy, which takes seconds."""
        setting = f"parser = spacy:{self.model}"
        if importlib.util.find_spec("spacy") is None:
            raise SettingsError(f"{setting} needs spaCy. Install dtsm-dask with the extra `spacy`.")
        spec = importlib.util.find_spec(self.model) if self.model.isidentifier() else None
        directory = Path(spec.origin).parent if spec and spec.origin else Path(self.model)
        try:
            meta: dict[str, Any] = json.loads((directory / "meta.json").read_bytes())
            language, components = meta["lang"], meta["pipeline"]
        except OSError, ValueError, KeyError, TypeError:
            raise SettingsError(
                f"{setting}: there is no such spaCy model. Install it on the driver and on every "
                f"worker, with `python -m spacy download {self.model}`, or pass its directory."
            ) from None
        if "parser" not in components:
            raise SettingsError(f"{setting} has no component `parser`, only {components}.")
        if language not in (self.language, "xx"):
            raise SettingsError(
                f"{setting} is for language = {language}, but `language` is {self.language}."
            )
        return meta


@cache
def _load_pipeline(model: str) -> Any:
    import spacy

    try:
        return spacy.load(model, exclude=_UNUSED_COMPONENTS)
    except (OSError, ValueError, ImportError) as error:
        raise SettingsError(f"parser = spacy:{model} cannot be loaded: {error}") from None


def _parse_segments(pipeline: Any, table: TokenTable) -> Iterator[tuple[int, list[ParsedToken]]]:
    """Yield each segment's offset in its sentence, and its tokens in Universal Dependencies."""
    from spacy.tokens import Doc

    forms, type_ids = table.types["form"].to_pylist(), table.tokens["type"].to_numpy()
    labels = frozenset(pipeline.get_pipe("parser").labels)

    def iterate_documents() -> Iterator[tuple[Any, int]]:
        for sentence_start, sentence_end in pairwise([0, *table.sentence_ends.tolist()]):
            for start in range(sentence_start, sentence_end, _MAX_SEGMENT_LENGTH):
                segment = type_ids[start : min(start + _MAX_SEGMENT_LENGTH, sentence_end)]
                words = [forms[type_id] or "_" for type_id in segment.tolist()]
                yield Doc(pipeline.vocab, words=words), start - sentence_start

    for document, offset in pipeline.pipe(
        iterate_documents(), as_tuples=True, batch_size=_BATCH_SIZE
    ):
        tokens = [
            ParsedToken(
                token.text,
                token.lemma_,
                token.tag_,
                token.pos_,
                None if token.head.i == token.i else token.head.i,
                token.dep_,
            )
            for token in document
        ]
        convert_to_universal(tokens, labels)
        yield offset, tokens
