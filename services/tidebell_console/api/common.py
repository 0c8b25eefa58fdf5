"""Parameters that many routes take."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal

import orjson
from fastapi import Depends, Query, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from schedule_core import parse_duration, parse_instant, time_zone
from tidebell_catalog.catalog import View
from tidebell_console.errors import BadInput
from tidebell_console.reading.paging import Paging
from tidebell_contracts.commands import Remark
from tidebell_contracts.envelope import MAX_DEPTH, too_deep
from tidebell_runtime.service import Runtime

MAX_PAGE = 5000

Name = Annotated[str, Field(min_length=1, max_length=512, pattern=r"^[^\x00-\x1f]*$")]
Cursor = Annotated[str | None, Query(max_length=1000, pattern=r"^[^\x00]*$")]
Search = Annotated[str | None, Query(max_length=200, description="Only names that hold this, in any letter case.")]


def _storable(value: dict[str, Any]) -> dict[str, Any]:
    if too_deep(value):
        raise ValueError(f"it nests more than {MAX_DEPTH} levels deep")
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        raise ValueError(str(error)) from None
    return value


Written = Annotated[dict[str, Any], AfterValidator(_storable)]


class Asking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    reason: Remark = ""


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


System = Annotated[Runtime, Depends(_runtime)]


def _latest(system: System) -> View:
    return system.definitions.catch_up().latest


async def _paging(
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    cursor: Cursor = None,
    order: Literal["newest", "oldest"] = "newest",
) -> Paging:
    return Paging(limit, cursor, order)


Latest = Annotated[View, Depends(_latest)]
Paged = Annotated[Paging, Depends(_paging)]


def instant(text: str | None, zone: str = "UTC") -> float | None:
    try:
        return None if text is None else parse_instant(text, time_zone(zone))
    except ValueError as error:
        raise BadInput(str(error)) from None


def midnights(start: date, days: int, zone: str) -> list[int]:
    """The edges of so many local days."""
    try:
        if not 1970 < start.year < 9000:
            raise ValueError("the calendar runs from 1971 to 8999")
        local = time(tzinfo=time_zone(zone))
    except ValueError as error:
        raise BadInput(str(error)) from None
    return [int(datetime.combine(start + timedelta(day), local).timestamp()) for day in range(days + 1)]


def seconds(text: str | None) -> float | None:
    try:
        length = None if text is None else parse_duration(text).total_seconds
    except ValueError as error:
        raise BadInput(str(error)) from None
    if length is not None and not 0 < length <= 4e9:
        raise BadInput(f"{text!r} must be above zero, and under a century")
    return length
