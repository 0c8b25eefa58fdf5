"""Schedules as they stand: active or not and because of whom, their open windows, and what a backfill would raise."""

from itertools import islice

from msgspec.json import decode

from schedule_core import Schedule
from tidebell_catalog.catalog import View
from tidebell_catalog.problems import unknown
from tidebell_console.errors import NotFound, Refused
from tidebell_console.reading.paging import Paging, by_name, sorted_names, time_of
from tidebell_contracts import api, commands
from tidebell_contracts.ids import occurrence_id
from tidebell_contracts.schedule_facts import EndOwed
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Transaction
from tidebell_schedules import ledger, requests
from tidebell_schedules.raising import Raising
from tidebell_work_items.core import keys
from tidebell_work_items.filing import Filing
from tidebell_work_items.ledger import Ledger

SHOWN = 20


def defined(view: View, name: str) -> Schedule:
    schedule: Schedule | None = view.schedule(name)
    if schedule is None:
        raise NotFound(f"{unknown('schedule', name, sorted_names(view, 'schedules'))} `tidebell status` lists them.")
    return schedule


def schedules(
    transaction: Transaction, view: View, paging: Paging, name: str | None = None, search: str | None = None
) -> api.Page[api.Schedule]:
    def describe(names: list[str]) -> list[api.Schedule]:
        states = ledger.Ledger(transaction).states(names, whole=False)
        sql = "SELECT schedule, min(due) FROM timers WHERE schedule IN (*) GROUP BY schedule"
        coming = {row[0]: row[1] for row in transaction.run(sql, names)}
        return [
            api.Schedule(
                name=name,
                rule=(schedule := defined(view, name)).describe(),
                time_zone=schedule.zone.key,
                active=states[name].status.active,
                enabled=states[name].status.enabled,
                always_active=(view.body("schedules", name) or {}).get("always_active", False),
                used_by=sorted(set(islice(view.users(name), SHOWN))),
                waiting=waiting_on(transaction, name) if states[name].status.awaited else [],
                pending=name in view.pending,
                next=time_of(coming.get(name)),
            )
            for name in names
        ]

    return by_name(sorted_names(view, "schedules") if name is None else [name], paging, describe, search)


def upcoming(transaction: Transaction, limit: int) -> list[api.Upcoming]:
    sql = """SELECT schedule, timetable, time_range, due FROM timers WHERE due IS NOT NULL AND is_cursor = 1
             ORDER BY due, is_cursor, time_range LIMIT ?"""
    rows = transaction.run(sql, limit)
    states = ledger.Ledger(transaction).states([row[0] for row in rows], whole=False)
    return [
        api.Upcoming(time=rfc3339(due), schedule=name, range=range_name or None)
        for name, timetable, range_name, due in rows
        if occurrence_id(name, timetable, range_name, due) not in states[name].status.dropped
    ]


def waiting_on(transaction: Transaction, name: str) -> list[str]:
    return Ledger(transaction).ids_of(Filing(transaction).under(keys.AWAITS + name, SHOWN))


def open_windows(transaction: Transaction, paging: Paging) -> api.Page[api.OpenWindow]:
    sql = """SELECT schedule, timetable, time_range, window_id, fact FROM timers
             WHERE is_cursor = 0 AND (schedule, timetable, time_range, window_id) > (?, ?, ?, ?)
             ORDER BY schedule, timetable, time_range, window_id LIMIT ?"""
    rows = transaction.run(sql, *[*(paging.cursor or "").split("\t"), "", "", ""][:4], paging.limit + 1)
    items = [_window(row[0], row[4]) for row in rows[: paging.limit]]
    return api.Page(items=items, next="\t".join(rows[paging.limit - 1][:4]) if len(rows) > paging.limit else None)


def _window(name: str, text: str) -> api.OpenWindow:
    it = decode(text, type=EndOwed)
    start, end = rfc3339(it.start), rfc3339(it.end)
    return api.OpenWindow(
        id=it.window_id, schedule=name, range=it.range, start=start, end=end, manual=it.manual, held=it.held
    )


def backfill_count(transaction: Transaction, view: View, command: commands.Backfill, now: float) -> int:
    name = command.schedule
    raising = Raising(ledger.Ledger(transaction).states([name], whole=True)[name], view.catalog, view.version, now)
    raised = {
        fact.event_id for fact in ledger.Ledger(transaction).raised_between(name, command.first - 1, command.last)
    }
    try:
        return len(requests.unraised(raising, defined(view, name), command, raised))
    except commands.Refused as refusal:
        raise Refused(str(refusal)) from None
