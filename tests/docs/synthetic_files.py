"""Small synthetic versions of the corpora, gold sets and models that the manual names."""

import gzip
import itertools
import random
import shutil
from pathlib import Path

import dtsm_dask
from tests.support import TOPICS, join_sentences

ROOT = Path(__file__).parents[2]
EVENTS = [
    *TOPICS,
    (["dog", "boy", "horse"], ["kick", "chase", "fetch"], ["ball", "bone", "cat"]),
    (["chef", "host", "guest"], ["prepare", "order", "share"], ["dinner", "meal", "acid"]),
    (["army", "navy", "enemy"], ["attack", "defend", "lose"], ["city", "war", "battle"]),
    (["artist", "poet", "writer"], ["create", "study", "love"], ["music", "film", "language"]),
    (["earth", "comet", "rocket"], ["orbit", "reach", "circle"], ["moon", "sun", "planet"]),
]

PAIRS = "dog\tcat\t9\nchef\tbaker\t8\narmy\tnavy\t7\ndog\tsoup\t2\nboat\tcake\t1\n"
PHRASES = "dog chase\tcat bite\t6\nchef cook\tbaker serve\t5\narmy attack\tchef cook\t1\n"
USAGES = (
    "1\tkick ball\tliterally\tThe boy will <b>kick</b> a <b>ball</b> or fetch a horse .\n"
    "2\tkick ball\tfiguratively\tThe {} will <b>kick</b> a <b>ball</b> and attack the city .\n"
)
GOLD = {
    "gold/rg65/EN-RG-65.txt": PAIRS,
    "gold/simlex999/SimLex-999.txt": PAIRS,
    "gold/men/MEN_dataset_lemma_form_full": PAIRS,
    "gold/ml2008/ml2008.txt": PHRASES,
    **{
        f"gold/semeval2013-5b/subtask5b_en_{kind}_{part}.txt": USAGES.format(subject)
        for kind in ("allwords", "lexsample")
        for part, subject in {
            "train": "army",
            "dev": "enemy",
            "test": "navy",
        }.items()
    },
}
SWEEP = (
    '[grid]\nrank = [16, 32]\n[[evaluate]]\ntask = "word-similarity"\nfile = "rg65/EN-RG-65.txt"'
)


def write_synthetic_files(directory, client):
    def write_file(name, text):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        content = text.encode()
        (directory / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)

    rng = random.Random(0)
    # Two events of one topic make a sentence.
    sentences = [[rng.choice(slot) for slot in topic * 2] for topic in EVENTS * 300]
    # Sentences across topics give every two words a shared context.
    words = [word for topic in EVENTS for slot in topic for word in slot]
    sentences += [rng.choices(words, k=6) for _ in range(600)]
    for name in ("corpus/a.txt", "my-corpus/a.txt", "wikipedia/a.txt", "models/demo-corpus.txt"):
        write_file(name, join_sentences(sentences))
    write_file("ukwac/a.xml.gz", "".join(map(_format_vertical, sentences)))
    write_file("parsed/a.conllu", "".join(map(_format_conllu, sentences)))
    for name, text in GOLD.items():
        write_file(name, text)
    write_file("sweep/grid.toml", SWEEP)
    shutil.copytree(ROOT / "pipelines", directory / "pipelines")

    build_options = {"client": client, "progress": False}
    model = dtsm_dask.build(
        directory / "corpus", directory / "models/demo", rank=32, **build_options
    )
    model.export("vectors", directory / "skipgram.bin")
    for name in ("models/bnc", "models/ukwac", "MODEL"):
        shutil.copytree(directory / "models/demo", directory / name)
    recipe = {"config": directory / "sweep/grid.toml", "data": directory / "gold"}
    dtsm_dask.sweep(directory / "corpus", directory / "models/sweep", **recipe, **build_options)


def _format_vertical(words):
    tagged = zip(words, itertools.cycle(["NN", "VV", "NN"]))
    tokens = "".join(f"{word}\t{tag}\t{word}\n" for word, tag in tagged)
    return f'<text id="ukwac:http://example.org">\n<s>\n{tokens}</s>\n</text>\n'


def _format_conllu(words):
    slots = zip(words, ["NOUN", "VERB", "NOUN"], [2, 0, 2], ["nsubj", "root", "obj"], strict=False)
    lines = (
        f"{n}\t{word}\t{word}\t{tag}\t_\t_\t{head}\t{relation}\t_\t_\n"
        for n, (word, tag, head, relation) in enumerate(slots, 1)
    )
    return "".join(lines) + "\n"
