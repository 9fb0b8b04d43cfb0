import logging
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from dtsm_dask.progress import get_display, log_message, show_progress, track_progress


def test_log_message_reaches_logger_without_display(caplog, capsys):
    with caplog.at_level(logging.INFO, "dtsm_dask"):
        log_message("100% of http://user:secret@127.0.0.1/a\x1b")
    assert caplog.messages == ["100% of http://127.0.0.1/a\\x1b"]
    assert capsys.readouterr().err == ""


def test_show_progress_is_local_to_its_thread(capsys):
    barrier = Barrier(2)

    def log_in_thread(enabled):
        with show_progress(enabled):
            barrier.wait(60)
            log_message(f"enabled={enabled}")
            barrier.wait(60)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(log_in_thread, [True, False]))
    assert capsys.readouterr().err == "enabled=True\n"


def test_track_progress_excludes_earlier_work_from_rate():
    with show_progress(False):
        display, now = get_display(), 0
        display.bars.get_time = lambda: now
        with track_progress("counts", 100, "parts", completed=40) as progress:
            now += 10
            progress.advance(20)
            step = display.step
        progress.advance(1)  # A late event from a worker.
        assert display.step is None
    assert (step["done"], step["rate"], step["seconds_left"]) == (60, 2, 20)
    assert step["details"] == "2 parts/s, 0:00:20 left"
