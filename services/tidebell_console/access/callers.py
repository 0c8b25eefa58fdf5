"""A request's caller, and the role that a route asks of them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Request
from fastapi.security import HTTPBearer

from tidebell_console.errors import Forbidden
from tidebell_contracts.access import ROLES, Role

# Whoever can apply can make a token with any role, so withholding the others would only seem safer.
_INCLUDES: dict[Role, Collection[Role]] = {
    "read": ["read"],
    "emit": ["emit"],
    "operate": ["read", "operate"],
    "apply": ROLES,
}
_ROLE, _VIA = "x-role", " via "


@dataclass(frozen=True)
class Caller:
    token: str
    roles: Collection[Role]
    user: str = ""
    """As they declare it themselves. Only the token's name is proven."""
    session: str | None = None

    @property
    def actor(self) -> str:
        return f"{self.user}{_VIA}{self.token}" if self.user else self.token

    def may(self, role: Role) -> bool:
        return any(role in _INCLUDES[own] for own in self.roles)

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise Forbidden(
                f"this needs the {role} role, and the token {self.token!r} has {', '.join(self.roles)}. "
                f"`tidebell token create NAME --role {role}` makes one that has it"
            )


def needs(role: Role) -> dict[str, Any]:
    """A route's `openapi_extra`. Without it a GET needs read, and anything else operate."""
    return {_ROLE: role}


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Asker = Annotated[Caller, Depends(_caller)]


async def _actor(
    caller: Asker, _: Annotated[str, Header(alias="Tidebell-User", max_length=200, description="For the record.")] = ""
) -> str:
    return caller.actor


async def _authorize(request: Request, caller: Asker, _: Annotated[Any, Depends(HTTPBearer(auto_error=False))]) -> None:
    usual = "read" if request.method in ("GET", "HEAD") else "operate"
    caller.require((request.scope["route"].openapi_extra or {}).get(_ROLE, usual))


Actor = Annotated[str, Depends(_actor)]
authorized = Depends(_authorize)
