"""Splices values into a URL so that they cannot change its structure."""

import re
from urllib.parse import SplitResult, quote, urlsplit

from .definition import StepFailed
from .text import parts_of

_BEFORE_HOST = re.compile(r"\w+://([^/?#]*@)?")
_AFTER_HOST = re.compile(r"\w+://[^/?#]*\w")
_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d+)?", re.ASCII)
_IN_PATH = re.compile(r"\w+://[^/?#]*/[^?#]*")


def splice_url(text: str) -> str:
    """Percent-encode the spliced parts, except one that begins the URL and so is its base."""
    url = outline = ""
    parts = [part for part in parts_of(text) if part != ("literal", "")]
    for index, (kind, piece) in enumerate(parts):
        if kind == "literal" or index == 0:
            url, outline = url + piece, outline + piece
            continue
        if kind == "value" and "." in piece and _AFTER_HOST.fullmatch(url):
            raise StepFailed("A value cannot extend the URL's host. Write the / that follows the host.")
        is_host = _BEFORE_HOST.fullmatch(url) and _HOST_AND_PORT.fullmatch(piece)
        # The secret of a webhook is often several segments of its path.
        url += piece if is_host else quote(piece, safe="/" if kind == "secret" and _IN_PATH.fullmatch(url) else "")
        outline += "x"
    # Servers resolve dots even when they are encoded, and `/items/` is not an item.
    if _nameless_segments(url) > _nameless_segments(outline):
        raise StepFailed("A value in the URL's path is empty, `.` or `..`, which would address something else.")
    return url


def _nameless_segments(url: str) -> int:
    return sum(segment in ("", ".", "..") for segment in re.split(r"[?#]", url)[0].split("/"))


def split_url(url: str) -> SplitResult:
    """Split a URL that may hold a password. The errors of `urlsplit` would quote a piece of it."""
    try:
        split = urlsplit(url)
        if split.hostname and split.port != 0:
            return split
    except ValueError:
        pass
    raise StepFailed("The URL has no valid host and port. Special characters in a password must be percent-encoded.")


def public(url: str) -> str:
    """A URL for messages: without its user, password or query."""
    return re.sub(r"(?<=://)[^/?#]*@|[?#].*", "", url)
