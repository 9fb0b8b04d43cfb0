import pickle
import traceback

import pytest

from dtsm_dask.credentials import redact_credentials
from dtsm_dask.errors import StoreError
from dtsm_dask.tracebacks import redact_exceptions

URL = "http://user:hunter2@127.0.0.1/a?sig=hunter2"


@pytest.mark.parametrize(
    "secret",
    ["abc", "a/b+c", "a@b", "a:b", "a%2Fb", "a@b/c", "a?b=c", "a#b", "a::b", "12a/b", "123", "a'b"],
)
@pytest.mark.parametrize(
    "template",
    [
        "https://{}example.org/a.txt",
        "http://{}127.0.0.1:80/a@b.txt",
        "http://{}[::1]:80/a",
        "s3://{}bucket/part-?.txt",
        "zip://**/*.txt::https://{}example.org/a.zip",
        "{}bucket/model",
        "There is no model at {}bucket. Ask me@example.org.",
        "/home/me/http:/{}example.org/a.toml",
        "Cannot open 'ftp://{0}host/a' or (ftp://{0}host/b): refused",
        "a:http://{0}example.org/a,b:http://{0}example.org/b",
    ],
)
def test_redact_credentials_removes_user_info(template, secret):
    assert redact_credentials(template.format(f"user:{secret}@")) == template.format("")


@pytest.mark.parametrize(
    "user_info", ["token@", ":token@", "me@example.org:a/b@", "user:/a@", "user:two words@"]
)
def test_redact_credentials_removes_unusual_user_info(user_info):
    assert redact_credentials(f"https://{user_info}example.org/a") == "https://example.org/a"


@pytest.mark.parametrize(
    "query",
    ["?sig=a", "?se=2030-01-01T00:00:00Z&sig=a/b%3D", "?X-Amz-Credential=a/b&X-Amz-Signature=c"],
)
@pytest.mark.parametrize(
    "template",
    [
        "Cannot read https://example.org/a{}: refused.",
        "403, url='http://127.0.0.1:80/a{}'",
        "zip://a?.txt::https://example.org/a.zip{}",
        "There is no model at bucket/model{}. Build one.",
        "https:/example.org/a b.toml{}",
    ],
)
def test_redact_credentials_removes_signed_query(template, query):
    assert redact_credentials(template.format(query)) == template.format("")


@pytest.mark.parametrize(
    "text",
    [
        "s3://bucket/part-?.txt",
        "s3://bucket/year=202?/d?y=1/*.txt",
        "s3://bucket/a@b/c:d@e.txt",
        "s3://bucket/a?versionId=3",
        "http://127.0.0.1:8000/@me/a@2.txt",
        "http://[::1]:8000/a@2.txt",
        "tcp://127.0.0.1:8786 is down, so tell me@example.org",
        "zip://a@b.txt::/data/c@d.zip",
        "abfs://container@account.dfs.core.windows.net/a",
        "sftp://me@host/a",
        "github://org:repo@main/a.txt",
        "hf://datasets/org/name@main/a.txt",
        "mailto:me@example.org, From:me@example.org",
        r"C:\data\a@b\c.txt C:/data/a@b/c.txt",
        "dtsm:1.0@sha256:abc",
        "word-similarity:pairs@2.csv",
        "Did you mean 'rank'? key=1",
    ],
)
def test_redact_credentials_preserves_other_text(text):
    assert redact_credentials(text) == text


def format_traceback(error):
    return "".join(traceback.format_exception(error))


@pytest.mark.parametrize("attribute", ["__cause__", "__context__"])
def test_dtsm_error_redacts_message_and_chain(attribute):
    cause = PermissionError(13, "Denied", URL)
    cause.__context__ = ExceptionGroup("retries", [ValueError(URL)])
    error = StoreError(f"Cannot read {URL}.")
    setattr(error, attribute, cause)
    assert str(pickle.loads(pickle.dumps(error))) == "Cannot read http://127.0.0.1/a."
    assert "hunter2" not in format_traceback(error) + repr(error)
    assert "Denied" in format_traceback(error)
    assert isinstance(getattr(error, attribute), PermissionError)


def test_dtsm_error_preserves_cause_without_credentials():
    cause = OSError("disk full")
    with pytest.raises(StoreError) as raised:
        raise StoreError("Cannot write.") from cause
    assert raised.value.__cause__ is cause


def test_redact_exceptions_redacts_unexpected_exception():
    @redact_exceptions
    def raise_error():
        raise ValueError(URL)

    with pytest.raises(ValueError, match=r"^http://127\.0\.0\.1/a$") as raised:
        raise_error()
    assert raised.value.__context__ is None
    assert "in raise_error" in format_traceback(raised.value)
