"""Smoke tests of ``python -m benchmarks`` on a synthetic corpus. They assert no durations."""

import ast
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchmarks.__main__ import main
from benchmarks.inputs.terms import iterate_term_lines
from tests.support import generate_topical_sentences

ROOT = Path(__file__).parents[2]
TIMEOUT_SECONDS = 300
DURATION_PATTERN = r"\d[\d.e-]* s"


@pytest.fixture(scope="module")
def corpus_directory(tmp_path_factory):
    rng = random.Random(0)
    query_words = ["people", "live", "city", "have"]
    sentences = [words + rng.sample(query_words, 3) for words in generate_topical_sentences(600)]
    directory = tmp_path_factory.mktemp("corpus")
    text = "".join(" ".join(words).capitalize() + ". " for words in sentences)
    (directory / "corpus.txt").write_text(text, "utf-8")
    return directory


def run_benchmarks(*arguments):
    """Run the command in a subprocess, and return its standard output."""
    command = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.check_output(command, cwd=ROOT, text=True, timeout=TIMEOUT_SECONDS)


def parse_table(output):
    """Return the cells of each body row of a Markdown table, by its first cell."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines()[2:]]
    return {name: cells for name, *cells in rows}


@pytest.mark.parametrize("subcommand", ["suite", "features", "queries", "scale", "quality"])
def test_main_lists_subcommand(subcommand):
    assert f"\n  {subcommand} " in CliRunner().invoke(main, ["--help"]).output
    result = CliRunner().invoke(main, [subcommand, "--help"])
    assert result.exit_code == 0
    assert f" {subcommand} [OPTIONS]" in result.output


def test_main_runs_suite_by_default(corpus_directory, tmp_path):
    options = ["--row=ntf", "--row=kernels", "--seed=0", "--cores=1"]
    rows = parse_table(run_benchmarks(corpus_directory, tmp_path, *options))
    kernel_names = [name for name in rows if name.startswith("Kernel: ")]
    assert len(kernel_names) == 5
    for name in ("NTF, rank 128: one iteration", *kernel_names):
        assert re.match(DURATION_PATTERN, rows[name][0])


def test_features_times_queries_and_exports(corpus_directory, tmp_path):
    options = ["--group=queries", "--group=exports", "--no-commands"]
    rows = parse_table(run_benchmarks("features", corpus_directory, tmp_path, tmp_path, *options))
    assert {"queries: similar", "queries: status", "exports: bundle.zip"} <= rows.keys()
    for small_duration, large_duration in rows.values():
        assert re.fullmatch(DURATION_PATTERN, small_duration)
        assert re.fullmatch(DURATION_PATTERN, large_duration)


@pytest.mark.parametrize("case", ["one-gzip", pytest.param("vertical", marks=pytest.mark.cluster)])
def test_scale_reports_stage_groups(corpus_directory, tmp_path, case):
    options = ["--copies=2", f"--case={case}", "--cluster=--workers 1"]
    summary, *lines = run_benchmarks("scale", corpus_directory, tmp_path, *options).splitlines()
    # 2 copies of 600 sentences, each with 10 words and a full stop.
    assert summary.startswith(f"{case}: 13,200 tokens, ")
    assert [line.split()[0] for line in lines] == ["tokens", "counts", "tensor", "factors", "roles"]


@pytest.mark.cluster
def test_cluster_reports_each_process(corpus_directory, tmp_path):
    options = ["--workers=2", "--seed=0"]
    summary, *lines = run_benchmarks("cluster", corpus_directory, tmp_path, *options).splitlines()
    assert summary.startswith("2 workers: ")
    assert [line.split()[0][:3] for line in lines] == ["dri", "sch", "tcp", "tcp"]


def test_iterate_term_lines_yields_lemmas(build, tmp_path):
    build("The dogs chased the cats. Chefs cooked soup.\n", tmp_path, until="tokens")
    assert list(iterate_term_lines(tmp_path)) == ["dog chase cat\n", "chef cook soup\n"]


@pytest.mark.parametrize(
    "module", ["timing", "peers/environment", "peers/cp_libraries", "peers/word2vec"]
)
def test_peer_module_has_no_lazy_import(module):
    """The peer environment imports these modules on Python 3.14."""
    tree = ast.parse((ROOT / f"benchmarks/{module}.py").read_bytes())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert not any(node.is_lazy for node in imports)
