"""Cluster word vectors by k-means, where k is the number of gold categories."""

import numpy as np
import pandas as pd
lazy import dask
lazy import dask.array as da
lazy from dask_ml.cluster import KMeans
lazy from sklearn.cluster import kmeans_plusplus

from dtsm_dask.errors import EvaluationError
from dtsm_dask.evaluation.measures import create_mean_measure
from dtsm_dask.evaluation.protocols.base import (
    EvaluationProtocol,
    ProtocolInput,
    ProtocolOutput,
    compute_correctness,
    predict_items,
    select_scored_items,
)
from dtsm_dask.utils.arrays import FloatArray, IntArray

_INITIALISATION_COUNT = 5


def _evaluate_categorisation(inputs: ProtocolInput) -> ProtocolOutput:
    """Predict for each word the most frequent gold category of its cluster."""
    # Until the clusters are labelled, ``prediction`` holds the row index of the word's vector.
    items = predict_items(
        inputs.scorer,
        inputs.items,
        lambda scorer, item: {"prediction": scorer.get_row_index(item.words[0])},
    )
    scored_items = select_scored_items(items)
    if not len(scored_items):
        return ProtocolOutput(items)
    # A word that is listed in several categories is clustered as a single point.
    rows, point_indices = np.unique(scored_items["prediction"].to_numpy(int), return_inverse=True)
    cluster_count = min(scored_items["gold"].nunique(), len(rows))
    _, vectors = inputs.scorer.unit_vectors
    clusters = _run_k_means(vectors[rows], cluster_count, inputs.request.seed)
    items["cluster"] = pd.Series(clusters[point_indices], scored_items.index, "Int64")
    # Label the clusters once: relabelling in each bootstrap resample would inflate the interval.
    cluster_labels = items.groupby("cluster")["gold"].agg(lambda categories: categories.mode()[0])
    items["prediction"] = items["cluster"].map(cluster_labels)
    items["correct"] = compute_correctness(items)
    return ProtocolOutput(items)


def _run_k_means(points: FloatArray, cluster_count: int, seed: int) -> IntArray:
    """Return the cluster of each row of ``points``, from the run with the lowest inertia."""
    try:  # The first use of these names triggers their lazy imports.
        create_estimator, initialise_centres = KMeans, kmeans_plusplus
    except ImportError:
        raise EvaluationError(
            "Categorisation requires the extra `clustering`: "
            "run `pip install 'dtsm-dask[clustering]'`."
        ) from None
    points = points.astype(float)
    dask_points = da.from_array(points, chunks=-1)
    random_state = np.random.RandomState(seed)
    estimators = []
    with dask.config.set(scheduler="synchronous"):
        for _ in range(_INITIALISATION_COUNT):
            # dask-ml's init="k-means++" is incompatible with current scikit-learn.
            centres, _ = initialise_centres(points, cluster_count, random_state=random_state)
            estimators.append(create_estimator(cluster_count, init=centres).fit(dask_points))
        return np.asarray(min(estimators, key=lambda estimator: estimator.inertia_).labels_)


CATEGORIES = EvaluationProtocol(
    _evaluate_categorisation, {"purity": create_mean_measure("correct")}, supported_options=()
)
