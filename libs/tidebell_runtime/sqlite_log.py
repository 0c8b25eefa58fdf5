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
from tidebell_runtime.partitions import PAGE_BYTES, deal, partition_of
from tidebell_runtime.store import Store, Transaction

PAGE = 1000
# A page is fetched in pieces, so that it can end early when its records are large.
PIECE = 50
# The log's time stands still when the clock is set back by up to this much, so a reply is never older than its cause.
STANDSTILL_SECONDS = 86400

# What the `topic` column holds for each partition.
_NAMES = {topic: [topic] if topic in topics.ORDERED else [f"{topic}/scheduled", topic] for topic in topics.ALL}


class SqliteLog:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._wakers: dict[str, list[Callable[[], None]]] = defaultdict(list)
        self._lock = threading.Lock()
        with store.reading() as transaction:
            # Nobody else writes here, so an idle reader need not ask the database.
            self._ends = {name: _end(transaction, name) for names in _NAMES.values() for name in names}
            self._time: float = transaction.one("SELECT time FROM log ORDER BY position DESC LIMIT 1") or 0.0

    def publish(self, messages: Sequence[Message]) -> None:
        with self._store.writing() as transaction:
            self.stage(transaction, "", messages)

    def send_again(self, record: Record) -> None:
        self.publish([Message(record.topic, record.key or "", record.value.decode())])  # It only ever holds text.

    def stage(self, transaction: Transaction, sender: str, messages: Sequence[Message]) -> None:
        if not messages:
            return
        if not 0 < self._time - (now := self._clock()) <= STANDSTILL_SECONDS:
            self._time = now
        names = [_NAMES[m.topic][partition_of(m.key, len(_NAMES[m.topic]))] for m in messages]
        ends = {name: _end(transaction, name) for name in set(names)}
        rows = []
        for name, message in zip(names, messages, strict=True):
            rows.append((None, name, ends[name], self._time, message.key, message.value))
            ends[name] += 1
        transaction.insert(tables.log, rows)
        transaction.after_commit.append(partial(self._grew, ends, {message.topic for message in messages}))

    def when_published(self, sender: str, then: Callable[[], None]) -> None:
        then()

    def follow(self, topic: str, wake: Callable[[], None]) -> Feed:
        self._wakers[topic].append(wake)
        return _Feed(self, topic, wake)

    def read(self, topic: str, positions: Positions) -> Iterator[Record]:
        for partition, start, end in self.unread(topic, positions):
            while start < end:
                with self._store.reading() as transaction:
                    page = _page(transaction, topic, partition, start, min(PAGE, end - start))
                yield from page
                start = page[-1].offset + 1 if page else end

    def heads(self, topic: str) -> Positions:
        sql = "SELECT min(number) FROM log WHERE topic = ?"
        with self._store.reading() as transaction:
            return {partition: transaction.one(sql, name) or 0 for partition, name in enumerate(_NAMES[topic])}

    def lag(self, topic: str, positions: Positions) -> int:
        return sum(end - start for _, start, end in self.unread(topic, positions))

    def unread(self, topic: str, positions: Positions) -> list[tuple[int, int, int]]:
        """Each partition that has records past `positions`, with the offsets where they start and end."""
        spans = ((number, positions.get(number, 0), self._ends[name]) for number, name in enumerate(_NAMES[topic]))
        return [(partition, start, end) for partition, start, end in spans if start < end]

    def matcher_positions(self) -> Positions:
        return {}

    def trouble(self) -> str | None:
        return None

    def close(self) -> None:
        self._wakers.clear()

    def _grew(self, ends: dict[str, int], grown: set[str]) -> None:
        with self._lock:
            self._ends |= {name: max(end, self._ends[name]) for name, end in ends.items()}
        for topic in grown:
            for wake in self._wakers[topic]:
                wake()


@dataclass
class _Feed:
    log: SqliteLog
    topic: str
    wake: Callable[[], None]

    def take(self, transaction: Transaction, positions: Positions, limit: int) -> list[Record]:
        unread = self.log.unread(self.topic, positions)
        taken = deal([_page(transaction, self.topic, partition, start, limit) for partition, start, _ in unread], limit)
        if 0 < len(taken) < sum(end - start for _, start, end in unread):
            self.wake()
        return taken


def _end(transaction: Transaction, name: str) -> int:
    return int(transaction.one("SELECT max(number) + 1 FROM log WHERE topic = ?", name) or 0)


def _page(transaction: Transaction, topic: str, partition: int, start: int, limit: int) -> list[Record]:
    columns = "number, time, key, CAST(value AS BLOB)"
    sql = f"SELECT {columns} FROM log WHERE topic = ? AND number >= ? ORDER BY number LIMIT ?"
    page: list[Record] = []
    room = PAGE_BYTES
    while len(page) < limit and room > 0:
        rows = transaction.run(sql, _NAMES[topic][partition], start, min(PIECE, limit - len(page)))
        page += [Record(topic, partition, *row) for row in rows]
        if len(rows) < PIECE:
            break
        start, room = rows[-1][0] + 1, room - sum(len(row[3]) for row in rows)
    return page
