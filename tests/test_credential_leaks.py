"""Pass URLs with credentials to each entry point, and search each output for the secret.

The user name is 127.0.0.1, because a URL parser takes it for the host if the secret has a slash.
"""

import base64
import json
import os
import threading
import traceback
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path

import fsspec
import pyarrow.parquet as pq
import pytest

import dtsm_dask
from dtsm_dask.cli.main import main
from dtsm_dask.corpus.discovery import find_files
from dtsm_dask.store.files import Store
from dtsm_dask.utils.urls import get_file_name
from tests.s3_server import serve_s3
from tests.support import PLAIN_SETTINGS, generate_topical_sentences, join_sentences

SECRET = "hunter2"
USER_INFO = f"127.0.0.1:{SECRET}@"
BASIC_TOKEN = base64.b64encode(USER_INFO[:-1].encode()).decode()
SETTINGS = PLAIN_SETTINGS | {
    "method": "random-indexing",
    "space": "window",
    "rank": 8,
    "min_count": 1,
}
TASK = "word-similarity"

HTTP_URLS = {
    "password": f"http://{USER_INFO}{{host}}/{{path}}",
    "encoded": f"http://127.0.0.1:{SECRET}%2F:{SECRET}@{SECRET}@{{host}}/{{path}}",
    "query": f"http://{{host}}/{{path}}?se=00:00&sig={SECRET}/{SECRET}",
}
INVALID_URLS = HTTP_URLS | {
    "slash": f"http://127.0.0.1:{SECRET}/{SECRET}@{{host}}/{{path}}",
    "chained": f"zip://a.txt::http://{USER_INFO}{{host}}/{{path}}",
    "collapsed": f"http:/{USER_INFO}{{host}}/{{path}}",
    "s3": f"s3://{USER_INFO}bucket/{{path}}",
    "s3-slash": f"s3://127.0.0.1:{SECRET}/{SECRET}@bucket/{{path}}",
    "s3-query": f"s3://bucket/{{path}}?sig={SECRET}",
}


