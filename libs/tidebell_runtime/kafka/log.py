"""The `Log` that the services use in a cluster."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence

from tidebell_contracts import topics
from tidebell_runtime.kafka import outbox
from tidebell_runtime.kafka.admin import Admin
from tidebell_runtime.kafka.feed import KafkaFeed
from tidebell_runtime.kafka.publisher import Publisher
from tidebell_runtime.kafka.reader import Reader
from tidebell_runtime.kafka.settings import KafkaSettings
from tidebell_runtime.log import Feed, Message, Positions, Record, Unreachable
from tidebell_runtime.store import Store, Transaction

CLOSE_SECONDS = 5


class KafkaLog:
    """Connects when first used. Every method may be called from any thread."""

    def __init__(self, settings: KafkaSettings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._admin = Admin(settings)
        self._reader = Reader(settings, self._admin)
        self._publisher = Publisher(settings)
        self._lock = threading.Lock()
        self._relays: dict[str, outbox.Relay] = {}
        self._feeds: list[KafkaFeed] = []

    def prepare(self) -> None:
        """Creates missing topics and warns of unsafe ones. Raises ValueError for one that can't be used."""
        self._admin.prepare()

    def topic_ids(self) -> dict[str, str]:
        return {topic: self._admin.id_of(topic) for topic in topics.ALL if topic != topics.DEAD_LETTERS}

    def publish(self, messages: Sequence[Message]) -> None:
        self._publisher.publish(messages)

    def send_again(self, record: Record) -> None:
        self._publisher.send_again(record)

    def stage(self, transaction: Transaction, sender: str, messages: Sequence[Message]) -> None:
        if messages:
            outbox.stage(transaction, sender, messages)
            transaction.after_commit.append(self._relay(sender).kick)

    def when_published(self, sender: str, then: Callable[[], None]) -> None:
        self._relay(sender).when_published(then)

    def drain(self, sender: str, patience_seconds: float = 30) -> None:
        """Returns once the sender's rows are published. Raises Unreachable if, after so long, that is failing."""
        done = self._drained(sender)
        while not done.wait(patience_seconds):
            if cause := self._relay(sender).trouble.text:
                raise Unreachable(cause)

    def follow(self, topic: str, wake: Callable[[], None]) -> Feed:
        feed = KafkaFeed(self._settings, self._reader, topic, wake)
        self._feeds.append(feed)
        return feed

    def read(self, topic: str, positions: Positions) -> Iterator[Record]:
        return self._reader.read(topic, dict(positions))

    def heads(self, topic: str) -> Positions:
        return self._reader.heads(topic)

    def lag(self, topic: str, positions: Positions) -> int:
        return self._reader.lag(topic, positions)

    def matcher_positions(self) -> Positions:
        """How far the matcher's group has committed in the events topic."""
        return self._admin.matcher_positions()

    def trouble(self) -> str | None:
        with self._lock:
            troubles = [relay.trouble for relay in self._relays.values()] + [feed.trouble for feed in self._feeds]
        return next(filter(None, (trouble.text for trouble in troubles)), None)

    def close(self) -> None:
        """Rows that can't be published in a few seconds stay in the outbox, for the next relay."""
        for feed in self._feeds:
            feed.close()
        deadline = time.monotonic() + CLOSE_SECONDS
        for done in [self._drained(sender) for sender in list(self._relays)]:
            done.wait(max(0, deadline - time.monotonic()))
        with self._lock:
            relays, self._relays = self._relays, {}
        for relay in relays.values():
            relay.close()
        self._publisher.close()
        self._reader.close()
        self._admin.close()

    def _relay(self, sender: str) -> outbox.Relay:
        with self._lock:
            if sender not in self._relays:
                self._relays[sender] = outbox.Relay(self._store, self._publisher, sender)
            return self._relays[sender]

    def _drained(self, sender: str) -> threading.Event:
        done = threading.Event()
        self.when_published(sender, done.set)
        return done
