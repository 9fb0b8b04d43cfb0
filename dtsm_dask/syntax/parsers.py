"""The parsers that the setting ``parser`` selects."""

import importlib.metadata
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pyarrow.compute as pc

from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.language.lemmatiser import lemmatise_forms
from dtsm_dask.syntax.annotation import annotate_table, lemmatise_by_tag
from dtsm_dask.syntax.lexicon import clear_form_cache
from dtsm_dask.syntax.spacy_parser import SpacyParser

# Below this size, plain Python is faster than loading or compiling the kernels.
_MIN_COMPILED_TOKENS = 20_000
_LEMMA_SAMPLE_SIZE = 1000


class Parser(Protocol):
    """Adds syntax to token tables. It is pickled with each task, so it holds no model."""

    @property
    def identity(self) -> object:
        """JSON values that identify the parser and its data in a cache key."""

    def parse_table(self, table: TokenTable) -> TokenTable:
        """Return ``table`` with tags, heads and relations, and the same tokens and sentences."""

    def clear_caches(self) -> None:
        """Release the memory that ``parse_table`` retains in this process."""


def select_parser(name: str, language: str) -> Parser | None:
    """Return the parser for the settings ``parser`` and ``language``, or None if there is none."""
    if name.startswith("spacy:"):
        return SpacyParser(name.removeprefix("spacy:"), language)
    return RuleParser() if name == "auto" and language == "en" else None


@dataclass(frozen=True)
class RuleParser:
    """The built-in tagger and chunker for English."""

    @property
    def identity(self) -> object:
        return {name: importlib.metadata.version(name) for name in ("textblob", "simplemma")}

    def parse_table(self, table: TokenTable) -> TokenTable:
        parsed = annotate_table(table, use_compiled=len(table.tokens) >= _MIN_COMPILED_TOKENS)
        if parsed.types is not table.types:
            return _restore_lemmas(parsed, table)
        return parsed if parsed is table or _has_corpus_lemmas(table) else lemmatise_by_tag(parsed)

    def clear_caches(self) -> None:
        clear_form_cache()


def _restore_lemmas(tagged: TokenTable, original: TokenTable) -> TokenTable:
    """Keep the lemmas of ``original`` if the corpus supplied them, and else those of plural names.

    Otherwise "Islands" in a name would be a term, and the query "islands" would resolve to it.
    Hyphenated compounds keep theirs too, so that "sea-horse" and "seahorse" are one term.
    """
    original_types = np.zeros(len(tagged.types), np.int32)
    original_types[tagged.tokens["type"].to_numpy()] = original.tokens["type"].to_numpy()
    lemmas = original.types["lemma"].take(original_types)
    if not _has_corpus_lemmas(original):
        is_name = pc.equal(tagged.types["pos"], "PROPN")
        is_plural_name = pc.and_(is_name, pc.ends_with(tagged.types["form"], "s"))
        is_compound = pc.match_substring(tagged.types["form"], "-")
        lemmas = pc.if_else(pc.or_(is_plural_name, is_compound), lemmas, tagged.types["lemma"])
    lemmas = pc.coalesce(lemmas, tagged.types["lemma"])
    index = tagged.types.schema.get_field_index("lemma")
    return replace(tagged, types=tagged.types.set_column(index, "lemma", lemmas))


def _has_corpus_lemmas(table: TokenTable) -> bool:
    """Return whether the first types have other lemmas than a reader would have filled in."""
    sample = table.types.select(["form", "lemma"]).slice(0, _LEMMA_SAMPLE_SIZE).drop_null()
    return bool(sample["lemma"].to_pylist() != lemmatise_forms(sample["form"].to_pylist(), "en"))
