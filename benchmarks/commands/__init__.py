"""The subcommands of ``python -m benchmarks``, one per module."""
