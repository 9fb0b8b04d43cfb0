"""These tests fail if a Panel release changes a private API that the patches use."""

import panel as pn
from bokeh.document import Document

from dtsm_dask.dashboard.widgets.markup import create_html_pane
from dtsm_dask.dashboard.widgets.panel_patches import TextUpdatingHtmlPane, render_mimebundle
from dtsm_dask.dashboard.widgets.plots import Plot


def test_html_pane_updates_only_text(monkeypatch):
    html = "<p>a &lt; b</p>"
    pane, document = create_html_pane("<p>initial</p>"), Document()
    model = pane.get_root(document)
    document.add_root(model)
    changed_attributes, updated_models = [], []
    document.on_change(lambda event: changed_attributes.append(event.attr))
    update_model = TextUpdatingHtmlPane._update

    def record_update(self, ref, model):
        updated_models.append(model)
        update_model(self, ref, model)

    monkeypatch.setattr(TextUpdatingHtmlPane, "_update", record_update)
    pane.object = html

    assert updated_models == [model]
    assert changed_attributes == ["text"]
    assert model.text == pn.pane.HTML(html).get_root(Document()).text


def test_render_mimebundle_escapes_plot_data():
    pn.extension()
    plot = Plot("", "", ["word"])
    plot.figure.text(0, 0, "word", source=plot.source)
    plot.set_data({"word": ["before</script>after"]})
    with pn.config.set(console_output="disable"):  # Console output requires IPython.
        bundle, _ = render_mimebundle(plot.pane, None, None)
    assert r"before\u003c/script>after" in bundle["text/html"]
    assert "</script>after" not in bundle["text/html"]
