"""The Distributional Tensor Space Model at corpus scale, on Dask.

>>> import dtsm_dask as dtsm
>>> model = dtsm.build("ukwac/*.xml.gz", out="models/ukwac")
>>> neighbours = dtsm.load("models/ukwac").most_similar("dog")
>>> result = dtsm.evaluate(model, "word-similarity", "gold/simlex999/SimLex-999.txt")
"""

from typing import TYPE_CHECKING

from dtsm_dask.errors import DtsmError, QueryError, UnknownWordError
from dtsm_dask.version import __version__

# Lazy, so that the command line handles Ctrl-C while NumPy and Arrow are imported.
lazy from dtsm_dask.api import (
    build,
    compare_models,
    compare_word,
    encode_corpus,
    evaluate,
    load,
    status,
    sweep,
    sweep_results,
)
lazy from dtsm_dask.model.model import Model

__all__ = [
    "DtsmError",
    "Model",
    "QueryError",
    "UnknownWordError",
    "__version__",
    "build",
    "compare_models",
    "compare_word",
    "encode_corpus",
    "evaluate",
    "load",
    "status",
    "sweep",
    "sweep_results",
]

if TYPE_CHECKING:
    from dtsm_dask.vectorizer import DtsmVectorizer as DtsmVectorizer
else:
    # `help` and `import *` resolve a lazy import, and would fail without the extra `sklearn`.
    def __getattr__(name: str) -> type:
        if name != "DtsmVectorizer":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from dtsm_dask.vectorizer import DtsmVectorizer

        return DtsmVectorizer
