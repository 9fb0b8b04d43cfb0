import gzip

import pytest

from dtsm_dask.errors import CorpusError
from tests.corpus.sample_archives import TEXT_MEMBERS, write_archive


@pytest.mark.parametrize(
    ("original_name", "extracted_name"),
    [("a.zip", "texts/0.txt"), ("a.tar.gz", "a/texts/0.txt"), ("0.txt.gz", "0.txt")],
)
def test_build_rejects_extracted_copy(build, tmp_path, original_name, extracted_name):
    text, extracted_path = TEXT_MEMBERS["texts/0.txt"], tmp_path / extracted_name
    if original_name.startswith("a."):
        write_archive(tmp_path / original_name, {"README": b""} | TEXT_MEMBERS)
    else:
        (tmp_path / original_name).write_bytes(gzip.compress(text))
    extracted_path.parent.mkdir(parents=True, exist_ok=True)
    extracted_path.write_bytes(text)
    message = f"{extracted_name} appears to be extracted from .*{original_name}"
    with pytest.raises(CorpusError, match=message):
        build(tmp_path, until="tokens")
    extracted_path.rename(extracted_path.with_name("other.txt"))
    build(tmp_path, until="tokens")
