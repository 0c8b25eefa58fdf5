"""Keeps a catalog and a keyring up with `tidebell.definitions`, and writes applies and changes of access to it."""

import threading
import uuid
from collections.abc import Callable, Iterable

import orjson

from tidebell_catalog.catalog import Catalog
from tidebell_contracts import access, applies, events, topics
from tidebell_contracts.envelope import Newer, Unreadable, decode, encode
from tidebell_contracts.times import rfc3339
from tidebell_runtime.keyring import Keyring
from tidebell_runtime.log import Feed, Log, Message, Record, Unreachable
from tidebell_runtime.store import Transaction


class Definitions:
    def __init__(self, log: Log) -> None:
        self.catalog = Catalog()
        self.keyring = Keyring()
        self.unreadable: list[tuple[Record, str]] = []
        self._log = log
        self._next = 0
        self._lock = threading.Lock()

    def catch_up(self) -> Catalog:
        """Reads every apply that the log has acknowledged."""
        self._fold(self._log.read(topics.DEFINITIONS, {0: self._next}))
        return self.catalog

    def has(self, version: int) -> bool:
        return version <= self.catalog.version or version <= self.catch_up().version

    def follow(self, wake: Callable[[], None]) -> Feed:
        return self._log.follow(topics.DEFINITIONS, wake)

    def poll(self, feed: Feed, transaction: Transaction) -> None:
        """Reads what has arrived, without asking the log for more."""
        while records := feed.take(transaction, {0: self._next}, 100):
            self._fold(records)

    def publish(self, apply: applies.Apply, now: float) -> bool:
        """False if another apply on the same base reached the log first, in which case this one is void."""
        text, size, apply_id = orjson.dumps(apply).decode(), applies.PART_CHARACTERS, uuid.uuid4().hex
        texts = [text[at : at + size] for at in range(0, len(text), size)]
        parts = [applies.Part(index, len(texts), piece) for index, piece in enumerate(texts)]
        values = [
            encode(applies.PART, f"{apply_id}-{p.part}", events.CONSOLE, apply_id, rfc3339(now), p) for p in parts
        ]
        self._log.publish([Message(topics.DEFINITIONS, apply_id, value) for value in values])
        return any(applied.id == apply_id for applied in self.catch_up().applies[apply.base : apply.base + 1])

    def change_access(self, change: access.AccessChange, now: float) -> bool:
        """False if what the log held before it makes it void."""
        change_id = uuid.uuid4().hex
        value = encode(change.TYPE, change_id, events.CONSOLE, change.token, rfc3339(now), change)
        self._log.publish([Message(topics.DEFINITIONS, change.token, value)])
        self.catch_up()
        return change_id in self.keyring.changes

    def _fold(self, records: Iterable[Record]) -> None:
        for record in records:
            with self._lock:
                if record.offset < self._next:
                    continue
                try:
                    if (message := decode(record.value))["type"] in access.ALL:
                        self.keyring.fold(message, record.time)
                    else:
                        self.catalog.fold(record.value, record.time)
                except Newer as error:
                    # Going on without an apply would silently run yesterday's definitions.
                    raise Unreachable(f"record {record.offset} of {topics.DEFINITIONS} was {error}") from None
                except Unreadable as error:
                    self.unreadable.append((record, str(error)))
                self._next = record.offset + 1
