"""The Components tab: the top words of each latent component on each axis."""

from functools import cache

import pandas as pd

from dtsm_dask.dashboard.widgets.cards import Card, create_column, create_row
from dtsm_dask.dashboard.widgets.controls import (
    bind_callback,
    create_select,
    create_text_input,
    set_options,
)
from dtsm_dask.dashboard.widgets.markup import render_macro
from dtsm_dask.errors import QueryError
from dtsm_dask.model.model import Model

_TOP_WORD_COUNT = 8
_PAGE_SIZE = 12


class ComponentsTab:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._get_components = cache(lambda: model.components(_TOP_WORD_COUNT))
        self.word_input = create_text_input("With the word", "")
        self.page_select = create_select("Page", [1], 90)
        caption = "By descending weight, with the words that have the highest loading on each axis."
        self._card = Card("Latent components", caption=caption)
        controls = self.word_input, self.page_select
        self.layout = create_column(create_row(*controls), create_row(self._card))
        bind_callback(self._update_table, *controls)

    def _update_table(self) -> None:
        with self._card.report_errors():
            components = self._get_components()
            if self.word_input.value.strip():
                components = _filter_components(components, self._model.term(self.word_input.value))
            page_offsets = range(0, len(components), _PAGE_SIZE)
            page_number = set_options(self.page_select, range(1, len(page_offsets) + 1))
            page = components.iloc[page_offsets[page_number - 1] :][:_PAGE_SIZE]
            rows = [
                (component_index, weight, *map(", ".join, top_words_by_axis))
                for component_index, weight, *top_words_by_axis in page.itertuples()
            ]
            self._card.set_content(render_macro("table", ["#", *page.columns], rows))


def _filter_components(components: pd.DataFrame, term: str) -> pd.DataFrame:
    """Return the components that have ``term`` as a top word. Raise ``QueryError`` if none has."""
    has_term = components.drop(columns="weight").map(lambda top_words: term in top_words)
    matches = components[has_term.any(axis=1)]
    if matches.empty:
        raise QueryError(f"{term!r} is not among the top {_TOP_WORD_COUNT} words of any component.")
    return matches
