"""The calendar as a week's timeline or a month's grid, and one occurrence in it."""

from bisect import bisect_right
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from tidebell_console.api import calendar, schedules
from tidebell_console.api.common import Cursor, Latest, Name, System, instant, midnights
from tidebell_console.errors import NotFound
from tidebell_console.pages.rendering import Filter, render, zone_of
from tidebell_console.reading.calendar import entry_at
from tidebell_contracts import api
from tidebell_contracts.times import instant_of

router = APIRouter()


@dataclass
class Day:
    date: date
    shades: list[str] = field(default_factory=list)
    entries: list[tuple[api.CalendarRow, api.CalendarEntry]] = field(default_factory=list)


@router.get("/calendar")
def calendar_page(
    request: Request,
    system: System,
    view: Latest,
    span: Literal["week", "month"] = "week",
    day: date | None = None,
    schedule: Filter = None,
    search: Filter = None,
    cursor: Cursor = None,
) -> Response:
    zone = zone_of(request)
    today = datetime.fromtimestamp(system.clock(), zone).date()
    day = min(max(day or today, date(1972, 1, 1)), date(8998, 1, 1))
    first = day - timedelta(day.weekday()) if span == "week" else day.replace(day=1)
    following = first + timedelta(7) if span == "week" else (first + timedelta(31)).replace(day=1)
    start = first - timedelta(first.weekday())
    count = -((start - following).days // 7) * 7
    found = calendar.show_calendar(system, view, start, count, zone.key, schedule, search, cursor=cursor)
    edges = midnights(start, count, zone.key)

    def across(time: str | float) -> float:
        """In percent of the whole width. Each day has an equal share, however long a clock change makes it."""
        at = min(max(instant_of(time) if isinstance(time, str) else time, edges[0]), edges[-1])
        index = min(bisect_right(edges, at), count) - 1
        return round(100 * (index + (at - edges[index]) / (edges[index + 1] - edges[index])) / count, 3)

    places: dict[str, Any] = {"today": today, "first": first, "earlier": first - timedelta(1), "later": following}
    days = _days(found, start, edges)
    return render(request, "calendar", span=span, page=found, days=days, across=across, schedule=schedule, **places)


def _days(found: api.Calendar, start: date, edges: list[int]) -> list[Day]:
    days = [Day(start + timedelta(n)) for n in range(len(edges) - 1)]
    for shade in found["shades"]:
        first, last = instant_of(shade["start"]), instant_of(shade["end"])
        for day, midnight, next_midnight in zip(days, edges, edges[1:], strict=False):
            if first < next_midnight and last > midnight and shade["range"] not in day.shades:
                day.shades.append(shade["range"])
    entries = [(instant_of(entry["start"]), row, entry) for row in found["items"] for entry in row["entries"]]
    for at, row, entry in sorted(entries, key=lambda it: it[0]):
        days[max(0, bisect_right(edges, at) - 1)].entries.append((row, entry))
    return days


@router.get("/calendar/occurrence")
def occurrence(
    request: Request, system: System, view: Latest, schedule: Name, time: Name, range: Filter = None
) -> Response:
    with system.store.reading() as transaction:
        entry = entry_at(transaction, view, schedule, range or "", instant(time) or 0, system.clock())
    if entry is None:
        raise NotFound("this is no longer on the calendar; load the calendar again")
    # `why` answers for all of a schedule's ranges at once.
    reasons = [entry["reason"]] if entry["reason"] else schedules.explain(schedule, time, system, view)["reasons"]
    own = [reason for reason in reasons if range and reason.startswith(f"{range}: ")]
    return render(request, "occurrence", schedule=schedule, range=range, entry=entry, reasons=own or reasons)
