"""Drops what is no longer needed from the tables. The log keeps all of it."""

from tidebell_catalog.catalog import Catalog
from tidebell_runtime.store import Transaction
from tidebell_work_items import kept_events, tables
from tidebell_work_items.core import keys
from tidebell_work_items.core.waits import CLOCK_SLACK_SECONDS

_LIVE = ("queued", "running", "waiting")


def trim_events(transaction: Transaction, catalog: Catalog, before: float, limit: int) -> bool:
    """Spares the events since the oldest live work item's own, any of which it might yet wait for."""
    for state in _LIVE:
        caused_at = transaction.one("SELECT caused_at FROM work_items WHERE state = ? ORDER BY number LIMIT 1", state)
        before = before if caused_at is None else min(before, caused_at - CLOCK_SLACK_SECONDS)
    transaction.run("DELETE FROM moved_windows WHERE matters_until < ?", before)
    oldest = "SELECT number, uid, logged_at, command FROM events ORDER BY number LIMIT ?"
    rows = transaction.run(f"SELECT * FROM ({oldest}) e WHERE logged_at < ?", limit, before)
    if rows:
        events = [(number, at, kept_events.COMMAND.validate_json(command).event) for number, _, at, command in rows]
        filed = [(key, at, number) for number, at, event in events for key in keys.of_event(event, catalog.shapes)]
        transaction.delete(tables.event_keys, filed)
        transaction.run("DELETE FROM wakes WHERE uid IN (*)", [row[1] for row in rows])
        transaction.run("DELETE FROM events WHERE number IN (*)", [row[0] for row in rows])
    return len(rows) == limit


def prune_work_items(transaction: Transaction, before: float, limit: int) -> bool:
    sql = "SELECT number FROM work_items WHERE created_at < ? AND ended_at < ? LIMIT ?"
    if numbers := [number for (number,) in transaction.run(sql, before, before, limit)]:
        transaction.run("DELETE FROM work_item_history WHERE number IN (*)", numbers)
        transaction.run("DELETE FROM work_items WHERE number IN (*)", numbers)
    return len(numbers) == limit
