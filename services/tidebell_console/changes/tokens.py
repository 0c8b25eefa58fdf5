"""Creates and revokes named tokens. A secret is shown once, and only its digest is published."""

import secrets
from collections.abc import Collection

from tidebell_catalog.problems import unknown
from tidebell_console.access.credentials import digest_of
from tidebell_console.errors import NotFound, Refused
from tidebell_contracts import api
from tidebell_contracts.access import ROLES, ROOT, Role, TokenCreated, TokenRevoked
from tidebell_runtime.service import Runtime


def create(runtime: Runtime, name: str, roles: Collection[Role], actor: str, reason: str) -> api.NewToken:
    secret, ordered = f"tb_{secrets.token_urlsafe(32)}", [role for role in ROLES if role in roles]
    created = TokenCreated(token=name, digest=digest_of(secret), roles=ordered, actor=actor, reason=reason)
    if not runtime.definitions.change_access(created, runtime.clock()):
        raise Refused(f"there is a token {name!r} already; choose another name, or revoke that one first")
    return api.NewToken(name=name, roles=ordered, secret=secret)


def revoke(runtime: Runtime, name: str, actor: str, reason: str) -> api.Answer:
    if name == ROOT:
        raise Refused("the root token can't be revoked; start Tidebell with another TIDEBELL_TOKEN instead")
    runtime.definitions.catch_up()
    if (token := runtime.definitions.keyring.by_name.get(name)) is None:
        raise NotFound(
            f"{unknown('token', name, runtime.definitions.keyring.by_name)} `tidebell token list` lists them."
        )
    revoked = TokenRevoked(token=name, digest=token.digest, actor=actor, reason=reason)
    runtime.definitions.change_access(revoked, runtime.clock())
    return api.Answer(message=f"Revoked {name}, and ended its sessions.", result={})
