"""Word vectors from three blocks: window counts, dependency arcs, and the coupled factors."""

from collections.abc import Mapping

import numpy as np

from dtsm_dask.decompose.count_svd import ColumnWeighting, compute_svd, multiply_counts
from dtsm_dask.decompose.loadings import compute_loading_vectors, find_nonzero_rows, whiten_rows
from dtsm_dask.decompose.partitioned.matrix import RowMatrix
from dtsm_dask.decompose.protocols import Matrices, Tensor, find_shared_rows
from dtsm_dask.utils.arrays import FloatArray, normalise_rows

_MAX_DIMENSIONS = 448
_WHITENING_EXPONENT = -0.13
_COUNT_EXPONENT = 0.4
# The weights of a word's other unit vectors, relative to its left singular vector in the windows.
_CONTEXT_WEIGHT, _ARC_WEIGHT, _LOADING_WEIGHT = 0.8, 0.66, 0.35
_MAX_ARC_CONTEXTS = 40_000
_ARC_SMOOTHING = 0.75
# A word with this fraction of the mean number of arcs per occurrence has the full weight.
_FULL_ARC_RATE = 0.3
_WEIGHT_WITHOUT_ARCS = 0.5
# These are interpolated between a name, whose arc weight is 0, and a common word. A high exponent
# of the singular values keeps the class of a name, which analogies need.
_ARC_WEIGHT_KNOTS, _SINGULAR_VALUE_EXPONENTS = (0, 0.25), (0.85, 0.55)
_NAME_ROW_WEIGHT = 0.75  # Names would otherwise take dimensions from common words.
_CONJUNCT_OFFSET = 0  # Coordination is the only symmetric relation of the space "arcs".
# The weights of a word's conjuncts sum to less than _CONJUNCT_WEIGHT / sqrt(_MIN_CONJUNCT_SHARE).
_CONJUNCT_WEIGHT, _MIN_CONJUNCT_SHARE = 0.15, 0.04
_CONJUNCT_PSEUDO_COUNT = 100


def fit_word_vectors(tables: Mapping[str, Tensor], matrices: Matrices) -> Matrices:
    """Return ``vectors``: a unit row per target, or zeros if its row of ``pair_target`` is zero.

    ``tables`` has ``tensor``, ``pair_counts`` and, for a parsed corpus, ``arc_counts``. Windows
    are best for analogies, and the other blocks for similarity. Names have few arcs, so they keep
    the vectors of their windows.
    """
    triples, pairs, arcs = tables["tensor"], tables["pair_counts"], tables.get("arc_counts")
    loadings = compute_loading_vectors(matrices, triples)
    weights = np.full(len(loadings), _WEIGHT_WITHOUT_ARCS)
    if arcs is not None:
        arc_marginal, pair_marginal = arcs.marginals[0], pairs.marginals[0].clip(1)
        rates = (arc_marginal / arc_marginal.sum()) / (pair_marginal / pair_marginal.sum())
        weights = np.minimum(rates / _FULL_ARC_RATE, 1)
    blocks = [_compute_window_block(pairs, triples, loadings, weights)]
    block_weights = [np.ones(len(loadings))]
    if arcs is not None:
        blocks.append(_compute_arc_block(arcs, loadings))
        block_weights.append(_ARC_WEIGHT * weights)
    row_weights = np.column_stack([*block_weights, _LOADING_WEIGHT * weights]).astype(np.float32)
    rows = loadings.layout.distribute_array(row_weights).map_rows(_join_blocks, *blocks, loadings)
    del blocks  # Lowers the peak memory.
    dimension_count = min(matrices.small["sides"].shape[1], _MAX_DIMENSIONS)
    vectors = whiten_rows(rows, find_nonzero_rows(loadings), _WHITENING_EXPONENT, dimension_count)
    del rows
    return Matrices({"vectors": vectors if arcs is None else subtract_conjuncts(vectors, arcs)})


