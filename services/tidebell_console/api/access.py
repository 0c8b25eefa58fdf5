"""Named tokens, sign-in links and the audit."""

from fastapi import APIRouter, Request
from pydantic import Field

from tidebell_console.access import Actor, Asker, needs
from tidebell_console.api.common import Asking, Name, Paged, System, instant
from tidebell_console.changes import tokens
from tidebell_console.errors import Forbidden
from tidebell_console.reading import system as reading
from tidebell_console.reading.audit import audit
from tidebell_contracts import api
from tidebell_contracts.access import Role, TokenName

router = APIRouter(tags=["access"])


class OfToken(Asking):
    name: TokenName


class Creating(OfToken):
    roles: list[Role] = Field(min_length=1, max_length=20)


@router.get("/tokens", openapi_extra=needs("apply"))
def list_tokens(system: System, paging: Paged) -> api.Page[api.Token]:
    return reading.tokens(system, paging)


@router.post("/tokens", openapi_extra=needs("apply"))
def create_token(body: Creating, system: System, actor: Actor) -> api.NewToken:
    """This is the only time that the secret is shown."""
    return tokens.create(system, body.name, body.roles, actor, body.reason)


@router.post("/tokens/revoke", openapi_extra=needs("apply"))
def revoke_token(body: OfToken, system: System, actor: Actor) -> api.Answer:
    return tokens.revoke(system, body.name, actor, body.reason)


@router.post("/sign-in-links", openapi_extra=needs("read"))
def create_sign_in_link(request: Request, caller: Asker) -> api.SignInLink:
    """A link that signs a browser in with the caller's token, once, within 15 minutes."""
    if caller.session:
        raise Forbidden("a session can't prolong itself with a link; run `tidebell sign-in`")
    return api.SignInLink(path=request.app.state.credentials.link(caller))


@router.post("/sign-out", openapi_extra=needs("read"))
def sign_out(request: Request, caller: Asker) -> api.Answer:
    """Ends the caller's session, on every replica."""
    if caller.session:
        request.app.state.credentials.spend("session", caller)
    return api.Answer(message="Signed out.", result={})


@router.get("/audit")
def list_audit(
    system: System, paging: Paged, since: Name | None = None, until: Name | None = None
) -> api.Page[api.AuditRecord]:
    """Every command, apply and change of access."""
    return audit(system, paging, instant(since), instant(until))
