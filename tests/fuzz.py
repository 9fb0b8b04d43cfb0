"""Mutation fuzzer: each parser must read a corrupted file correctly or raise ``DtsmError``.

    python -m tests.fuzz SECONDS [TARGET...]

Set NUMBA_BOUNDSCHECK=1 to enable bounds checking in the kernels.
"""

import gzip
import io
import itertools
import json
import random
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from lxml import etree

from dtsm_dask.corpus.parsing.dictionary_encoding import dictionary_encode_segments
from dtsm_dask.errors import DtsmError
from dtsm_dask.evaluation.datasets.schema import read_gold_file
from dtsm_dask.evaluation.keyed_vectors import read_vectors
from dtsm_dask.evaluation.tasks import TASKS
from dtsm_dask.vocabulary.word_lists import read_entries
from tests.support import read_sentences

SENTENCES = [
    ["Dogs", "don't", "bark", "."],
    ["José", "met", "Dr.", "Who", "!"],
    ["Ёж", "спит", "."],
]
PLAIN_TEXT = "".join(" ".join(words) + "\n" for words in SENTENCES)
MARKUP_TEXT = """Caf&eacute;s <a href="x. Y">ﬁnd</a> <unk> 's sea @-@ horse.<br/>See bar-
ley http://a.b/c, and -LRB- far\xadmers -RRB- at a@b.org

"""
GUTENBERG_TEXT = f"""A header

*** START OF THE PROJECT GUTENBERG EBOOK A ***
{PLAIN_TEXT * 3}
*** END OF THE PROJECT GUTENBERG EBOOK A ***
A licence.
"""
# Byte strings that are significant in at least one format.
MUTATION_TOKENS = [
    *(bytes([byte]) for byte in b"<>/&;:=\"'\t\n\r .,#|\\{}[]?!-_01\0\x85\xa0\xc3\xff"),
    *b"<s> </s> <w> </w> <c/> <text> <!-- --> <![CDATA[ ]]> <? ?> &amp; &#10; \xef\xbb\xbf".split(),
    *(b"\n\n", b"\r\n", b" a:b ", b"\\u", b"\\ud800", "。\u2028".encode(), b"1e999", b"nan"),
]


@dataclass(frozen=True)
class FuzzTarget:
    """A valid seed file, and an invariant for every mutation of it that the parser accepts.

    ``check_invariant(path, seed_data)`` parses ``path``, asserts the invariant and returns the
    parsed items. It raises ``DtsmError`` if the parser rejects the file.
    """

    file_name: str
    seed_content: str | bytes
    check_invariant: Callable[[Path, bytes], list]

    @property
    def seed_data(self):
        content = self.seed_content
        return content.encode() if isinstance(content, str) else content

    def check_file(self, data, directory):
        """Write ``data`` to a file in ``directory``, and return the result of the invariant."""
        (path := directory / self.file_name).write_bytes(data)
        return self.check_invariant(path, self.seed_data)

    def check_mutation(self, random_seed, directory):
        """Check one mutation of the seed file, and return whether the parser accepted it."""
        try:
            self.check_file(mutate_bytes(self.seed_data, random.Random(random_seed)), directory)
        except DtsmError:
            return False
        return True


def mutate_bytes(data, rng):
    """Apply up to 8 random insertions, deletions and replacements to ``data``."""
    buffer = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        offset, source_offset = (rng.randrange(len(buffer) + 1) for _ in range(2))
        copied_bytes = buffer[source_offset : source_offset + 40]
        replacement = rng.choice([rng.choice(MUTATION_TOKENS), rng.randbytes(1), copied_bytes, b""])
        deleted_count = rng.choice([0, 1, len(replacement), rng.randrange(30)])
        buffer[offset : offset + deleted_count] = replacement
    return bytes(buffer)


def format_sentences(token_template, sentence_template):
    """Format ``SENTENCES`` three times. ``token_template`` receives the form and its index."""
    sentences = (
        "".join(token_template.format(form, index) for index, form in enumerate(sentence, 1))
        for sentence in SENTENCES * 3
    )
    return "".join(map(sentence_template.format, sentences))


def create_bnc_document():
    body = format_sentences('<w c5="NN1" hw="{0}" pos="SUBST">{0} </w>', '<s n="1">{}<gap/></s>\n')
    return f'<bncDoc><wtext type="a">{body}</wtext></bncDoc>'


def create_tei_document(token_template):
    reading = token_template.format("x")
    markup = f"<note><p>{reading}</p></note><app><lem>{reading}</lem><rdg>{reading}</rdg></app>"
    body = format_sentences(token_template, f"<p>{markup}{{}}<lb/></p>\n")
    return f"<TEI><teiHeader/><text><body>{body}</body></text></TEI>"


