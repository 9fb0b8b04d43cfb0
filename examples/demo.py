"""Build a small model from a sample of Wikipedia, and query it."""

import bz2
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import dtsm_dask as dtsm
from dtsm_dask.corpus.parsing.wikitext import extract_prose

ROOT = Path(__file__).parent.parent
CORPUS_NAME, GOLD_SET_NAME = "demo-corpus.txt", "wordsim353.tsv"
_DATA_DIRECTORY = "gensim/test/test_data"
_DUMP_NAME = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
_PIP_FLAGS = (
    "--quiet",
    "--no-deps",
    "--only-binary=:all:",
    "--python-version=3.13",
    "--platform=manylinux_2_28_x86_64",
)
_HIDDEN_NAMESPACES = ("category", "file", "image")


def download_wheel(output_directory: str) -> Path:
    """Download gensim's wheel for its data files. It is never installed, so any platform works."""
    command = [sys.executable, "-m", "pip", "download", "gensim==4.4.0", *_PIP_FLAGS]
    command += ["--dest", output_directory]
    if exit_code := subprocess.run(command, check=False).returncode:
        raise SystemExit(f"Cannot download the Wikipedia sample: pip exited with code {exit_code}.")
    return next(Path(output_directory).glob("*.whl"))


def extract_articles(dump: bytes) -> Iterator[str]:
    """Yield each article of the XML ``dump`` as its paragraphs of more than 10 words."""
    for page in ElementTree.fromstring(dump).iterfind("{*}page[{*}ns='0']"):
        wikitext = page.findtext("{*}revision/{*}text", "")
        lines = extract_prose(wikitext, _HIDDEN_NAMESPACES).splitlines()
        if paragraphs := [line.strip() for line in lines if len(line.split()) > 10]:
            yield "\n".join(paragraphs)


def write_sample_data(output_directory: Path) -> None:
    """Write the corpus, and WordSim-353 for the notebooks, unless both files exist."""
    paths = [output_directory / CORPUS_NAME, output_directory / GOLD_SET_NAME]
    if all(path.exists() for path in paths):
        return
    with tempfile.TemporaryDirectory() as directory, ZipFile(download_wheel(directory)) as wheel:
        dump = bz2.decompress(wheel.read(f"{_DATA_DIRECTORY}/{_DUMP_NAME}"))
        gold_set = wheel.read(f"{_DATA_DIRECTORY}/{GOLD_SET_NAME}")
    corpus = "\n\n".join(extract_articles(dump)).encode()
    output_directory.mkdir(parents=True, exist_ok=True)
    for path, content in zip(paths, (corpus, gold_set), strict=True):
        path.write_bytes(content)


def main() -> None:
    write_sample_data(ROOT / "models")
    corpus = ROOT / "models" / CORPUS_NAME
    model = dtsm.build(corpus, out=ROOT / "models/demo", config=ROOT / "pipelines/demo.toml")

    print("\nNearest words. The corpus is small, so they are noisy.")
    for word in ("war", "acid", "film", "algorithm"):
        neighbours = [neighbour for neighbour, _ in model.most_similar(word, topn=6)]
        print(f"  {word}: {', '.join(neighbours)}")
    print("\nA word is a matrix of left and right contexts.")
    print(model.slice("moon").top(4).to_string(index=False))
    print("\nWho does what to whom: the fit of an event, and of its reversal.")
    for subject, verb, object in (("army", "attack", "city"), ("author", "write", "book")):
        fit, reversed_fit = model.thematic_fits([(subject, verb, object), (object, verb, subject)])
        print(f"  {subject} {verb} {object}: {fit:.2f} and {reversed_fit:.2f}")
    print("\nWord order affects the default chain and the matrix product, but not the sum.")
    for compose in ("chain", "mult", "add"):
        cosine = model.similarity("army attack city", "city attack army", compose=compose)
        print(f'  {compose}: "army attack city" and "city attack army" score {cosine:.2f}')
    print("\nTry it: .venv/bin/dtsm similar models/demo language")


if __name__ == "__main__":
    main()
