"""The web application: its routes, and how failures become answers."""

from collections.abc import Callable
from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from schedule_core import DefinitionError
from tidebell_console.access import signed_in
from tidebell_console.api import definitions, events, log, schedules, system, work_items
from tidebell_console.changes.applying import fault
from tidebell_console.errors import Failure
from tidebell_contracts import api
from tidebell_runtime.log import Unreachable
from tidebell_runtime.service import Runtime
from tidebell_runtime.store import Unavailable


def create_app(runtime: Runtime, token: str, trouble: Callable[[], str | None]) -> FastAPI:
    # The stock documentation pages load their scripts from the network.
    app = FastAPI(title="Tidebell", version=version("tidebell"), docs_url=None, redoc_url=None)
    app.state.runtime, app.state.token = runtime, token
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=api.MAX_REQUEST_BYTES)
    for module in (definitions, schedules, events, work_items, log, system):
        app.include_router(
            module.router, prefix="/api", dependencies=[signed_in], responses={"4XX": {"model": api.Error}}
        )
    for kind in (Failure, DefinitionError, RequestValidationError, Unavailable, Unreachable):
        app.add_exception_handler(kind, _answer)

    @app.get("/healthz", tags=["system"], response_class=PlainTextResponse)
    def health() -> PlainTextResponse:
        """200 when ready and making progress, else 503 with the cause."""
        return PlainTextResponse(cause, 503) if (cause := trouble()) else PlainTextResponse("ok")

    return app


async def _answer(_: Request, error: Exception) -> JSONResponse:
    status, body = error.status if isinstance(error, Failure) else 503, api.Error(message=str(error), problems=[])
    if isinstance(error, DefinitionError):
        status, body["problems"] = 422, [fault(problem) for problem in error.problems]
    elif isinstance(error, RequestValidationError):
        causes = [f"{'.'.join(map(str, found['loc'][1:]))}: {found['msg']}" for found in error.errors()]
        status, body["message"] = 422, "; ".join(causes[:5])
    return JSONResponse(body, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
