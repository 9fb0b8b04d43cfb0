"""Dashboards for notebooks. ``dtsm dashboard`` serves the same views to a browser.

>>> from dtsm_dask import dashboard
>>> view = dashboard.watch("models/ukwac")
>>> view = dashboard.explore("models/ukwac")  # or model.explore()
>>> view = dashboard.compare("models/sweep", data="gold")
"""

from importlib.util import find_spec

from dtsm_dask.errors import DtsmError

if find_spec("panel") is None:
    raise DtsmError("Dashboards require an extra: run `pip install 'dtsm-dask[dashboard]'`.")

from dtsm_dask.dashboard.notebook import compare, explore, watch

__all__ = ["compare", "explore", "watch"]
