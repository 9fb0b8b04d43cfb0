"""The stages syntax, events and roles, in whole builds."""

import random
import sys
import zipfile
from collections import Counter
from itertools import pairwise

import pytest

import dtsm_dask
from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.errors import SettingsError, UnknownWordError
from dtsm_dask.pipeline.stages import events, tokens
from dtsm_dask.store.events import (
    list_event_parts,
)
from dtsm_dask.store.files import Store
from dtsm_dask.store.model_index import ModelIndex
from dtsm_dask.syntax.parsers import RuleParser
from tests.pipeline.event_support import (
    load_events_manifest,
    read_events,
    read_frequencies,
    read_parts,
)
from tests.support import collect_entries, read_build_status

SETTINGS = {"rank": 2, "max_iter": 2}
NOUNS = ["dog", "cat", "horse", "farmer", "doctor", "teacher"]
VERBS = ["watch", "follow", "visit", "kick", "attack"]
GERMAN_PARSE = """\
1\tDer\tder\tDET\tART\t_\t2\tdet\t_\t_
2\tHund\tHund\tNOUN\tNN\t_\t3\tnsubj\t_\t_
3\tjagt\tjagen\tVERB\tVVFIN\t_\t0\troot\t_\t_
4\tKatzen\tKatze\tNOUN\tNN\t_\t3\tobj\t_\t_

1\tIch\tich\tPRON\tPPER\t_\t2\tnsubj\t_\t_
2\tlese\tlesen\tVERB\tVVFIN\t_\t0\troot\t_\t_
3\talte\talt\tADJ\tADJA\t_\t5\tamod\t_\t_
4\tdicke\tdick\tADJ\tADJA\t_\t5\tamod\t_\t_
5\tBücher\tBuch\tNOUN\tNN\t_\t2\tobj\t_\t_

"""


def generate_clauses(count=300):
    """Return a text of active and passive clauses, and the counts of its events."""
    rng = random.Random(0)
    triples = [(rng.choice(NOUNS), rng.choice(VERBS), rng.choice(NOUNS)) for _ in range(count)]
    templates = ["The {0} {1}ed the {2}.\n", "The {2} was {1}ed by the {0}.\n"]
    return "".join(rng.choice(templates).format(*triple) for triple in triples), Counter(triples)


def test_events_match_generated_clauses_for_any_block_size(build, tmp_path, monkeypatch):
    text, expected = generate_clauses()
    monkeypatch.setattr(events, "MAX_PART_OCCURRENCES", 130)
    monkeypatch.setattr(events, "_SPILL_ROW_GROUP_SIZE", 7)
    build(text, tmp_path / "large", **SETTINGS)
    monkeypatch.setattr(tokens, "BLOCK_BYTES", 2000)
    build(text, tmp_path / "small", **SETTINGS)
    assert read_events(tmp_path / "small") == expected
    small, large = (
        list_event_parts(load_events_manifest(tmp_path / n)) for n in ("small", "large")
    )
    assert [file.checksum for file in small] == [file.checksum for file in large]

    parts = read_parts(tmp_path / "small")
    assert len(parts) > 1
    assert all(left.verb.max() < right.verb.min() for left, right in pairwise(parts))
    for part in parts:
        rows = list(zip(part.verb, part.subject, part.object, strict=True))
        assert rows == sorted(set(rows))
        assert part.counts.sum() <= 130
        assert {column.dtype.name for column in part} == {"int32"}


def test_events_encode_pronouns_phrases_and_absent_arguments(build, tmp_path):
    text = (
        "She watched it. The dog barked. The cat was followed. The farmer has a horse. Go!\n"
        "The police officers arrested the old thief. The farmer kicked the bucket.\n"
    )
    build(text, tmp_path, phrases=["police officer", "kick the bucket"], **SETTINGS)
    assert read_events(tmp_path) == {
        ("PERSON", "watch", "OTHER"): 1,
        ("dog", "bark", None): 1,
        (None, "follow", "cat"): 1,
        ("police_officer", "arrest", "thief"): 1,
        ("farmer", "kick_the_bucket", None): 1,
    }


def test_events_omit_names_that_are_spelt_like_common_nouns(build, tmp_path):
    text = "Then Stone watched Paris. The stone followed the dog.\n"
    build(text, tmp_path, **SETTINGS)
    assert read_events(tmp_path) == {("OTHER", "watch", "paris"): 1, ("stone", "follow", "dog"): 1}


