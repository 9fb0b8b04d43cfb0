"""The default model recovers the roles and verb senses that were planted in a small corpus."""

import math
import random
from itertools import product
from statistics import fmean

import pytest

import dtsm_dask
from dtsm_dask.errors import QueryError

MANAGERS = ["director", "owner", "manager", "chairman", "founder", "president", "partner", "banker"]
FIRMS = ["company", "business", "hotel", "factory", "restaurant", "bank", "agency", "shop"]
MACHINES = ["computer", "server", "laptop", "processor", "machine", "device", "router", "console"]
PROGRAMS = ["program", "script", "application", "compiler", "browser", "editor", "game", "kernel"]
PREDATORS = ["lion", "wolf", "tiger", "fox", "leopard", "eagle", "hawk", "panther"]
PREY = ["rabbit", "mouse", "zebra", "antelope", "squirrel", "lamb", "goat", "rat"]
# "ran" has two senses.
FRAMES = [
    (MANAGERS, ["ran", "managed", "founded"], FIRMS),
    (MACHINES, ["ran", "executed", "loaded"], PROGRAMS),
    (PREDATORS, ["chased", "pursued", "killed"], PREY),
]
PARTICIPLES = {"ran": "run"}


@pytest.fixture(scope="module")
def planted_model(build):
    """No clause has a subject and an object with equal indices in their lists."""
    rng, clauses = random.Random(0), []
    for subjects, verbs, objects in rng.choices(FRAMES, k=2500):
        (i, j), verb = rng.sample(range(len(subjects)), 2), rng.choice(verbs)
        passive = f"The {objects[j]} was {PARTICIPLES.get(verb, verb)} by the {subjects[i]}."
        # Both voices are equally frequent, so word order does not reveal the roles.
        clauses.append(rng.choice([f"The {subjects[i]} {verb} the {objects[j]}.", passive]))
    return build("\n".join(clauses) + "\n", rank=12)


def test_thematic_fit_prefers_planted_order_of_unobserved_events(planted_model):
    for subjects, verbs, objects in FRAMES:
        for (subject, object), verb in product(zip(subjects, objects, strict=True), verbs):
            expected, reversal = (subject, verb, object), (object, verb, subject)
            assert planted_model.thematic_fit(*expected) > planted_model.thematic_fit(*reversal)


@pytest.mark.parametrize(
    ("slots", "expected"),
    [
        ({"subject": "director", "verb": "run"}, FIRMS),
        ({"subject": "the computer", "verb": "runs"}, PROGRAMS),
        ({"verb": "run", "object": "script"}, MACHINES),
        ({"verb": "chase", "object": "rabbit"}, PREDATORS),
        ({"subject": "lion", "object": "rabbit"}, ["chase", "pursue", "kill"]),
    ],
)
def test_fillers_recover_planted_frame(planted_model, slots, expected):
    fillers = planted_model.fillers(**slots, topn=len(expected))
    assert {word for word, _ in fillers} == set(expected)


def test_similarity_selects_planted_verb_sense(planted_model):
    def compare_verbs(subjects, verb, objects):
        return fmean(
            planted_model.similarity(f"the {s} ran the {o}", f"the {s} {verb} the {o}")
            for s, o in zip(subjects, objects, strict=True)
        )

    assert compare_verbs(MANAGERS, "managed", FIRMS) > compare_verbs(MANAGERS, "executed", FIRMS)
    assert compare_verbs(MACHINES, "executed", PROGRAMS) > compare_verbs(
        MACHINES, "managed", PROGRAMS
    )


def test_default_bundle_answers_role_queries(planted_model, tmp_path):
    planted_model.export("bundle", tmp_path / "model.zip")
    bundle, phrases = (
        dtsm_dask.load(tmp_path / "model.zip"),
        ("owner run shop", "owner manage shop"),
    )
    assert bundle.fillers("lion", "chase") == planted_model.fillers("lion", "chase")
    assert bundle.similarity(*phrases) == planted_model.similarity(*phrases)


def test_thematic_fit_requires_verb(planted_model):
    with pytest.raises(QueryError, match="`verb` must be a word"):
        planted_model.thematic_fit("lion", None, "rabbit")


@pytest.mark.parametrize("verb", ["was chased by", "chased by", "is never chased by"])
def test_passive_slot_swaps_roles(planted_model, verb):
    expected = planted_model.thematic_fit("lion", "chase", "rabbit")
    assert planted_model.thematic_fit("rabbit", verb, "lion") == expected
    assert planted_model.fillers("rabbit", verb) == planted_model.fillers(None, "chase", "rabbit")


def test_similarity_finds_roles_in_title_case(planted_model):
    phrases = "Lion Chases Rabbit", "Rabbit Chases Lion"
    assert planted_model.similarity(*phrases) == planted_model.similarity(*map(str.lower, phrases))


def test_thematic_fits_validates_triples(planted_model):
    assert math.isnan(planted_model.thematic_fits([("", "chase", "rabbit")], on_unknown="nan")[0])
    for triples in (["cat", "run", "rat"], [("lion", "chase", "rabbit", "rat")]):
        with pytest.raises(QueryError, match="sequence of three"):
            planted_model.thematic_fits(triples)
