"""Vectors of texts, and search by those vectors."""
