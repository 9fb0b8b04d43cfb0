"""A build and queries as a new user writes them: at the top level, without a ``__main__`` guard."""

import random
import sys
from pathlib import Path

import dtsm_dask as dtsm

assert Path(dtsm.__file__).is_relative_to(sys.prefix), dtsm.__file__

topics = [
    ("Dogs Cats Foxes", "chased bit hunted", "mice rabbits birds"),
    ("Chefs Bakers Waiters", "cooked baked served", "breads soups cakes"),
]
random.seed(0)
events = ([random.choice(slot.split()) for slot in topic] for topic in topics * 500)
Path("corpus.txt").write_text("".join("{} {} the {} today.\n".format(*event) for event in events))
Path("pairs.csv").write_text("chase,hunt,9\ncook,bake,8\nchase,bake,2\nhunt,serve,1\n")

model = dtsm.build("corpus.txt", out="from-python", rank=8)
assert model.similarity("chased", "hunted") > model.similarity("chased", "cooked")
assert dtsm.evaluate(model, "word-similarity", "pairs.csv").coverage == 1
assert model.counts["count"].sum().compute() > 0
