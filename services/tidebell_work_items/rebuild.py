"""Writes the work-item service's history to its tables again. Nothing is decided, so nothing runs."""

from tidebell_contracts.history import Answered
from tidebell_contracts.work_item_facts import Created
from tidebell_runtime.store import Transaction
from tidebell_work_items import ledger, tables
from tidebell_work_items.core import folds, keys
from tidebell_work_items.core.state import WorkItem
from tidebell_work_items.filing import Filing
from tidebell_work_items.ledger import Cache, Ledger, Written


class Folding:
    def __init__(self) -> None:
        self._cache = Cache()

    def fold(
        self, transaction: Transaction, records: list[tuple[str, int, float, bytes]]
    ) -> list[tuple[str, float, Answered]]:
        """Each record is a work item's id, a sequence number, a time and facts. Gives the answers among them."""
        book = Ledger(transaction, self._cache)
        found = book.numbers_of(list({it[0] for it in records}))
        touched = {stored.item.id: stored for stored in book.load(list(found.values()))}
        answers = []
        folded: list[Written] = []
        for item_id, sequence, at, text in records:
            facts = ledger.FACTS.decode(text)
            if isinstance(first := facts[0], Answered):
                answers.append((item_id, at, first))
                continue
            if isinstance(first, Created):
                if pruned := touched.get(item_id):
                    # It was pruned, and then its event came again.
                    self._write(transaction, folded)
                    folded = []
                    for table in ("work_item_history", "work_items"):
                        transaction.run(f"DELETE FROM {table} WHERE number = ?", pruned.item.number)
                    self._cache.trim([pruned])
                touched[item_id] = book.add(WorkItem(item_id, first, at))
            stored = touched[item_id]
            for fact in facts[isinstance(first, Created) :]:
                folds.fold(stored.item, fact, at)
            folded.append((stored, sequence, at, text, facts))
        self._write(transaction, folded)
        self._cache.trim(touched.values())
        return answers

    def _write(self, transaction: Transaction, folded: list[Written]) -> None:
        Ledger(transaction, self._cache, tables.OLD).write(folded)
        Filing(transaction).file({it[0].item.number: it[0] for it in folded}.values(), lambda _: None)


def nudge_all_in_doubt(transaction: Transaction) -> None:
    """History does not say which waits had yet to look at an event or an apply, so all that might have look again.

    So do queues: the log may end within a turn, between one work item's end and the beginning of the next.
    """
    sql = "SELECT DISTINCT key FROM work_item_keys k WHERE EXISTS (SELECT 1 FROM event_keys e WHERE e.key = k.key)"
    filing = Filing(transaction)
    for under in ([key for (key,) in transaction.run(sql)], filing.in_use(keys.EXPECTS), filing.in_use(keys.CLAIM)):
        filing.nudge(under)
