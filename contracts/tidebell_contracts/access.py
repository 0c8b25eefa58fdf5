"""Who may use the API. These share `tidebell.definitions` with the applies. Each class is one message's `data`."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field

Role = Literal["read", "emit", "operate", "apply"]
ROLES: tuple[Role, ...] = get_args(Role)
ROOT = "root"
"""The name of the token that Tidebell is started with."""

TokenName = Annotated[str, Field(max_length=64, pattern=r"^[A-Za-z0-9][A-Za-z0-9_.@-]*$")]


@dataclass(kw_only=True)
class AccessChange:
    TYPE: ClassVar[str]
    token: TokenName
    actor: str
    reason: str = ""


@dataclass(kw_only=True)
class TokenCreated(AccessChange):
    """Void if a token of that name stands already."""

    TYPE = "Access.TokenCreated"
    digest: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$", description="The secret's SHA-256.")]
    roles: list[Role]


@dataclass(kw_only=True)
class TokenRevoked(AccessChange):
    """Its sessions and sign-in links end with it."""

    TYPE = "Access.TokenRevoked"
    digest: str


@dataclass(kw_only=True)
class TicketSpent(AccessChange):
    """A sign-in link was used, or a session was ended. Only the first such message about a ticket counts."""

    TYPE = "Access.TicketSpent"
    ticket: str
    purpose: Literal["link", "session"]


ALL: dict[str, type[AccessChange]] = {kind.TYPE: kind for kind in (TokenCreated, TokenRevoked, TicketSpent)}
