"""The calendar, timetables, and previews of rules that are yet to be saved."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from tidebell_console.access import Actor, needs
from tidebell_console.api.common import Cursor, Latest, Name, Paged, Search, System, Written, midnights
from tidebell_console.api.definitions import Editing
from tidebell_console.changes.applying import apply
from tidebell_console.changes.editing import plan_timetable_edit
from tidebell_console.errors import BadInput
from tidebell_console.reading import definitions, previews, schedules
from tidebell_console.reading.calendar import calendar
from tidebell_console.reading.paging import Paging
from tidebell_contracts import api

router = APIRouter(tags=["calendar"])


class Previewing(BaseModel):
    rule: Written = Field(description="A schedule as in a definitions file, or with `timetable` a time range.")
    timetable: Name | None = None


class EditingTimetable(Editing):
    timetable: Name
    settings: Written | None = Field(None, description="All its keys but `ranges`. They stay as they are if absent.")
    ranges: dict[Name, Written | None] = Field({}, description="Ranges to add or replace; null deletes one.")


@router.get("/calendar")
def show_calendar(
    system: System,
    view: Latest,
    start: date,
    days: Annotated[int, Query(ge=1, le=42)] = 7,
    time_zone: Name = "UTC",
    schedule: Name | None = None,
    search: Search = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 25,
    cursor: Cursor = None,
) -> api.Calendar:
    """By today's definitions. `search` looks in schedules' names, or with `schedule` in those of its ranges."""
    edges = midnights(start, days, time_zone)
    with system.store.reading() as transaction:
        return calendar(transaction, view, edges, Paging(limit, cursor), system.clock(), schedule, search)


@router.get("/upcoming")
def list_upcoming(system: System, limit: Annotated[int, Query(ge=1, le=1000)] = 10) -> list[api.Upcoming]:
    """The next occurrence of each active schedule and range, the earliest first."""
    with system.store.reading() as transaction:
        return schedules.upcoming(transaction, limit)


@router.post("/previews", openapi_extra=needs("read"))
def preview(body: Previewing, system: System, view: Latest) -> api.Preview:
    """A rule in plain English, with its next ten times. Nothing is changed."""
    if body.timetable is None:
        return previews.of_written_schedule(view, body.rule, system.clock())
    return previews.of_written_range(view, body.timetable, body.rule, system.clock())


@router.get("/timetables/ranges")
def list_ranges(
    timetable: Name, system: System, view: Latest, paging: Paged, search: Search = None
) -> api.Page[api.TimeRange]:
    return definitions.ranges(view, timetable, paging, system.clock(), search)


@router.post("/timetables/edit", openapi_extra=needs("apply"))
def edit_timetable(body: EditingTimetable, system: System, actor: Actor) -> api.Applied:
    """Creates a timetable or changes parts of one, as an edit made in the console."""
    if body.settings is None and not body.ranges:
        raise BadInput("give settings or ranges")
    parts: tuple[Any, ...] = (body.base, body.timetable, body.settings, body.ranges)
    return apply(system, lambda v: plan_timetable_edit(v, *parts), "apply", actor, body.reason, dry_run=body.dry_run)
