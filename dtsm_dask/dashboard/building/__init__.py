"""The Build view: the progress and the statistics of a build, read from the store."""
