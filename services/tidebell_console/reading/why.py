"""Why a schedule did or did not raise an event at some time, from its history, and what came of the event."""

from collections.abc import Iterator

from msgspec.json import decode

from schedule_core import Schedule, parse_instant
from tidebell_catalog.catalog import View
from tidebell_console.errors import BadInput, NotFound
from tidebell_console.reading import events, schedules, work_items
from tidebell_contracts import api
from tidebell_contracts.events import SCHEDULES
from tidebell_contracts.ids import event_uid
from tidebell_contracts.schedule_facts import NotRaised, Raised, Status, StatusChanged
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Transaction
from tidebell_schedules import ledger

MAX_REASONS = 50


def why(transaction: Transaction, view: View, name: str, time: str, now: float) -> api.Why:
    latest_defined = _last_defined(view, name)
    try:
        at = parse_instant(time, latest_defined.zone)
    except ValueError as error:
        raise BadInput(str(error)) from None
    raised = ledger.Ledger(transaction).raised_between(name, at, at + 0.999)
    reasons = [_outcome(transaction, fact) for fact in raised[:MAX_REASONS]]
    sql = "SELECT fact FROM schedule_history WHERE schedule = ? AND kind = 'status_changed' AND time < ?"
    latest = transaction.one(f"{sql} ORDER BY time DESC, sequence DESC LIMIT 1", name, at)
    status = decode(latest, type=StatusChanged).status if latest else Status()
    then: Schedule | None = view.catalog.at(status.catalog).schedule(name)
    verdict = (then or latest_defined).why(time)
    passed_over = list(_passed_over(transaction, name, at, then)) if then and verdict.fires else []
    reasons += passed_over
    if reasons:
        fires = bool(raised)
    elif not verdict.fires:
        fires, reasons = False, [verdict.reason]
    elif then is None or not status.enabled or not status.active:
        state = "not defined" if then is None else "disabled" if not status.enabled else "inactive"
        detail = ": it was not always_active, and no workflow in production named it" * (state == "inactive")
        fires, reasons = False, [f"the schedule {'is' if at > now else 'was'} {state}{detail}"]
    elif at > now:
        fires, reasons = True, [verdict.reason]
    else:
        fires, reasons = False, [f"{verdict.reason}; but the history has no such event, so it is late or was dropped"]
    return api.Why(schedule=name, time=rfc3339(at), defined=bool(then or raised), fires=fires, reasons=reasons)


def _last_defined(view: View, name: str) -> Schedule:
    """A schedule that was deleted still has a past."""
    versions = [version for version, entry in view.catalog.history("schedules", name) if entry.body]
    return schedules.defined(view.catalog.at(versions[-1]) if versions and not view.schedule(name) else view, name)


def _passed_over(transaction: Transaction, name: str, at: float, schedule: Schedule) -> Iterator[str]:
    sql = "SELECT fact FROM schedule_history WHERE schedule = ? AND kind = 'not_raised' AND time >= ? ORDER BY time"
    stretches = (decode(text, type=NotRaised) for (text,) in transaction.run(f"{sql} LIMIT 10000", name, at))
    ranges = {lane.range for lane in schedule.lanes() if schedule.count(lane, at - 1, at)}
    for fact in stretches:
        if fact.first <= at and fact.cause != "blocked" and fact.range in ranges:
            what = f"missed: {fact.reason}" if fact.cause == "missed" else fact.reason
            yield f"{fact.range}: {what}" if fact.range else what


def _outcome(transaction: Transaction, fact: Raised) -> str:
    what = f"{fact.range}: " * bool(fact.range) + f"raised {fact.event_type}" + " by hand" * fact.manual
    try:
        event = events.event(transaction, event_uid(SCHEDULES, fact.event_id))
    except NotFound:
        return f"{what}; the event has yet to be matched, or is no longer kept"
    results = [
        f"started {item['workflow']} as {item['id']}, {item['state']}" + f" ({item['reason']})" * bool(item["reason"])
        for item in work_items.with_ids(transaction, event["started"][:MAX_REASONS])
    ]
    results += [f"woke {item_id}" for item_id in event["woke"]]
    return f"{what}; " + ("; ".join(results) or "matched by nothing")
