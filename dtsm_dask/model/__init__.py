"""Queries over a stored model."""
