"""Instants are Unix seconds inside Tidebell, and RFC 3339 text wherever other programs expect that."""

from datetime import UTC, datetime
from functools import lru_cache

import orjson


@lru_cache(maxsize=4096)
def rfc3339(instant: float) -> str:
    return orjson.dumps(datetime.fromtimestamp(instant, UTC), option=orjson.OPT_UTC_Z)[1:-1].decode()


@lru_cache(maxsize=4096)
def instant_of(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text.upper())
        if moment.tzinfo is not None:
            return moment.astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{text[:60]!r} is not an RFC 3339 time with an offset, such as 2027-01-29T22:00:00Z")
