"""Run the examples of the manual and of docstrings, in a directory with the files they name.

``sh`` and ``python`` blocks are run, and a page's Python blocks share their variables. Another
block that begins with ``# NAME.EXT`` is saved as that file. A block that begins with ``# Needs``,
such as ``# Needs a cluster.``, is skipped.
"""

import doctest
import importlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import dtsm_dask
from tests.docs.synthetic_files import ROOT, write_synthetic_files

# CI makes the targets themselves, and this test is one of them.
DRY_MAKE = f'make() {{ command make --dry-run --directory "{ROOT}" "$@"; }}\n'


def iterate_code_blocks(page):
    """Yield the line number, language and code of each block that can run here."""
    for token in MarkdownIt().parse(page.read_text("utf-8")):
        if token.type == "fence" and not token.content.startswith("# Needs "):
            yield token.map[0] + 1, token.info, token.content


PAGES = [ROOT / "README.md", ROOT / "cluster/README.md", *sorted(ROOT.glob("docs/*.md"))]
DOCTEST_MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("dtsm_dask/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.fixture(scope="module")
def example_directory(client, tmp_path_factory):
    directory = tmp_path_factory.mktemp("files")
    write_synthetic_files(directory, client)
    return directory


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if any(language in ("sh", "python") for _, language, _ in iterate_code_blocks(page))
    ],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_manual_examples_run(page, example_directory, tmp_path, monkeypatch):
    shutil.copytree(example_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    variables = {}
    for line, language, code in iterate_code_blocks(page):
        if language == "python":
            # The padding makes a traceback name the page's own line.
            exec(compile("\n" * line + code, page, "exec"), variables)
        elif language == "sh":
            shell = subprocess.run(["bash", "-euo", "pipefail", "-c", DRY_MAKE + code], check=False)
            assert shell.returncode == 0, f"{page.name}, line {line}"
        elif file_comment := re.match(r"# (\S+\.\w+)\n", code):
            Path(file_comment[1]).write_text(code, "utf-8")


@pytest.mark.parametrize("module_name", DOCTEST_MODULES)
def test_docstring_examples_run(module_name, example_directory, tmp_path, monkeypatch):
    shutil.copytree(example_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    variables = {"model": dtsm_dask.load("models/demo")}
    results = doctest.testmod(importlib.import_module(module_name), extraglobs=variables)
    assert results.attempted
    assert not results.failed
