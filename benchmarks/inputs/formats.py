"""Convert English plain text to the other corpus formats, with synthetic annotations."""

import csv
import json
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched, pairwise
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import pyarrow as pa
import pyarrow.parquet as pq

from dtsm_dask.corpus.blocks import read_blocks
from dtsm_dask.corpus.discovery import find_files
from dtsm_dask.corpus.formats.base import ReadOptions
from dtsm_dask.corpus.shards import plan_shards
from dtsm_dask.corpus.token_table import TokenTable

_SENTENCES_PER_FILE = 1500
_SENTENCES_PER_RECORD = 30
_DEPENDENCY_RELATIONS = ("nsubj", "obj", "amod", "nmod", "conj", "obl", "det")


def convert_corpus(format_name: str, corpus_files: Sequence[Path], output_directory: Path) -> None:
    """Write each block of ``corpus_files`` with ``WRITERS[format_name]``."""
    for index, table in enumerate(iterate_parsed_blocks(corpus_files)):
        WRITERS[format_name](table, output_directory / str(index))


def iterate_parsed_blocks(corpus_files: Sequence[Path]) -> Iterator[TokenTable]:
    for shard in plan_shards(find_files(list(map(str, corpus_files))).files):
        yield from (block.parse_tokens() for block in read_blocks(shard, ReadOptions()))


def _write_vertical(table: TokenTable, stem: Path) -> None:
    sentences = map("".join, _format_sentences(table, "{form}\t{tag}\t{lemma}\n".format))
    with pa.output_stream(stem.with_suffix(".xml.gz")) as file:
        file.write("".join(f"<s>\n{sentence}</s>\n" for sentence in sentences).encode())


def _write_bnc(table: TokenTable, stem: Path) -> None:
    def format_token(form: str, tag: str, lemma: str) -> str:
        return f'<w c5="{tag}" hw={quoteattr(lemma.lower())} pos="SUBST">{escape(form)} </w>'

    sentences = (
        f'<s n="{index % _SENTENCES_PER_FILE}">{"".join(tokens)}</s>\n'
        for index, tokens in enumerate(_format_sentences(table, format_token))
    )
    for index, body in enumerate(_join_batches(sentences, _SENTENCES_PER_FILE)):
        Path(f"{stem}-{index}.xml").write_text(f"<bncDoc><wtext>{body}</wtext></bncDoc>", "utf-8")


def _write_conllu(table: TokenTable, stem: Path) -> None:
    """Write synthetic trees, in which the head of token ``i`` is token ``i // 2``."""
    with stem.with_suffix(".conllu").open("w", encoding="utf-8") as file:
        for tokens in _format_sentences(table, "{form}\t{lemma}\tVERB\t{tag}".format):
            for index, token in enumerate(tokens, 1):
                relation = _DEPENDENCY_RELATIONS[index % len(_DEPENDENCY_RELATIONS)]
                file.write(f"{index}\t{token}\t_\t{index // 2}\t{relation}\t_\t_\n")
            file.write("\n")


def _write_tagged_text(table: TokenTable, stem: Path) -> None:
    lines = (" ".join(tokens) + "\n" for tokens in _format_sentences(table, "{form}_{tag}".format))
    stem.with_suffix(".txt").write_text("".join(lines), "utf-8")


def _write_trees(table: TokenTable, stem: Path) -> None:
    """Write synthetic trees, with one phrase per three tokens."""

    def format_leaf(form: str, tag: str, lemma: str) -> str:
        return f"({tag} {form.replace('(', '-LRB-').replace(')', '-RRB-')})"

    with stem.with_suffix(".mrg").open("w", encoding="utf-8") as file:
        for leaves in _format_sentences(table, format_leaf):
            phrases = (f"\n  (NP {' '.join(batch)})" for batch in batched(leaves, 3, strict=False))
            file.write(f"( (S{''.join(phrases)}))\n")


def _write_tei(table: TokenTable, stem: Path) -> None:
    paragraphs = (f"<p>{escape(text)}</p>\n" for text in _format_documents(table, 5))
    for index, body in enumerate(_join_batches(paragraphs, _SENTENCES_PER_FILE)):
        document = f"<TEI><text><body>{body}</body></text></TEI>"
        Path(f"{stem}-{index}.xml").write_text(document, "utf-8")


