"""Schedules as they stand: active or not and because of whom, their open windows, and what a backfill would raise."""

from itertools import islice

import orjson

from schedule_core import Schedule
from tidebell_catalog.catalog import View
from tidebell_catalog.problems import unknown
from tidebell_console.errors import NotFound, Refused
from tidebell_console.reading.paging import Paging, by_name, time_of
from tidebell_console.reading.work_items import ids_of
from tidebell_contracts import api, commands
from tidebell_contracts.schedule_facts import EndOwed
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Transaction
from tidebell_schedules import ledger, requests
from tidebell_schedules.raising import Raising
from tidebell_work_items.core import keys
from tidebell_work_items.ledger import filed_under

SHOWN = 20


def defined(view: View, name: str) -> Schedule:
    schedule: Schedule | None = view.schedule(name)
    if schedule is None:
        raise NotFound(unknown("schedule", name, view.names("schedules")))
    return schedule


def schedules(transaction: Transaction, view: View, paging: Paging, name: str | None = None) -> api.Page[api.Schedule]:
    def describe(names: list[str]) -> list[api.Schedule]:
        states = ledger.states(transaction, names, whole=False)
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

    return by_name(view.names("schedules") if name is None else [name], paging, describe)


def waiting_on(transaction: Transaction, name: str) -> list[str]:
    return ids_of(transaction, filed_under(transaction, keys.AWAITS + name, SHOWN))


def open_windows(transaction: Transaction, paging: Paging) -> api.Page[api.OpenWindow]:
    sql = """SELECT schedule, timetable, time_range, window_id, fact FROM timers
             WHERE is_cursor = 0 AND (schedule, timetable, time_range, window_id) > (?, ?, ?, ?)
             ORDER BY schedule, timetable, time_range, window_id LIMIT ?"""
    rows = transaction.run(sql, *[*(paging.cursor or "").split("\t"), "", "", ""][:4], paging.limit + 1)
    windows = [(row[0], EndOwed(**orjson.loads(row[4]))) for row in rows[: paging.limit]]
    items = [
        api.OpenWindow(
            id=w.window_id,
            schedule=name,
            range=w.range,
            start=rfc3339(w.start),
            end=rfc3339(w.end),
            manual=w.manual,
            held=w.held,
        )
        for name, w in windows
    ]
    return api.Page(items=items, next="\t".join(rows[paging.limit - 1][:4]) if len(rows) > paging.limit else None)


def backfill_count(transaction: Transaction, view: View, command: commands.Backfill, now: float) -> int:
    name = command.schedule
    raising = Raising(ledger.states(transaction, [name], whole=True)[name], view.catalog, view.version, now)
    raised = {fact.event_id for fact in ledger.raised_between(transaction, name, command.first - 1, command.last)}
    try:
        return len(requests.unraised(raising, defined(view, name), command, raised))
    except requests.Refused as refusal:
        raise Refused(str(refusal)) from None
