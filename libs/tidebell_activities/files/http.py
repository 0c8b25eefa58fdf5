"""Files on an HTTP server. Paths stay percent-encoded, and a folder is the links on its index page."""

import html
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from urllib.parse import quote, unquote, urljoin, urlsplit

import httpx

from .. import web
from ..context import Context
from .site import Details, Kind, Site

_MAX_INDEX_BYTES = 16 * 1024 * 1024
_MISSING = (404, 410)
_LINK = re.compile(r"""\shref\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)


class HttpSite(Site):
    def __init__(self, server: str, query: str, ca_file: str | None, context: Context) -> None:
        self._server = server
        self._query = f"?{query}" if query else ""
        self._ca_file = ca_file
        self._context = context

    def readable(self, name: str) -> str:
        return unquote(name).replace("/", "_")

    def kind(self, path: str) -> Kind | None:
        # Any other refusal is left for GET to report, because a signed URL is often valid for GET alone.
        response = self._head(path)
        if response.status_code in _MISSING:
            return None
        return "folder" if response.url.path == unquote(path).rstrip("/") + "/" else "file"

    def holds(self, path: str) -> bool:
        # Some servers answer 200 to any name, so a name that cannot exist must get another answer.
        return self._head(path).is_success and not self._head(f"{path}.absent").is_success

    def entries(self, folder: str) -> dict[str, Kind]:
        folder = folder.rstrip("/") + "/"
        page, whole = b"", True
        with suppress(FileNotFoundError), self._request("GET", folder) as response:
            page, whole = web.read(response, _MAX_INDEX_BYTES)
        if not whole:
            raise OSError("the index page is too long")
        entries: dict[str, Kind] = {}
        for match in _LINK.finditer(page.decode(errors="replace")):
            link = urlsplit(urljoin(self.address + folder, html.unescape(match[1] or match[2] or "")))
            parent, _, name = unquote(link.path).rstrip("/").rpartition("/")
            if link.netloc == urlsplit(self.address).netloc and f"{parent}/" == unquote(folder):
                entries[quote(name)] = "folder" if link.path.endswith("/") else "file"
        return entries

    def details(self, path: str) -> Details:
        response = self._head(path)
        headers = response.headers if response.is_success else httpx.Headers()
        size, modified = headers.get("content-length"), headers.get("last-modified")
        return Details(size and int(size), modified and parsedate_to_datetime(modified).timestamp())

    def read(self, path: str) -> Generator[bytes, None, None]:
        with self._request("GET", path) as response:
            # A `.gz` file served with a Content-Encoding must arrive as it is.
            yield from response.iter_raw() if path.endswith((".gz", ".tgz")) else response.iter_bytes()

    def remove(self, path: str) -> None:
        with self._request("DELETE", path):
            pass

    def _head(self, path: str) -> httpx.Response:
        with web.request("HEAD", self._server + path + self._query, self._context, self._ca_file) as response:
            return response

    @contextmanager
    def _request(self, method: str, path: str) -> Iterator[httpx.Response]:
        url = self._server + path + self._query
        with web.request(method, url, self._context, self._ca_file, follow_redirects=method == "GET") as response:
            if not response.is_success:
                failure = FileNotFoundError if response.status_code in _MISSING else OSError
                raise failure(f"the server answered {response.status_code}")
            yield response
