"""Reference implementations for the optimised code, and small synthetic corpora."""

import random
from collections import Counter
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np

from dtsm_dask.corpus.blocks import read_blocks
from dtsm_dask.corpus.discovery import find_files
from dtsm_dask.corpus.formats.base import ReadOptions
from dtsm_dask.corpus.shards import BLOCK_BYTES, plan_shards
from dtsm_dask.decompose.iteration import advance_solver, initialise_solver
from dtsm_dask.decompose.kernels.csf import CsfBlock
from dtsm_dask.decompose.partitioned.matrix import RowLayout, list_block_rows
from dtsm_dask.decompose.partitioned.passes import Partitioning
from dtsm_dask.decompose.partitioned.runner import ThreadRunner
from dtsm_dask.decompose.protocols import Matrices
from dtsm_dask.store.files import Store
from dtsm_dask.store.status_file import read_status

THESIS_CORPUS = "Paul kicked the ball slowly. Peter kicked the ball slowly. Paul kicked Peter\n"
PLAIN_SETTINGS = {"term": "word", "stop_words": "none"}
TOPICS = [
    (["dog", "cat", "fox"], ["chase", "bite", "eat"], ["mouse", "rabbit", "bird"]),
    (["chef", "baker", "waiter"], ["cook", "bake", "serve"], ["bread", "soup", "cake"]),
    (["pilot", "driver", "sailor"], ["steer", "park", "fuel"], ["plane", "truck", "boat"]),
]


def count_triples_reference(
    sentences, window, is_target=lambda word: True, is_context=lambda word: True
):
    counts = Counter()
    for words in sentences:
        for j, target in enumerate(words):
            for left in words[max(j - window, 0) : j]:
                for right in words[j + 1 : j + window + 1]:
                    if is_context(left) and is_target(target) and is_context(right):
                        counts[left, target, right] += 1
    return counts


