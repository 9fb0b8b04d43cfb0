"""What the stages of one build share."""

from dataclasses import dataclass

from dtsm_dask.execution.cluster import Cluster
from dtsm_dask.pipeline.plan import BuildPlan
from dtsm_dask.store.files import Store


@dataclass(frozen=True)
class BuildContext:
    plan: BuildPlan
    store: Store
    cluster: Cluster
