"""The log as a table, for one process. A service's messages commit with its state, so there is no outbox."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import attrgetter

from zstandard import ZstdError

from tidebell_contracts import topics
from tidebell_runtime import tables
from tidebell_runtime.clock import Clock
from tidebell_runtime.log import Feed, Message, Positions, Record, Unreachable
from tidebell_runtime.packing import packs, unpack
from tidebell_runtime.partitions import PAGE_BYTES, Buffer, deal, partition_of
from tidebell_runtime.store import Store, Transaction

ROWS_AT_ONCE = 20
# The log's time stands still when the clock is set back by up to this much, so a reply is never older than its cause.
STANDSTILL_SECONDS = 86400

# What the `topic` column holds for each partition.
_NAMES = {topic: [topic] if topic in topics.ORDERED else [f"{topic}/scheduled", topic] for topic in topics.ALL}


class SqliteLog:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._wakers: dict[str, list[Callable[[], None]]] = defaultdict(list)
        # What a reader that keeps up has yet to take never needs to be read back.
        self._buffers: dict[str, Buffer] = {}
        self._lock = threading.Lock()
        with store.reading() as transaction:
            # Nobody else writes here, so an idle reader need not ask the database.
            self._ends = {name: _end(transaction, name) for names in _NAMES.values() for name in names}
            self._time: float = transaction.one("SELECT time FROM log ORDER BY position DESC LIMIT 1") or 0.0

    def publish(self, messages: Sequence[Message]) -> None:
        with self._store.writing() as transaction:
            self.stage(transaction, "", messages)

    def send_again(self, record: Record) -> None:
        self.publish([Message(record.topic, record.key or "", record.value)])

    def stage(self, transaction: Transaction, sender: str, messages: Sequence[Message]) -> None:
        if messages and not 0 < self._time - (now := self._clock()) <= STANDSTILL_SECONDS:
            self._time = now
        rows = []
        for (topic, partition), its_messages in _by_partition(messages).items():
            name, time = _NAMES[topic][partition], self._time
            start = end = _end(transaction, name)
            entries = [(message.key, message.value) for message in its_messages]
            for count, _, packed in packs(entries):
                rows.append((None, name, end, count, time, packed))
                end += count
            fresh = zip(range(start, end), entries, its_messages, strict=True) if name in self._buffers else ()
            records = [Record(topic, partition, n, time, key, value, (), it.content) for n, (key, value), it in fresh]
            transaction.after_commit.append(partial(self._grew, topic, name, end, records))
        transaction.insert(tables.log, rows)

    def when_published(self, sender: str, then: Callable[[], None]) -> None:
        then()

    def follow(self, topic: str, wake: Callable[[], None]) -> Feed:
        self._wakers[topic].append(wake)
        for name in _NAMES[topic]:
            self._buffers.setdefault(name, Buffer(self._ends[name]))
        return _Feed(self, topic, wake)

    def take(self, transaction: Transaction, topic: str, positions: Positions, limit: int) -> list[Record]:
        queues = []
        with self._lock:
            for partition, name in enumerate(_NAMES[topic]):
                buffer = self._buffers[name]
                buffer.move_to(positions.get(partition, 0))
                while buffer.end < self._ends[name] and len(buffer.records) < limit and buffer.bytes < PAGE_BYTES:
                    if not (records := next(_stored(transaction, topic, partition, buffer.end, 1), None)):
                        break
                    buffer.extend(buffer.end, records)
                queues.append(buffer.records)
            return deal(queues, limit)

    def read(self, topic: str, positions: Positions) -> Iterator[Record]:
        for partition, start, end in self._unread(topic, positions):
            while start < end:
                with self._store.reading() as transaction:
                    rows = _stored(transaction, topic, partition, start, ROWS_AT_ONCE)
                start = end
                for records in rows:
                    yield from records
                    start = records[-1].offset + 1

    def heads(self, topic: str) -> Positions:
        sql = "SELECT min(number) FROM log WHERE topic = ?"
        with self._store.reading() as transaction:
            return {partition: transaction.one(sql, name) or 0 for partition, name in enumerate(_NAMES[topic])}

    def lag(self, topic: str, positions: Positions) -> int:
        return sum(end - start for _, start, end in self._unread(topic, positions))

    def matcher_positions(self) -> Positions:
        return {}

    def trouble(self) -> str | None:
        return None

    def close(self) -> None:
        self._wakers.clear()

    def _unread(self, topic: str, positions: Positions) -> list[tuple[int, int, int]]:
        """Each partition that has records past `positions`, with the offsets where they start and end."""
        spans = ((number, positions.get(number, 0), self._ends[name]) for number, name in enumerate(_NAMES[topic]))
        return [(partition, start, end) for partition, start, end in spans if start < end]

    def _grew(self, topic: str, name: str, end: int, records: list[Record]) -> None:
        with self._lock:
            self._ends[name] = max(end, self._ends[name])
            if records and (buffer := self._buffers[name]).bytes < PAGE_BYTES:
                buffer.extend(records[0].offset, records)
        for wake in self._wakers[topic]:
            wake()


@dataclass
class _Feed:
    log: SqliteLog
    topic: str
    wake: Callable[[], None]

    def take(self, transaction: Transaction, positions: Positions, limit: int) -> list[Record]:
        taken = self.log.take(transaction, self.topic, positions, limit)
        if taken and len(taken) < self.log.lag(self.topic, positions):
            self.wake()
        return taken


def _by_partition(messages: Sequence[Message]) -> dict[tuple[str, int], list[Message]]:
    found: dict[tuple[str, int], list[Message]] = defaultdict(list)
    for topic, run in groupby(messages, attrgetter("topic")):
        if topic in topics.ORDERED:
            found[topic, 0] += run
        else:
            for message in run:
                found[topic, partition_of(message.key, 2)].append(message)
    return found


def _end(transaction: Transaction, name: str) -> int:
    sql = "SELECT number + count FROM log WHERE topic = ? ORDER BY number DESC LIMIT 1"
    return int(transaction.one(sql, name) or 0)


def _stored(transaction: Transaction, topic: str, partition: int, start: int, limit: int) -> Iterator[list[Record]]:
    """The records from `start` on, of so many rows. The rows are fetched at once, and unpacked as they are needed."""
    sql = """SELECT number, time, messages FROM log WHERE topic = ?1 AND number + count > ?2
             AND number >= coalesce((SELECT max(number) FROM log WHERE topic = ?1 AND number <= ?2), 0)
             ORDER BY number LIMIT ?3"""

    def records(first: int, time: float, packed: bytes) -> list[Record]:
        try:
            numbered = enumerate(unpack(packed), first)
        except ZstdError as error:
            raise Unreachable(f"{topic} is damaged at record {first:,} ({error}); restore a backup") from None
        return [Record(topic, partition, n, time, key, value) for n, (key, value) in numbered if n >= start]

    return (records(*row) for row in transaction.run(sql, _NAMES[topic][partition], start, limit))
