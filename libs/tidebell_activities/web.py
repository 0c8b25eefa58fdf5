"""The HTTP client behind `http` and the file activities."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

import httpx

from .context import Context
from .definition import StepFailed
from .network import CONNECT_SECONDS, hang_up_on_stop, tls_context, trusted
from .urls import public

MAX_REDIRECTS = 10

# These log every URL and header, and those may hold secrets.
for _name in ("httpx", "httpcore"):
    logging.getLogger(_name).setLevel(logging.WARNING)


@contextmanager
def client(purpose: str, ca_file: str | None, timeout_seconds: float | None = None) -> Iterator[httpx.Client]:
    """A client that verifies certificates. Its failures fail the step, with a message that begins with `purpose`."""
    try:
        with httpx.Client(
            verify=tls_context(ca_file),
            timeout=httpx.Timeout(timeout_seconds, connect=timeout_seconds or CONNECT_SECONDS),
            headers={"User-Agent": "Tidebell", "Accept-Encoding": "identity"},
        ) as opened:
            yield opened
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise StepFailed(f"{purpose} failed: {str(error) or type(error).__name__}") from error


@contextmanager
def request(
    method: str, url: str, context: Context, ca_file: str | None, follow_redirects: bool = True, **options: Any
) -> Iterator[httpx.Response]:
    """Send a request, and give the response with its body unread.

    Only the TLS context is shared. With a connection of its own, a request can be broken off alone, never meets a
    connection that went stale, and never carries another step's cookies.
    """
    with client(f"{method} {public(url)}", trusted(ca_file, context)) as sender, ExitStack() as stack:

        def trace(event: str, info: dict[str, Any]) -> None:
            if event == "connection.connect_tcp.complete":
                stream = stack.enter_context(closing(info["return_value"]))
                stack.enter_context(hang_up_on_stop(stream.get_extra_info("socket"), context))

        first = sender.build_request(method, url, extensions={"trace": trace}, **options)
        yield stack.enter_context(closing(_send(sender, first, follow_redirects)))
        # A body that ends with its connection looks whole even when it was the stop that ended it.
        context.checkpoint()


def read(response: httpx.Response, limit: int) -> tuple[bytes, bool]:
    """At most `limit` bytes of the body, and whether that is all of it."""
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk[: limit + 1 - len(body)]
        if len(body) > limit:
            return bytes(body[:limit]), False
    return bytes(body), True


def _send(sender: httpx.Client, request: httpx.Request, follow_redirects: bool) -> httpx.Response:
    # httpx would follow redirects itself, but it reads their bodies whole and passes most headers on to other hosts.
    for _ in range(MAX_REDIRECTS + 1):
        response = sender.send(request, stream=True)
        following = response.next_request
        if following is None or not follow_redirects:
            return response
        if (following.url.scheme, following.url.netloc) != (request.url.scheme, request.url.netloc):
            if following.method not in ("GET", "HEAD") or following.read():
                return response
            following = sender.build_request(following.method, following.url, extensions=request.extensions)
        response.close()
        request = following
    raise httpx.TooManyRedirects(f"more than {MAX_REDIRECTS} redirects")