def create_mediawiki_dump():
    markup = "{{{{a|[[b]]}}}} &lt;i&gt;&amp;#65;&lt;/i&gt; [http://a b]\n{{|\n|c\n|}}"
    page = f"<page><ns>0</ns><revision><text>{{}}{markup}</text></revision></page>\n"
    return f"<mediawiki>{format_sentences('[[a|{0}]] ', page)}</mediawiki>"


def create_zip_archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.txt"), PLAIN_TEXT, zipfile.ZIP_STORED)
        for name in ("b/c.txt", "d.txt"):
            archive.writestr(zipfile.ZipInfo(name), PLAIN_TEXT, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def create_tar_archive():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name in ("a.txt", "b/c.txt"):
            member = tarfile.TarInfo(name)
            member.size = len(PLAIN_TEXT.encode())
            archive.addfile(member, io.BytesIO(PLAIN_TEXT.encode()))
    return gzip.compress(buffer.getvalue(), mtime=0)


def create_parquet_file():
    table = pa.table({"id": [1, 2], "text": [PLAIN_TEXT, None]})
    pq.write_table(table, buffer := io.BytesIO(), row_group_size=1)
    return buffer.getvalue()


def check_block_size_invariance(path, seed_data, **options):
    sentences = read_sentences(path, **options)
    assert read_sentences(path, block_bytes=150, **options) == sentences
    return sentences


def check_bnc_matches_lxml(path, seed_data):
    check_block_size_invariance(path, seed_data)
    sentences = read_sentences(path, "form lemma", format="bnc")
    actual = [token for sentence in sentences for token in sentence]
    root = etree.fromstring(path.read_bytes(), parser := etree.XMLParser(recover=True))
    # An undeclared namespace prefix does not affect the words, so the reader accepts it.
    assert {error.domain_name for error in parser.error_log.filter_from_errors()} <= {"NAMESPACE"}
    word_xpath = "*[local-name()='w' or local-name()='c' or local-name()='pc']"
    expected = [
        (element.xpath("string()").strip(), element.get("hw") or element.get("lemma"))
        for element in root.xpath(f"//{word_xpath}[not(ancestor::{word_xpath})]")
    ]
    # The reader supplies the lemmas that the file lacks.
    assert [form for form, _ in actual] == [form for form, _ in expected]
    for (_, actual_lemma), (_, lemma) in zip(actual, expected, strict=True):
        assert actual_lemma == lemma or not any(map(str.isalpha, lemma or ""))
    return actual


def check_archive_matches_seed(path, seed_data):
    actual = read_sentences(path)
    path.write_bytes(seed_data)
    assert actual == read_sentences(path)
    return actual


def check_gold_file_has_items(path, seed_data):
    """Read ``path`` with the schemas of every task. It is rejected if all tasks reject it."""
    items, errors = [], []
    for task in TASKS.values():
        try:
            task_items = read_gold_file(str(path), list(task.protocols)).items
        except DtsmError as error:
            errors.append(error)
        else:
            assert task_items
            items.extend(task_items)
    if not items:
        raise errors[0]
    return items


def check_codes_match_dict(path, seed_data):
    segments = path.read_bytes().splitlines(keepends=True)
    offsets = np.cumsum([0, *map(len, segments)], dtype=np.int32)
    codes, _ = dictionary_encode_segments(b"".join(segments), offsets)
    reference = {}
    assert codes.tolist() == [reference.setdefault(segment, len(reference)) for segment in segments]
    return segments


def check_entries_are_not_blank(path, seed_data):
    entries = list(read_entries(str(path), "keep_words"))
    assert all(entry.strip() for entry in entries)
    return entries


def check_vector_lengths_match(path, seed_data):
    vectors = [vector for _, vector in read_vectors(str(path))]
    assert len({len(vector) for vector in vectors}) == 1
    return vectors


TARGETS = {
    "vertical": FuzzTarget(
        "a.vrt",
        format_sentences("{0}\tNN\t{0}\n", '<text id="a&b">\n<s>\n{}</s>\n</text>\n'),
        check_block_size_invariance,
    ),
    "conllu": FuzzTarget(
        "a.conllu",
        format_sentences("{1}\t{0}\t{0}\tNOUN\tNN\t_\t0\troot\t_\t_\n", "# newdoc id = a\n{}\n"),
        check_block_size_invariance,
    ),
    "conll-2009": FuzzTarget(
        "a.txt",
        format_sentences("{1}\t{0}\t_\t{0}\tNN\tNN\t_\t_\t0\t0\tROOT\tROOT\t_\t_\n", "{}\n"),
        check_block_size_invariance,
    ),
    "conll-2003": FuzzTarget(
        "a.txt",
        format_sentences("{0} NN B-NP O\n", "-DOCSTART- -X- -X- O\n\n{}\n"),
        check_block_size_invariance,
    ),
    "tagged": FuzzTarget(
        "a.txt",
        format_sentences("{0}/NN ", '<s n="1 2">{}</s>\n[ a/DT ]\n\n'),
        check_block_size_invariance,
    ),
    "trees": FuzzTarget(
        "a.mrg",
        format_sentences("\n  (NP (NN {0}))", "# a (b)\n( (S{}))\n"),
        check_block_size_invariance,
    ),
    "tei": FuzzTarget("a.xml", create_tei_document("{0} "), check_block_size_invariance),
    "tei-words": FuzzTarget(
        "a.xml", create_tei_document('<w>{0}<w norm="a"/></w>'), check_block_size_invariance
    ),
    "mediawiki": FuzzTarget("a.xml", create_mediawiki_dump(), check_block_size_invariance),
    "bnc": FuzzTarget("a.xml", create_bnc_document(), check_bnc_matches_lxml),
    "text": FuzzTarget("a.txt", f"{PLAIN_TEXT}\n" * 4, check_block_size_invariance),
    "text-markup": FuzzTarget("a.txt", MARKUP_TEXT * 3, check_block_size_invariance),
    "text-ids": FuzzTarget(
        "a.txt", "".join(f"u{i}\tA dog's bark.\n" for i in range(30)), check_block_size_invariance
    ),
    "gutenberg": FuzzTarget("a.txt", GUTENBERG_TEXT * 2, check_block_size_invariance),
    "chinese": FuzzTarget(
        "a.txt",
        "农民种小麦。「孩子喝milk。」\nฉันชอบกินข้าว\n" * 5,
        partial(check_block_size_invariance, language="zh"),
    ),
    "web-pages": FuzzTarget(
        "a.txt", f"CURRENT URL http://a\n{PLAIN_TEXT}" * 4, check_block_size_invariance
    ),
    "jsonl": FuzzTarget(
        "a.jsonl",
        f"{json.dumps({'id': 1, 'text': PLAIN_TEXT, 'tags': ['a']})}\n" * 4,
        check_block_size_invariance,
    ),
    "csv": FuzzTarget(
        "a.csv", "id,text\n" + f'1,"{PLAIN_TEXT}"\n2,a b c\n' * 3, check_block_size_invariance
    ),
    "tsv": FuzzTarget(
        "a.tsv", "id\ttext\n" + '1\t"a" b c\n2\td e f\n' * 9, check_block_size_invariance
    ),
    "parquet": FuzzTarget("a.parquet", create_parquet_file(), check_block_size_invariance),
    "zip": FuzzTarget("a.zip", create_zip_archive(), check_archive_matches_seed),
    "tar": FuzzTarget("a.tgz", create_tar_archive(), check_archive_matches_seed),
    "segments": FuzzTarget(
        "a", format_sentences("{0}{0}{0}{0}{0}\n{0}\n", "{}"), check_codes_match_dict
    ),
    "word-list": FuzzTarget(
        "a.csv", 'word,count\ndog,3\n"hot dog",2\n# old\ncat,1\n', check_entries_are_not_blank
    ),
    "gold": FuzzTarget(
        "a.csv", "word1,word2,score\ndog,cat,9\na b,c d,1.5\nx,y,2\n", check_gold_file_has_items
    ),
    "vectors": FuzzTarget(
        "a.txt", "3 2\ndog 1 2\ncat 0.5 -1e-3\nЁж 0 1\n", check_vector_lengths_match
    ),
    "binary-vectors": FuzzTarget(
        "a.bin", "2 2\ndog 12345678\ncat 87654321\n", check_vector_lengths_match
    ),
}


def run_target(name, duration_seconds):
    """Fuzz one target for ``duration_seconds``, and print the random seeds of any failures."""
    deadline = time.monotonic() + duration_seconds
    accepted_count = 0
    seeds_by_error = {}
    with tempfile.TemporaryDirectory() as directory:
        for random_seed in itertools.count():
            try:
                accepted_count += TARGETS[name].check_mutation(random_seed, Path(directory))
            except Exception as error:
                seeds_by_error.setdefault(repr(error)[:60], []).append(random_seed)
            if time.monotonic() > deadline:
                break
    print(f"{name}: {random_seed + 1:,} mutations, {accepted_count:,} accepted", flush=True)
    for message, seeds in seeds_by_error.items():
        print(f"  {len(seeds)} failures with {message}; first seeds: {seeds[:6]}", flush=True)


def main(duration_seconds, *target_names):
    for name in target_names or TARGETS:
        run_target(name, float(duration_seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
