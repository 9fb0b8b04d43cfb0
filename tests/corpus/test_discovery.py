import gzip
import pickle
import zipfile

import fsspec
import pytest

from dtsm_dask.corpus.discovery import find_files
from dtsm_dask.errors import CorpusError
from tests.corpus.sample_archives import TEXT_MEMBERS, create_chained_url, write_archive
from tests.support import generate_random_sentences, join_sentences, read_sentences

SENTENCES = generate_random_sentences(0, 2000)
TEXT = join_sentences(SENTENCES).encode()


def get_relative_names(listing, root):
    return [file.name.removeprefix(f"{root}/") for file in listing.files]


def test_find_files_expands_directories_and_globs(tmp_path):
    root = tmp_path.resolve() / ".data"
    for name in ["a.txt", "[b].txt", "sub/c.txt", "README.md", ".git/d", "model/e", "../linked/f"]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("text")
    (root / "link").symlink_to(root.parent / "linked")

    listing = find_files([str(root), f"{root}/a.txt"], excluded_directory=f"{root}/model")
    expected = ["[b].txt", "a.txt", "sub/c.txt", f"{root.parent}/linked/f"]
    assert get_relative_names(listing, root) == expected
    assert listing.skipped_files == [f"{root}/.git/d", f"{root}/README.md"]

    listing = find_files([f"{root}/*.txt"])
    assert get_relative_names(listing, root) == ["[b].txt", "a.txt"]

    listing = find_files([f"{root}/[b].txt", f"{root}/README.md"])
    assert get_relative_names(listing, root) == ["README.md", "[b].txt"]


def test_find_files_skips_auxiliary_files(tmp_path):
    root = tmp_path.resolve()
    metadata_names = ["README_first.txt", "index.txt", "a.index.tsv.gz", "LICENSE-CC-BY.txt"]
    other_auxiliary_names = ["CONTRIBUTING.md", "a.txt~", "b.pdf", "c.csv", "eval.log"]
    corpus_names = ["indexing.txt", "licence-to-kill.txt"]
    for name in metadata_names + other_auxiliary_names + corpus_names:
        (root / name).write_text("text")
    assert get_relative_names(find_files([str(root)]), root) == corpus_names
    assert get_relative_names(find_files([f"{root}/*.csv"]), root) == ["c.csv"]
    with pytest.raises(CorpusError, match=r"b\.pdf are read only if named explicitly"):
        find_files([f"{root}/b*"])


@pytest.mark.parametrize("source", ["missing.txt", "*.none", ""])
def test_find_files_rejects_source_without_files(tmp_path, source):
    with pytest.raises(CorpusError, match="No corpus file was found"):
        find_files([f"{tmp_path}/{source}"])


def test_find_files_keeps_symlink_suffix(tmp_path):
    (tmp_path / "blob").write_bytes(gzip.compress(TEXT))
    (tmp_path / "a.gz").symlink_to("blob")
    assert read_sentences(tmp_path / "a.gz") == SENTENCES


def test_find_files_accepts_urls(tmp_path):
    fsspec.filesystem("memory").pipe("/corpus/a.txt.gz", gzip.compress(TEXT))
    assert read_sentences("memory://corpus") == SENTENCES
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("texts/a.txt", TEXT)
    assert read_sentences(f"zip://texts/*.txt::{tmp_path}/a.zip") == SENTENCES


def test_find_files_redacts_credentials_in_errors():
    with pytest.raises(CorpusError) as error:
        find_files(["nosuchscheme://user:secret@host/a?token=secret"])
    assert "secret" not in str(error.value)


def test_find_files_distinguishes_equal_member_names(tmp_path):
    for name in ("one", "two"):
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            archive.writestr("text.txt", name)
    listing = find_files([f"zip://*::{tmp_path}/{name}.zip" for name in ("one", "two")])
    assert len(listing.files) == 2


def test_find_files_expands_glob_of_archives(tmp_path):
    for name in ("one", "two"):
        write_archive(tmp_path / f"{name}.zip", {"a.txt": name})
    assert read_sentences(create_chained_url(tmp_path / "*.zip")) == [["one"], ["two"]]


@pytest.mark.parametrize(("suffix", "pattern"), [("zip", "/texts/"), ("tar", "texts/")])
def test_find_files_normalises_member_pattern(tmp_path, suffix, pattern):
    """The normalisation depends on fsspec's private ``_strip_protocol``."""
    path = write_archive(tmp_path / f"a.{suffix}", TEXT_MEMBERS)
    listing = find_files([create_chained_url(path, pattern)])
    assert [file.path for file in listing.files] == list(TEXT_MEMBERS)


def test_find_files_result_unpickles_without_archive(tmp_path):
    path = write_archive(tmp_path / "a.zip", TEXT_MEMBERS)
    files = find_files([create_chained_url(path)]).files
    pickle_data = pickle.dumps(files)
    path.unlink()
    assert pickle.loads(pickle_data) == files


def test_find_files_skips_other_models(tmp_path):
    for name in ["a.txt", "old/index.txt", "old/marker", "old/tokens/a.parquet", "older/b.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    listing = find_files([str(tmp_path)], marker_name="marker")
    assert get_relative_names(listing, tmp_path.resolve()) == ["a.txt", "older/b.txt"]
    assert listing.skipped_files == [f"{tmp_path.resolve()}/old/"]
