"""A random treebank, and plain loops over it."""

import random
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

WORDS = ["waa", "wab", "wac", "wad", "wae", "waf"]
RARE_WORDS = ["rarea", "rareb"]
STOP_WORDS = ["the", "with", "in"]
WINDOW = 2
_RELATION_NAMES = {
    "nsubj": "subject",
    "obj": "object",
    "nsubj:pass": "object",
    "amod": "modifier",
    "conj": "conjunct",
}


class Token(NamedTuple):
    form: str
    lemma: str
    head: int | None
    relation: str


class Sentence(NamedTuple):
    document: str
    tokens: list[Token]


def generate_treebank(sentence_count=240):
    """Return sentences with random arcs. Forms that end in "zz" are irregular inflections."""
    rng = random.Random(0)
    lemmas, weights = [*WORDS, *RARE_WORDS, *STOP_WORDS, ","], [9, 8, 7, 6, 5, 4, 1, 1, 8, 4, 4, 3]
    sentences = []
    for number in range(sentence_count):
        tokens, length = [], rng.randint(1, 12)
        for lemma in rng.choices(lemmas, weights, k=length):
            forms, relations = (
                [lemma, lemma.title()],
                ["case" if lemma in ("with", "in") else "dep"],
            )
            if lemma in WORDS + RARE_WORDS:
                forms, relations = [*forms, f"{lemma}zz"], [*_RELATION_NAMES, "obl"]
            head = rng.choice([None, *(index for index in range(length) if index != len(tokens))])
            tokens.append(Token(rng.choice(forms), lemma, head, rng.choice(relations)))
        sentences.append(Sentence(f"{'ab'[number // 30 % 2]}{number // 30}", tokens))
    return sentences


def format_conllu(sentences):
    lines, document = [], None
    for sentence in sentences:
        if sentence.document != document:
            lines.append(f"# newdoc id = {(document := sentence.document)}")
        for index, (form, lemma, head, relation) in enumerate(sentence.tokens, 1):
            pos = "ADP" if relation == "case" else "VERB"
            head_number = 0 if head is None else head + 1
            lines.append(f"{index}\t{form}\t{lemma}\t{pos}\t_\t_\t{head_number}\t{relation}\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def format_line(sentence, start, stop):
    forms = [token.form for token in sentence.tokens]
    return (*map(" ".join, (forms[:start], forms[start:stop], forms[stop:])), sentence.document)


def list_phrase_lines(sentences, words):
    """Return the lines in which consecutive tokens have ``words`` as their lemmas or forms."""
    return [
        format_line(sentence, start, start + len(words))
        for sentence in sentences
        for start in range(len(sentence.tokens) - len(words) + 1)
        if all(
            w in (t.lemma, t.form.lower())
            for w, t in zip(words, sentence.tokens[start:], strict=False)
        )
    ]


def iterate_links(tokens):
    """Yield the index of a word, a relation, and the index of its collocate."""
    indices = [index for index, token in enumerate(tokens) if token.lemma not in STOP_WORDS]
    for left, right in pairwise(indices):
        yield from [(left, "right", right), (right, "left", left)]
    for index, token in enumerate(tokens):
        relation = _RELATION_NAMES.get(token.relation)
        markers = [t.lemma for t in tokens if t.relation == "case" and t.head == index]
        if token.relation == "obl" and markers:
            relation = f"prep_{markers[0]}"
        if token.head is None or relation is None:
            continue
        if relation != "conjunct":
            yield from [(token.head, relation, index), (index, f"{relation}_of", token.head)]
        elif token.lemma != tokens[token.head].lemma:
            yield from [(token.head, relation, index), (index, relation, token.head)]


def count_collocates(sentences, word):
    return Counter(
        (relation, tokens[collocate].lemma)
        for _, tokens in sentences
        for index, relation, collocate in iterate_links(tokens)
        if tokens[index].lemma == word and tokens[collocate].lemma in WORDS
    )


def list_rows(table):
    return list(table.itertuples(index=False, name=None))
