"""Queries on the corpus itself: concordances, word sketches, frames and phrases."""
