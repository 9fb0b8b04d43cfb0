"""A scikit-learn transformer of raw texts."""

import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dtsm_dask.api import load
from dtsm_dask.model.model import Model
from dtsm_dask.utils.arrays import FloatArray

try:
    from sklearn.base import BaseEstimator, TransformerMixin
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"DtsmVectorizer needs scikit-learn ({error}). Install the extra dtsm-dask[sklearn]."
    ) from None


class DtsmVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Transform raw texts to the vectors of ``Model.encode_texts``.

    It learns nothing from the texts, so it can transform without ``fit``. A pickle refers to the
    model's files, and does not contain them.

    Parameters
    ----------
    model : Model, path or URL
        A model with factors, or its location.
    spelling : bool, default True
        As for ``Model.encode_texts``.
    on_unknown : str, default "hash"
        As for ``Model.encode_texts``.

    Attributes
    ----------
    model_ : Model
        The model that ``fit`` opened.
    """

    def __init__(
        self,
        model: Model | str | os.PathLike[str],
        *,
        spelling: bool = True,
        on_unknown: str = "hash",
    ) -> None:
        self.model = model
        self.spelling = spelling
        self.on_unknown = on_unknown

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        tags.requires_fit = False
        return tags

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Open the model and validate the parameters.

        Parameters
        ----------
        X, y
            Ignored.

        Returns
        -------
        DtsmVectorizer
            This object.
        """
        self.model_ = self.model if isinstance(self.model, Model) else load(self.model)
        self.transform([])
        return self

    def transform(self, X: Iterable[str]) -> FloatArray:
        """Return the vector of each text.

        Parameters
        ----------
        X
            Raw texts.

        Returns
        -------
        numpy.ndarray
            Of type float32 and shape (len(X), vector_size).
        """
        options: dict[str, Any] = {"spelling": self.spelling, "on_unknown": self.on_unknown}
        return self._get_model().encode_texts(X, **options)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of the dimensions.

        Parameters
        ----------
        input_features
            Ignored.

        Returns
        -------
        numpy.ndarray
            ``dtsmvectorizer0``, ``dtsmvectorizer1`` and so on.
        """
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(self._get_model().vector_size)], object)

    def _get_model(self) -> Model:
        if isinstance(self.model, Model):
            return self.model
        return self.model_ if hasattr(self, "model_") else load(self.model)