def generate_random_sentences(seed, sentence_count=200, word_count=12, max_length=9):
    """Return sentences of synthetic words with Zipfian frequencies."""
    rng = random.Random(seed)
    names = [f"w{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(word_count)]
    weights = [1 / (n + 1) for n in range(word_count)]
    return [
        rng.choices(names, weights, k=rng.randint(1, max_length)) for _ in range(sentence_count)
    ]


def generate_topical_sentences(sentence_count=900):
    """Return sentences with a subject, verb and object, between four words of the same topic."""
    rng = random.Random(0)
    sentences = []
    for topic in rng.choices(TOPICS, k=sentence_count):
        padding = rng.choices([word for slot in topic for word in slot], k=4)
        sentences.append([*padding[:2], *map(rng.choice, topic), *padding[2:]])
    return sentences


def join_sentences(sentences):
    return "".join(" ".join(words) + "\n" for words in sentences)


def collect_entries(frame):
    """Convert a model's ``counts`` or ``tensor`` to a dict by triple."""
    rows = frame.compute(scheduler="sync").itertuples(index=False, name=None)
    return {tuple(words): value for *words, value in rows}


def read_build_status(directory):
    return read_status(Store.from_location(directory))


def read_tables(source, block_bytes=BLOCK_BYTES, **options):
    shards = plan_shards(find_files([str(source)]).files, block_bytes)
    options = ReadOptions(**options)
    return [
        block.parse_tokens()
        for shard in shards
        for block in read_blocks(shard, options, block_bytes)
    ]


def read_sentences(source, fields="form", **options):
    """Return each sentence's tokens as one field, or as a tuple of several."""
    sentences = []
    for table in read_tables(source, **options):
        types = table.types.to_pylist()
        tokens = [token | types[token["type"]] for token in table.tokens.to_pylist()]
        tokens = [tuple(token[field] for field in fields.split()) for token in tokens]
        tokens = tokens if " " in fields else [value for (value,) in tokens]
        starts = [0, *table.sentence_ends]
        sentences += [tokens[a:b] for a, b in zip(starts, table.sentence_ends, strict=False)]
    return sentences


def read_documents(source, **options):
    """Return each document's first sentence index in the corpus, and its attributes."""
    documents, sentence_offset = [], 0
    for table in read_tables(source, **options):
        rows = table.documents.to_pylist()
        documents += [(sentence_offset + row["sentence"], dict(row["attributes"])) for row in rows]
        sentence_offset += len(table.sentence_ends)
    return documents


def to_csf_block(dense):
    target, left, right = np.nonzero(dense.transpose(1, 0, 2))
    offsets = np.searchsorted(target, np.arange(dense.shape[1] + 1))
    rows = tuple(np.arange(size, dtype=np.int32) for size in dense.shape[::2])
    values = dense[left, target, right].astype(np.float32)
    return CsfBlock.from_coo(offsets, left.astype(np.int32), right.astype(np.int32), values, rows)


@dataclass
class ArrayTensor:
    """The ``Tensor`` protocol over a NumPy array, by default in two slabs."""

    dense: np.ndarray
    context_words: tuple[np.ndarray, np.ndarray] | None = None
    partitioning: Partitioning | None = None

    def __post_init__(self):
        self.dense = self.dense.astype(np.float32).astype(float)
        self.shape, self.entry_sum = self.dense.shape, self.dense.sum()
        self.squared_norm = np.square(self.dense).sum()
        self.axis_ids = tuple(map(np.arange, self.shape))
        self.marginals = self.dense.sum(axis=(0, 2)), self.dense.sum(axis=(0, 1))
        self.partitioning = self.partitioning or create_partitioning(self.shape[1])
        blocks = self.partitioning.target_layout.blocks
        self.slabs = [[to_csf_block(self.dense[:, list_block_rows(block)])] for block in blocks]

    def run_pass(self, create_pass, contexts, rows, product_sizes=()):
        loaders = [self.slabs.__getitem__] * len(self.partitioning.target_layout.shard_blocks)
        return self.partitioning.run_pass(loaders, create_pass, contexts, rows, product_sizes)

    def distribute_matrices(self, arrays):
        """Partition ``arrays``. Those whose name ends in ``target`` have a row per target."""
        partitioned = {
            name: (
                self.partitioning.target_layout
                if name.endswith("target")
                else self.partitioning.get_context_layout(len(array))
            ).distribute_array(array)
            for name, array in arrays.items()
            if name != "sides"
        }
        return Matrices(partitioned, {name: arrays[name] for name in arrays.keys() - partitioned})


@cache
def create_partitioning(target_count, shard_count=1, group_count=2, slab_count=2):
    """Tensors with the same targets share the result."""
    runner = ThreadRunner(SimpleNamespace(map=map), shard_count)
    slabs = [[range(i, target_count, slab_count)] for i in range(slab_count)]
    return Partitioning(RowLayout(runner, slabs), group_count)


def fetch_matrices(matrices):
    return {name: m.fetch_array() for name, m in matrices.partitioned.items()} | matrices.small


def run_iterations(solver, tensor, ranks, seed, iteration_count, state=None):
    """Return the extracted matrices and the final state."""
    state = state or initialise_solver(solver, tensor, ranks, seed)
    for _ in range(iteration_count):
        state = advance_solver(solver, tensor, state, seed)
    return fetch_matrices(solver.extract_factors(state)), state


def generate_sparse_array(rng, shape, density=0.3):
    return rng.random(shape) * (rng.random(shape) < density)


def compute_coupled_fit(matrices, triples, pairs):
    """Return the fit of ``ntf-pairs`` to dense tables. ``pairs`` has the left contexts first."""
    left, target, right = (
        matrices[f"pair_{axis}"].astype(float) for axis in ("left", "target", "right")
    )
    model = np.einsum("r,ir,jr,kr->ijk", matrices["coupled_weights"], left, target, right)
    sides = np.vstack([left * matrices["sides"][0], right * matrices["sides"][1]])
    triple_error = np.square(triples - model).sum() / np.square(triples).sum()
    pair_error = np.square(pairs - target @ sides.T).sum() / np.square(pairs).sum()
    return 1 - np.sqrt((pair_error + 0.05 * triple_error) / 1.05)
