import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import dtsm_dask
from tests.support import TOPICS, generate_topical_sentences

TEXTS = ["The dog chased a mouse.", "", "A chef cooks soup."]


@pytest.fixture(scope="module")
def model(build):
    return build(generate_topical_sentences(200), space="window", method="svd", rank=8)


# `check_estimator` skips every estimator of strings, because most checks fit numeric arrays.
@pytest.mark.parametrize(
    "check_name",
    [
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_get_params_invariance",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_set_params",
        "check_valid_tag_types",
    ],
)
def test_vectorizer_passes_estimator_checks(model, check_name):
    getattr(estimator_checks, check_name)("DtsmVectorizer", dtsm_dask.DtsmVectorizer(model))


@pytest.mark.parametrize("use_path", [False, True])
def test_vectorizer_matches_encode_texts(model, use_path):
    source = model._stored.store.root if use_path else model
    vectorizer = dtsm_dask.DtsmVectorizer(source, spelling=False)
    results = [
        vectorizer.transform(TEXTS),
        vectorizer.fit_transform(iter(TEXTS)),
        clone(vectorizer).fit(["other"]).transform(pd.Series(TEXTS)),
        pickle.loads(pickle.dumps(vectorizer)).transform(TEXTS),
    ]
    for vectors in results:
        np.testing.assert_array_equal(vectors, model.encode_texts(TEXTS, spelling=False))


def test_clone_shares_loaded_model(model):
    assert clone(dtsm_dask.DtsmVectorizer(model)).model is model


def test_vectorizer_outputs_named_columns(model):
    transformer = make_column_transformer((dtsm_dask.DtsmVectorizer(model), "text"))
    table = pd.DataFrame({"text": TEXTS}, index=[7, 8, 9])
    frame = transformer.set_output(transform="pandas").fit_transform(table)
    assert (frame.index.tolist(), frame.shape[1]) == ([7, 8, 9], model.vector_size)
    assert frame.columns[0] == "dtsmvectorizer__dtsmvectorizer0"


def test_pipeline_generalises_to_unseen_words(model):
    texts = [f"The {word}." for subjects, _, _ in TOPICS for word in subjects]
    pipeline = make_pipeline(dtsm_dask.DtsmVectorizer(model), LogisticRegression())
    search = GridSearchCV(pipeline, {"dtsmvectorizer__spelling": [False, True]}, cv=3)
    assert search.fit(texts, np.repeat(range(3), 3)).best_score_ == 1


def test_fit_validates_parameters(model):
    with pytest.raises(ValueError, match="on_unknown"):
        dtsm_dask.DtsmVectorizer(model, on_unknown="zero").fit(TEXTS)


def test_missing_scikit_learn_names_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "dtsm_dask.vectorizer", raising=False)
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    assert "DtsmVectorizer" not in dir(dtsm_dask)
    with pytest.raises(ModuleNotFoundError, match=r"dtsm-dask\[sklearn\]"):
        dtsm_dask.DtsmVectorizer("model")
