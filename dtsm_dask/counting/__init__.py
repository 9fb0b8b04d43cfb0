"""Count the (left, target, right) triples in sequences of word ids."""
