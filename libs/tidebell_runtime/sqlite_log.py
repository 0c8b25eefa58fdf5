"""The log as a table, for one process. A service's messages commit with its state, so there is no outbox."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from tidebell_contracts import topics
from tidebell_runtime import tables
from tidebell_runtime.clock import Clock
from tidebell_runtime.log import Feed, Message, Positions, Record
from tidebell_runtime.store import Store, Transaction

PAGE = 1000


class SqliteLog:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._wakers: dict[str, list[Callable[[], None]]] = defaultdict(list)
        self._lock = threading.Lock()
        with store.reading() as transaction:
            # Nobody else writes here, so an idle reader need not ask the database.
            self._ends = {topic: _end(transaction, topic) for topic in topics.ALL}

    def publish(self, messages: Sequence[Message]) -> None:
        with self._store.writing() as transaction:
            self.stage(transaction, "", messages)

    def stage(self, transaction: Transaction, sender: str, messages: Sequence[Message]) -> None:
        now = self._clock()
        ends = {topic: _end(transaction, topic) for topic in {message.topic for message in messages}}
        rows = []
        for topic, key, value in messages:
            rows.append((None, topic, ends[topic], now, key, value))
            ends[topic] += 1
        transaction.insert(tables.log, rows)
        transaction.after_commit.append(partial(self._grew, ends))

    def when_published(self, sender: str, then: Callable[[], None]) -> None:
        then()

    def follow(self, topic: str, wake: Callable[[], None]) -> Feed:
        self._wakers[topic].append(wake)
        return _Feed(self, topic)

    def read(self, topic: str, positions: Positions) -> Iterator[Record]:
        start, end = positions.get(0, 0), self._ends[topic]
        while start < end:
            with self._store.reading() as transaction:
                page = _page(transaction, topic, start, min(PAGE, end - start))
            yield from page
            start = page[-1].offset + 1 if page else end

    def heads(self, topic: str) -> Positions:
        with self._store.reading() as transaction:
            return {0: transaction.one("SELECT min(number) FROM log WHERE topic = ?", topic) or 0}

    def lag(self, topic: str, positions: Positions) -> int:
        return max(0, self._ends[topic] - positions.get(0, 0))

    def matcher_positions(self) -> Positions:
        return {}

    def trouble(self) -> str | None:
        return None

    def close(self) -> None:
        self._wakers.clear()

    def _grew(self, ends: dict[str, int]) -> None:
        with self._lock:
            self._ends |= {topic: max(end, self._ends[topic]) for topic, end in ends.items()}
        for topic in ends:
            for wake in self._wakers[topic]:
                wake()


@dataclass
class _Feed:
    log: SqliteLog
    topic: str

    def take(self, transaction: Transaction, positions: Positions, limit: int) -> list[Record]:
        return _page(transaction, self.topic, positions.get(0, 0), limit) if self.log.lag(self.topic, positions) else []


def _end(transaction: Transaction, topic: str) -> int:
    return int(transaction.one("SELECT max(number) + 1 FROM log WHERE topic = ?", topic) or 0)


def _page(transaction: Transaction, topic: str, start: int, limit: int) -> list[Record]:
    columns = "number, time, key, CAST(value AS BLOB)"
    sql = f"SELECT {columns} FROM log WHERE topic = ? AND number >= ? ORDER BY number LIMIT ?"
    return [Record(topic, 0, *row) for row in transaction.run(sql, topic, start, limit)]
