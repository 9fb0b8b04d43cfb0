"""The layout of the Explore view."""

import panel as pn

from dtsm_dask.dashboard.explorer.components import ComponentsTab
from dtsm_dask.dashboard.explorer.phrases import PhrasesTab
from dtsm_dask.dashboard.explorer.thematic_fit import ThematicFitTab
from dtsm_dask.dashboard.explorer.words import WordTab
from dtsm_dask.model.model import Model

_DEFAULT_WORDS = ("army", "attack", "city")
_TABS_STYLESHEET = """
.bk-header { margin: 0 6px 4px; font-size: 14px; }
.bk-tab { padding: 6px 14px; }
"""


class ExploreView:
    """One tab per kind of query on ``model``."""

    def __init__(self, model: Model) -> None:
        words = _choose_initial_words(model)
        self.word_tab = WordTab(model, words[0])
        self.components_tab = ComponentsTab(model)
        self.phrases_tab = PhrasesTab(model, words)
        self.thematic_fit_tab = ThematicFitTab(model, *words[:2])
        self.layout = pn.Tabs(
            ("Word", self.word_tab.layout),
            ("Components", self.components_tab.layout),
            ("Phrases", self.phrases_tab.layout),
            ("Thematic fit", self.thematic_fit_tab.layout),
            sizing_mode="stretch_width",
            stylesheets=[_TABS_STYLESHEET],
        )


def _choose_initial_words(model: Model) -> list[str]:
    """Return three words of the vocabulary, so that no tab is empty when it opens."""
    if all(word in model for word in _DEFAULT_WORDS):
        return list(_DEFAULT_WORDS)
    return (model.words[:3] * 3)[:3]  # Repeats words if the vocabulary has fewer than three.
