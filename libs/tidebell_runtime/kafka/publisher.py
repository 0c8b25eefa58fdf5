"""Sending messages, and knowing that Kafka has them."""

import time
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from tidebell_contracts.topics import MAX_RECORD_BYTES
from tidebell_runtime.kafka import batches, clients
from tidebell_runtime.kafka.settings import KafkaSettings
from tidebell_runtime.log import Message, Record
from tidebell_runtime.packing import Entry

HEADERS = [("content-type", b"application/cloudevents+json")]

# Kafka counts the header and its own framing towards the limit.
MAX_MESSAGE_BYTES = MAX_RECORD_BYTES - 256

# Long enough for a dead broker's partitions to find a new leader.
ACKNOWLEDGE_SECONDS = 8


class TooLarge(ValueError):
    """No retry can deliver this message."""


def sendable(message: Message) -> Entry:
    """Its key and its value, unless it is too large."""
    key, value = message.key, message.value
    # No character takes more than four bytes, so few keys need encoding to be measured.
    if len(key) * 4 + len(value) > MAX_MESSAGE_BYTES and (size := len(key.encode()) + len(value)) > MAX_MESSAGE_BYTES:
        raise TooLarge(f"a message for {message.topic} has {size} bytes, and the limit is {MAX_MESSAGE_BYTES}")
    return key, value


class Publisher:
    def __init__(self, settings: KafkaSettings) -> None:
        self._prefix = settings.prefix
        self._producers = clients.Pool(settings, clients.producer, clients.close_producer)

    def publish(self, messages: Sequence[Message]) -> None:
        self.publish_entries([(message.topic, *sendable(message)) for message in messages])

    def publish_entries(self, entries: Sequence[tuple[str, str, bytes]]) -> None:
        """Each is a topic, a key and a value.

        After Unreachable each partition holds the first so many of its messages, so all can be sent again. That is why
        the wait here is shorter than the producer's own, which would drop one batch and send the next.
        """
        if not entries:
            return
        with self._producers.lend() as producer:
            sent = []
            for topic, run in groupby(entries, itemgetter(0)):
                sent += batches.send_all(producer, self._prefix + topic, map(itemgetter(1, 2), run), HEADERS)
            _await(producer, sent)

    def send_again(self, record: Record) -> None:
        key = None if record.key is None else record.key.encode()
        with self._producers.lend() as producer:
            _await(producer, [producer.send(self._prefix + record.topic, record.value, key, [*record.headers])])

    def close(self) -> None:
        self._producers.close()


def _await(producer: Any, sent: list[Any]) -> None:
    producer.flush(ACKNOWLEDGE_SECONDS)
    deadline = time.monotonic() + ACKNOWLEDGE_SECONDS
    for future in sent:  # The flush only logs a failure.
        if not future.succeeded():
            future.get(max(0, deadline - time.monotonic()))
