"""The forms in which a model answers queries."""
