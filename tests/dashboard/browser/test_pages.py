import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import dtsm_dask
from dtsm_dask.dashboard.widgets.markup import format_number
from dtsm_dask.errors import ClusterError
from dtsm_dask.progress import ProgressTask
from tests.dashboard.support import MARKUP_WORDS
from tests.support import PLAIN_SETTINGS, generate_topical_sentences

# Evaluated once per animation frame. Returns null until the plot that has `column` is rendered and
# its last point has not moved for 10 frames.
LAST_POINT_SCRIPT = """column => {
  const hasColumn = view => view.model.renderers?.some(r => column in r.data_source.data)
  const view = [...Bokeh.index.all_views()].find(v => v.model.type == "Figure" && hasColumn(v))
  if (!view?.has_finished()) return null
  const {glyph, data_source: {data}} = view.model.renderers.at(-1)
  const box = view.el.getBoundingClientRect()
  const x = view.frame.x_scale.compute(data[glyph.x.field].at(-1))
  const y = view.frame.y_scale.compute(data[glyph.y.field].at(-1))
  const point = [box.x + x, box.y + y, data[column].at(-1)]
  window.stableFrameCount = `${point}` == window.previousPoint ? window.stableFrameCount + 1 : 0
  window.previousPoint = `${point}`
  return window.stableFrameCount > 10 ? point : null
}"""


@pytest.fixture(scope="module")
def site_url(start_server, sweep_directory):
    return start_server(
        "dtsm_dask", "dashboard", sweep_directory, "--port", 0, "--data", sweep_directory.parent
    )


def submit_text(page, label, text):
    text_input = page.get_by_label(label, exact=True).locator("visible=true")
    text_input.fill(text)
    text_input.press("Enter")


def locate_last_point(page, column):
    """Return the page coordinates x and y of a plot's last point, and its value in ``column``."""
    return page.wait_for_function(LAST_POINT_SCRIPT, arg=column).json_value()


def assert_text_visible(page, text):
    expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()


def test_word_tab_responds_to_input(page, site_url, sweep_directory):
    model = dtsm_dask.load(sweep_directory)
    page.goto(site_url)
    submit_text(page, "Word", "cheff")
    assert_text_visible(page, "Did you mean chef?")
    submit_text(page, "Word", "chef")
    expect(page.locator("td.label").first).to_have_text(model.most_similar("chef")[0][0])
    page.get_by_label("Slice", exact=True).select_option("X: the word on the left")
    expect(page.locator(".corner", has_text="target")).to_have_count(2)
    x, y, word = locate_last_point(page, "word")
    page.mouse.click(x, y)
    expect(page.get_by_label("Word", exact=True).locator("visible=true")).not_to_have_value("chef")
    assert word in model
    submit_text(page, "Word", "dog")
    for word in MARKUP_WORDS:
        expect(page.get_by_role("rowheader", name=word).first).to_be_visible()


def test_other_explore_tabs_respond_to_input(page, site_url, sweep_directory):
    model = dtsm_dask.load(sweep_directory)
    page.goto(f"{site_url}explore")
    page.locator(".bk-tab", has_text="Components").click()
    submit_text(page, "With the word", MARKUP_WORDS[0])
    assert_text_visible(page, MARKUP_WORDS[0])
    page.locator(".bk-tab", has_text="Phrases").click()
    phrases = "chef cook soup", "soup cook chef"
    submit_text(page, "First phrase", phrases[0])
    submit_text(page, "Second phrase", phrases[1])
    cosine = format_number(model.similarity(*phrases, compose="mult"))
    expect(page.get_by_role("row", name=f"mult {cosine}", exact=True)).to_be_visible()
    page.locator(".bk-tab", has_text="Thematic fit").click()
    submit_text(page, "Subject", "dog")
    submit_text(page, "Verb", "chase")
    word, fit = model.fillers("dog", "chase")[0]
    expect(page.get_by_role("row", name=f"{word} {format_number(fit)}").first).to_be_visible()


def test_compare_page_sorts_and_shows_items(page, site_url):
    page.goto(f"{site_url}build")
    page.get_by_role("link", name="Compare").click()
    ranks = page.locator(".tabulator-cell[tabulator-field=rank]")
    heading = page.locator(".tabulator-col[tabulator-field=rank]")
    for expected_ranks in (["6", "9"], ["9", "6"]):
        heading.click()
        expect(ranks).to_have_text(expected_ranks)
    for rank in ("6", "9"):
        ranks.filter(has_text=rank).click()
        assert_text_visible(page, f"rank = {rank}")
    expect(page.get_by_role("cell", name=MARKUP_WORDS[0])).to_be_visible()
    x, y, item = locate_last_point(page, "item")
    page.mouse.move(x, y, steps=3)
    expect(page.locator(".bk-tooltip-row-value", has_text=item).first).to_be_visible()


def test_build_page_shows_progress_then_failure(page, start_server, build, tmp_path, monkeypatch):
    build_paused, page_checked = threading.Event(), threading.Event()
    advance = ProgressTask.advance

    def fail_after_page_check(task, amount, note=""):
        advance(task, amount, note)
        if note.endswith("iteration 2"):
            build_paused.set()
            page_checked.wait()
            raise ClusterError(f"A worker failed on {MARKUP_WORDS[1]}.")

    monkeypatch.setattr(ProgressTask, "advance", fail_after_page_check)
    with ThreadPoolExecutor() as pool:
        pool.submit(
            build,
            generate_topical_sentences(200),
            tmp_path,
            **PLAIN_SETTINGS,
            rank=3,
            max_iter=8,
            tol=0,
        )
        try:
            assert build_paused.wait(300)
            page.goto(start_server("dtsm_dask", "dashboard", tmp_path, "--port", 0))
            expect(page.locator("tr.running")).to_contain_text("factors: 25%")
            expect(page.locator("tr.running")).to_contain_text("iterations/s")
            expect(page.get_by_role("link", name="Dask dashboard")).to_be_visible()
            assert locate_last_point(page, "iteration")[2] == 2
        finally:
            page_checked.set()
    assert_text_visible(page, f"A worker failed on {MARKUP_WORDS[1]}.")
    expect(page.locator("tr.failed")).to_contain_text("factors")
