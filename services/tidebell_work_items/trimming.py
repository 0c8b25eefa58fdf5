"""Keeps the tables quick: drops what is no longer needed, all of which the log keeps, and ages the indexes."""

import math

from tidebell_catalog.catalog import Catalog
from tidebell_contracts.events import SCHEDULED
from tidebell_runtime.store import Row, Transaction
from tidebell_work_items import kept_events, tables
from tidebell_work_items.core import keys
from tidebell_work_items.core.waking import CLOCK_SLACK_SECONDS

RECORDS_TO_AN_AGE = 50_000

_LIVE = ["queued", "running", "waiting"]


def trim_events(transaction: Transaction, catalog: Catalog, before: float, limit: int) -> bool:
    """Spares an event while an older work item lives whose workflow waits for that type."""
    spared: dict[str | None, float] = {}
    oldest = before
    for workflow, revision, caused_at in _live_since(transaction, before + CLOCK_SLACK_SECONDS):
        oldest = min(oldest, since := caused_at - CLOCK_SLACK_SECONDS)
        for kind in _awaited_types(catalog, workflow, revision):
            spared[kind] = min(since, spared.get(kind, math.inf))
    transaction.run("DELETE FROM moved_windows WHERE matters_until < ?", oldest)
    before = min(before, spared.pop(None, before))
    more = _drop(transaction, catalog, "NOT type IN (*)", list(spared), before, limit)
    for kind, since in spared.items():
        more |= _drop(transaction, catalog, "type = ?", kind, min(since, before), limit)
    return more


def _live_since(transaction: Transaction, instant: float) -> list[Row]:
    """Each revision with a live work item from before then, and its earliest. Usually the first of each state tells."""
    first = "SELECT caused_at FROM work_items WHERE state = ? ORDER BY number LIMIT 1"
    if all((transaction.one(first, state) or instant) >= instant for state in _LIVE):
        return []
    sql = """SELECT workflow, revision, min(caused_at) FROM work_items WHERE state IN (*) AND caused_at < ?
             GROUP BY workflow, revision"""
    return transaction.run(sql, _LIVE, instant)


def _awaited_types(catalog: Catalog, name: str, revision: int) -> set[str | None]:
    """None stands for any."""
    workflow = catalog.workflow(name, revision)
    scheduled = any(step.spec.do == "wait_for_scheduled_event" for step in workflow.steps.values())
    return {kind for kind, _ in workflow.shapes} | ({SCHEDULED} if scheduled else set())


def _drop(transaction: Transaction, catalog: Catalog, test: str, value: object, before: float, limit: int) -> bool:
    oldest = f"SELECT number, uid, logged_at, command FROM events WHERE {test} ORDER BY number LIMIT ?"
    rows = transaction.run(f"SELECT * FROM ({oldest}) e WHERE logged_at < ?", value, limit, before)
    if rows:
        events = [(number, at, kept_events.COMMAND.validate_json(command).event) for number, _, at, command in rows]
        filed = [(key, at, number) for number, at, event in events for key in keys.of_event(event, catalog.shapes)]
        transaction.delete(tables.event_keys, filed)
        sql, times = "DELETE FROM wakes WHERE logged_at BETWEEN ? AND ? AND uid IN (*)", [row[2] for row in rows]
        transaction.run(sql, min(times), max(times), [row[1] for row in rows])
        transaction.run("DELETE FROM events WHERE number IN (*)", [row[0] for row in rows])
    return len(rows) == limit


def prune_work_items(transaction: Transaction, before: float, limit: int) -> bool:
    sql = "SELECT number FROM work_items WHERE created_at < ? AND ended_at < ? LIMIT ?"
    if numbers := [number for (number,) in transaction.run(sql, before, before, limit)]:
        transaction.run("DELETE FROM work_item_history WHERE number IN (*)", numbers)
        transaction.run("DELETE FROM work_items WHERE number IN (*)", numbers)
    return len(numbers) == limit


def age(transaction: Transaction, records: int, last: int | None) -> int:
    """On SQLite, once in so many records read or written. Gives what to pass as `last` the next time."""
    if (period := records // RECORDS_TO_AN_AGE) != last and last is not None:
        for table in (tables.work_items, tables.events):
            # Without OR FAIL, SQLite would keep a copy in memory of every page that this changes.
            transaction.run(f"UPDATE OR FAIL {table.name} SET age = {tables.OLD} WHERE age = {tables.YOUNG}")
    return period
