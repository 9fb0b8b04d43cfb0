from tests.contexts.test_dependencies import format_conllu, parse_trees
from tests.support import PLAIN_SETTINGS, collect_entries


def test_arcs_space_omits_names_as_targets(build, tmp_path):
    sentence = (
        "Ann PROPN 2 nsubj, feed VERB 0 root, Cat NOUN 2 obj, "
        "dog NOUN 3 conj, in ADP 6 case, hut NOUN 2 obl"
    )
    (path := tmp_path / "a.conllu").write_text(format_conllu(parse_trees([sentence])))
    model = build(path, **PLAIN_SETTINGS, space="arcs", method="none")
    slot = next(context for word, context in collect_entries(model.counts) if word == "hut")
    slot = slot.removesuffix("-of:feed")
    assert slot.startswith("case")
    assert collect_entries(model.counts) == {
        ("feed", "nsubj:ann"): 1,
        ("feed", "obj:cat"): 1,
        ("cat", "obj-of:feed"): 1,
        ("cat", "conj:dog"): 1,
        ("dog", "conj:cat"): 1,
        ("feed", f"{slot}:hut"): 1,
        ("hut", f"{slot}-of:feed"): 1,
    }