def _write_mediawiki(table: TokenTable, stem: Path) -> None:
    """Write pages in which long words are links, and each sentence has a reference."""

    def format_token(form: str, tag: str, lemma: str) -> str:
        return f"[[{lemma}|{form}]]" if len(form) > 9 else form

    sentences = (
        " ".join(tokens) + "<ref>{{cite book|title=A|year=1}}</ref>\n"
        for tokens in _format_sentences(table, format_token)
    )
    pages = "".join(
        f"<page><title>A</title><ns>0</ns><revision><text>{escape(text)}</text></revision></page>\n"
        for text in _join_batches(sentences, _SENTENCES_PER_RECORD)
    )
    stem.with_suffix(".xml").write_text(f"<mediawiki>\n{pages}</mediawiki>\n", "utf-8")


def _write_json_lines(table: TokenTable, stem: Path) -> None:
    documents = _format_documents(table, _SENTENCES_PER_RECORD)
    records = ({"id": index, "text": text} for index, text in enumerate(documents))
    stem.with_suffix(".jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))


def _write_csv(table: TokenTable, stem: Path) -> None:
    with stem.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
        rows = enumerate(_format_documents(table, _SENTENCES_PER_RECORD))
        csv.writer(file).writerows([("id", "text"), *rows])


def _write_parquet(table: TokenTable, stem: Path) -> None:
    documents = _format_documents(table, _SENTENCES_PER_RECORD)
    records = pa.table({"id": range(len(documents)), "text": documents})
    pq.write_table(records, stem.with_suffix(".parquet"))


def _write_zip(table: TokenTable, stem: Path) -> None:
    path = stem.with_suffix(".zip")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for index, text in enumerate(_format_documents(table, _SENTENCES_PER_FILE)):
            archive.writestr(f"{index}.txt", text)


def _write_tar(table: TokenTable, stem: Path) -> None:
    with tarfile.open(stem.with_suffix(".tgz"), "w:gz", compresslevel=1) as archive:
        for index, text in enumerate(_format_documents(table, _SENTENCES_PER_FILE)):
            member, content = tarfile.TarInfo(f"{index}.txt"), text.encode()
            member.size = len(content)
            archive.addfile(member, pa.BufferReader(content))


WRITERS = frozendict(
    vertical=_write_vertical,
    bnc=_write_bnc,
    conllu=_write_conllu,
    tagged=_write_tagged_text,
    trees=_write_trees,
    tei=_write_tei,
    mediawiki=_write_mediawiki,
    jsonl=_write_json_lines,
    csv=_write_csv,
    parquet=_write_parquet,
    zip=_write_zip,
    tar=_write_tar,
)


def _format_sentences(table: TokenTable, format_token: Callable[..., str]) -> Iterator[list[str]]:
    """Yield each sentence as a list of ``format_token(form=..., tag=..., lemma=...)``.

    The synthetic tag is a function of the form and the lemma, so that it repeats like a real one.
    """
    forms, lemmas = table.types["form"].to_pylist(), table.types["lemma"].to_pylist()
    formatted_types = [
        format_token(form=form, tag=f"T{len(lemma) % 9}{int(form == lemma)}", lemma=lemma)
        for form, lemma in zip(forms, lemmas, strict=True)
    ]
    type_ids = table.tokens["type"].to_pylist()
    for start, end in pairwise([0, *table.sentence_ends]):
        yield [formatted_types[type_id] for type_id in type_ids[start:end]]


def _format_documents(table: TokenTable, sentences_per_document: int) -> list[str]:
    """Return plain-text documents with one sentence per line."""
    lines = (" ".join(forms) + "\n" for forms in _format_sentences(table, "{form}".format))
    return _join_batches(lines, sentences_per_document)


def _join_batches(lines: Iterable[str], batch_size: int) -> list[str]:
    return ["".join(batch) for batch in batched(lines, batch_size, strict=False)]
