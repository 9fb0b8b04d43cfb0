"""The differences between the words of two models."""
