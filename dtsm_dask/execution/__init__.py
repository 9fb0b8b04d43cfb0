"""The Dask runtime: clusters, memory budgets and distributed tensor passes."""
