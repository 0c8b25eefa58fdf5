"""The events that the service has taken in: kept to know a repeat, and for waits that begin after them."""

from collections.abc import Iterable, Iterator, Mapping

from pydantic import TypeAdapter

from schedule_core import END
from tidebell_catalog.catalog import Catalog
from tidebell_contracts import events
from tidebell_contracts.commands import HandleEvent
from tidebell_contracts.ids import event_uid
from tidebell_contracts.structs import to_json
from tidebell_contracts.times import instant_of
from tidebell_runtime.store import Row, Transaction
from tidebell_work_items import tables
from tidebell_work_items.core import keys
from tidebell_work_items.core.waking import Arrival, window_opened

COMMAND = TypeAdapter(HandleEvent)
OPEN_WINDOWS_LOOKED_FOR = 5000


class KeptEvents:
    def __init__(self, transaction: Transaction, age: int = tables.YOUNG) -> None:
        self._age = age
        self._transaction = transaction
        self._commands: dict[str, HandleEvent] = {}
        self._moved_ends: dict[str, float] | None = None
        self._owing: dict[tuple[str, str | None], bool] = {}

    def keep(self, commands: Iterable[HandleEvent], catalog: Catalog) -> list[Arrival]:
        """Gives those that are new."""
        fresh: dict[str, HandleEvent] = {}
        for command in commands:
            fresh.setdefault(event_uid(command.event["source"], command.event["id"]), command)
        for uid in self.known(list(fresh)):
            del fresh[uid]
        arrivals = [Arrival(uid, it, keys.of_event(it.event, catalog.shapes)) for uid, it in fresh.items()]
        self._write(arrivals)
        for data in [it.event["data"] for it in fresh.values() if it.event["type"] == events.WINDOW_MOVED]:
            end, previous = instant_of(data["time_range_end"]), instant_of(data["previous_end"])
            self._transaction.insert(tables.moved_windows, [(data["window_id"], end, max(end, previous))], replace=True)
            self._moved_ends = None
        self._owing.clear()
        return arrivals

    def past(self, since_by_key: Mapping[str, float]) -> dict[str, list[str]]:
        """For each key that has any, the uids of the events that the log took from its instant on, in that order."""
        # Keys that look back about as far share a query, so that one old wait doesn't make a busy key read its past.
        by_hour: dict[float, list[str]] = {}
        for key, since in since_by_key.items():
            by_hour.setdefault(since // 3600, []).append(key)
        sql = """SELECT k.key, e.uid FROM event_keys k JOIN events e ON e.number = k.number
                  WHERE k.key IN (*) AND k.logged_at >= ? ORDER BY k.key, k.logged_at, k.number"""
        found: dict[str, list[str]] = {}
        for group in by_hour.values():
            for key, uid in self._transaction.run(sql, group, min(since_by_key[key] for key in group)):
                found.setdefault(key, []).append(uid)
        self._read([uids[0] for uids in found.values()])
        return found

    def arrivals(self, key: str, uids: list[str]) -> Iterator[Arrival]:
        """Read in growing pages, since the first is usually the one."""
        for index, uid in enumerate(uids):
            if uid not in self._commands:
                self._read(uids[index : 2 * index + 1])
            yield Arrival(uid, self._commands[uid], {key})

    def owes_an_end(self, catalog: Catalog, schedule: str, range_name: str | None) -> bool:
        if (owes := self._owing.get((schedule, range_name))) is None:
            owes = self._owing[schedule, range_name] = _has_open_window(self._newest(schedule, range_name), catalog)
        return owes

    def moved_ends(self) -> dict[str, float]:
        if self._moved_ends is None:
            rows = self._transaction.run("SELECT window_id, window_end FROM moved_windows")
            self._moved_ends = {row[0]: row[1] for row in rows}
        return self._moved_ends

    def known(self, uids: list[str]) -> list[str]:
        sql = f"SELECT uid FROM events WHERE {tables.ANY_AGE} AND uid IN (*)"
        return [uid for (uid,) in self._transaction.run(sql, uids)]

    def _write(self, arrivals: list[Arrival]) -> None:
        transaction = self._transaction
        numbered = list(enumerate(arrivals, (transaction.one("SELECT max(number) FROM events") or 0) + 1))
        transaction.insert(tables.events, [_row(number, arrival, self._age) for number, arrival in numbered])
        filed = [(key, it.command.logged_at, number) for number, it in numbered for key in it.keys]
        transaction.insert(tables.event_keys, filed)

    def _read(self, uids: list[str]) -> None:
        sql = f"SELECT uid, command FROM events WHERE {tables.ANY_AGE} AND uid IN (*)"
        rows = self._transaction.run(sql, uids) if uids else []
        self._commands |= {uid: COMMAND.validate_json(command) for uid, command in rows}

    def _newest(self, schedule: str, range_name: str | None) -> Iterable[HandleEvent]:
        where = "schedule = ?" + " AND time_range = ?" * bool(range_name)
        sql = f"SELECT command FROM events WHERE {where} ORDER BY number DESC LIMIT ?"
        rows = self._transaction.run(sql, *filter(None, (schedule, range_name)), OPEN_WINDOWS_LOOKED_FOR)
        return (COMMAND.validate_json(text) for (text,) in rows)


def _has_open_window(newest_first: Iterable[HandleEvent], catalog: Catalog) -> bool:
    ended = set()
    for command in newest_first:
        data, window = command.event["data"], window_opened(command, catalog)
        if window and window.closes and not data["manual"] and window.id not in ended:
            return True
        if data.get("event_type") == END:
            ended.add(data.get("window_id"))
    return False


def _row(number: int, arrival: Arrival, age: int) -> Row:
    uid, command = arrival.uid, arrival.command
    event, logged_at = command.event, command.logged_at
    data = event["data"] if event["type"] in events.DATA else {}
    time = instant_of(text) if (text := event.get("time")) else logged_at
    where = data.get("schedule_name"), data.get("time_range_name")
    return number, uid, logged_at, time, event["type"], *where, to_json(command).decode(), age