def test_events_use_terms_of_untagged_vocabulary(build, tmp_path):
    text, expected = generate_clauses(40)
    build(text, tmp_path, term="word", stop_words="none", **SETTINGS)
    assert read_events(tmp_path) == {(s, f"{v}ed", o): n for (s, v, o), n in expected.items()}


def test_events_count_only_selected_sentences(build, tmp_path):
    text, expected = generate_clauses()
    (tmp_path / "a.txt").write_text(text)
    (tmp_path / "b.txt").write_text("The cow chewed the grass.\n")
    corpus, output_directory = [tmp_path / "a.txt", tmp_path / "b.txt"], tmp_path / "model"
    build(corpus, output_directory, documents="file=*a.txt", **SETTINGS)
    assert read_events(output_directory) == expected
    build(corpus, output_directory, sample_words=["kick", "visit"], sample_sentences=9, **SETTINGS)
    sampled = Counter(read_events(output_directory)).elements()
    assert Counter(verb for _, verb, _ in sampled) == {"kick": 9, "visit": 9}


def test_syntax_passes_parsed_corpus_through(build, tmp_path):
    (corpus := tmp_path / "a.conllu").write_text(GERMAN_PARSE * 2)
    build(corpus, tmp_path / "model", language="de", **SETTINGS)
    expected = {("hund", "jagen", "katze"): 2, ("PERSON", "lesen", "buch"): 2}
    assert read_events(tmp_path / "model") == expected
    assert len(list(tmp_path.glob("model/tokens/shards/*.tokens.parquet"))) == 1


def test_syntax_resumes_by_block(build, tmp_path, monkeypatch):
    monkeypatch.setattr(tokens, "BLOCK_BYTES", 2000)
    (corpus := tmp_path / "a.txt").write_text(generate_clauses()[0])
    build(corpus, tmp_path / "model", until="counts")
    parse_table, parsed_tables = RuleParser.parse_table, list[TokenTable]()

    def record_table(parser, table):
        parsed_tables.append(table)
        return parse_table(parser, table)

    monkeypatch.setattr(RuleParser, "parse_table", record_table)
    first_file, *other_files = tmp_path.glob("model/tokens/shards/*-syntax.tokens.parquet")
    first_file.write_bytes(b"damaged")
    build(corpus, tmp_path / "model", **SETTINGS)
    assert len(parsed_tables) == 1
    monkeypatch.setattr(RuleParser, "identity", {"textblob": "99"})
    build(corpus, tmp_path / "model", until="counts")
    assert len(parsed_tables) == 2 + len(other_files) > 3


@pytest.mark.parametrize(
    "options",
    [
        {"parser": "none"},
        {"until": "tokens"},
        {"stop_words": "thesis", "method": "ntf"},
        {"term": "word", "until": "factors"},
    ],
)
def test_syntax_does_not_run_unless_needed(build, tmp_path, options):
    build(generate_clauses(40)[0], tmp_path, **SETTINGS | options)
    assert not list(tmp_path.glob("tokens/shards/*-syntax*"))
    assert "roles" not in ModelIndex.load(Store.from_location(tmp_path)).stages


def test_syntax_keeps_lemmas_of_untagged_corpus(build):
    sentence = [("Dogs", None, "canine"), ("chased", None, "pursue"), ("cats", None, "feline")]
    assert set(build([sentence], until="counts").words) == {"canine", "pursue", "feline"}


@pytest.mark.parametrize(
    ("text", "language", "reason"),
    [
        ("Hunde jagen Katzen. Kinder lesen alte Bücher.\n", "de", "no dependency parses"),
        ("big red house. small green garden.\n", "en", "no target word is a verb"),
    ],
)
def test_roles_are_skipped_with_reason(build, tmp_path, text, language, reason):
    build(text, tmp_path, language=language, **SETTINGS)
    status = dtsm_dask.status(tmp_path)
    assert status.state == "finished"
    assert reason in status.stages["roles"]["skipped"]
    assert reason in status.summary[-1]
    assert ModelIndex.load(Store.from_location(tmp_path)).stages.keys() & {"factors", "roles"} == {
        "factors"
    }


def test_roles_follow_until(build, tmp_path):
    (corpus := tmp_path / "a.txt").write_text(generate_clauses()[0])
    build(corpus, tmp_path / "model", until="factors", **SETTINGS)
    assert not read_build_status(tmp_path / "model")["stages"]["roles"]["done"]
    build(corpus, tmp_path / "model", **SETTINGS)
    status = dtsm_dask.status(tmp_path / "model")
    assert status.stages["factors"]["reused"]
    assert "from 300 events" in status.summary[-1]


