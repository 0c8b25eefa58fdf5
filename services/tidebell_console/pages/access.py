"""Signing in, tokens and the audit."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from tidebell_console.access import Caller, needs
from tidebell_console.access.credentials import LIFETIME_SECONDS, Credentials
from tidebell_console.access.gate import session_cookie
from tidebell_console.api import access
from tidebell_console.api.common import System
from tidebell_console.pages.rendering import Rows, render

router = APIRouter()
open_router = APIRouter()

# Anything looser could send a person on to another site.
_OWN_PAGE = re.compile(r"/[a-z][\w/-]*(\?[\w%&=+.~*-]*)?", re.ASCII)


@open_router.get("/sign-in")
def sign_in_page(request: Request, code: str | None = None, next: str = "") -> Response:
    if code is None:
        return render(request, "sign_in", next=next, problem=None)
    problem = "This link was used already, or has expired. `tidebell sign-in` prints a new one."
    return _begin_session(request, request.app.state.credentials.redeem(code), next, problem)


@open_router.post("/sign-in")
def sign_in(request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "") -> Response:
    problem = "That is not a token of this Tidebell, or it was revoked."
    return _begin_session(request, request.app.state.credentials.of_token(token.strip()), next, problem)


def _begin_session(request: Request, caller: Caller | None, wanted: str, problem: str) -> Response:
    if caller is None:
        return render(request, "sign_in", 401, next=wanted, problem=problem)
    if not caller.may("read"):
        return render(request, "sign_in", 403, next=wanted, problem="This token may only publish events.")
    credentials: Credentials = request.app.state.credentials
    response = RedirectResponse(wanted if _OWN_PAGE.fullmatch(wanted) else "/", 303)
    response.set_cookie(
        session_cookie(request),
        credentials.issue("session", caller),
        max_age=LIFETIME_SECONDS["session"],
        secure="https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto")),
        httponly=True,
        samesite="lax",
    )
    return response


@router.get("/tokens", openapi_extra=needs("apply"))
def tokens(request: Request, system: System, paging: Rows) -> Response:
    return render(request, "tokens", page=access.list_tokens(system, paging))


@router.get("/audit")
def audit(request: Request, system: System, paging: Rows) -> Response:
    return render(request, "audit", page=access.list_audit(system, paging))
