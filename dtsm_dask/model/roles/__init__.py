"""Queries on the role tensor: who does what to whom."""
