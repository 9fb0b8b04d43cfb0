import pytest

from tests.fuzz import TARGETS

MUTATION_COUNT = 60
# Invariants are checked only on accepted files, so a parser that rejects too many must fail.
# The minimums are about two thirds of the typical counts, which are low for strict formats.
MIN_ACCEPTED_COUNTS = {
    "vertical": 40,
    "conllu": 9,
    "conll-2009": 12,
    "conll-2003": 8,
    "tagged": 20,
    "trees": 6,
    "tei": 3,
    "tei-words": 3,
    "mediawiki": 6,
    "bnc": 5,
    "text": 15,
    "text-markup": 15,
    "text-ids": 15,
    "gutenberg": 15,
    "chinese": 5,
    "web-pages": 37,
    "jsonl": 8,
    "csv": 10,
    "tsv": 14,
    "parquet": 4,
    "zip": 4,
    "tar": 3,
    "segments": MUTATION_COUNT,  # Any byte string is valid input.
    "word-list": 22,
    "gold": 18,
    "vectors": 8,
    "binary-vectors": 22,
}


@pytest.mark.parametrize("target_name", TARGETS)
def test_parser_accepts_seed_file(target_name, tmp_path):
    target = TARGETS[target_name]
    parsed_items = target.check_file(target.seed_data, tmp_path)
    assert parsed_items


@pytest.mark.parametrize("target_name", TARGETS)
def test_parser_preserves_invariant_under_mutation(target_name, tmp_path):
    target = TARGETS[target_name]
    accepted_count = sum(target.check_mutation(seed, tmp_path) for seed in range(MUTATION_COUNT))
    assert accepted_count >= MIN_ACCEPTED_COUNTS[target_name]
