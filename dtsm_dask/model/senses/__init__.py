"""Word senses, and the meaning of a word in a sentence. docs/senses.md has the formulas."""
