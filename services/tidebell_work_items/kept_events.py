"""The events that the service has taken in: kept to know a repeat, and for waits that begin after them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

import orjson
from pydantic import TypeAdapter

from schedule_core import END
from tidebell_catalog.catalog import Catalog
from tidebell_contracts import events
from tidebell_contracts.commands import HandleEvent
from tidebell_contracts.ids import event_uid
from tidebell_contracts.times import instant_of
from tidebell_runtime.store import Row, Transaction
from tidebell_work_items import tables
from tidebell_work_items.core import keys
from tidebell_work_items.core.waking import Arrival, window_opened

COMMAND = TypeAdapter(HandleEvent)
OPEN_WINDOWS_LOOKED_FOR = 5000


def keep(transaction: Transaction, commands: Iterable[HandleEvent], catalog: Catalog) -> list[Arrival]:
    """Gives those that are new."""
    fresh: dict[str, HandleEvent] = {}
    for command in commands:
        fresh.setdefault(event_uid(command.event["source"], command.event["id"]), command)
    for (uid,) in transaction.run("SELECT uid FROM events WHERE uid IN (*)", list(fresh)):
        del fresh[uid]
    arrivals = [Arrival(uid, command, keys.of_event(command.event, catalog.shapes)) for uid, command in fresh.items()]
    numbered = list(enumerate(arrivals, (transaction.one("SELECT max(number) FROM events") or 0) + 1))
    transaction.insert(tables.events, [_row(number, arrival) for number, arrival in numbered])
    transaction.insert(tables.event_keys, [(k, a.command.logged_at, number) for number, a in numbered for k in a.keys])
    for event in (command.event for command in fresh.values() if command.event["type"] == events.WINDOW_MOVED):
        end, previous = instant_of(event["data"]["time_range_end"]), instant_of(event["data"]["previous_end"])
        transaction.insert(tables.moved_windows, [(event["data"]["window_id"], end, max(end, previous))], replace=True)
    return arrivals


class Past:
    """For each key, the events that the log took from that key's instant on, in the log's order."""

    def __init__(self, transaction: Transaction, since_by_key: Mapping[str, float]) -> None:
        self._transaction = transaction
        self._commands: dict[str, HandleEvent] = {}
        self.uids: dict[str, list[str]] = {}
        # Keys that look back about as far share a query, so that one old wait doesn't make a busy key read its past.
        by_hour: dict[float, list[str]] = {}
        for key, since in since_by_key.items():
            by_hour.setdefault(since // 3600, []).append(key)
        sql = """SELECT k.key, e.uid FROM event_keys k JOIN events e ON e.number = k.number
                 WHERE k.key IN (*) AND k.logged_at >= ? ORDER BY k.key, k.logged_at, k.number"""
        for group in by_hour.values():
            for key, uid in transaction.run(sql, group, min(since_by_key[key] for key in group)):
                self.uids.setdefault(key, []).append(uid)
        self._read([uids[0] for uids in self.uids.values()])

    def arrivals(self, key: str, uids: list[str]) -> Iterator[Arrival]:
        """Read in growing pages, since the first is usually the one."""
        for index, uid in enumerate(uids):
            if uid not in self._commands:
                self._read(uids[index : 2 * index + 1])
            yield Arrival(uid, self._commands[uid], {key})

    def _read(self, uids: list[str]) -> None:
        rows = self._transaction.run("SELECT uid, command FROM events WHERE uid IN (*)", uids) if uids else []
        self._commands |= {uid: COMMAND.validate_json(command) for uid, command in rows}


def owes_an_end(transaction: Transaction, catalog: Catalog, schedule: str, range_name: str | None) -> bool:
    where = "schedule = ?" + " AND time_range = ?" * bool(range_name)
    sql = f"SELECT command FROM events WHERE {where} ORDER BY number DESC LIMIT ?"
    ended = set()
    for (text,) in transaction.run(sql, *filter(None, (schedule, range_name)), OPEN_WINDOWS_LOOKED_FOR):
        command = COMMAND.validate_json(text)
        data, window = command.event["data"], window_opened(command, catalog)
        if window and window.closes and not data["manual"] and window.id not in ended:
            return True
        if data.get("event_type") == END:
            ended.add(data.get("window_id"))
    return False


def moved_ends(transaction: Transaction) -> Callable[[], dict[str, float]]:
    """Read once, and only if some work item asks."""
    sql = "SELECT window_id, window_end FROM moved_windows"
    return cache(lambda: {window_id: end for window_id, end in transaction.run(sql)})  # noqa: C416


def _row(number: int, arrival: Arrival) -> Row:
    event, logged_at = arrival.command.event, arrival.command.logged_at
    data = event["data"] if event["type"] in events.DATA else {}
    time = instant_of(text) if (text := event.get("time")) else logged_at
    where = data.get("schedule_name"), data.get("time_range_name")
    return number, arrival.uid, logged_at, time, event["type"], *where, orjson.dumps(arrival.command).decode()
