"""From a secret to a caller: tokens, and the signed tickets that are sign-in links and sessions.

A ticket is stored nowhere until it is spent, so every replica that has the root token can check it.
"""

import hashlib
import hmac
import secrets
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Literal

import orjson

from tidebell_console.access.callers import Caller
from tidebell_contracts.access import ROLES, ROOT, TicketSpent
from tidebell_runtime.keyring import Keyring, Token
from tidebell_runtime.service import Runtime

Purpose = Literal["link", "session"]

LIFETIME_SECONDS = {"link": 15 * 60, "session": 12 * 3600}


def digest_of(secret: str) -> str:
    """Named tokens are 256 random bits, which need no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Credentials:
    def __init__(self, runtime: Runtime, root_secret: str) -> None:
        self._runtime = runtime
        self._root = Token(ROOT, digest_of(root_secret), list(ROLES), 0.0, "")

    def is_root(self, secret: str) -> bool:
        return bool(secret) and hmac.compare_digest(digest_of(secret), self._root.digest)

    def of_token(self, secret: str, user: str = "") -> Caller | None:
        token = self._root if self.is_root(secret) else self._keyring().by_digest.get(digest_of(secret))
        return token and Caller(token.name, token.roles, user)

    def issue(self, purpose: Purpose, caller: Caller) -> str:
        expires = int(self._runtime.clock()) + LIFETIME_SECONDS[purpose]
        claims = _encoded(orjson.dumps([secrets.token_urlsafe(9), caller.token, caller.user, expires]))
        return f"{claims}.{self._signature(purpose, claims, self._named(caller.token))}"

    def link(self, caller: Caller) -> str:
        return f"/sign-in?code={self.issue('link', caller)}"

    def of_ticket(self, purpose: Purpose, ticket: str) -> Caller | None:
        claims, _, signature = ticket.partition(".")
        with suppress(ValueError, TypeError):
            ticket_id, name, user, expires = orjson.loads(urlsafe_b64decode(claims + "=="))
            keyring, token = self._keyring(), self._named(name)
            genuine = hmac.compare_digest(signature, self._signature(purpose, claims, token))
            if token and genuine and self._runtime.clock() < expires and ticket_id not in keyring.spent:
                return Caller(token.name, token.roles, user, ticket_id)
        return None

    def redeem(self, code: str) -> Caller | None:
        """Of several that try one link at once, the log lets the first through."""
        caller = self.of_ticket("link", code)
        return replace(caller, session=None) if caller and self.spend("link", caller) else None

    def spend(self, purpose: Purpose, caller: Caller) -> bool:
        spent = TicketSpent(token=caller.token, actor=caller.actor, ticket=caller.session or "", purpose=purpose)
        return self._runtime.definitions.change_access(spent, self._runtime.clock())

    def _keyring(self) -> Keyring:
        """Asks the log each time, so that a revocation holds on every replica from the moment it is acknowledged."""
        self._runtime.definitions.catch_up()
        return self._runtime.definitions.keyring

    def _named(self, name: str) -> Token | None:
        return self._root if name == ROOT else self._runtime.definitions.keyring.by_name.get(name)

    def _signature(self, purpose: Purpose, claims: str, token: Token | None) -> str:
        """With the token's digest in it, a later token of the same name inherits no session."""
        signed = f"{purpose} {claims} {token and token.digest}"
        return _encoded(hmac.digest(self._key, signed.encode(), "sha256")[:18])

    @cached_property
    def _key(self) -> bytes:
        # A person may have chosen the root token, and any session's holder could test guesses against a signature.
        return hashlib.scrypt(self._root.digest.encode(), salt=b"tidebell tickets", n=2**14, r=8, p=1)


def _encoded(value: bytes) -> str:
    return urlsafe_b64encode(value).decode().rstrip("=")
