"""Workarounds that depend on Panel's internals. No other module uses a private Panel API."""

import re
from typing import Any

import panel as pn

# The statement in Panel's notebook template that contains the serialised Bokeh document.
_DOCS_JSON_STATEMENT = re.compile(r"docs_json = .*")


class TextUpdatingHtmlPane(pn.pane.HTML):  # type: ignore[misc]
    """An HTML pane that sends only its text to the browser when ``object`` changes.

    Panel's default update also resends the stylesheets, which in a notebook are CDN links.
    """

    def _update(self, ref: str, model: Any) -> None:
        model.text = self._transform_object(self.object)["object"]


def render_mimebundle(layout: Any, include: Any, exclude: Any) -> tuple[Any, Any]:
    """Return the MIME bundle of ``layout`` and its metadata, with ``<`` escaped in the plot data.

    Panel embeds the data in a script element, which the corpus word ``</script>`` would close.
    """
    bundle, metadata = layout._repr_mimebundle_(include, exclude)
    if "text/html" in bundle:
        bundle["text/html"] = _DOCS_JSON_STATEMENT.sub(
            lambda match: match[0].replace("<", r"\u003c"), bundle["text/html"]
        )
    return bundle, metadata
