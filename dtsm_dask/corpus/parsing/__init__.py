"""Parsing primitives that the format readers share."""
