"""The stage graph, and the build that evaluates it."""
