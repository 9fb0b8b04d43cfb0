"""Composition of words into phrases, and comparison of phrases."""
