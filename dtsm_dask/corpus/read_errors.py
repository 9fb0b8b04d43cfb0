"""Convert the exceptions of file systems, decompressors and archives to ``CorpusError``."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager

import pyarrow as pa
from isal import isal_zlib

from dtsm_dask.errors import CorpusError
from dtsm_dask.utils.io_errors import describe_access_error, find_access_error

_DECODING_ERRORS = (
    OSError,
    EOFError,
    UnicodeError,
    lzma.LZMAError,
    zlib.error,
    zstd.ZstdError,
    isal_zlib.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    pa.ArrowInvalid,
)


@contextmanager
def translate_errors(file_name: str) -> Iterator[None]:
    """Re-raise I/O, decompression and archive errors as a ``CorpusError`` about ``file_name``.

    ``NotImplementedError`` denotes an unsupported archive feature, as it does in ``zipfile``.
    """
    try:
        yield
    except NotImplementedError as error:
        raise CorpusError(f"Cannot read {file_name} ({error}). Extract it first.") from error
    except CorpusError:
        raise
    except Exception as error:
        if find_access_error(error):
            message = f"Cannot read {file_name}: {describe_access_error(error)}."
            raise CorpusError(message) from error
        if not isinstance(error, _DECODING_ERRORS):
            raise
        raise CorpusError(
            f"Cannot read {file_name} ({' '.join(str(error).split())}). The file is truncated, "
            "corrupt or not in the format that its suffix indicates. Copy or download it again."
        ) from error
