"""The top words of the latent components of a decomposition."""

import numpy as np
import pandas as pd

from dtsm_dask.model.algebra.factorised_tensor import FactorisedTensor
from dtsm_dask.model.ranking import select_top_k
from dtsm_dask.store.sparse_table import SparseTable


def describe_components(tensor: FactorisedTensor, table: SparseTable, topn: int) -> pd.DataFrame:
    """Return a row per component. A Tucker component is the three columns of a large core entry."""
    if tensor.is_tucker:
        top_entries = np.argsort(-np.abs(tensor.core), None, "stable")[: max(tensor.core.shape)]
        column_indices = np.column_stack(np.unravel_index(top_entries, tensor.core.shape))
        weights = tensor.core.ravel()[top_entries]
    else:
        weights = tensor.core
        column_indices = np.arange(len(weights)).repeat(3).reshape(-1, 3)
    axis_labels = [table.labels[axis.labels]["label"].to_pylist() for axis in table.axes.values()]
    first_axis = 3 - len(axis_labels)  # A matrix has no left axis.
    transposed_factors = [np.ascontiguousarray(factor.T) for factor in tensor.factors[first_axis:]]
    rows = []
    for weight, columns in zip(weights.tolist(), column_indices[:, first_axis:], strict=True):
        top_labels = []
        for factor, column, labels in zip(transposed_factors, columns, axis_labels, strict=True):
            loadings = factor[column]
            # The sign of a column is arbitrary in a signed decomposition.
            sign = 1 if loadings.max() >= -loadings.min() else -1
            weight *= sign
            scores = np.where(loadings * sign > 0, loadings * sign, np.nan)
            top_labels.append([label for label, _ in select_top_k(scores, labels, topn)])
        if weight:
            rows.append((weight, *top_labels))
    return pd.DataFrame(rows, columns=["weight", *table.axes]).rename_axis("component")
