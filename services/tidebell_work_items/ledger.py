"""Writes work items' facts to the tables, and folds them back into work items."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.work_item_facts import WorkItemFact
from tidebell_runtime.store import Row, Transaction
from tidebell_work_items import tables
from tidebell_work_items.core import keys
from tidebell_work_items.core.state import WorkItem

FACTS = TypeAdapter(list[WorkItemFact])

CACHED_BYTES = 16 * 1024 * 1024
ALWAYS_CACHED = 1000
FOLLOWED_RECORDS = 20_000
_EFFECTS = {facts.Woken, facts.HoldsPlaced, facts.HoldsReleased}


@dataclass(slots=True)
class Stored:
    """A work item, and what the tables hold of it."""

    item: WorkItem
    row: Row | None = None
    filed: set[str] = field(default_factory=set)
    ticket: int = 0
    size: int = 0


class Ledger:
    """Keeps recent work items in memory. The rest, however many wait, cost only their rows."""

    def __init__(self) -> None:
        self._cache: OrderedDict[int, Stored] = OrderedDict()
        self._bytes = 0
        self.sequence: int | None = None
        """The last history record that the cache reflects."""

    def follow(self, transaction: Transaction, sequence: int) -> set[int] | None:
        """Takes in what other replicas did. Gives the work items that they changed, or None if any may have."""
        seen, self.sequence = self.sequence, sequence
        if seen == sequence:
            return set()
        if seen is None or not 0 < sequence - seen <= FOLLOWED_RECORDS:
            self._cache, self._bytes = OrderedDict(), 0
            return None
        changed = {n for (n,) in transaction.run("SELECT number FROM work_item_history WHERE sequence > ?", seen)}
        self._fold(transaction, [number for number in changed if number in self._cache], seen)
        return changed

    def load(self, transaction: Transaction, numbers: Sequence[int]) -> list[Stored]:
        self._fold(transaction, [number for number in numbers if number not in self._cache], 0)
        return [self._cache[number] for number in numbers if number in self._cache]

    def add(self, item: WorkItem) -> Stored:
        stored = self._cache[item.number] = Stored(item)
        return stored

    def file(self, transaction: Transaction, changed: Iterable[Stored], before: Callable[[set[str]], None]) -> set[str]:
        """Brings their keys up to date. Gives the keys that any entered or left, which `before` sees beforehand."""
        entered: list[Row] = []
        left: list[Row] = []
        for stored in changed:
            item, now = stored.item, keys.of_item(stored.item)
            kept = now & stored.filed if item.ticket == stored.ticket else set()
            entered += [(key, item.ticket, item.number) for key in now - kept]
            left += [(key, stored.ticket) for key in stored.filed - kept]
            stored.filed, stored.ticket = now, item.ticket
        before(touched := {row[0] for row in entered} | {row[0] for row in left})
        transaction.delete(tables.work_item_keys, left)
        transaction.insert(tables.work_item_keys, entered)
        return touched

    def write(self, transaction: Transaction, records: Sequence[tuple[Stored, int, float, bytes]]) -> None:
        """Each record is a work item as it is after the record, with the record's sequence, time and facts."""
        rows = []
        for stored, _, _, text in records:
            stored.size += len(text)
            self._bytes += len(text)
            if (row := _row(stored.item)) != stored.row:
                rows.append(row)
                stored.row = row
        transaction.insert(tables.work_items, rows, replace=True)
        history = [(sequence, stored.item.number, at, text.decode()) for stored, sequence, at, text in records]
        transaction.insert(tables.work_item_history, history)

    def trim(self, used: Iterable[Stored]) -> None:
        for stored in used:
            if stored.item.ended:
                self._bytes -= self._cache.pop(stored.item.number).size
            else:
                self._cache.move_to_end(stored.item.number)
        while self._bytes > CACHED_BYTES and len(self._cache) > ALWAYS_CACHED:
            self._bytes -= self._cache.popitem(last=False)[1].size

    def _fold(self, transaction: Transaction, numbers: list[int], after: int) -> None:
        if not numbers:
            return
        for item_id, number, at, text in history_of(transaction, numbers, after):
            for fact in FACTS.validate_json(text):
                if isinstance(fact, facts.Created):
                    self.add(WorkItem(item_id, fact, at))
                else:
                    self._cache[number].item.apply(fact, at)
            self._cache[number].size += len(text)
            self._bytes += len(text)
        for stored in (self._cache[number] for number in numbers if number in self._cache):
            stored.row, stored.filed, stored.ticket = _row(stored.item), keys.of_item(stored.item), stored.item.ticket


