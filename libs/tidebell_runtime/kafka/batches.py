"""Hands kafka-python's producer whole batches. `send` would cost many times as much, in checks, locks and futures.

This reaches into kafka-python, which is why it is pinned.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from aiokafka.record.default_records import DefaultRecordBatchBuilder
from kafka import TopicPartition
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.memory_records import MemoryRecordsBuilder

from tidebell_runtime.packing import Entry
from tidebell_runtime.partitions import partition_of

BATCH_BYTES = 256 << 10

Headers = list[tuple[str, bytes]]


class _Builder(DefaultRecordBatchBuilder):  # type: ignore[misc]
    """aiokafka's, which is compiled, in place of kafka-python's."""

    def set_producer_state(self, producer_id: int, epoch: int, sequence: int, _in_transaction: bool) -> None:
        super().set_producer_state(producer_id, epoch, sequence)


def send_all(producer: Any, topic: str, entries: Iterable[Entry], headers: Headers) -> list[Any]:
    """Gives a future for each batch, which is its first record's."""
    count, accumulator, futures = len(producer.partitions_for(topic)), producer._accumulator, []
    by_partition = defaultdict(list)
    for entry in entries:
        by_partition[partition_of(entry[0], count)].append(entry)
    for number, its_entries in by_partition.items():
        partition = TopicPartition(topic, number)
        for batch, future in _batches(partition, its_entries, headers):
            with accumulator._tp_lock(partition):
                accumulator._incomplete.add(batch)
                accumulator._batches[partition].append(batch)
            futures.append(future)
    return futures


def _batches(partition: Any, entries: list[Entry], headers: Headers) -> Iterator[tuple[Any, Any]]:
    now, done = int(time.time() * 1000), 0
    while done < len(entries):
        records = MemoryRecordsBuilder(2, 0, BATCH_BYTES)
        records._builder = _Builder(2, 0, False, -1, -1, -1, BATCH_BYTES)
        batch, (key, value) = ProducerBatch(partition, records), entries[done]
        future = batch.try_append(now, key.encode(), value, headers)
        while (done := done + 1) < len(entries):
            key, value = entries[done]
            if records.append(now, key.encode(), value, headers) is None:
                break
        yield batch, future
