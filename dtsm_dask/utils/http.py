"""fsspec's HTTP file system, adapted to static file servers such as ``http.server``."""

import asyncio
import logging
import re
import tempfile
from contextlib import ExitStack
from http import HTTPStatus
from itertools import batched
from typing import IO, Any

import aiohttp
from fsspec.asyn import sync
from fsspec.implementations.http import HTTPFileSystem, _with_retries, has_magic

from dtsm_dask.credentials import redact_credentials

# aiohttp's default limits a whole download to five minutes.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=30, sock_read=120)
_MAX_CONCURRENT_REQUESTS = 4
_CHILD_LINK = re.compile(r"(?!\.\.?/?$)[^/?#:]+/?")


class StaticHttpFileSystem(HTTPFileSystem):  # type: ignore[misc]
    """Opens seekable files without range requests, and treats index pages as directories.

    Unlike its base class, it does not report a denied or failed request as a missing file.
    """

    def __init__(self, **options: Any) -> None:
        client_options = {"timeout": _TIMEOUT} | options.pop("client_kwargs", {})
        super().__init__(client_kwargs=client_options, **options)
        self._range_support: dict[str, bool] = {}

    def supports_ranges(self, url: str) -> bool:
        """Return whether the server answers a range request for ``url`` with partial content."""

        async def request_first_byte() -> bool:
            options = self._create_request_options(url, Range="bytes=0-0")
            async with (await self.set_session()).get(self.encode_url(url), **options) as response:
                if response.status != HTTPStatus.RANGE_NOT_SATISFIABLE:  # The file is empty.
                    self._raise_not_found_for_status(response, url)
                return response.status == HTTPStatus.PARTIAL_CONTENT

        if url not in self._range_support:
            self._range_support[url] = sync(self.loop, _with_retries, request_first_byte, self, url)
        return self._range_support[url]

    def _open(self, path: str, mode: str = "rb", **options: Any) -> IO[bytes]:
        if mode != "rb" or self.supports_ranges(path):
            return super()._open(path, mode, **options)
        with ExitStack() as stack:
            file = stack.enter_context(tempfile.TemporaryFile())

            async def download_file() -> None:
                file.truncate(file.seek(0))
                await self._get_file(path, file, **self._create_request_options(path))

            sync(self.loop, _with_retries, download_file, self, path)
            file.seek(0)
            stack.pop_all()
        return file

    async def _info(self, url: str, **options: Any) -> dict[str, Any]:
        try:
            info = await super()._info(url, **options)
        except FileNotFoundError as error:
            if getattr(error.__cause__, "status", None) in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                raise
            raise error.__cause__ or error from None
        if info.get("mimetype") == "text/html" and info["url"].endswith("/"):  # After redirects.
            info["type"] = "directory"
        return info

    async def _exists(self, path: str, **options: Any) -> bool:
        try:
            await self._info(path)
        except FileNotFoundError:
            return False
        except aiohttp.ClientResponseError:
            if has_magic(path):  # A server may reject a glob pattern with any status.
                return False
            raise
        return True

    async def _ls_real(self, url: str, detail: bool = True, **options: Any) -> list[Any]:
        """List only direct children, with the sizes and stamps that an index page lacks."""
        list_links, prefix = super()._ls_real, f"{url.rstrip('/')}/"
        links = await _with_retries(lambda: list_links(url, False, **options), self, url)
        children = [link for link in links if _CHILD_LINK.fullmatch(link.removeprefix(prefix))]
        if not detail:
            return children
        entries: list[Any] = []
        for batch in batched(children, _MAX_CONCURRENT_REQUESTS, strict=False):
            entries += await asyncio.gather(*map(self._info, batch))
        return entries

    def _create_request_options(self, url: str, **headers: str) -> dict[str, Any]:
        # Sizes and ranges refer to the stored bytes, so the response must not be encoded.
        headers |= {"Accept-Encoding": "identity"} | self.kwargs.get("headers", {})
        options: dict[str, Any] = self.kwargs | {"headers": headers}
        self._set_request_auth(url, options)
        return options


def _redact_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact_credentials(record.getMessage()), None
    return True


# fsspec logs each retry as a warning, with the complete URL and the request's headers.
logging.getLogger("fsspec.http").addFilter(_redact_record)
