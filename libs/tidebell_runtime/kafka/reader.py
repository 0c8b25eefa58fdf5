"""Reading a topic up to its present end."""

import time
from collections.abc import Iterable, Iterator
from typing import Any

from kafka import TopicPartition
from kafka.errors import OffsetOutOfRangeError

from tidebell_runtime.kafka import clients
from tidebell_runtime.kafka.admin import Admin
from tidebell_runtime.kafka.settings import KafkaSettings
from tidebell_runtime.log import RECORD_OVERHEAD, Positions, Record, Unreachable

# Further behind than this, it is not worth a fetch to tell records from markers.
NEAR_THE_END = 10_000


def to_record(topic: str, fetched: Any) -> Record:
    """From kafka-python's record or aiokafka's. Others may write null values, and keys that are not text."""
    key = None if fetched.key is None else fetched.key.decode(errors="replace")
    headers = [(name, value or b"") for name, value in fetched.headers]
    overhead = RECORD_OVERHEAD + len(key or "") + sum([len(value) for _, value in headers])
    time = fetched.timestamp / 1000
    return Record(topic, fetched.partition, fetched.offset, time, key, fetched.value or b"", headers, None, overhead)


def seek(consumer: Any, partition: Any, offset: int | None) -> None:
    if offset is None:
        consumer.seek_to_beginning(partition)
    else:
        consumer.seek(partition, offset)


def out_of_range(name: str, partition: int, offset: int) -> Unreachable:
    return Unreachable(
        f"Kafka has no offset {offset} in partition {partition} of {name}: "
        "records were deleted unread, or the topic was made again"
    )


class Reader:
    def __init__(self, settings: KafkaSettings, admin: Admin) -> None:
        self._settings, self._admin = settings, admin
        self.id_of = admin.id_of
        self._last: dict[tuple[str, int], tuple[int, int]] = {}
        """For each partition, an end that it had, and the offset of the last record before that."""
        # A fetch left waiting at the end of a topic would hold up the next request on its connection.
        self._consumers = clients.Pool(settings, lambda settings: clients.consumer(settings, wait_ms=0))

    def heads(self, topic: str) -> Positions:
        return self._offsets(topic, "beginning_offsets")

    def ends(self, topic: str) -> Positions:
        """Short of any transaction that is still open."""
        return self._offsets(topic, "end_offsets")

    def lag(self, topic: str, positions: Positions) -> int:
        """Counts offsets, but not the markers and aborted records at the end, which no position ever passes."""
        ends = self.ends(topic)
        starts = positions if ends.keys() <= positions.keys() else {**self.heads(topic), **positions}
        return sum(self._waiting(topic, partition, starts.get(partition, 0), end) for partition, end in ends.items())

    def _waiting(self, topic: str, partition: int, start: int, end: int) -> int:
        if (known := self._last.get((topic, partition))) and known[0] == end:
            return max(0, known[1] + 1 - start)
        whole_end, span = end, 1
        while 0 < end - start <= NEAR_THE_END:
            low = max(start, end - span)
            if offsets := [record.offset for record in self._read(topic, partition, low, end)]:
                self._last[topic, partition] = whole_end, offsets[-1]
                return offsets[-1] + 1 - start
            end, span = low, span * 16
        return max(0, end - start)

    def read(self, topic: str, positions: Positions) -> Iterator[Record]:
        for partition, end in self.ends(topic).items():
            start = positions.get(partition)
            if start is not None and start > end:
                raise out_of_range(self._settings.prefix + topic, partition, start)
            if (start or 0) < end:
                yield from self._read(topic, partition, start, end)

    def _read(self, topic: str, number: int, position: int | None, end: int) -> Iterator[Record]:
        partition = TopicPartition(self._settings.prefix + topic, number)
        with self._consumers.lend() as consumer:
            consumer.assign([partition])
            seek(consumer, partition, position)
            while position is None or position < end:
                fetched, position = self._advance(consumer, partition, position)
                yield from (to_record(topic, r) for r in fetched if r.offset < end)

    def _advance(self, consumer: Any, partition: Any, position: int | None) -> tuple[Iterable[Any], int]:
        """The position also moves with no record to show for it, over markers and aborted records."""
        deadline = time.monotonic() + clients.TIMEOUT_MS / 1000
        while time.monotonic() < deadline:
            try:
                fetched = consumer.poll(timeout_ms=50, max_records=5000).get(partition, ())
            except OffsetOutOfRangeError as error:
                raise out_of_range(partition.topic, partition.partition, position or 0) from error
            if (moved := consumer.position(partition, clients.TIMEOUT_MS)) not in (None, position):
                return fetched, moved
        raise clients.unreachable(
            self._settings, f"no answer from partition {partition.partition} of {partition.topic}"
        )

    def _offsets(self, topic: str, which: str) -> Positions:
        partitions = [TopicPartition(self._settings.prefix + topic, n) for n in self._admin.partitions(topic)]
        deadline = time.monotonic() + clients.TIMEOUT_MS / 1000
        with self._consumers.lend() as consumer:
            while time.monotonic() < deadline:
                try:
                    return {tp.partition: offset for tp, offset in sorted(getattr(consumer, which)(partitions).items())}
                except KeyError:  # How kafka-python says that it knows the leaders of only some, and is asking.
                    time.sleep(0.1)
        raise clients.unreachable(self._settings, f"a partition of {self._settings.prefix + topic} has no leader")

    def close(self) -> None:
        self._consumers.close()
