"""The Phrases tab: the similarity and the neighbours of two phrases under each composition."""

from collections.abc import Sequence

from dtsm_dask.config.methods import METHODS
from dtsm_dask.dashboard.widgets.cards import Card, create_column, create_row
from dtsm_dask.dashboard.widgets.controls import (
    bind_callback,
    create_select,
    create_tensor_select,
    create_text_input,
)
from dtsm_dask.dashboard.widgets.markup import render_macro
from dtsm_dask.errors import DtsmError
from dtsm_dask.model.composition.registry import COMPOSITIONS, RELATIONS
from dtsm_dask.model.model import Model

_NEIGHBOUR_COUNT = 10


class PhrasesTab:
    def __init__(self, model: Model, words: Sequence[str]) -> None:
        self._model = model
        self.first_input = create_text_input("First phrase", " ".join(words), 260)
        self.second_input = create_text_input("Second phrase", " ".join(reversed(words)), 260)
        self.relation_select = create_select("Relation", list(reversed(RELATIONS)), 190)
        self.axes_select = create_select("Slices", ["all Y", "by relation"], 130)
        self.tensor_select = create_tensor_select()
        self._similarity_card = Card("Similarity", caption="Under each composition.")
        self._neighbour_card = Card(
            "Nearest words", caption="The words nearest to each phrase, in the decomposed tensor."
        )
        controls = (
            self.first_input,
            self.second_input,
            self.relation_select,
            self.axes_select,
            self.tensor_select,
        )
        self.layout = create_column(
            create_row(*controls),
            create_row(self._similarity_card),
            create_row(self._neighbour_card),
        )
        # Without factors, each list of neighbours would require a full scan of the tensor.
        self._neighbour_card.layout.visible = METHODS[model.settings["method"]].has_factors
        bind_callback(self._update_cards, *controls)

    @property
    def _axes(self) -> str | None:
        return "relation" if self.axes_select.value == "by relation" else None

    def _update_cards(self) -> None:
        phrases = self.first_input.value, self.second_input.value
        self._neighbour_card.set_content()
        with self._similarity_card.report_errors():
            for phrase in phrases:
                for word in self._model.unknown_words(phrase):
                    self._model.term(word)  # Raise once, with suggestions, instead of in every row.
            similarities = {
                composition: self._compute_similarity(*phrases, composition)
                for composition in COMPOSITIONS
            }
            self._similarity_card.set_content(
                render_macro("ranking", ["composition", "similarity"], similarities.items(), 1)
            )
            rows = [
                (composition, *(self._format_neighbours(phrase, composition) for phrase in phrases))
                for composition, similarity in similarities.items()
                if self._neighbour_card.layout.visible and not isinstance(similarity, str)
            ]
            self._neighbour_card.set_content(render_macro("table", ["composition", *phrases], rows))

    def _compute_similarity(self, first: str, second: str, composition: str) -> float | str:
        """Return the similarity, or the error message if the query fails."""
        try:
            return self._model.similarity(
                first,
                second,
                compose=composition,
                axes=self._axes,
                relation=self.relation_select.value,
                raw=self.tensor_select.value,
            )
        except DtsmError as error:
            return str(error)

    def _format_neighbours(self, phrase: str, composition: str) -> str:
        """Return the comma-separated neighbours, or the error message if the query fails."""
        try:
            neighbours = self._model.most_similar(
                phrase,
                _NEIGHBOUR_COUNT,
                compose=composition,
                axes=self._axes,
                relation=self.relation_select.value,
            )
        except DtsmError as error:
            return str(error)
        return ", ".join(word for word, _ in neighbours)
