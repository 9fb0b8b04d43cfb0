"""Convert token tables to terms, and select the vocabulary by term frequency."""