class RangeRequestHandler(SimpleHTTPRequestHandler):
    """Serve byte ranges, and answer 403 below /forbidden."""

    def send_head(self):
        path = Path(self.translate_path(self.path))
        if self.path.startswith("/forbidden"):
            return self.send_error(403)
        if "Range" not in self.headers or not path.is_file():
            return super().send_head()
        start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        content = path.read_bytes()[start : end + 1]
        self.send_response(206)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return BytesIO(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def data(tmp_path_factory, build):
    directory = tmp_path_factory.mktemp("data")
    (directory / "corpus.txt").write_text(join_sentences(generate_topical_sentences(60)))
    (directory / "words.txt").write_text("dog\ncat\n")
    (directory / "gold.csv").write_text("dog,cat,9\ndog,chef,2\nchef,baker,8\ncat,pilot,1\n")
    (directory / "vectors.bin").write_bytes(b"2 1\ndog \0\0\x80?\ncat \0\0\x80?\n")
    with zipfile.ZipFile(directory / "corpus.zip", "w") as archive:
        archive.write(directory / "corpus.txt", "a.txt")
    build(directory / "corpus.txt", directory / "model", **SETTINGS)
    return directory


@pytest.fixture(scope="module")
def host(data):
    handler = partial(RangeRequestHandler, directory=data)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module", autouse=True)
def s3():
    with serve_s3():
        yield fsspec.filesystem("s3", use_listings_cache=False)


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_no_secret(*outputs):
    """Check ``outputs``, and the name and content of each file in the working directory."""
    texts = list(map(str, outputs))
    for path in Path().rglob("*"):
        texts.append(str(path))
        if path.suffix == ".parquet":
            texts.append(str(pq.read_table(path).to_pydict()))
        elif path.is_file():
            texts.append(path.read_text("latin-1"))
    assert not [text for text in texts if SECRET in text or BASIC_TOKEN in text]


@pytest.fixture
def entry_points(data, client):
    corpus, model, gold = data / "corpus.txt", data / "model", data / "gold.csv"
    build = partial(dtsm_dask.build, client=client, **SETTINGS)
    return {
        "corpus": lambda url: build(url, "out"),
        "out": lambda url: build(corpus, url),
        "config": lambda url: build(corpus, "out", config=url),
        "word-list": lambda url: build(corpus, "out", keep_words=url),
        "model": dtsm_dask.load,
        "status": dtsm_dask.status,
        "gold": lambda url: dtsm_dask.evaluate(model, TASK, url),
        "train": lambda url: dtsm_dask.evaluate(model, TASK, gold, train=url),
        "vectors": lambda url: dtsm_dask.evaluate(url, TASK, gold),
        "export": lambda url: dtsm_dask.load(model).export("vocabulary", url),
        "encode": lambda url: dtsm_dask.encode_corpus(model, url, "vectors.npy"),
        "search": lambda url: dtsm_dask.load(model).search_documents("dog", vectors=url),
        "report": lambda url: dtsm_dask.evaluate(model, TASK, gold).save_items(url),
        "sweep-config": lambda url: dtsm_dask.sweep(corpus, "out", config=url),
        "sweep-results": dtsm_dask.sweep_results,
    }


@pytest.mark.parametrize("url_form", INVALID_URLS)
def test_api_errors_omit_credentials(url_form, entry_points, host, s3, capsys, subtests):
    for name, call in entry_points.items():
        for path in ("missing.tsv", "forbidden.tsv"):
            url = INVALID_URLS[url_form].format(host=host, path=path)
            with subtests.test(f"{name} {path}"):
                with pytest.raises(Exception) as raised:  # noqa: PT011  # Of any type.
                    call(url)
                error = raised.value
                report = "".join(traceback.format_exception(error))
                assert_no_secret(report, repr(error), capsys.readouterr(), s3.find("bucket"))


@pytest.mark.parametrize("url_form", ["password", "query", "slash", "s3-slash"])
@pytest.mark.parametrize(
    "command",
    [
        "similar URL dog",
        "clean URL",
        "status a URL",
        "dashboard a --data URL",
        "build a --out b --rank URL",
        "build a --out b --config URL",
        "submit s3://bucket/a --out s3://bucket/b --image i --dry-run --config URL",
    ],
)
def test_cli_errors_omit_credentials(command, url_form, host, capsys):
    url = INVALID_URLS[url_form].format(host=host, path="missing")
    assert main(command.replace("URL", url).split()) != 0
    assert_no_secret(capsys.readouterr())


@pytest.mark.parametrize("url_form", HTTP_URLS)
def test_evaluate_result_omits_credentials(url_form, data, host):
    make_url = partial(HTTP_URLS[url_form].format, host=host)
    for location in (data / "model", make_url(path="vectors.bin")):
        result = dtsm_dask.evaluate(location, TASK, make_url(path="gold.csv"))
        result.save_items("items.csv")
        assert result.scored
        assert_no_secret(result, result.to_json())
        assert result.file == f"http://{host}/gold.csv"


def test_model_repr_omits_credentials(host):
    url = HTTP_URLS["password"].format(host=host, path="model")
    model = dtsm_dask.Model(Store.from_location(url))
    assert_no_secret(model, model.settings)


@pytest.mark.parametrize(
    ("prefix", "url_form", "path"),
    [
        ("", "query", "corpus.txt"),
        ("zip://*.txt::", "query", "corpus.zip"),
        ("simplecache::", "password", "corpus.txt"),
    ],
)
def test_build_outputs_omit_credentials(prefix, url_form, path, host, client, capsys):
    make_url = partial(HTTP_URLS[url_form].format, host=host)
    options = {"keep_words": make_url(path="words.txt"), "client": client} | SETTINGS
    model = dtsm_dask.build(prefix + make_url(path=path), "out", **options)
    model.export("bundle", "bundle.zip")
    status = dtsm_dask.status("out")
    assert_no_secret(model, status, status.to_json(), capsys.readouterr())


def test_build_record_omits_credentials_of_unexpected_error(data, build, monkeypatch):
    def raise_error(*arguments):
        headers = {"Authorization": f"Basic {BASIC_TOKEN}"}
        raise RuntimeError(f"http://{USER_INFO}127.0.0.1/a", headers)

    monkeypatch.setattr("dtsm_dask.pipeline.stages.counts.find_slot_names", raise_error)
    with pytest.raises(RuntimeError) as raised:
        build(data / "corpus.txt", "out", **SETTINGS)
    assert_no_secret(raised.value)


def test_build_rejects_scheduler_credentials(data, monkeypatch):
    def raise_error(address, **options):
        raise OSError(address.partition("@")[0])

    monkeypatch.setattr("dtsm_dask.execution.connection.NonReconnectingClient", raise_error)
    with pytest.raises(dtsm_dask.DtsmError) as raised:
        dtsm_dask.build(data / "corpus.txt", "out", scheduler=f"tcp://{USER_INFO}127.0.0.1:1")
    assert_no_secret(raised.value)


def test_sweep_outputs_omit_credentials(data, host, client, capsys, tmp_path_factory):
    make_url = partial(HTTP_URLS["password"].format, host=host)
    recipe = tmp_path_factory.mktemp("recipes") / "sweep.toml"
    recipe.write_text(
        f'[grid]\nscheduler = ["tcp://{USER_INFO}127.0.0.1:1"]\n'  # `client` overrides it.
        + "".join(
            f'[[evaluate]]\ntask = "{TASK}"\nfile = "{make_url(path=path)}"\n'
            for path in ("gold.csv", "missing.csv")
        )
    )
    table = dtsm_dask.sweep(data / "corpus.txt", "out", config=recipe, client=client, **SETTINGS)
    assert_no_secret(table.to_json(), capsys.readouterr())


@pytest.mark.parametrize(
    "recipe",
    [
        f'keep_words = "s3://127.0.0.1:{SECRET}/{SECRET}@bucket/a"',
        f'[[evaluate]]\ntask = "{TASK}"\nkeep = false\nfile = "s3://{USER_INFO}bucket/a"',
        f'keep_words = "s3://127.0.0.1:{SECRET * 20}@bucket/a',
    ],
    ids=["slash", "unused-gold-file", "invalid-toml"],
)
def test_submit_rejects_credentials_in_recipe(recipe, capsys):
    Path("recipe.toml").write_text(recipe)
    command = "submit s3://bucket/a --out s3://bucket/b --image i --dry-run --config recipe.toml"
    exit_code = main(command.split())
    os.remove("recipe.toml")
    assert_no_secret(capsys.readouterr())
    assert exit_code == 1


def test_file_name_omits_credentials():
    assert get_file_name(f"http://{USER_INFO}127.0.0.1") == "127.0.0.1"


def test_find_files_keeps_redacted_names_distinct(monkeypatch):
    """With an unqualified host, redaction removes the path up to its last "@"."""
    urls = [f"http://{USER_INFO}intranet/{name}@1.txt" for name in "ab"]
    files = {url: {"type": "file", "size": 1} for url in urls}
    monkeypatch.setattr(
        "dtsm_dask.corpus.discovery._expand_pattern", lambda *arguments: ("", files)
    )
    names = [file.name for file in find_files(["http://127.0.0.1/*"]).files]
    assert len(names) == 2
    assert_no_secret(json.dumps(names))
