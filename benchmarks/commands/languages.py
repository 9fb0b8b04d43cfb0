"""The ``languages`` subcommand."""

import gzip
import re
import time
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click

from dtsm_dask.corpus.formats.plain_text import PlainTextReader
from dtsm_dask.language.markup import remove_markup
from dtsm_dask.language.normaliser import fold_case
from dtsm_dask.language.profiles import load_language_profile

_CONTENT_TAGS = frozenset({"NOUN", "PROPN", "VERB", "ADJ"})
_TIMED_BYTES = 8 << 20


class GoldToken(NamedTuple):
    form: str
    lemma: str
    pos: str


class GoldSentence(NamedTuple):
    text: str
    tokens: list[GoldToken]
    starts_paragraph: bool


@click.command("languages")
@click.argument("treebanks", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def score_languages(treebanks: Sequence[Path]) -> None:
    """Score and time the plain-text reader on the raw text of Universal Dependencies treebanks.

    The name of each CoNLL-U file starts with its language code, as in en_ewt-ud-test.conllu.
    """
    click.echo("| Treebank | Tokens | Sentences | Lemmas | Content words lost | MB/s |")
    click.echo("|---|---|---|---|---|---|")
    for path in treebanks:
        language = path.name.partition("_")[0]
        # The reader removes URLs and markup, so their tokens cannot be aligned.
        sentences = [s for s in read_treebank(path) if remove_markup(s.text) == s.text]
        reader, data = PlainTextReader(language), join_sentences(sentences, language)
        scores = " | ".join(f"{100 * score:.1f}" for score in score_reader(reader, data, sentences))
        speed = _measure_megabytes_per_second(reader, data)
        click.echo(f"| {path.name.partition('.')[0]} | {scores} | {speed:.0f} |")


def read_treebank(path: Path) -> Iterator[GoldSentence]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    for block in content.decode().strip().split("\n\n"):
        rows = iter([line.split("\t") for line in block.split("\n") if re.match(r"[\d-]+\t", line)])
        tokens = []
        for row in rows:
            first, _, last = row[0].partition("-")
            word_rows = [next(rows) for _ in range(int(first), int(last) + 1)] if last else [row]
            words = [GoldToken(*word_row[1:4]) for word_row in word_rows]
            # A contraction whose words are not its substrings, as in French "du", is one token.
            is_separable = "".join(word.form for word in words) == row[1]
            tokens += words if is_separable else [GoldToken(row[1], "_", "_")]
        text = re.findall(r"(?m)^# text = (.*)", block)[0]
        yield GoldSentence(text, tokens, bool(re.search(r"(?m)^# new(par|doc)", block)))


def join_sentences(sentences: Sequence[GoldSentence], language: str) -> bytes:
    """Return the raw text, with one line per paragraph of the treebank."""
    space = "" if language in ("ja", "zh") else " "
    text = "".join(("\n" if s.starts_paragraph else space) + s.text for s in sentences)
    return f"{text.lstrip()}\n".encode()


def score_reader(
    reader: PlainTextReader, data: bytes, sentences: Sequence[GoldSentence]
) -> tuple[float, float, float, float]:
    """Return the F1 of token spans and of sentence spans, and two figures for matched words.

    Those are the accuracy of the lemmas, and the fraction of content words that are stop words.
    """
    table = reader.finalise_table(reader.parse_block(data).to_table([0], [("", True)]))
    tokens = table.types.take(table.tokens["type"]).to_pylist()
    spans = _compute_spans([token["form"] for token in tokens])
    bounds = pairwise([0, *table.sentence_ends.tolist()])
    sentence_spans = [(spans[start][0], spans[end - 1][1]) for start, end in bounds]
    gold_tokens = [token for sentence in sentences for token in sentence.tokens]
    gold_spans = _compute_spans([token.form for token in gold_tokens])
    gold_by_span = dict(zip(gold_spans, gold_tokens, strict=True))
    words = [
        (fold_case(token["lemma"] or token["form"], reader.language), gold)
        for span, token in zip(spans, tokens, strict=True)
        if (gold := gold_by_span.get(span)) and any(map(str.isalpha, gold.form))
    ]
    stop_words = load_language_profile(reader.language).function_words
    content_words = [(term, gold) for term, gold in words if gold.pos in _CONTENT_TAGS]
    lemma_matches = [
        term == fold_case(gold.lemma, reader.language)
        for term, gold in content_words
        if gold.lemma != "_"
    ]
    return (
        _compute_f1(spans, gold_spans),
        _compute_f1(sentence_spans, _compute_spans([sentence.text for sentence in sentences])),
        fmean(lemma_matches or [float("nan")]),
        fmean(term in stop_words for term, _ in content_words),
    )


def _compute_spans(texts: Sequence[str]) -> list[tuple[int, int]]:
    """Return the offsets of consecutive ``texts``, without counting whitespace."""
    return list(pairwise(accumulate((len("".join(text.split())) for text in texts), initial=0)))


def _compute_f1(actual: Sequence[tuple[int, int]], expected: Sequence[tuple[int, int]]) -> float:
    return 2 * len(set(actual) & set(expected)) / (len(actual) + len(expected))


def _measure_megabytes_per_second(reader: PlainTextReader, data: bytes) -> float:
    data *= _TIMED_BYTES // len(data) + 1
    start = time.process_time()
    reader.parse_block(data).to_table([0], [("", True)])
    return len(data) / 1e6 / (time.process_time() - start)
