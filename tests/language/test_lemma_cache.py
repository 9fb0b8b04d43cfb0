import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtsm_dask.language import lemma_cache
from dtsm_dask.language.lemma_cache import LemmaCache, clear_lemma_cache, lemmatise_cached
from dtsm_dask.language.lemmatiser import lemmatise_forms

FORMS = ["Dogs", "dogs", "mice", "was", "is", "die", "Kinder", "1990", "?", "Zzyzx"]


@pytest.fixture
def computed_forms(monkeypatch):
    """The forms that a cache has passed to the lemmatiser, in order."""
    recorded_forms = []

    def record_forms(forms, language):
        recorded_forms.extend(forms)
        return lemmatise_forms(forms, language)

    monkeypatch.setattr(lemma_cache, "lemmatise_forms", record_forms)
    return recorded_forms


@pytest.mark.parametrize("limits", [{}, {"max_bytes": 40}, {"max_scanned_rows_per_form": 1}])
@given(st.lists(st.tuples(st.lists(st.sampled_from(FORMS)), st.sampled_from(["en", "de"]))))
def test_lemma_cache_matches_lemmatiser(limits, batches):
    cache = LemmaCache(**limits)
    for forms, language in batches:
        actual = cache.lemmatise_forms(pa.array(forms, pa.string()), language)
        assert actual.to_pylist() == lemmatise_forms(forms, language)


def test_lemma_cache_stops_growing_at_max_bytes(computed_forms):
    cache = LemmaCache(max_bytes=40)
    for forms in (FORMS[:6], FORMS, FORMS):
        cache.lemmatise_forms(pa.array(forms), "en")
    assert computed_forms == FORMS + FORMS[6:]


def test_lemmatise_cached_computes_forms_once(computed_forms):
    clear_lemma_cache()
    for forms in (FORMS[:6], FORMS[3:], FORMS):
        lemmatise_cached(pa.array(forms), "en")
    assert computed_forms == FORMS


def test_clear_lemma_cache_discards_lemmas(computed_forms):
    for _ in range(2):
        clear_lemma_cache()
        lemmatise_cached(pa.array(FORMS), "en")
    assert computed_forms == FORMS * 2
