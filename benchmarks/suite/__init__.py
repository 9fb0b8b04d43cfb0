"""The rows of the ``suite`` subcommand, and what they share."""
