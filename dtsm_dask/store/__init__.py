"""The model directory. No other package knows its paths or file formats."""
