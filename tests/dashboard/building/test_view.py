import pytest

import dtsm_dask
from dtsm_dask.dashboard.building.view import BuildView
from tests.dashboard.support import get_text
from tests.support import PLAIN_SETTINGS, generate_topical_sentences


def test_build_view_shows_missing_then_failed_build(build, tmp_path):
    view = BuildView(tmp_path)
    assert "There is no model" in get_text(view)
    with pytest.raises(dtsm_dask.DtsmError) as raised:
        build(generate_topical_sentences(20), tmp_path, **PLAIN_SETTINGS, min_count=10_000)
    view.refresh_status()
    assert f"failed {raised.value} tokens done" in get_text(view)
    assert "counts failed tensor not run" in get_text(view)
