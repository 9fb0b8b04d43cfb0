import re

from dtsm_dask.config.defaults import compute_defaults, resolve_settings
from dtsm_dask.config.settings import Settings
from tests.support import (
    PLAIN_SETTINGS,
    generate_random_sentences,
    join_sentences,
    read_build_status,
)


def test_defaults_grow_with_corpus_and_are_valid():
    defaults = [compute_defaults(Settings(), 10**power) for power in range(13)]
    for name in ("targets", "contexts", "min_count", "rank"):
        sizes = [values[name] for values in defaults]
        assert sizes == sorted(sizes)
        assert sizes[0] < sizes[9]
    assert all(Settings(**values).contexts <= values["targets"] for values in defaults)


def test_resolve_settings_keeps_user_values():
    settings = resolve_settings(Settings(contexts=0, tol=0, min_count=1, method="tucker"), 10**9)
    assert (settings.contexts, settings.tol, settings.min_count, settings.rank) == (0, 0, 1, 128)


def test_build_logs_defaults_and_reuses_stages_with_them(build, tmp_path, capsys):
    sentences = generate_random_sentences(0)
    model = build(sentences, tmp_path, **PLAIN_SETTINGS, targets=10, progress=True)
    (line,) = re.findall(r"Chosen for ([\d,]+) tokens: (.*)", capsys.readouterr().err)
    defaults = dict(pair.split(" = ") for pair in line[1].split(", "))
    assert line[0] == f"{sum(map(len, sentences)):,}"
    assert "targets" not in defaults
    assert defaults == {name: str(model.settings[name]) for name in defaults}
    build(sentences, tmp_path, **PLAIN_SETTINGS, targets=10, **defaults)
    assert read_build_status(tmp_path)["stages"]["factors"]["reused"]


def test_defaults_use_sub_corpus_size(build, tmp_path, capsys):
    parts = {"large": generate_random_sentences(0, 500), "small": generate_random_sentences(1, 40)}
    for name, sentences in parts.items():
        (tmp_path / f"{name}.txt").write_text(join_sentences(sentences))
    build(tmp_path, **PLAIN_SETTINGS, documents="file=*/small.txt", until="counts", progress=True)
    assert f"Chosen for {sum(map(len, parts['small']))} tokens" in capsys.readouterr().err
