"""Benchmarks of dtsm-dask against other software. See docs/performance.md."""
