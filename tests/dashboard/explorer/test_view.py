import re

import pytest

import dtsm_dask
from dtsm_dask.dashboard.building.view import BuildView
from dtsm_dask.dashboard.explorer.view import ExploreView
from dtsm_dask.dashboard.widgets.markup import format_number
from tests.dashboard.support import MARKUP_WORDS, get_html, get_text
from tests.support import PLAIN_SETTINGS, generate_topical_sentences


@pytest.fixture(scope="module")
def model(sweep_directory):
    return dtsm_dask.load(sweep_directory)


@pytest.fixture
def view(model):
    return ExploreView(model)


def test_word_tab_shows_neighbours(view, model):
    view.word_tab.word_input.value = "chef"
    word, score = model.most_similar("chef")[0]
    assert f"cosine {word} {format_number(score)}" in get_text(view.word_tab)


def test_word_tab_suggests_spellings(view):
    view.word_tab.word_input.value = "cheff"
    assert "Did you mean chef?" in get_text(view.word_tab)


@pytest.mark.parametrize("axis", "xyz")
def test_heat_maps_show_raw_and_decomposed_entries(view, model, axis):
    heat_maps = view.word_tab.heat_maps
    view.word_tab.word_input.value = "cook"
    heat_maps.axis_select.value = axis
    for is_raw in (True, False):
        row, column, value = model.slice("cook", axis, raw=is_raw).top(1).iloc[0]
        assert f'title="{row}, {column}: {format_number(value)}"' in get_html(heat_maps)


def test_tabs_escape_words(view):
    view.word_tab.word_input.value = "dog"
    view.phrases_tab.first_input.value = f"dog chase {MARKUP_WORDS[0]}"
    view.thematic_fit_tab.subject_input.value = "dog"
    view.thematic_fit_tab.verb_input.value = "chase"
    for tab in (view.word_tab, view.components_tab, view.phrases_tab, view.thematic_fit_tab):
        assert MARKUP_WORDS[0] in get_text(tab)
        assert not re.search("<(b|script|img)[>/]", get_html(tab))


@pytest.mark.parametrize("settings", [{"method": "none"}, {"until": "counts"}], ids=str)
def test_components_tab_reports_missing_factors(build, settings):
    model = build(generate_topical_sentences(100), **PLAIN_SETTINGS, **settings)
    with pytest.raises(dtsm_dask.DtsmError) as raised:
        model.components()
    assert str(raised.value) in get_text(ExploreView(model).components_tab)


def test_views_support_two_way_model(build, tmp_path):
    settings = PLAIN_SETTINGS | {"space": "window", "method": "svd", "rank": 4}
    model = build(generate_topical_sentences(100), tmp_path, **settings)
    view = ExploreView(model)
    view.word_tab.word_input.value = "dog"
    assert f"cosine {model.most_similar('dog')[0][0]}" in get_text(view.word_tab)
    with pytest.raises(dtsm_dask.QueryError) as raised:
        model.slice("dog")
    assert str(raised.value) in get_text(view.word_tab.heat_maps)
    assert "factors done" in get_text(BuildView(tmp_path))
    view.components_tab.word_input.value = "dog"
    assert "dog" in get_text(view.components_tab)
