import subprocess
import sys

import pytest

from dtsm_dask.language.query_tokeniser import is_sentence_end, tokenise_word
from dtsm_dask.syntax.queries import parse_forms
from tests.syntax.tables import format_events, list_tokens


def parse_text(text):
    sentences = [[]]
    for word in text.split():
        sentences[-1] += tokenise_word(word, "en")
        sentences += [[]] * is_sentence_end(word, "en")
    return parse_forms([sentence for sentence in sentences if sentence])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The dog chases the cat.", "dog chase cat"),
        ("The cat was chased by the dog.", "dog chase cat"),
        ("The cat has been chased.", "- chase cat"),
        ("The bridge was finished by 1990.", "- finish bridge"),
        ("The cat chased by the dog died.", "dog chase cat; cat die -"),
        ("The dog that chased the cat bit the man.", "dog chase cat; dog bite man"),
        ("The cat that the dog chased ran away.", "dog chase cat; cat run_away -"),
        ("The cat the dog chased died.", "dog chase cat; cat die -"),
        ("The fox chased the rabbit and ate it.", "fox chase rabbit; fox eat it"),
        ("The thief was arrested and convicted.", "- arrest thief; - convict thief"),
        ("She has written and directed.", "she write -; she direct -"),
        ("The dog didn't chase the cat.", "dog not chase cat"),
        ("The dog never chased the cat.", "dog not chase cat"),
        ("The dog cannot chase the cat.", "dog not chase cat"),
        ("The dog not only chased the cat.", "dog chase cat"),
        ("Did the dog chase the cat?", "dog chase cat"),
        ("She gave the boy a book.", "she give book"),
        ("He turned the light off.", "he turn_off light"),
        ("The owner of the shop sells bread.", "owner sell bread"),
        ("The farmers' dog chased the cat.", "dog chase cat"),
        ('The dog (a terrier) chased the "cat".', "dog chase cat"),
        ("Smith, a farmer, bought a horse.", "smith buy horse"),
        ("In 1990, the army built a bridge.", "army build bridge"),
        ("He said the dog ate the cake.", "he say -; dog eat cake"),
        ("They forced the king to sign the treaty.", "they force king; king sign treaty"),
        ("The dog tried to catch the cat.", "dog try -; dog catch cat"),
        ("The criminal arrested the cop.", "criminal arrest cop"),
        ("Cows eat grass. Cats drink milk.", "cow eat grass; cat drink milk"),
        ("The film was not good.", ""),
    ],
)
def test_parse_forms_finds_events_in_sentences(text, expected):
    assert format_events(parse_text(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dog chase cat", "dog chase cat"),
        ("police officer arrest thief", "officer arrest thief"),
        ("dog chase police officer", "dog chase officer"),
        ("doctor drink coffee", "doctor drink coffee"),
        ("mother bake cake", "mother bake cake"),
        ("nurse nurse patient", "nurse nurse patient"),
        ("judge sentence criminal", "judge sentence criminal"),
        ("dog not chase cat", "dog not chase cat"),
        ("device that detect planet", "device detect planet"),
        ("building that people use", "people use building"),
        ("take off", "- take_off -"),
        ("take on", "- take_on -"),
        ("cow eat", "cow eat -"),
        ("eat grass", "- eat grass"),
        ("drink coffee", "- drink coffee"),
        ("big dog", ""),
        ("coal mine", ""),
        ("", ""),
        (" \n", ""),
        ("\ud800 ?", ""),
    ],
)
def test_parse_forms_finds_events_in_lemma_phrases(text, expected):
    assert format_events(parse_text(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("big dog", "amod root"),
        ("coal mine", "compound root"),
        ("The film was not good", "det nsubj cop advmod root"),
        ("The cat was chased by dogs", "det nsubj:pass aux:pass root case obl:agent"),
        ("She gave him apples and pears", "nsubj root iobj obj cc conj"),
        ("The king of Spain lives in Madrid", "det nsubj case nmod root case obl"),
    ],
)
def test_parse_forms_assigns_relations(text, expected):
    assert [token["relation"] for token in list_tokens(parse_text(text))] == expected.split()


@pytest.mark.parametrize(
    ("text", "index", "expected"),
    [
        ("The leaves fell.", 1, ("leaf", "NNS", "NOUN")),
        ("She leaves the room.", 1, ("leave", "VBZ", "VERB")),
        ("He saw the saw.", 1, ("see", "VBD", "VERB")),
        ("He saw the saw.", 3, ("saw", "NN", "NOUN")),
        ("The building collapsed.", 1, ("building", "NN", "NOUN")),
        ("They are building a house.", 2, ("build", "VBG", "VERB")),
        ("The mine closed.", 1, ("mine", "NN", "NOUN")),
        ("He signed his will.", 3, ("will", "NN", "NOUN")),
        ("They left the US.", 1, ("leave", "VBD", "VERB")),
        ("They left the US.", 3, ("US", "NNP", "PROPN")),
        ("They met Bill Gates.", 3, ("Gates", "NNP", "PROPN")),
        ("The boatmen left.", 1, ("boatman", "NNS", "NOUN")),
        ("She hoped.", 1, ("hope", "VBD", "VERB")),
        ("She hopped.", 1, ("hop", "VBD", "VERB")),
        ("They are playing.", 2, ("play", "VBG", "VERB")),
        ("They blorfed it.", 1, ("blorfed", "VBD", "VERB")),
    ],
)
def test_parse_forms_lemma_follows_tag(text, index, expected):
    token = list_tokens(parse_text(text))[index]
    assert (token["lemma"], token["tag"], token["pos"]) == expected


def test_parse_forms_imports_neither_textblob_nor_compiled_rules():
    code = (
        "import sys; from dtsm_dask.syntax.queries import parse_forms;"
        "parse_forms([['dogs', 'bark']]);"
        "assert not {'textblob', 'dtsm_dask.syntax.compiled'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
