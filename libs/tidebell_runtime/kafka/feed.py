"""Following a topic in no consumer group: every replica fetches every partition, and positions come from the caller."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from kafka import TopicPartition

from tidebell_runtime.kafka import clients
from tidebell_runtime.kafka.reader import Reader, out_of_range, seek, to_record
from tidebell_runtime.kafka.settings import KafkaSettings
from tidebell_runtime.kafka.trouble import Trouble
from tidebell_runtime.log import Positions, Record
from tidebell_runtime.partitions import Buffer, deal
from tidebell_runtime.store import Transaction

BUFFER_BYTES = 16 << 20
WAIT_MS = 1000
SURVEY_SECONDS = 5

_HEAD = -1


class KafkaFeed:
    def __init__(self, settings: KafkaSettings, reader: Reader, topic: str, wake: Callable[[], None]) -> None:
        self.trouble = Trouble("kafka_feed", topic=topic)
        self._settings, self._reader, self._topic, self._wake = settings, reader, topic, wake
        self._name = settings.prefix + topic
        self._changed = threading.Condition()
        self._positions: Positions = {}
        self._buffers: dict[int, Buffer] = {}
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"feed {topic}", daemon=True)

    def take(self, transaction: Transaction, positions: Positions, limit: int) -> list[Record]:
        with self._changed:
            self._positions = dict(positions)
            if self._thread.ident is None:
                self._thread.start()
            for partition, buffer in self._buffers.items():
                buffer.move_to(positions.get(partition, _HEAD))
            self._changed.notify()
            taken = deal((buffer.records for buffer in self._buffers.values()), limit)
            more = len(taken) < sum(len(buffer.records) for buffer in self._buffers.values())
        if more:
            self._wake()
        return taken

    def close(self) -> None:
        """The thread ends with its present fetch."""
        with self._changed:
            self._closed.set()
            self._changed.notify()

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                with clients.reaching(self._settings), closing(clients.consumer(self._settings, WAIT_MS)) as consumer:
                    self._follow(consumer)
            except Exception as error:
                if not self._closed.is_set():
                    self.trouble.note(error)
                    self._closed.wait(1)

    def _follow(self, consumer: Any) -> None:
        at: dict[int, int] = {}
        survey_at = 0.0
        while not self._closed.is_set():
            if time.monotonic() >= survey_at:
                self._survey()
                survey_at = time.monotonic() + SURVEY_SECONDS
            with self._changed:
                if sum(buffer.bytes for buffer in self._buffers.values()) >= BUFFER_BYTES:
                    self.trouble.clear()
                    self._changed.wait(SURVEY_SECONDS)
                    continue
                wanted = {partition: buffer.end for partition, buffer in self._buffers.items()}
            if wanted.keys() != at.keys():
                consumer.assign([TopicPartition(self._name, partition) for partition in wanted])
                at = {}
            for partition, offset in wanted.items() - at.items():
                seek(consumer, TopicPartition(self._name, partition), None if offset == _HEAD else offset)
            at = wanted
            # No limit: a partition with records left over would be left out of the next fetch, however long it waits.
            polled = consumer.poll(timeout_ms=WAIT_MS, max_records=sys.maxsize)
            self.trouble.clear()  # Not before: a record that can't be fetched would pass for health between tries.
            for (_, partition), fetched in polled.items():
                records = [to_record(self._topic, record) for record in fetched]
                with self._changed:
                    self._buffers[partition].extend(at[partition], records)
                at[partition] = records[-1].offset + 1
            if polled:
                self._wake()

    def _survey(self) -> None:
        """A poll says nothing of an outage or of new partitions, so ask."""
        with self._changed:
            positions = self._positions
        self._reader.id_of(self._topic)
        heads, ends = self._reader.heads(self._topic), self._reader.ends(self._topic)
        for partition, position in positions.items():
            if not heads.get(partition, 0) <= position <= ends.get(partition, 0):
                raise out_of_range(self._name, partition, position)
        with self._changed:
            for partition in ends.keys() - self._buffers.keys():
                self._buffers[partition] = Buffer(self._positions.get(partition, _HEAD))
