"""The layout of the postings: a positional index of each token table. See docs/storage.md."""

from collections.abc import Mapping, Sequence

from dtsm_dask.store.files import StoredFile
from dtsm_dask.store.manifest import Manifest
from dtsm_dask.store.metadata import EmptyMetadata
from dtsm_dask.utils.arrays import ByteArray

POSTINGS_STAGE = "postings"
"""The key in ``ModelIndex.stages``."""

# The ids of the tokens that are not words of the vocabulary.
UNKNOWN_ID = -1
SKIPPED_ID = -2  # A stop word, or any token of a listed phrase except the first.
NO_WORD_ID = -3  # Punctuation, a numeral, or a position outside the sentence.

MAX_ARC_LENGTH = 127
"""The maximum distance in tokens between a dependent and its head."""

SUBJECT, OBJECT, MODIFIER, CONJUNCT = "subject", "object", "modifier", "conjunct"
PREPOSITION_PREFIX = "prep_"
RELATION_PATTERNS = frozendict(
    {
        SUBJECT: "nsubj|obl:agent",
        OBJECT: "d?obj",
        "indirect_object": "iobj",
        "complement": "[xc]comp",
        MODIFIER: "amod|advmod|compound|nmod|MNR",
        "possessor": "nmod:poss",
        CONJUNCT: "conj",
    }
)
"""The dependency labels of each relation of a word sketch, other than the prepositions."""


def hash_spelling(content: bytes | ByteArray) -> int:
    """Return the key of the UTF-8 ``content`` in the table ``spellings``.

    It joins two polynomial hashes of 31 bits. No step overflows, so Numba gives the same result.
    """
    high = low = 1
    for byte in content:
        high = (high * 1_103_515_245 + byte) % 2_147_483_647
        low = (low * 1_583_458_089 + byte) % 2_147_483_629
    return high << 31 | low


def join_blocks(blocks: Sequence[Mapping[str, StoredFile]]) -> dict[str, StoredFile]:
    """Number the files of ``blocks``, which are keyed by role."""
    return {f"{role}-{i}": file for i, files in enumerate(blocks) for role, file in files.items()}


def split_blocks(postings: Manifest[EmptyMetadata]) -> list[dict[str, StoredFile]]:
    """Return the argument of ``join_blocks``."""
    blocks: dict[str, dict[str, StoredFile]] = {}
    for name, file in postings.files.items():
        role, _, index = name.rpartition("-")
        blocks.setdefault(index, {})[role] = file
    return list(blocks.values())
