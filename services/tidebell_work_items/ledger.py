"""Writes work items' facts to the tables, and folds them back into work items."""

from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from itertools import filterfalse
from operator import itemgetter

from msgspec import Struct
from msgspec.json import Decoder

from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.work_item_facts import WorkItemFact
from tidebell_runtime.store import Row, Transaction
from tidebell_runtime.turn import Turn
from tidebell_work_items import tables
from tidebell_work_items.core import keys
from tidebell_work_items.core.folds import fold
from tidebell_work_items.core.state import WorkItem

FACTS = Decoder(list[WorkItemFact])

# Counted in JSON, with so much more for each work item's own objects. Python takes about twice as much.
CACHED_BYTES = 36 * 1024 * 1024
ITEM_BYTES = 2000
ALWAYS_CACHED = 1000
FOLLOWED_RECORDS = 20_000
_EFFECTS = {facts.Woken, facts.HoldsPlaced, facts.HoldsReleased}
_PROGRESS = ("state", "started_at", "ended_at", "reason", "wake_at")

Dated = tuple[float, Sequence[WorkItemFact]]
"""The facts of one record, with their instant."""


class Stored(Struct, gc=False):
    """A work item, and what the tables hold of it."""

    item: WorkItem
    progress: Row | None = None
    """Absent until it is first written."""
    filed: Collection[str] = ()
    ticket: int = 0
    size: int = 0


Written = tuple[Stored, int, float, bytes, Sequence[WorkItemFact]]
"""A work item as it is after a record, with the record's sequence and time, and its facts as JSON and as objects."""


class Cache:
    """Keeps recent work items in memory. The rest, however many wait, cost only their rows."""

    def __init__(self) -> None:
        self.stored: OrderedDict[int, Stored] = OrderedDict()
        self.bytes = 0
        self.sequence: int | None = None
        """The last history record that it reflects."""

    def trim(self, used: Iterable[Stored]) -> None:
        for stored in used:
            if stored.item.ended:
                self.bytes -= self.stored.pop(stored.item.number).size
            else:
                self.stored.move_to_end(stored.item.number)
        while self.bytes + ITEM_BYTES * len(self.stored) > CACHED_BYTES and len(self.stored) > ALWAYS_CACHED:
            self.bytes -= self.stored.popitem(last=False)[1].size


