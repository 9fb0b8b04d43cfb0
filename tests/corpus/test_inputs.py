"""Build each corpus of ``inputs/cases.json``, and compare the result with the expected one.

A case has a ``file`` and ``settings``, and any of: ``sentences``, the terms that remain after stop
words; ``include`` and ``exclude``, terms of the vocabulary; ``max_term_length``; and ``or_error``,
a pattern that makes a refusal acceptable if its message matches.
"""

import json
import re
import sys
from pathlib import Path

import pytest

from dtsm_dask.errors import DtsmError
from tests.support import collect_entries, count_triples_reference

INPUT_DIRECTORY = Path(__file__).with_name("inputs")
CASES = json.loads((INPUT_DIRECTORY / "cases.json").read_text("utf-8"))
WINDOW = 2


@pytest.mark.parametrize(
    "case",
    CASES,
    ids=lambda case: "-".join([case["file"], *case["settings"]]),
)
def test_input_gives_expected_terms(build, case):
    path = INPUT_DIRECTORY / case["file"]
    try:
        model = build(path, until="counts", window=WINDOW, min_count=1, **case["settings"])
    except DtsmError as error:
        message = str(error).replace(str(path), "")
        if "or_error" in case and re.search(case["or_error"], message, re.IGNORECASE):
            return
        raise
    terms = set(model.words)
    assert terms.issuperset(case.get("include", []))
    assert terms.isdisjoint(case.get("exclude", []))
    assert max(map(len, terms)) <= case.get("max_term_length", sys.maxsize)
    if "sentences" in case:
        expected = count_triples_reference(map(str.split, case["sentences"]), WINDOW)
        assert collect_entries(model.counts[["left", "target", "right", "count"]]) == expected
