"""Score models against human judgements. The entry point is ``tasks.Benchmark``."""
