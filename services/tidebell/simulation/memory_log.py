"""The log in memory, for one thread."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from tidebell_contracts import topics
from tidebell_runtime.clock import Clock
from tidebell_runtime.log import Message, Positions, Record
from tidebell_runtime.store import Transaction


class Topic:
    """One partition. No simulated turn is tried again, so a record that has been taken is gone."""

    def __init__(self) -> None:
        self.records: deque[Record] = deque()
        self.end = 0
        self.wake: Callable[[], None] = lambda: None

    def take(self, transaction: Transaction, positions: Positions, limit: int) -> list[Record]:
        if len(self.records) > limit:
            return [self.records.popleft() for _ in range(limit)]
        return self.take_all()

    def take_all(self) -> list[Record]:
        records = list(self.records)
        self.records.clear()
        return records


class MemoryLog:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._topics: dict[str, Topic] = defaultdict(Topic)

    def publish(self, messages: Sequence[Message]) -> None:
        now, written = self._clock(), {}
        for it in messages:
            topic = written[it.topic] = self._topics[it.topic]
            value = b"" if it.content else it.value
            topic.records.append(Record(it.topic, 0, topic.end, now, it.key, value, (), it.content))
            topic.end += 1
        for topic in written.values():
            topic.wake()

    def pipe(self, name: str, through: Callable[[list[Record]], list[Message]]) -> None:
        """Each of the topic's records is read as soon as it is published, and what comes of it is published too."""
        topic = self._topics[name]
        topic.wake = lambda: self.publish(through(topic.take_all()))

    def send_again(self, record: Record) -> None:
        self.publish([Message(record.topic, record.key or "", record.value)])

    def stage(self, transaction: Transaction, sender: str, messages: Sequence[Message]) -> None:
        transaction.after_commit.append(partial(self.publish, messages))

    def when_published(self, sender: str, then: Callable[[], None]) -> None:
        then()

    def follow(self, topic: str, wake: Callable[[], None]) -> Topic:
        """The last to follow a topic, or to pipe it, is its one reader."""
        self._topics[topic].wake = wake
        return self._topics[topic]

    def read(self, topic: str, positions: Positions) -> Iterator[Record]:
        return islice(list(self._topics[topic].records), max(0, positions.get(0, 0) - self.heads(topic)[0]), None)

    def heads(self, topic: str) -> Positions:
        return {0: self._topics[topic].end - len(self._topics[topic].records)}

    def lag(self, topic: str, positions: Positions) -> int:
        return self._topics[topic].end - positions.get(0, 0)

    def matcher_positions(self) -> Positions:
        return self.heads(topics.EVENTS)

    def trouble(self) -> str | None:
        return None

    def close(self) -> None:
        pass
