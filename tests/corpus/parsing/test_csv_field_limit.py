import csv
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dtsm_dask.corpus.parsing.csv_field_limit import raise_field_size_limit

ORIGINAL_LIMIT = 1000
TIMEOUT_SECONDS = 30


@pytest.fixture(autouse=True)
def original_limit():
    previous_limit = csv.field_size_limit(ORIGINAL_LIMIT)
    yield
    csv.field_size_limit(previous_limit)


@pytest.mark.parametrize(("min_limit", "expected"), [(5000, 5000), (10, ORIGINAL_LIMIT)])
def test_field_size_limit_is_never_lowered(min_limit, expected):
    with raise_field_size_limit(min_limit):
        assert csv.field_size_limit() == expected
    assert csv.field_size_limit() == ORIGINAL_LIMIT


def test_field_size_limit_is_restored_after_error():
    with pytest.raises(KeyError), raise_field_size_limit(5000):
        raise KeyError
    assert csv.field_size_limit() == ORIGINAL_LIMIT


def test_field_size_limit_is_restored_by_last_thread():
    worker_entered, main_exited = threading.Event(), threading.Event()

    def get_limit_after_main_exits():
        with raise_field_size_limit(5000):
            worker_entered.set()
            assert main_exited.wait(TIMEOUT_SECONDS)
            return csv.field_size_limit()

    with ThreadPoolExecutor(1) as executor:
        with raise_field_size_limit(5000):
            future = executor.submit(get_limit_after_main_exits)
            assert worker_entered.wait(TIMEOUT_SECONDS)
        main_exited.set()
        assert future.result() == 5000
    assert csv.field_size_limit() == ORIGINAL_LIMIT


def test_field_size_limit_keeps_external_change():
    with raise_field_size_limit(5000):
        csv.field_size_limit(2000)
    assert csv.field_size_limit() == 2000


def test_field_size_limit_restores_external_change_after_nested_context():
    with raise_field_size_limit(5000):
        csv.field_size_limit(2000)
        with raise_field_size_limit(5000):
            assert csv.field_size_limit() == 5000
    assert csv.field_size_limit() == 2000
