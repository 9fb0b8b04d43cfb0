"""The ``dtsm`` command."""
