"""The Thematic fit tab: the objects that best fit a subject and a verb."""

from dtsm_dask.dashboard.widgets.cards import Card, create_column, create_row
from dtsm_dask.dashboard.widgets.controls import bind_callback, create_text_input
from dtsm_dask.dashboard.widgets.markup import render_macro
from dtsm_dask.model.model import Model

_FILLER_COUNT = 14


class ThematicFitTab:
    def __init__(self, model: Model, subject: str, verb: str) -> None:
        self._model = model
        self.subject_input = create_text_input("Subject", subject)
        self.verb_input = create_text_input("Verb", verb)
        # Keyed by the `raw` argument of the query.
        self._cards = {
            False: Card(
                "Likely objects", caption="The best thematic fit, seen in the corpus or not."
            ),
            True: Card("Observed objects", caption="The same from the raw tensor."),
        }
        controls = self.subject_input, self.verb_input
        self.layout = create_column(create_row(*controls), create_row(*self._cards.values()))
        bind_callback(self._update_cards, *controls)

    def _update_cards(self) -> None:
        for is_raw, card in self._cards.items():
            with card.report_errors():
                fillers = self._model.fillers(
                    self.subject_input.value, self.verb_input.value, topn=_FILLER_COUNT, raw=is_raw
                )
                max_fit = fillers[0][1]
                card.set_content(render_macro("ranking", ["object", "fit"], fillers, max_fit))
