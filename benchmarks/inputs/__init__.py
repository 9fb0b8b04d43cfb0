"""Generators of benchmark input."""
