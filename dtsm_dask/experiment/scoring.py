"""Run a benchmark on a model, or on per-item models that are built from its corpus."""

lazy from distributed import Client

from dtsm_dask.evaluation.result import Result
from dtsm_dask.evaluation.scorers import ModelScorer
from dtsm_dask.evaluation.tasks import Benchmark
from dtsm_dask.model.model import Model
lazy from dtsm_dask.experiment.per_item import score_per_item  # Only this needs Dask and Numba.


def score_model(model: Model, benchmark: Benchmark, client: Client | None) -> Result:
    if benchmark.request.per_item is None:
        return benchmark.run_protocol(ModelScorer(model, benchmark.request))
    return score_per_item(model, benchmark, client)
