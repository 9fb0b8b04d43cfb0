import shutil
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from distributed.system_monitor import SystemMonitor

from dtsm_dask.config.settings import Settings
from dtsm_dask.errors import ClusterError, StoreError
from dtsm_dask.execution import task_guard
from dtsm_dask.execution.connection import connect_cluster
from tests.support import PLAIN_SETTINGS, generate_random_sentences, join_sentences


def test_build_checks_resources_before_counting(build, corpus_path, tmp_path, monkeypatch):
    with pytest.raises(ClusterError, match=r"Factorising needs about .* lower `rank`"):
        build(corpus_path, tmp_path, **PLAIN_SETTINGS, rank=4096, memory_limit="500MB")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(StoreError, match="Counting needs roughly"):
        build(corpus_path, tmp_path, **PLAIN_SETTINGS)
    assert not list(tmp_path.glob("counts/*/part*"))


def test_corpus_blocks_fit_pair_counting(build):
    """As one block, this corpus could be parsed within the limit, but not counted."""
    corpus = join_sentences(generate_random_sentences(0, 2000)) * 100
    settings = PLAIN_SETTINGS | {"space": "hal", "window": 1, "until": "counts", "workers": 1}
    assert "waa" in build(corpus, **settings, memory_limit="450MB", client=None)


@pytest.mark.parametrize(("resident_bytes", "expected_count"), [(10**8, 0), (6 * 10**8, 2)])
def test_tasks_trim_memory_above_half_limit(client, monkeypatch, resident_bytes, expected_count):
    trim_memory = Mock(wraps=task_guard._trim_memory)
    monkeypatch.setattr(task_guard, "_trim_memory", trim_memory)
    monkeypatch.setattr(SystemMonitor, "get_process_memory", lambda _: resident_bytes)
    with connect_cluster(Settings(memory_limit="1GB"), client) as cluster:
        assert cluster.map_tasks(abs, [-1, -2]) == [1, 2]
    assert trim_memory.call_count == expected_count