@pytest.mark.parametrize("include_counts", [False, True])
def test_bundle_has_roles_without_events_or_syntax(build, tmp_path, include_counts):
    model = build(generate_clauses()[0], tmp_path / "model", **SETTINGS)
    model.export("bundle", tmp_path / "model.zip", include_counts=include_counts)
    store = Store.from_directory_or_bundle(tmp_path / "model.zip")
    roles = ModelIndex.load(store).load_manifest(store, "roles")
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        members = set(archive.namelist())
    assert members > {file.path for file in roles.files.values()} != set()
    assert not members & {f.path for f in load_events_manifest(tmp_path / "model").files.values()}
    assert not any(member.startswith("tokens/") for member in members)
    assert len({member.split("/")[1] for member in members if member.startswith("roles/")}) == 1


@pytest.mark.parametrize("is_tagged", [False, True])
def test_syntactic_settings_work_without_parses(build, is_tagged):
    tagged = [("The", "DT"), ("old", "JJ"), ("dog", "NN"), ("chased", "VBD"), ("cats", "NNS")]
    corpus = [tagged if is_tagged else [form for form, _ in tagged]]

    def count_entries(**options):
        return collect_entries(build(corpus, until="counts", **options).counts)

    assert count_entries(space="svo", term="lemma-pos") == {("dog-n", "chase-v", "cat-n"): 1}
    assert count_entries(space="dependency")["chase", "obj:cat"] == 1
    assert count_entries(space="path")["dog", "chase"] == 1
    assert count_entries(space="dm")["sbj_tr", "dog", "chase"] == 1
    assert count_entries(context_pos="noun") == {("dog", "chase", "cat"): 1}


def test_default_vocabulary_separates_homographs_by_tag(build, tmp_path):
    text = (
        "The coal mine closed. The book is mine. He read the will. They will open a can.\n"
        "We can go. The US helped us. The story was very interesting.\n"
    )
    model = build(text, tmp_path, until="counts")
    frequencies = read_frequencies(tmp_path)
    assert [frequencies[word] for word in ("mine", "will", "can", "US", "interesting")] == [1] * 5
    assert model.term("US") == "US"
    with pytest.raises(UnknownWordError, match="stop word"):
        model.term("us")
    for options in ({"stop_words": ["mine", "will", "can", "us"]}, {"parser": "none"}):
        words = build(text, until="counts", **options).words
        assert not {"mine", "will", "can", "US", "us"} & set(words)


def test_queries_resolve_inflections_to_tagger_lemmas(build):
    text = "The doctor thanked the women. The women were kicking the ball. The women left.\n" * 2
    model = build(text + "He joined the Women.\n", until="counts")
    assert [model.term(word) for word in ("thanked", "women", "=women")] == [
        "thank",
        "woman",
        "women",
    ]


def test_queries_keep_irregular_form_that_is_a_word(build):
    text = "The farmer left the house.\n" * 30 + "The doctor raised his left hand.\n"
    model = build(text, until="counts")
    assert model.term("left") == "left"


def test_frequent_phrasal_verbs_become_terms(build, tmp_path):
    text = "The old plane took off. The farmer took the coat off.\n" * 25
    text += "The doctor picked up the book. The doctor took the horse.\n"
    model = build(text, tmp_path, **SETTINGS)
    frequencies = read_frequencies(tmp_path)
    assert [frequencies.get(w) for w in ("take_off", "take", "pick", "pick_up")] == [50, 1, 1, None]
    assert model.term("take off") == model.term("took off") == "take_off"
    assert read_events(tmp_path) == {
        ("plane", "take_off", None): 25,
        ("farmer", "take_off", "coat"): 25,
        ("doctor", "pick", "book"): 1,
        ("doctor", "take", "horse"): 1,
    }
    assert ("doctor", "pick", "book") in collect_entries(model.counts)
    assert "take_off-v" in build(text, until="counts", term="lemma-pos").words
    assert "pick_up" in build(text, until="counts", keep_words=["pick_up"]).words


def test_parser_rejects_unknown_name(build):
    with pytest.raises(SettingsError, match="should be auto"):
        build("Dogs chase cats.\n", parser="stanza")


def test_parser_reports_missing_spacy(build, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(SettingsError, match="the extra `spacy`"):
        build("Dogs chase cats.\n", parser="spacy:en_core_web_sm")