def history_of(transaction: Transaction, numbers: list[int], after: int = 0) -> list[Row]:
    sql = """SELECT w.id, h.number, h.at, h.facts FROM work_items w JOIN work_item_history h ON h.number = w.number
             WHERE w.number IN (*) AND h.sequence > ? ORDER BY w.number, h.sequence"""
    return transaction.run(sql, numbers, after)


def write_effects(transaction: Transaction, history: Iterable[tuple[WorkItem, float, Sequence[WorkItemFact]]]) -> bool:
    """The holds and wakes, which are looked up apart from their work items. True if any hold changed."""
    holds: dict[str, dict[str, Row | None]] = {}
    cleared: list[str] = []
    wakes: set[Row] = set()
    for item, at, its_facts in history:
        for fact in [fact for fact in its_facts if type(fact) in _EFFECTS]:
            if isinstance(fact, facts.Woken):
                wakes.add((fact.uid, item.number))
            elif isinstance(fact, facts.HoldsPlaced):
                window = (fact.window.id, fact.window.end) if fact.window else (None, None)
                rows = {computer: (fact.holder, computer, item.id, at, *window) for computer in fact.computers}
                holds.setdefault(fact.holder, {}).update(rows)
            elif isinstance(fact, facts.HoldsReleased) and fact.computers is None:
                holds[fact.holder] = {}
                cleared.append(fact.holder)
            elif isinstance(fact, facts.HoldsReleased):
                holds.setdefault(fact.holder, {}).update(dict.fromkeys(fact.computers or []))
    if cleared:
        transaction.run("DELETE FROM holds WHERE holder IN (*)", cleared)
    changes = [(holder, computer, row) for holder, rows in holds.items() for computer, row in rows.items()]
    transaction.delete(tables.holds, [(holder, computer) for holder, computer, row in changes if row is None])
    transaction.insert(tables.holds, [row for _, _, row in changes if row], replace=True)
    transaction.insert(tables.wakes, list(wakes), replace=True)
    return bool(holds)


def filed_under(transaction: Transaction, key: str, limit: int) -> list[int]:
    sql = "SELECT number FROM work_item_keys WHERE key = ? ORDER BY ticket LIMIT ?"
    return [number for (number,) in transaction.run(sql, key, limit)]


def first_under(transaction: Transaction, wanted: Iterable[str]) -> dict[str, int | None]:
    sql = """SELECT e.value, (SELECT number FROM work_item_keys k WHERE k.key = e.value ORDER BY ticket LIMIT 1)
             FROM EACH(*) e"""
    return {key: number for key, number in transaction.run(sql, names)} if (names := list(wanted)) else {}  # noqa: C416


def ahead_of(transaction: Transaction, key: str, ticket: int, limit: int) -> list[int]:
    sql = "SELECT number FROM work_item_keys WHERE key = ? AND ticket < ? ORDER BY ticket DESC LIMIT ?"
    return [number for (number,) in transaction.run(sql, key, ticket, limit)]


def keys_in_use(transaction: Transaction, prefix: str) -> list[str]:
    """Steps from key to key, so that the cost doesn't depend on how many work items each has."""
    found, sql = [prefix], "SELECT min(key) FROM work_item_keys WHERE key > ? AND key < ?"
    while key := transaction.one(sql, found[-1], prefix[:-1] + ";"):
        found.append(key)
    return found[1:]


def nudge(transaction: Transaction, under: list[str]) -> None:
    sql = """INSERT INTO work_item_keys SELECT DISTINCT ?, number, number FROM work_item_keys WHERE key IN (*)
             ON CONFLICT DO NOTHING"""
    transaction.run(sql, keys.NUDGED, under)


def _row(item: WorkItem) -> Row:
    created, (state, wake_at) = item.created, item.progress()
    about = (created.workflow, created.revision, created.cause.id, created.schedule, created.range)
    progress = (state, item.started_at, item.ended_at, item.ended.reason if item.ended else None, wake_at)
    return item.number, item.id, *about, created.cause.logged_at, item.created_at, *progress
