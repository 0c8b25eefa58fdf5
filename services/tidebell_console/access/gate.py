"""What every request passes before its body is read: the Host check, the cross-site check, and who is calling."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tidebell_console.access.callers import Caller
from tidebell_console.access.credentials import Credentials
from tidebell_console.errors import Failure, Forbidden, NotSignedIn, WrongHost
from tidebell_contracts.api import MAX_REQUEST_BYTES
from tidebell_runtime.log import Unreachable
from tidebell_runtime.store import Unavailable

MAX_OPEN_BODY_BYTES = 8192

_OPEN = ("/healthz", "/openapi.json", "/sign-in")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def session_cookie(request: Request) -> str:
    """Browsers share cookies between the ports of a host, and two Tidebells on one should not sign each other out."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"tidebell_{port}" if port.isdecimal() else "tidebell"


class Gate:
    def __init__(
        self,
        app: ASGIApp,
        credentials: Credentials,
        hosts: Collection[str],
        refusal: Callable[[Request, Exception], Awaitable[Response]],
    ) -> None:
        self._credentials, self._refusal = credentials, refusal
        self._app = RequestBodyLimitMiddleware(app, MAX_REQUEST_BYTES)
        self._open_app = RequestBodyLimitMiddleware(app, MAX_OPEN_BODY_BYTES)
        self._hosts = {"localhost", *(host.strip().lower() for host in hosts if host.strip())}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, path = Request(scope), scope["path"]

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = "no-cache" if path.startswith("/static/") else "no-store"
                MutableHeaders(scope=message).update(_HEADERS | {"Cache-Control": caching})
            await send(message)

        app: ASGIApp = self._open_app
        try:
            if path != "/healthz":
                self._check_host(request)
            _check_site(request)
            if path not in _OPEN and not path.startswith("/static/"):
                request.state.caller, app = await self._caller(request), self._app
        except (Failure, Unavailable, Unreachable) as error:
            app = await self._refusal(request, error)
        return await app(scope, receive, with_headers)

    def _check_host(self, request: Request) -> None:
        """A stranger's page can reach loopback under a name that the stranger controls, but not under an address."""
        host = ""
        with suppress(ValueError):
            host = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
            ip_address(host)
            return
        if host not in self._hosts:
            raise WrongHost(f"Tidebell does not answer to the name {host[:100]!r}; add it to TIDEBELL_ALLOWED_HOSTS")

    async def _caller(self, request: Request) -> Caller:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        caller = None
        if scheme.lower() == "bearer":
            user = "".join(filter(str.isprintable, unquote(request.headers.get("tidebell-user", ""))))[:200]
            look_up, secret = self._credentials.of_token, secret.strip()
            quick = self._credentials.is_root(secret)
            caller = look_up(secret, user) if quick else await run_in_threadpool(look_up, secret, user)
        elif ticket := request.cookies.get(session_cookie(request)):
            # Another site's page can make a browser send the cookie, but not a header of our own.
            if request.method not in ("GET", "HEAD") and "tidebell-console" not in request.headers:
                raise Forbidden("a session changes things only from the console's pages; send a token instead")
            caller = await run_in_threadpool(self._credentials.of_ticket, "session", ticket)
        if caller is None:
            raise NotSignedIn(
                "this needs a token that stands, as `Authorization: Bearer TOKEN` or in TIDEBELL_TOKEN. "
                "`tidebell up` leaves one in its data folder"
            )
        return caller


def _check_site(request: Request) -> None:
    if request.method in ("GET", "HEAD"):
        return
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    # Browsers send Sec-Fetch-Site only over HTTPS and to loopback.
    own = site in ("same-origin", "none") if site else not origin or origin.partition("://")[2] == request.url.netloc
    if not own:
        raise Forbidden("this came from another site's page; use the console itself")
