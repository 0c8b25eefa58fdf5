"""Who is asking. Whoever can apply can run commands, so every call needs a token."""

import hmac
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Header, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from tidebell_console.errors import Failure


class NotSignedIn(Failure):
    status = 401


async def _actor(
    request: Request,
    credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
    user: Annotated[str, Header(alias="Tidebell-User", max_length=200, description="For the record.")] = "",
) -> str:
    if credentials is None or not hmac.compare_digest(
        credentials.credentials.encode(), request.app.state.token.encode()
    ):
        raise NotSignedIn(
            "this needs the token, as `Authorization: Bearer TOKEN`; `tidebell up` leaves it in its data folder"
        )
    return "".join(filter(str.isprintable, unquote(user))) or "admin"


Actor = Annotated[str, Depends(_actor)]
signed_in = Depends(_actor)
