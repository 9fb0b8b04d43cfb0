import gzip
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.store.samples import MODEL_SETTINGS
from tests.support import generate_topical_sentences, join_sentences


@pytest.fixture(scope="session")
def sample_directory(build, tmp_path_factory):
    """One text in several containers, its ``model`` and that model's ``bundle.zip``. Read-only."""
    directory = tmp_path_factory.mktemp("samples")
    text = join_sentences(generate_topical_sentences(300))
    (directory / "corpus.txt").write_text(text)
    (directory / "corpus.txt.gz").write_bytes(gzip.compress(text.encode(), compresslevel=0))
    lines = text.splitlines(keepends=True)
    pq.write_table(pa.table({"text": lines}), directory / "corpus.parquet", row_group_size=50)
    (directory / "corpus/c").mkdir(parents=True)
    with zipfile.ZipFile(directory / "corpus.zip", "w") as archive:
        for index, name in enumerate(["a 1.txt", "b.txt", "c/d.txt"]):
            (directory / "corpus" / name).write_text("".join(lines[100 * index :][:100]))
            archive.write(directory / "corpus" / name, name)
    model = build(directory / "corpus.txt", directory / "model", **MODEL_SETTINGS)
    model.export("bundle", directory / "bundle.zip", include_counts=True)
    return directory
