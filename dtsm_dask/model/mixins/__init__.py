"""The base classes of ``Model``: one per topic, each derived from ``ModelCore``."""
