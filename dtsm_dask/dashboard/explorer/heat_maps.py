"""Heat maps of the top rows and columns of a word's slice, in the raw and decomposed tensors."""

import asyncio
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import panel as pn

from dtsm_dask.config.methods import METHODS
from dtsm_dask.dashboard.widgets.cards import Card, create_column, create_row
from dtsm_dask.dashboard.widgets.controls import bind_callback, create_select, create_tensor_select
from dtsm_dask.dashboard.widgets.markup import render_macro
from dtsm_dask.errors import DtsmError
from dtsm_dask.model.algebra.protocols import AXIS_LETTERS
from dtsm_dask.model.lexicon import Term
from dtsm_dask.model.model import Model
from dtsm_dask.utils.arrays import FloatArray

_MAX_LABELS_PER_AXIS = 14
_TOP_ENTRY_COUNT = 1500
_AXIS_OPTIONS = {
    "Y: the word as target": "y",
    "X: the word on the left": "x",
    "Z: the word on the right": "z",
}


class SliceHeatMaps:
    """The same cells of a raw and a decomposed slice, for the word in ``word_input``."""

    def __init__(self, model: Model, word_input: pn.widgets.TextInput) -> None:
        self._model = model
        self._word_input = word_input
        self.axis_select = create_select("Slice", _AXIS_OPTIONS, 220)
        self.label_source_select = create_tensor_select("Strongest words of")
        # Keyed by the `raw` argument of the query.
        self._cards = {
            True: Card("Raw slice", caption="The weighted counts.", width=480),
            False: Card("Decomposed slice", caption="The same cells, from the factors.", width=480),
        }
        if not METHODS[model.settings["method"]].has_factors:
            del self._cards[False]
            self.label_source_select.param.update(value=True, visible=False)
        controls = self.axis_select, self.label_source_select
        self.layout = create_column(create_row(*controls), create_row(*self._cards.values()))
        self._latest_request_id = 0
        bind_callback(self._update_cards, word_input, *controls)

    def _update_cards(self) -> None:
        self._latest_request_id += 1
        word, axis = self._word_input.value, self.axis_select.value
        use_raw_labels = self.label_source_select.value
        for is_raw, card in self._cards.items():
            render_html = partial(_render_heat_map, self._model, word, axis, is_raw, use_raw_labels)
            # The raw tensor is partitioned by target, so an X or Z slice requires a full scan.
            if axis != "y" and (is_raw or use_raw_labels):
                card.set_content(render_macro("placeholder", "Scanning the tensor…"))
                pn.state.execute(
                    partial(self._render_in_background, card, render_html, self._latest_request_id)
                )
            else:
                card.set_content(render_html())

    async def _render_in_background(
        self, card: Card, render_html: Callable[[], str], request_id: int
    ) -> None:
        """Call ``render_html`` in a thread. Discard the result if there is a newer request."""
        html = await asyncio.to_thread(render_html)
        if request_id == self._latest_request_id:
            card.set_content(html)


def _render_heat_map(model: Model, word: str, axis: str, is_raw: bool, use_raw_labels: bool) -> str:
    read_cells = _read_raw_cells if is_raw else _compute_decomposed_cells
    try:
        top_entries = model.slice(word, axis, raw=use_raw_labels).top(_TOP_ENTRY_COUNT)
        row_labels, column_labels = _select_top_labels(top_entries)
        cells = read_cells(model, word, axis, row_labels, column_labels)
    except DtsmError as error:
        return render_macro("notice", str(error))
    table = pd.DataFrame(cells, row_labels, column_labels)
    return render_macro("heat_map", table, np.abs(cells).max(initial=0))


def _select_top_labels(entries: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
    """Return the row labels and the column labels with the largest sums over ``entries``."""
    row_labels, column_labels = (
        entries.groupby(axis_name)["value"].sum().nlargest(_MAX_LABELS_PER_AXIS).index
        for axis_name in entries.columns[:2]
    )
    return row_labels, column_labels


def _read_raw_cells(
    model: Model, word: str, axis: str, row_labels: pd.Index, column_labels: pd.Index
) -> FloatArray:
    raw_slice = model.slice(word, axis, raw=True)
    row_indices = list(map(raw_slice.rows.index, row_labels))
    column_indices = list(map(raw_slice.columns.index, column_labels))
    return np.asarray(raw_slice.to_scipy()[row_indices][:, column_indices].toarray())


def _compute_decomposed_cells(
    model: Model, word: str, axis: str, row_labels: pd.Index, column_labels: pd.Index
) -> FloatArray:
    """Compute the cells one by one, because a full decomposed slice is dense and large."""
    term, axis_index = model.slice(word, axis).word, AXIS_LETTERS.index(axis)
    cells = np.zeros((len(row_labels), len(column_labels)))
    for i, j in np.ndindex(cells.shape):
        triple: list[str] = [Term(row_labels[i]), Term(column_labels[j])]
        triple.insert(axis_index, term)
        if all(map(model.has_slice, triple, AXIS_LETTERS, strict=True)):
            cells[i, j] = model.value(*triple)
    return cells
