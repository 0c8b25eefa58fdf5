"""What is going on: the overview, events and work items."""

from datetime import date
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BeforeValidator

from tidebell_console.api import calendar, events, schedules, work_items
from tidebell_console.api.common import Latest, Name, System, midnights
from tidebell_console.errors import NotFound
from tidebell_console.pages.graph import draw
from tidebell_console.pages.rendering import Filter, Rows, render, zone_of
from tidebell_console.reading import system as reading
from tidebell_console.reading.paging import Paging
from tidebell_console.reading.work_items import with_ids
from tidebell_contracts import api
from tidebell_contracts.events import MISSED
from tidebell_contracts.times import rfc3339
from tidebell_contracts.work_item_facts import State
from tidebell_runtime.service import Runtime

router = APIRouter()

SHOWN = 8
STEPS_SHOWN = 200

_blank_is_none = BeforeValidator(lambda text: text or None)
Day = Annotated[date | None, _blank_is_none]


async def _days(request: Request, since: Day = None, until: Day = None) -> dict[str, Any]:
    """Whole days of the reader's zone."""
    zone = zone_of(request).key
    return {
        "since": since and rfc3339(midnights(since, 0, zone)[0]),
        "until": until and rfc3339(midnights(until, 1, zone)[1] - 1e-6),
    }


Days = Annotated[dict[str, Any], Depends(_days)]


@router.get("/")
def overview(request: Request, system: System) -> Response:
    few = Paging(SHOWN)
    ended = [it for s in ("failed", "skipped") for it in work_items.list_work_items(system, few, s)["items"]]
    return render(
        request,
        "overview",
        status=reading.status(system),
        windows=schedules.list_open_windows(system, few),
        holds=work_items.list_holds(system, Paging(5 * SHOWN)),
        upcoming=calendar.list_upcoming(system, 5),
        failed=sorted(ended, key=lambda item: item["ended_at"] or "", reverse=True)[:SHOWN],
        missed=events.list_events(system, Paging(SHOWN // 2), MISSED)["items"],
    )


@router.get("/windows")
def window_list(request: Request, system: System, paging: Rows) -> Response:
    page = schedules.list_open_windows(system, paging)
    return render(request, "rows", title="Open windows", rows="window_rows.html", page=page, windows=page)


@router.get("/holds")
def hold_list(request: Request, system: System, paging: Rows) -> Response:
    page = work_items.list_holds(system, paging)
    return render(request, "rows", title="Computers in maintenance", rows="hold_rows.html", page=page, holds=page)


@router.get("/events")
def event_list(
    request: Request,
    system: System,
    paging: Rows,
    days: Days,
    type: Filter = None,
    schedule: Filter = None,
    range: Filter = None,
) -> Response:
    page = events.list_events(system, paging, type, schedule, range, **days)
    return render(request, "events", page=page, work_items=_work_items_of(system, page["items"], 3))


@router.get("/events/{uid}")
def event(request: Request, uid: Name, system: System, awaited: bool = False) -> Response:
    """Run Now comes here with `awaited`, which may be before its event is matched."""
    try:
        found = events.show_event(uid, system)
    except NotFound:
        if not awaited:
            raise
        return render(request, "event", entry=None)
    return render(request, "event", entry=found, work_items=_work_items_of(system, [found], 100))


def _work_items_of(system: Runtime, entries: list[api.Event], most: int) -> dict[str, api.WorkItem]:
    ids = [item_id for entry in entries for item_id in entry["started"][:most] + entry["woke"][:most]]
    with system.store.reading() as transaction:
        return {item["id"]: item for item in with_ids(transaction, ids)}


@router.get("/work-items")
def work_item_list(
    request: Request,
    system: System,
    paging: Rows,
    days: Days,
    state: Annotated[State | None, _blank_is_none] = None,
    workflow: Filter = None,
    range: Filter = None,
) -> Response:
    page = work_items.list_work_items(system, paging, state, workflow, range, **days)
    return render(request, "work_items", page=page, states=get_args(State), state=state)


@router.get("/work-items/{id}")
def work_item(request: Request, id: Name, system: System, view: Latest) -> Response:
    item = work_items.show_work_item(id, system, 10**6)
    workflow = view.catalog.workflow(item["workflow"], item["revision"])
    return render(
        request,
        "work_item",
        item=item,
        steps=item["steps"][-STEPS_SHOWN:],
        graph=draw(workflow, item),
        resumable=[step.id for step in workflow.main],
    )