def subtract_conjuncts(vectors: RowMatrix, arcs: Tensor) -> RowMatrix:
    """Move each non-zero row of ``vectors`` away from those of the word's typical conjuncts.

    Words that are often coordinated, such as "buy and sell", share their contexts but contrast in
    meaning. Synonyms are rarely coordinated. For N conjunctions of two words that have n1 and n2
    in total, the share is ``N / sqrt((n1 + k) (n2 + k))``, with the pseudo-count k.
    """
    (word_ids, offsets), target_ids = arcs.context_words, arcs.axis_ids[1]
    features = np.flatnonzero((offsets == _CONJUNCT_OFFSET) & np.isin(word_ids, target_ids))
    if not len(features):
        return vectors
    rows = target_ids.searchsorted(word_ids[features])
    totals = np.bincount(rows, arcs.marginals[1][features], len(vectors))
    scales = ((totals + _CONJUNCT_PSEUDO_COUNT) ** -0.5).astype(np.float32)
    weighting = ColumnWeighting.select_columns(
        _compute_conjunct_weights, features, scales[rows], len(word_ids)
    )
    layout = arcs.partitioning.get_context_layout(len(rows))
    basis = vectors.move_rows(rows, layout, np.arange(len(rows)))
    sums = multiply_counts(arcs, weighting, vectors.layout.distribute_array(scales), basis)
    return vectors.map_rows(
        lambda own, others: normalise_rows(own - others) * own.any(axis=1, keepdims=True), sums
    )


def _join_blocks(weights: FloatArray, *blocks: FloatArray) -> FloatArray:
    """Concatenate ``blocks``, each scaled by a column of ``weights``, and normalise the rows."""
    return normalise_rows(np.hstack([block * weights[:, [i]] for i, block in enumerate(blocks)]))


def _compute_window_block(
    pairs: Tensor, triples: Tensor, start: RowMatrix, arc_weights: FloatArray
) -> RowMatrix:
    """Factorise ``(N[t, c] / sqrt(N[t] N[c]))^0.4``, summed over the slots of each context word."""
    context_ids = triples.axis_ids[0]
    columns = context_ids.searchsorted(pairs.context_words[0]).astype(np.uint32)
    target_marginal, feature_marginal = pairs.marginals
    context_marginal = np.bincount(columns, feature_marginal)[columns].clip(1)
    scales = (context_marginal**-0.5).astype(np.float32)
    weighting = ColumnWeighting(_compute_scaled_powers, columns, scales, len(context_ids))
    row_weights = _NAME_ROW_WEIGHT + (1 - _NAME_ROW_WEIGHT) * arc_weights
    svd = compute_svd(pairs, weighting, target_marginal.clip(1) ** -0.5, start, row_weights)
    exponents = np.interp(arc_weights, _ARC_WEIGHT_KNOTS, _SINGULAR_VALUE_EXPONENTS)
    log_values = np.log(svd.values.clip(np.finfo(np.float32).tiny))
    context_rows, target_rows = find_shared_rows(triples)

    def add_context_vectors(
        left: FloatArray, right: FloatArray, row_exponents: FloatArray
    ) -> FloatArray:
        column_weights = np.exp(np.outer(row_exponents, log_values))
        block = normalise_rows(left * column_weights)
        block += _CONTEXT_WEIGHT * normalise_rows(right * column_weights)
        return normalise_rows(block)

    right = svd.right.move_rows(context_rows, start.layout, target_rows)
    return svd.left.map_rows(
        add_context_vectors, right, start.layout.distribute_array(exponents.astype(np.float32))
    )


def _compute_arc_block(arcs: Tensor, start: RowMatrix) -> RowMatrix:
    """Factorise the PPMI of the most frequent contexts that are not conjuncts."""
    target_marginal, feature_marginal = arcs.marginals
    counts = feature_marginal * (arcs.context_words[1] != _CONJUNCT_OFFSET)
    selected = np.sort(np.argsort(-counts, kind="stable")[:_MAX_ARC_CONTEXTS])
    smoothed = feature_marginal**_ARC_SMOOTHING
    scales = (counts[selected] > 0) * smoothed.sum() / smoothed[selected]
    weighting = ColumnWeighting.select_columns(
        _compute_positive_logs, selected, scales, len(counts)
    )
    svd = compute_svd(arcs, weighting, 1 / target_marginal.clip(1), start)
    return svd.left.map_rows(normalise_rows)


def _compute_scaled_powers(counts: FloatArray, scales: FloatArray) -> FloatArray:
    # NumPy vectorises exp and log on more CPUs than it does power.
    return np.exp(_COUNT_EXPONENT * np.log(counts * scales))


def _compute_positive_logs(counts: FloatArray, scales: FloatArray) -> FloatArray:
    return np.log(np.maximum(counts * scales, 1))


def _compute_conjunct_weights(counts: FloatArray, scales: FloatArray) -> FloatArray:
    shares = counts * scales
    return _CONJUNCT_WEIGHT * np.sqrt(shares) * (shares > _MIN_CONJUNCT_SHARE)
