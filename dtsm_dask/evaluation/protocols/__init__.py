"""Evaluation protocols: the queries that a task runs on a model, and the measures it reports."""
