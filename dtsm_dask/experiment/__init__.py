"""Workflows that both build and evaluate: sweeps, and one model per item."""
