"""Work items under their keys, in the order of their tickets. `core/keys.py` says what the keys are."""

from collections.abc import Callable, Iterable
from operator import itemgetter

from tidebell_runtime.store import Row, Transaction
from tidebell_work_items import tables
from tidebell_work_items.core import keys
from tidebell_work_items.ledger import Stored


class Filing:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    def file(self, changed: Iterable[Stored], before: Callable[[set[str]], None]) -> set[str]:
        """Brings their keys up to date. Gives the keys that any entered or left, which `before` sees beforehand."""
        entered: list[Row] = []
        left: list[Row] = []
        for stored in changed:
            item = stored.item
            now, was, moved = keys.of_item(item), stored.filed, item.ticket != stored.ticket
            if now == was and not moved:
                continue
            for key in now:
                if moved or key not in was:
                    entered.append((key, item.ticket, item.number))
            for key in was:
                if moved or key not in now:
                    left.append((key, stored.ticket))
            stored.filed, stored.ticket = now, item.ticket
        if touched := set(map(itemgetter(0), entered + left)):
            before(touched)
            self.change(left, entered)
        return touched

    def change(self, left: list[Row], entered: list[Row]) -> None:
        """Each row is a key and a ticket, and for those that entered, a work item's number too."""
        self._transaction.delete(tables.work_item_keys, left)
        self._transaction.insert(tables.work_item_keys, entered)

    def under(self, key: str, limit: int) -> list[int]:
        sql = "SELECT number FROM work_item_keys WHERE key = ? ORDER BY ticket LIMIT ?"
        return [number for (number,) in self._transaction.run(sql, key, limit)]

    def under_any(self, wanted: list[str], limit: int) -> list[Row]:
        """Keys and numbers, in no order."""
        return self._transaction.run("SELECT key, number FROM work_item_keys WHERE key IN (*) LIMIT ?", wanted, limit)

    def first_under(self, wanted: Iterable[str]) -> dict[str, int | None]:
        sql = """SELECT e.value, (SELECT number FROM work_item_keys k WHERE k.key = e.value ORDER BY ticket LIMIT 1)
                 FROM EACH(*) e"""
        return {row[0]: row[1] for row in self._transaction.run(sql, names)} if (names := list(wanted)) else {}

    def ahead_of(self, key: str, ticket: int, limit: int) -> list[int]:
        """The nearest first."""
        sql = "SELECT number FROM work_item_keys WHERE key = ? AND ticket < ? ORDER BY ticket DESC LIMIT ?"
        return [number for (number,) in self._transaction.run(sql, key, ticket, limit)]

    def in_use(self, prefix: str) -> list[str]:
        """Steps from key to key, so that the cost doesn't depend on how many work items each has."""
        found, sql = [prefix], "SELECT min(key) FROM work_item_keys WHERE key > ? AND key < ?"
        while key := self._transaction.one(sql, found[-1], prefix[:-1] + ";"):
            found.append(key)
        return found[1:]

    def nudge(self, under: list[str]) -> None:
        sql = """INSERT INTO work_item_keys SELECT DISTINCT ?, number, number FROM work_item_keys WHERE key IN (*)
                 ON CONFLICT DO NOTHING"""
        self._transaction.run(sql, keys.NUDGED, under)
