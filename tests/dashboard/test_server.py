import subprocess
import sys

import panel as pn
import pytest

from dtsm_dask.cli.main import main
from dtsm_dask.dashboard.server import DashboardSite


def run_without_panel(*arguments):
    script = "import sys, runpy; sys.modules['panel'] = None\n"
    script += "runpy.run_module('dtsm_dask', {}, '__main__')"
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


@pytest.mark.parametrize(
    ("page_name", "expected_page", "expected_heading"),
    [(None, "explore", "Neighbours"), ("compare", "compare", "Scores")],
)
def test_create_page_selects_view(sweep_directory, page_name, expected_page, expected_heading):
    site = DashboardSite(str(sweep_directory), str(sweep_directory.parent))
    html = "".join(pane.object for pane in site.create_page(page_name).select(pn.pane.HTML))
    assert f'<a href="{expected_page}" aria-current="page">' in html
    assert f"<h2>{expected_heading}</h2>" in html


def test_dashboard_rejects_missing_model(tmp_path, capsys):
    assert main(["dashboard", str(tmp_path)]) == 1
    assert "There is no model" in capsys.readouterr().err


def test_dashboard_reports_missing_extra(sweep_directory):
    result = run_without_panel("dashboard", sweep_directory)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "[dashboard]" in line


def test_dashboard_help_works_without_extra():
    result = run_without_panel("dashboard", "--help")
    assert result.returncode == 0
    assert "--port" in result.stdout
