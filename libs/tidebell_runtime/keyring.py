"""The fold of the access messages on `tidebell.definitions`: the tokens that stand, and the tickets that are spent."""

from functools import cache
from typing import NamedTuple

from pydantic import TypeAdapter

from tidebell_contracts import access, envelope
from tidebell_contracts.access import AccessChange, Role, TicketSpent, TokenCreated, TokenRevoked
from tidebell_contracts.times import instant_of


class Token(NamedTuple):
    name: str
    digest: str
    roles: list[Role]
    created_at: float
    created_by: str


class Keyring:
    def __init__(self) -> None:
        self.by_name: dict[str, Token] = {}
        self.by_digest: dict[str, Token] = {}
        self.spent: set[str] = set()
        self.changes: dict[str, tuple[float, AccessChange]] = {}
        """Those that took effect, with their times, by the ids of their messages."""

    def fold(self, message: envelope.CloudEvent, logged_at: float) -> None:
        change = envelope.read(_adapter(message["type"]), message.get("data"), f"an {message['type']}")
        at = instant_of(time) if (time := message.get("time")) else logged_at
        # The log may hold a record twice, and the second must not bring a revoked token back.
        if message["id"] not in self.changes and self._takes(change, at):
            self.changes[message["id"]] = (at, change)

    def _takes(self, change: AccessChange, at: float) -> bool:
        match change:
            case TokenCreated() if change.token not in (access.ROOT, *self.by_name):
                token = Token(change.token, change.digest, change.roles, at, change.actor)
                self.by_name[token.name] = self.by_digest[token.digest] = token
            case TokenRevoked() if change.digest in self.by_digest:
                del self.by_name[self.by_digest.pop(change.digest).name]
            case TicketSpent() if change.ticket not in self.spent:
                self.spent.add(change.ticket)
            case _:
                return False
        return True


@cache
def _adapter(kind: str) -> TypeAdapter[AccessChange]:
    return TypeAdapter(access.ALL[kind])
