"""Tensor decomposition: kernels and solvers that perform no I/O and no scheduling."""
