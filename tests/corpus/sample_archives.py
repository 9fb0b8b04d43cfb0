"""Sample archive contents, and helpers that write and address archives."""

import io
import tarfile
import zipfile

from tests.support import generate_random_sentences, join_sentences

SENTENCES = generate_random_sentences(0, 600)
TEXT_MEMBERS = {
    f"texts/{i}.txt": join_sentences(SENTENCES[100 * i : 100 * i + 100]).encode() for i in range(6)
}
SKIPPED_MEMBERS = {"README": b"Read me", "texts/._0.txt": b"\0", "header.xml": b"<a><b/></a>"}
ARCHIVE_SUFFIXES = ["zip", "tar", "tar.gz", "TGZ", "tar.bz2", "tar.xz"]
CORRUPTION_MESSAGE = "truncated, corrupt"


def write_archive(path, members):
    """Write ``members``, contents by name, in the format of the suffix. Return ``path``."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.mkdir("texts")
            for name, data in members.items():
                archive.writestr(name, data)
        return path
    mode = {".tar": "w", ".TGZ": "w:gz"}.get(path.suffix, f"w:{path.suffix[1:]}")
    with tarfile.open(path, mode, format=tarfile.GNU_FORMAT) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(f"./{name}")
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return path


def create_chained_url(path, pattern="**/*.txt"):
    """Return a URL that selects the members matching ``pattern`` in the archive at ``path``."""
    protocol = "zip" if path.suffix == ".zip" else "tar"
    return f"{protocol}://{pattern}::{path}"
