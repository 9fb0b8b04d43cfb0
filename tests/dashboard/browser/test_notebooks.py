from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

from examples.demo import write_sample_data
from tests.dashboard.support import MARKUP_WORDS

NOTEBOOK_PATHS = sorted((Path(__file__).parents[3] / "notebooks").glob("*.ipynb"))


@pytest.fixture(scope="module")
def notebook_directory(tmp_path_factory):
    """The notebooks' working directory, with the sample data that ``make demo`` writes."""
    root = tmp_path_factory.mktemp("clone")
    write_sample_data(root / "models")
    (root / "notebooks").mkdir()
    return root / "notebooks"


@pytest.mark.parametrize("path", NOTEBOOK_PATHS, ids=lambda path: path.stem)
def test_notebook_displays_dashboard(path, notebook_directory):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    resources = {"metadata": {"path": notebook_directory}}
    NotebookClient(notebook, timeout=600, startup_timeout=300, resources=resources).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any(
        "application/vnd.holoviews_exec.v0+json" in output.get("data", {}) for output in outputs
    )


def test_views_respond_in_jupyterlab(page, start_server, sweep_directory, tmp_path, monkeypatch):
    sources = [
        "import dtsm_dask as dtsm\nfrom dtsm_dask import dashboard\n"
        f"out = {str(sweep_directory)!r}",
        "dtsm.load(out).explore()",
        f"dashboard.compare(out, {str(sweep_directory.parent)!r})",
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=metadata), tmp_path / "a.ipynb")
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    offline_options = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    offline_options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    options = ["--ip=127.0.0.1", "--no-browser", "--allow-root", "--expose-app-in-browser"]
    url = start_server("jupyterlab", f"--notebook-dir={tmp_path}", *options, *offline_options)
    page.set_viewport_size({"width": 1500, "height": 2600})
    page.goto(url.replace("/lab?", "/lab/tree/a.ipynb?"))
    expect(page.get_by_text("| Idle")).to_be_visible()
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    expect(page.locator(".tabulator-cell[tabulator-field=rank]")).to_have_count(2)
    word_input = page.get_by_label("Word", exact=True).locator("visible=true")
    word_input.fill("cheff")
    word_input.press("Enter")
    expect(page.get_by_text("Did you mean chef?").first).to_be_visible()
    word_input.fill("dog")
    word_input.press("Enter")
    expect(page.get_by_role("rowheader", name=MARKUP_WORDS[1]).first).to_be_visible()
    for rank in ("9", "6"):
        page.locator(".tabulator-cell[tabulator-field=rank]", has_text=rank).click()
        expect(page.get_by_text(f"rank = {rank}")).to_be_visible()
