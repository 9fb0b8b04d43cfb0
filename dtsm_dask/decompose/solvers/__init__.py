"""One module per decomposition algorithm."""
