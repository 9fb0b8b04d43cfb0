import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.metrics import average_precision_score

from dtsm_dask import evaluate
from dtsm_dask.evaluation.protocols.retrieval import compute_average_precision
from tests.evaluation.support import create_unit_vectors
from tests.support import generate_topical_sentences


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    scores, is_relevant = rng.normal(size=40), rng.permutation(40) < 7
    expected = average_precision_score(is_relevant, scores)
    assert compute_average_precision(scores, is_relevant) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_gives_ties_their_mean_rank(seed):
    rng = np.random.default_rng(seed)
    scores, is_relevant = rng.choice([-np.inf, 0, 1], 40), rng.permutation(40) < 7
    expected = np.mean(rankdata(-scores[is_relevant]) / rankdata(-scores)[is_relevant])
    assert compute_average_precision(scores, is_relevant) == pytest.approx(expected)


def test_relative_clauses_score_inflected_phrases(build, write_file):
    model = build(generate_topical_sentences(), term="lemma", method="ntf", rank=12)
    gold_path = write_file(
        "SBJ dog_N: fox_N that chase_V rabbit_N\nOBJ dog_N: boat_N that sailor_N park_V\n"
        "SBJ chef_N: baker_N that cook_V soup_N\nSBJ yak_N: cat_N that bite_V bird_N\n"
    )
    result = evaluate(model, "relative-clauses", gold_path)
    phrases = [
        "fox that chases the rabbit",
        "boat that the sailor parks",
        "baker that cooks the soup",
        "cat that bites the bird",
    ]
    expected = [
        compute_average_precision(
            model.similarities((term, phrase) for phrase in phrases), np.array(is_relevant, bool)
        )
        for term, is_relevant in [("dog", [1, 1, 0, 0]), ("chef", [0, 0, 1, 0])]
    ]
    assert result.score == pytest.approx(np.mean(expected))
    assert (result.scored, len(result.items)) == (2, 3)
    assert "yak" in result.missing_words


def test_relative_clauses_give_lemmas_to_outside_vectors(write_vectors, write_file):
    vectors_path = write_vectors(**create_unit_vectors(dog=0, chef=90, bite=10, cook=80, that=0))
    gold_path = write_file(
        "SBJ dog_N: yak_N that bite_V gnu_N\nOBJ chef_N: yak_N that gnu_N cook_V\n"
    )
    result = evaluate(vectors_path, "relative-clauses", gold_path)
    assert result.items["prediction"].tolist() == ["yak bite gnu", "yak gnu cook"]


def test_relative_clauses_rank_unscorable_property_last(write_vectors, write_file):
    vectors_path = write_vectors(**create_unit_vectors(a=0, b=90, near=10, far=180))
    gold_path = write_file("term,property\na,yak\nb,near gnu\nb,far\na,near gnu\n")
    result = evaluate(vectors_path, "relative-clauses", gold_path)
    assert result.items["average_precision"].tolist() == pytest.approx([(1 + 2 / 3) / 2, 1])
    assert result.missing_words == ["gnu", "yak"]
    assert result.figures == {"properties without missing words": 0.25}


def test_relative_clauses_rank_within_group(write_vectors, write_file):
    vectors_path = write_vectors(**create_unit_vectors(a=0, b=90))
    result = evaluate(vectors_path, "relative-clauses", write_file("a,b,dev\nb,a,test\n"))
    assert result.groups["score"].tolist() == [1, 1]
