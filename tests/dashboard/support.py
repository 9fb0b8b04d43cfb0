"""Test data and helpers for the dashboard tests."""

import html
import re

import panel as pn

# Corpus words that every page must display as text, not interpret as HTML.
MARKUP_WORDS = ["<b>bold</b>", "<script>alert(1)</script>", '"><img/src=x/onerror=alert(2)>']


def get_html(view):
    return "".join(pane.object for pane in view.layout.select(pn.pane.HTML))


def get_text(view):
    """Return the text of the view's HTML panes, without tags and with normalised whitespace."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", get_html(view))).split())
