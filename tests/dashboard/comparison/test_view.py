import dtsm_dask
from dtsm_dask.dashboard.comparison.view import CompareView
from tests.dashboard.support import MARKUP_WORDS, get_text


def test_compare_view_shows_items_of_selected_row(sweep_directory):
    results = dtsm_dask.sweep_results(sweep_directory, sweep_directory.parent)
    view = CompareView(results)
    assert sorted(view.score_table.value["rank"]) == [6, 9]
    view.score_table.selection = [1]
    assert f"rank = {view.score_table.value['rank'][1]}" in get_text(view.item_cards)
    items = results.items(results.tables["grid"].query("is_main").iloc[1])
    assert len(items) == 5
    assert f"fox / {MARKUP_WORDS[0]}" in items["item"].tolist()


def test_compare_view_reports_missing_gold_file(sweep_directory, tmp_path):
    view = CompareView(dtsm_dask.sweep_results(sweep_directory, tmp_path))
    assert "There is no pairs.csv" in get_text(view)


def test_compare_view_reports_changed_gold_file(sweep_directory, tmp_path):
    (tmp_path / "pairs.csv").write_text("dog,cat,1\ndog,soup,8\nboat,cake,9\n")
    view = CompareView(dtsm_dask.sweep_results(sweep_directory, tmp_path))
    assert "the file has changed" in get_text(view)
