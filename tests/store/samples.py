"""The settings of the sample model, and queries that read each of its stages."""

import dtsm_dask
from tests.support import PLAIN_SETTINGS

MODEL_SETTINGS = PLAIN_SETTINGS | {"method": "ntf", "rank": 3, "max_iter": 2, "min_count": 1}


def run_queries(location):
    model = dtsm_dask.load(location)
    return model.most_similar("dog"), model.slice("dog", raw=True).top().to_dict()
