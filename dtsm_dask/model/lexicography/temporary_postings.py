"""Postings for a model that has none: it has format version 1, or was built with ``until``."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from dtsm_dask.contexts.base import TextBlock
from dtsm_dask.errors import QueryError
from dtsm_dask.language.normaliser import PHRASE_JOINER, Normaliser
from dtsm_dask.model.lexicography.block import CorpusBlock, PostingsFiles
from dtsm_dask.model.loader import StoredModel
from dtsm_dask.progress import log_message
from dtsm_dask.store.files import Store
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.store.paths import get_manifest_path
from dtsm_dask.store.postings_writer import write_postings
from dtsm_dask.store.token_tables import read_token_table, split_parts
from dtsm_dask.utils.arrays import BoolArray
from dtsm_dask.vocabulary.document_filter import DocumentFilter
from dtsm_dask.vocabulary.phrases import PhraseMatcher
from dtsm_dask.vocabulary.terms import TermRules, create_term_sequence, should_use_syntax
from dtsm_dask.vocabulary.vocabulary import Vocabulary


def open_unindexed_blocks(
    stored: StoredModel, match_documents: Callable[[DocumentFilter, int], BoolArray]
) -> list[CorpusBlock]:
    """Return blocks that write their postings to a temporary directory on first use.

    The directory is removed with ``stored``. ``match_documents`` is that of ``Corpus``.
    """
    settings = stored.index.settings
    if settings.get("sample_words"):
        raise QueryError(
            "This needs the index of the sentences that `sample_words` selected, which this model "
            "lacks. Rerun its build, without `until`."
        )
    log_message("This model has no index of its corpus, so one is computed. A rebuild stores it.")
    vocabulary = Vocabulary.from_table(stored.counts.labels["words"])
    rules = _restore_term_rules(stored, vocabulary)
    parts = split_parts(_load_counted_tokens(stored))
    directory = tempfile.mkdtemp(prefix="dtsm-postings-")
    weakref.finalize(stored, shutil.rmtree, directory, ignore_errors=True)

    def create_postings(index: int) -> PostingsFiles:
        table, sentence_mask = read_token_table(stored.store, parts[index], with_syntax=True), None
        if documents := settings.get("documents"):
            block, is_accepted = blocks[index], match_documents(DocumentFilter(documents), index)
            sentence_mask = is_accepted[block.find_documents(block.sentence_bounds[:-1])]
        text = TextBlock(table, create_term_sequence(table, rules, sentence_mask), vocabulary)
        store = Store.from_location(directory)
        return store, write_postings(store, str(index), text, text)

    blocks = [
        CorpusBlock(stored.store, part.files, partial(create_postings, index))
        for index, part in enumerate(parts)
    ]
    return blocks


def _load_counted_tokens(stored: StoredModel) -> Manifest[Any]:
    """Return the manifest of the token tables that were counted: as read, or as parsed."""
    for directory in stored.counts.manifest.dependencies:
        if directory.startswith("tokens/"):
            index = ModelIndex(stored.index.settings, {"tokens": get_manifest_path(directory)})
            return index.load_manifest(stored.store, "tokens")
    return stored.load_manifest("tokens")


def _restore_term_rules(stored: StoredModel, vocabulary: Vocabulary) -> TermRules:
    """Derive the rules from the stored tables, because the word lists may no longer exist."""
    settings, term, language = stored.index.settings, stored.settings.term, stored.settings.language
    kept_words = vocabulary.label.take(np.flatnonzero(vocabulary.is_kept)).to_pylist()
    phrases = [word for word in kept_words if PHRASE_JOINER in word.strip(PHRASE_JOINER)]
    matcher = None
    if phrases and settings.get("phrases"):
        matcher = PhraseMatcher.from_entries(phrases, Normaliser(term, language))
    uses_syntax = should_use_syntax(
        settings.get("parser", "none"), language, settings.get("stop_words"), term
    )
    return TermRules(term, language, stored.read_stop_words(), matcher, None, uses_syntax)
