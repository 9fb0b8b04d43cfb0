"""Lexical substitution: rank given candidates for a word in a sentence, and propose others."""

import numpy as np

from dtsm_dask.evaluation.datasets.items import Item, join_words, split_words
from dtsm_dask.evaluation.measures import create_mean_measure
from dtsm_dask.evaluation.protocols.base import (
    EvaluationProtocol,
    Prediction,
    ProtocolInput,
    ProtocolOutput,
    predict_items,
)
from dtsm_dask.evaluation.scorers import Scorer
from dtsm_dask.utils.arrays import FloatArray

_PROPOSAL_COUNT = 10
_COLUMNS = ("gap", "out_of_ten", "precision_at_1")


def compute_generalised_average_precision(ranked_weights: FloatArray, gold: FloatArray) -> float:
    """Return Kishida's GAP of a ranking's gold weights. ``gold`` has those of all substitutes."""

    def sum_precisions(weights: FloatArray) -> float:
        return float((weights.cumsum() / np.arange(1, len(weights) + 1))[weights > 0].sum())

    return sum_precisions(ranked_weights) / sum_precisions(np.sort(gold)[::-1])


def _evaluate_substitutes(inputs: ProtocolInput) -> ProtocolOutput:
    """Rank, for each item, the substitutes of all items with the same word and group."""

    def get_pool_key(item: Item) -> tuple[str, str]:
        word = join_words(item.texts[0])
        return inputs.scorer.find_term(word) or word, item.group

    pools: dict[tuple[str, str], set[str]] = {}
    for item in inputs.items:
        pools.setdefault(get_pool_key(item), set()).update(item.texts[1])

    def predict_substitutes(scorer: Scorer, item: Item) -> Prediction:
        weights = dict(zip(split_words(item.texts[1]), item.ratings, strict=True))
        # The order of the file would put the first item's answers first in a tie.
        candidates = sorted(filter(scorer.has_vector, pools[get_pool_key(item)]))
        ranking = scorer.rank_substitutes(item.usages[0], candidates) if candidates else []
        ranked_weights = np.array([weights.get(word, 0) for word in ranking])
        proposals = scorer.propose_substitutes(item.usages[0], _PROPOSAL_COUNT)
        found_weights = [w for word, w in weights.items() if scorer.find_term(word) in proposals]
        gold_terms = {scorer.find_term(word) for word, weight in weights.items() if weight}
        return {
            "prediction": ", ".join(proposals),
            "gap": compute_generalised_average_precision(ranked_weights, np.array(item.ratings)),
            "out_of_ten": sum(found_weights) / sum(item.ratings),
            "precision_at_1": float(not gold_terms.isdisjoint(proposals[:1])),
        }

    items = predict_items(
        inputs.scorer, inputs.items, predict_substitutes, _COLUMNS, lambda item: ()
    )
    return ProtocolOutput(items, ["A substitute without a vector counts as not retrieved."])


SUBSTITUTES = EvaluationProtocol(
    _evaluate_substitutes,
    {column.replace("_", "-"): create_mean_measure(column) for column in _COLUMNS},
    supported_options=(),
)
