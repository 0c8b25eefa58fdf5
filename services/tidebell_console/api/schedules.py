"""Schedules and their windows. Names go in the body or the query, since a name may hold a slash."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from schedule_core.times import parse_moment
from tidebell_catalog.catalog import View
from tidebell_console.access import Actor
from tidebell_console.api.common import Asking, Latest, Name, Paged, Search, System, instant, seconds
from tidebell_console.changes.commanding import send
from tidebell_console.errors import BadInput
from tidebell_console.reading import schedules as reading
from tidebell_console.reading.why import why
from tidebell_contracts import api, commands
from tidebell_contracts.events import SCHEDULES
from tidebell_contracts.ids import event_uid

router = APIRouter(tags=["schedules"])

_LOCAL = "A time without an offset is local to the schedule."


class OfSchedule(Asking):
    schedule: Name

    def asked_by(self, actor: str, view: View | None = None) -> dict[str, Any]:
        """With a view, the schedule must be in it. A window outlives its schedule, so moving one needs none."""
        if view:
            reading.defined(view, self.schedule)
        return {"schedule": self.schedule, "actor": actor, "reason": self.reason}

    def instant(self, view: View, text: str | None) -> float | None:
        return instant(text, (view.body("schedules", self.schedule) or {}).get("time_zone", "UTC"))


class OfRange(OfSchedule):
    range: Name | None = None

    def asked_by(self, actor: str, view: View | None = None) -> dict[str, Any]:
        return super().asked_by(actor, view) | {"range": self.range}


class RunningNow(OfRange):
    length: str | None = Field(None, alias="for", description="How long the window lasts, such as `10m`.")
    workflow: Name | None = Field(None, description="Start this workflow alone, a draft too.")


class Backfilling(OfRange):
    first: str = Field(alias="from", description=_LOCAL)
    last: str = Field(alias="to", description=_LOCAL)
    dry_run: bool = False


class Skipping(OfRange):
    start: str | None = Field(None, description=f"The window's start; the next if absent. {_LOCAL}")


class Closing(OfRange):
    window: Name | None = Field(None, description="The window's id, where several are open.")


class Extending(Closing):
    by: str | None = None
    until: str | None = Field(None, description=_LOCAL)


@router.get("/schedules")
def list_schedules(
    system: System, view: Latest, paging: Paged, name: Name | None = None, search: Search = None
) -> api.Page[api.Schedule]:
    with system.store.reading() as transaction:
        return reading.schedules(transaction, view, paging, name, search)


@router.get("/schedules/why")
def explain(schedule: Name, time: Name, system: System, view: Latest) -> api.Why:
    """Whether the schedule raised, or will raise, an event at that time, and what came of it."""
    with system.store.reading() as transaction:
        return why(transaction, view, schedule, time, system.clock())


@router.post("/schedules/run-now")
def run_now(body: RunningNow, system: System, view: Latest, actor: Actor) -> api.Answer:
    answer = send(
        system, commands.RunNow(**body.asked_by(actor, view), seconds=seconds(body.length), workflow=body.workflow)
    )
    answer["result"]["event_uid"] = event_uid(SCHEDULES, answer["result"]["event_id"])
    return answer


@router.post("/schedules/enable")
def enable(body: OfSchedule, system: System, view: Latest, actor: Actor) -> api.Answer:
    return send(system, commands.Switch(**body.asked_by(actor, view), enabled=True))


@router.post("/schedules/disable")
def disable(body: OfSchedule, system: System, view: Latest, actor: Actor) -> api.Answer:
    """The result's `waiting` has the first work items that wait on the schedule, and so go on waiting."""
    answer = send(system, commands.Switch(**body.asked_by(actor, view), enabled=False))
    with system.store.reading() as transaction:
        answer["result"]["waiting"] = reading.waiting_on(transaction, body.schedule)
    return answer


@router.post("/schedules/backfill")
def backfill(body: Backfilling, system: System, view: Latest, actor: Actor) -> api.Answer:
    first, last = body.instant(view, body.first) or 0, body.instant(view, body.last) or 0
    if not (day := parse_moment(body.last)).has_time:
        last = body.instant(view, f"{day} 23:59:59") or 0  # A date includes its whole day, as `ends` does.
    command = commands.Backfill(**body.asked_by(actor, view), first=first, last=last)
    if not body.dry_run:
        return send(system, command)
    with system.store.reading() as transaction:
        count = reading.backfill_count(transaction, view, command, system.clock())
    return api.Answer(message=f"Would raise {count:,} occurrence{'s' * (count != 1)}.", result={"count": count})


@router.get("/windows")
def list_open_windows(system: System, paging: Paged) -> api.Page[api.OpenWindow]:
    with system.store.reading() as transaction:
        return reading.open_windows(transaction, paging)


@router.post("/windows/skip")
def skip_window(body: Skipping, system: System, view: Latest, actor: Actor) -> api.Answer:
    return send(system, commands.SkipWindow(**body.asked_by(actor, view), start=body.instant(view, body.start)))


@router.post("/windows/extend")
def extend_window(body: Extending, system: System, view: Latest, actor: Actor) -> api.Answer:
    if (body.by is None) == (body.until is None):
        raise BadInput("give either by or until")
    length, until = seconds(body.by), body.instant(view, body.until)
    return send(system, commands.MoveEnd(**body.asked_by(actor), window_id=body.window, seconds=length, until=until))


@router.post("/windows/close")
def close_window(body: Closing, system: System, actor: Actor) -> api.Answer:
    return send(system, commands.MoveEnd(**body.asked_by(actor), window_id=body.window))
