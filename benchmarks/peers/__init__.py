"""The same jobs, implemented with other software."""
