"""The web application: its routes, and how failures become answers."""

from collections.abc import Callable, Collection
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.exceptions import HTTPException

from schedule_core import DefinitionError
from tidebell_console import pages
from tidebell_console.access import authorized
from tidebell_console.access.credentials import Credentials
from tidebell_console.access.gate import Gate
from tidebell_console.api import access, calendar, definitions, events, log, schedules, system, work_items
from tidebell_console.changes.applying import fault
from tidebell_console.errors import Failure
from tidebell_contracts import api
from tidebell_runtime.log import Unreachable
from tidebell_runtime.service import Runtime
from tidebell_runtime.store import Unavailable

_DESCRIPTION = "An operation's `x-role` is the role that it needs. Without one, a GET needs read and a POST operate."


def create_app(runtime: Runtime, token: str, trouble: Callable[[], str | None], hosts: Collection[str] = ()) -> FastAPI:
    """`token` is the root token. `hosts` are the names to answer to, besides localhost and IP addresses."""
    # The stock documentation pages load their scripts from the network.
    app = FastAPI(
        title="Tidebell", description=_DESCRIPTION, version=version("tidebell"), docs_url=None, redoc_url=None
    )
    app.state.runtime, app.state.credentials = runtime, Credentials(runtime, token)
    app.add_middleware(Gate, credentials=app.state.credentials, hosts=hosts, refusal=_answer)
    for module in (definitions, schedules, calendar, events, work_items, log, access, system):
        app.include_router(
            module.router, prefix="/api", dependencies=[authorized], responses={"4XX": {"model": api.Error}}
        )
    app.include_router(system.metrics_router, dependencies=[authorized], responses={"4XX": {"model": api.Error}})
    pages.add_to(app)
    for kind in (Failure, DefinitionError, RequestValidationError, HTTPException, Unavailable, Unreachable):
        app.add_exception_handler(kind, _answer)

    @app.get("/healthz", tags=["system"], response_class=PlainTextResponse)
    def health() -> PlainTextResponse:
        """200 when ready and making progress, else 503 with the cause."""
        return PlainTextResponse(cause, 503) if (cause := trouble()) else PlainTextResponse("ok")

    return app


async def _answer(request: Request, error: Exception) -> Response:
    status, body = error.status if isinstance(error, Failure) else 503, api.Error(message=str(error), problems=[])
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    if isinstance(error, DefinitionError):
        status, body["problems"] = 422, [fault(problem) for problem in error.problems]
    elif isinstance(error, RequestValidationError):
        causes = [f"{'.'.join(map(str, found['loc'][1:]))}: {found['msg']}" for found in error.errors()]
        status, body["message"] = 422, "; ".join(causes[:5])
    elif isinstance(error, HTTPException):
        status, body["message"], headers = error.status_code, error.detail, dict(error.headers or {})
    if request.scope["path"].startswith(("/api/", "/metrics")):
        return JSONResponse(body, status, headers)
    return pages.failure(request, status, body["message"])
