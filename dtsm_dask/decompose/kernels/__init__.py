"""Numerical kernels and their array layouts."""