class Ledger:
    def __init__(self, transaction: Transaction, cache: Cache | None = None, age: int = tables.YOUNG) -> None:
        self._age = age
        self._transaction = transaction
        self.cache = cache or Cache()

    def follow(self, sequence: int) -> set[int] | None:
        """Takes in what other replicas did. Gives the work items that they changed, or None if any may have."""
        cache = self.cache
        seen, cache.sequence = cache.sequence, sequence
        if seen == sequence:
            return set()
        if seen is None or not 0 < sequence - seen <= FOLLOWED_RECORDS:
            cache.stored, cache.bytes = OrderedDict(), 0
            return None
        changed = {n for (n,) in self._transaction.run("SELECT number FROM work_item_history WHERE sequence > ?", seen)}
        self._fold([number for number in changed if number in cache.stored], seen)
        return changed

    def load(self, numbers: Sequence[int]) -> list[Stored]:
        cached = self.cache.stored
        self._fold(list(filterfalse(cached.__contains__, numbers)), 0)
        return list(filter(None, map(cached.get, numbers)))

    def add(self, item: WorkItem) -> Stored:
        stored = self.cache.stored[item.number] = Stored(item)
        return stored

    def numbers_of(self, ids: list[str]) -> dict[str, int]:
        """Of those that have been written."""
        sql = f"SELECT id, number FROM work_items WHERE {tables.ANY_AGE} AND id IN (*)"
        return {row[0]: row[1] for row in self._transaction.run(sql, ids)}

    def ids_of(self, numbers: list[int]) -> list[str]:
        sql = "SELECT id FROM work_items WHERE number IN (*) ORDER BY number"
        return [item_id for (item_id,) in self._transaction.run(sql, numbers)]

    def due(self, until: float, limit: int) -> list[int]:
        sql = "SELECT number FROM work_items WHERE wake_at <= ? ORDER BY wake_at LIMIT ?"
        return [number for (number,) in self._transaction.run(sql, until, limit)]

    def next_due(self) -> float | None:
        due: float | None = self._transaction.one("SELECT min(wake_at) FROM work_items WHERE wake_at IS NOT NULL")
        return due

    def history_of(self, number: int) -> list[Dated]:
        return [(at, FACTS.decode(text)) for _, _, at, text in self._records([number], 0)]

    def commit(self, turn: Turn, used: Sequence[tuple[Stored, list[WorkItemFact]]]) -> bool:
        """Each work item of the turn, with its new facts if it has any. True if any hold changed."""
        now = turn.now
        holds_changed = self.write(
            (stored, sequence, now, text, part)
            for stored, new in used
            if new
            for _, sequence, text, part in turn.record(stored.item.id, new)
        )
        self.cache.sequence = turn.sequence
        self.cache.trim(map(itemgetter(0), used))
        return holds_changed

    def write(self, records: Iterable[Written]) -> bool:
        """True if any hold changed."""
        added, moved, history, effects, size = [], [], [], [], 0
        for stored, sequence, at, text, new in records:
            item = stored.item
            stored.size += len(text)
            size += len(text)
            history.append((sequence, item.number, at, text.decode()))
            if (progress := progress_of(item)) != stored.progress:
                if stored.progress is None:
                    added.append((*about(item), *progress, self._age))
                else:
                    moved.append((item.number, *progress))
                stored.progress = progress
            if not _EFFECTS.isdisjoint(map(type, new)):
                effects += [(item, at, fact) for fact in new if type(fact) in _EFFECTS]
        self.cache.bytes += size
        self._transaction.insert(tables.work_items, added)
        self._transaction.update(tables.work_items, _PROGRESS, moved)
        self._transaction.insert(tables.work_item_history, history)
        return self._write_effects(effects)

    def _write_effects(self, history: list[tuple[WorkItem, float, WorkItemFact]]) -> bool:
        """The holds and wakes, which are looked up apart from their work items."""
        holds: dict[str, dict[str, Row | None]] = {}
        cleared: list[str] = []
        wakes: set[Row] = set()
        for item, at, fact in history:
            if isinstance(fact, facts.Woken):
                wakes.add((fact.logged_at, fact.uid, item.number))
            elif isinstance(fact, facts.HoldsPlaced):
                window = (fact.window.id, fact.window.end) if fact.window else (None, None)
                rows = {computer: (fact.holder, computer, item.id, at, *window) for computer in fact.computers}
                holds.setdefault(fact.holder, {}).update(rows)
            elif isinstance(fact, facts.HoldsReleased) and fact.computers is None:
                holds[fact.holder] = {}
                cleared.append(fact.holder)
            elif isinstance(fact, facts.HoldsReleased):
                holds.setdefault(fact.holder, {}).update(dict.fromkeys(fact.computers or []))
        changes = [(holder, computer, row) for holder, rows in holds.items() for computer, row in rows.items()]
        released: list[Row] = [(holder, computer) for holder, computer, row in changes if row is None]
        if cleared:
            self._transaction.run("DELETE FROM holds WHERE holder IN (*)", cleared)
        self._transaction.delete(tables.holds, released)
        self._transaction.insert(tables.holds, [row for _, _, row in changes if row], replace=True)
        self._transaction.insert(tables.wakes, list(wakes), replace=True)
        return bool(holds)

    def _records(self, numbers: list[int], after: int) -> list[Row]:
        sql = """SELECT w.id, h.number, h.at, h.facts FROM work_items w JOIN work_item_history h ON h.number = w.number
                 WHERE w.number IN (*) AND h.sequence > ? ORDER BY w.number, h.sequence"""
        return self._transaction.run(sql, numbers, after)

    def _fold(self, numbers: list[int], after: int) -> None:
        if not numbers:
            return
        cached = self.cache.stored
        for item_id, number, at, text in self._records(numbers, after):
            for fact in FACTS.decode(text):
                if isinstance(fact, facts.Created):
                    self.add(WorkItem(item_id, fact, at))
                else:
                    fold(cached[number].item, fact, at)
            cached[number].size += len(text)
            self.cache.bytes += len(text)
        for stored in (cached[number] for number in numbers if number in cached):
            item = stored.item
            stored.progress, stored.filed, stored.ticket = progress_of(item), keys.of_item(item), item.ticket


def about(item: WorkItem) -> Row:
    """The columns of its row that never change."""
    it = item.created
    cause = it.cause
    return (
        item.number,
        item.id,
        it.workflow,
        it.revision,
        cause.id,
        it.schedule,
        it.range,
        cause.logged_at,
        item.created_at,
    )


def progress_of(item: WorkItem) -> Row:
    state, wake_at = item.progress()
    return state, item.started_at, item.ended_at, item.ended.reason if item.ended else None, wake_at
