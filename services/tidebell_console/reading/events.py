"""The events that the work-item service has taken in, with the work items that each started or woke."""

from collections import defaultdict

import orjson

from tidebell_console.errors import NotFound
from tidebell_console.reading.paging import Paging, Period, numbered
from tidebell_contracts import api
from tidebell_contracts.ids import work_item_id
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Row, Transaction
from tidebell_work_items.tables import ANY_AGE

MAX_WOKEN = 100

_SELECT = "SELECT number, uid, logged_at, command FROM events"
# The subquery ends the reading of an event's wakes at the last that is shown. SQLite keeps a CROSS JOIN's order.
_WOKEN = """SELECT e.uid, i.id FROM events e CROSS JOIN wakes w CROSS JOIN work_items i
            WHERE e.number IN (*) AND w.logged_at = e.logged_at AND w.uid = e.uid AND i.number = w.number
            AND w.number <= (SELECT max(number) FROM (
                SELECT number FROM wakes WHERE logged_at = e.logged_at AND uid = e.uid ORDER BY number LIMIT ?) shown)
            ORDER BY w.number"""


def events(
    transaction: Transaction,
    paging: Paging,
    kind: str | None = None,
    schedule: str | None = None,
    range_name: str | None = None,
    since: float | None = None,
    until: float | None = None,
) -> api.Page[api.Event]:
    tests = {"type": kind, "schedule": schedule, "time_range": range_name}
    rows, cursor = numbered(transaction, _SELECT, tests, Period("time", since, until), paging)
    return api.Page(items=_described(transaction, rows), next=cursor)


def event(transaction: Transaction, uid: str) -> api.Event:
    if not (rows := transaction.run(f"{_SELECT} WHERE {ANY_AGE} AND uid = ?", uid)):
        raise NotFound(f"no event {uid} is kept, or it has yet to be matched; `tidebell events` lists them")
    return _described(transaction, rows)[0]


def _described(transaction: Transaction, rows: list[Row]) -> list[api.Event]:
    woke: dict[str, list[str]] = defaultdict(list)
    for uid, item_id in transaction.run(_WOKEN, [row[0] for row in rows], MAX_WOKEN):
        woke[uid].append(item_id)
    return [
        api.Event(
            uid=uid,
            cursor=str(number),
            logged_at=rfc3339(logged_at),
            event=(command := orjson.loads(text))["event"],
            started=[work_item_id(uid, start["workflow"]) for start in command["starts"]],
            woke=woke[uid],
        )
        for number, uid, logged_at, text in rows
    ]
