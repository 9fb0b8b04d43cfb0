import pytest

import dtsm_dask
from tests.support import generate_topical_sentences, join_sentences


def test_per_item_samples_only_selected_documents(build, client, tmp_path):
    (gold := tmp_path / "pairs.csv").write_text("dog,cat,9\ndog,yak,5\n")
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/in.txt").write_text(join_sentences(generate_topical_sentences(100)))
    (tmp_path / "texts/out.txt").write_text("dog chase yak dog yak bite cat\n")
    model = build(tmp_path / "texts", term="word", documents="file=*/in.txt", until="tokens")
    recipe = {"method": "none"}
    result = dtsm_dask.evaluate(model, "word-similarity", gold, per_item=recipe, client=client)
    assert (result.scored, result.missing_words) == (1, ["yak"])


def test_per_item_matches_model_of_sampled_sentences(build, client, tmp_path):
    (gold := tmp_path / "pairs.csv").write_text("dog,cat,9\nchef,boat,1\ndog,yak,5\n")
    sentences, model_directory = generate_topical_sentences(300), tmp_path / "model"
    model = build(sentences, model_directory, term="word", until="tokens")
    files = {path: path.read_bytes() for path in model_directory.rglob("*") if path.is_file()}
    recipe = {"sample_sentences": 10, "window": 3, "method": "none"}

    result = dtsm_dask.evaluate(model, "word-similarity", gold, per_item=recipe, client=client)

    reference = build(sentences, term="word", sample_words=["dog", "cat"], **recipe)
    assert result.items["prediction"][0] == pytest.approx(reference.similarity("dog", "cat"))
    assert (result.scored, result.missing_words) == (2, ["yak"])
    assert {
        path: path.read_bytes() for path in model_directory.rglob("*") if path.is_file()
    } == files
