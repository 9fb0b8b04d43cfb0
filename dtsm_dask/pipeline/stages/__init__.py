"""The nodes of the stage graph."""
