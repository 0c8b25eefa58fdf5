"""Schedules and timetables, and the form that edits their rules."""

from datetime import datetime
from itertools import islice
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from schedule_core import Body
from schedule_core.bodies import DAY_KINDS, ORDINALS, listed, refs_in, weekdays_of
from schedule_core.times import MONTHS, WEEKDAYS
from tidebell_catalog.catalog import View
from tidebell_console.access import needs
from tidebell_console.api import calendar, schedules
from tidebell_console.api.common import Latest, Name, System
from tidebell_console.errors import NotFound
from tidebell_console.pages.rendering import Filter, Rows, render, url, zone_of
from tidebell_console.reading import definitions, previews
from tidebell_console.reading.paging import Paging, sorted_names
from tidebell_console.reading.schedules import defined

router = APIRouter()

MAX_CHOICES = 200


@router.get("/schedules")
def schedule_list(request: Request, system: System, view: Latest, paging: Rows, search: Filter = None) -> Response:
    return render(request, "schedules", page=schedules.list_schedules(system, view, paging, None, search))


@router.get("/schedules/show")
def schedule(
    request: Request, name: Name, system: System, view: Latest, revision: int | None = None, against: int | None = None
) -> Response:
    return render(
        request,
        "schedule",
        schedule=schedules.list_schedules(system, view, Paging(), name)["items"][0],
        preview=previews.of_schedule(defined(view, name), system.clock()),
        intended=view.intended(name).describe(),
        definition=definitions.detail(view, "schedules", name, revision, against),
        pending=definitions.existing(view, "schedules", name).pending,
    )


@router.get("/schedules/run-now", openapi_extra=needs("operate"))
def run_now(request: Request, name: Name, view: Latest) -> Response:
    return render(
        request,
        "run_now",
        name=name,
        ranges=[lane.range for lane in defined(view, name).lanes()[:1000] if lane.range],
        users=sorted(set(islice(view.users(name), 20))),
        workflows=sorted_names(view, "workflows")[:MAX_CHOICES],
    )


@router.get("/schedules/edit", openapi_extra=needs("apply"))
def edit_schedule(request: Request, system: System, view: Latest, name: Filter = None) -> Response:
    zone = zone_of(request)
    body = {"every": "1h", "starts": _today(request, system.clock()), "time_zone": zone.key}
    if name:
        entry = definitions.existing(view, "schedules", name)
        body = entry.pending or entry.body or {}
    waits = bool(name and not body.get("always_active") and view.in_use(name))
    return _form(request, view, body, name=name, timetable=None, waits=waits)


@router.get("/timetables/show")
def timetable(
    request: Request, name: Name, system: System, view: Latest, paging: Rows, search: Filter = None
) -> Response:
    return render(
        request,
        "timetable",
        page=calendar.list_ranges(name, system, view, paging, search),
        definition=definitions.summary(view, "timetables", name),
        body=view.body("timetables", name),
        base=view.version,
    )


@router.get("/timetables/edit", openapi_extra=needs("apply"))
def edit_timetable(request: Request, view: Latest, name: Filter = None) -> Response:
    body = definitions.existing(view, "timetables", name).body if name else {"time_zone": zone_of(request).key}
    return render(request, "timetable_form", name=name, body=body, base=view.version if name else 0)


@router.get("/timetables/range", openapi_extra=needs("apply"))
def edit_range(request: Request, timetable: Name, system: System, view: Latest, name: Filter = None) -> Response:
    ranges = (definitions.existing(view, "timetables", timetable).body or {}).get("ranges", {})
    if name and name not in ranges:
        raise NotFound(f"the timetable {timetable!r} has no written range {name!r}")
    body = ranges[name] if name else {"weekly": {"days": ["saturday"]}, "at": "22:00", "duration": "4h"}
    if isinstance(body, list):
        return RedirectResponse(url("/timetables/yaml", name=timetable), 303)
    return _form(request, view, body, name=name, timetable=timetable, waits=False)


def _today(request: Request, now: float) -> str:
    return datetime.fromtimestamp(now, zone_of(request)).date().isoformat()


def _form(request: Request, view: View, body: Body, **values: Any) -> Response:
    """The form's fields are named for the body's keys, and it has one for every key, so that an edit loses nothing."""
    timetables = sorted_names(view, "timetables")[:MAX_CHOICES]
    ranges = (
        {"timetable": name, "range": range_name}
        for name in timetables
        for range_name in (view.body("timetables", name) or {}).get("ranges", {})
    )
    choices: list[Any] = [*timetables, *islice(ranges, MAX_CHOICES)]
    for ref in (ref for _, refs in refs_in(body) for ref in refs):
        choices += [ref] * (ref not in choices)
    return render(
        request,
        "rule_form",
        body=body,
        base=view.version if values["name"] else 0,
        choices=choices,
        days=[WEEKDAYS[day] for day in weekdays_of(body.get("weekly", {}).get("days", ["monday"]))],
        words={"weekdays": WEEKDAYS, "months": MONTHS, "ordinals": list(ORDINALS), "day_kinds": list(DAY_KINDS)},
        listed=listed,
        **values,
    )
