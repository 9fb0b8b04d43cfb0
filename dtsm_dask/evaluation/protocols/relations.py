"""The BLESS protocol: compare a concept's similarity to its relata across semantic relations."""

import pandas as pd

from dtsm_dask.evaluation.measures import compute_roc_auc
from dtsm_dask.evaluation.protocols.base import (
    EvaluationProtocol,
    ProtocolInput,
    ProtocolOutput,
    predict_items,
    predict_similarity,
    select_scored_items,
)


def _evaluate_relations(inputs: ProtocolInput) -> ProtocolOutput:
    items = predict_items(inputs.scorer, inputs.items, predict_similarity)
    items["related"] = ~items["gold"].str.startswith("random")
    concepts = pd.Series([item.words[0] for item in inputs.items])
    profile = _compute_relation_profile(select_scored_items(items).assign(concept=concepts))
    return ProtocolOutput(items, tables={"relations": profile})


def _compute_relation_profile(scored_items: pd.DataFrame) -> pd.DataFrame:
    """Return Baroni and Lenci's profile, with one row per relation.

    The maximum similarity of each concept and relation is standardised within the concept.
    """
    max_similarities = scored_items.groupby(["concept", "gold"])["prediction"].max()
    by_concept = max_similarities.groupby("concept")
    z_scores = (max_similarities - by_concept.transform("mean")) / by_concept.transform("std")
    profile = z_scores.groupby("gold").agg(concepts="count", median_z="median", mean_z="mean")
    return profile.rename_axis("relation").reset_index()


RELATIONS = EvaluationProtocol(_evaluate_relations, {"auc": compute_roc_auc}, supported_options=())
