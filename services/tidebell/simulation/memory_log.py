"""The log as lists, for one thread."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import attrgetter

from tidebell_contracts import topics
from tidebell_runtime.clock import Clock
from tidebell_runtime.log import Feed, Message, Positions, Record
from tidebell_runtime.store import Transaction


class MemoryLog:
    """One partition a topic. What a service has read past is dropped, except for the definitions."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.matched: Positions = {}
        self._records: dict[str, list[Record]] = defaultdict(list)
        self._heads: dict[str, int] = defaultdict(int)
        self._wakers: dict[str, list[Callable[[], None]]] = defaultdict(list)

    def publish(self, messages: Sequence[Message]) -> None:
        now = self._clock()
        for topic, run in groupby(messages, attrgetter("topic")):
            records = self._records[topic]
            numbered = enumerate(run, self._heads[topic] + len(records))
            records += [
                Record(topic, 0, n, now, it.key, b"" if it.content else it.value, (), it.content) for n, it in numbered
            ]
            for wake in self._wakers[topic]:
                wake()

    def send_again(self, record: Record) -> None:
        self.publish([Message(record.topic, record.key or "", record.value)])

    def stage(self, transaction: Transaction, sender: str, messages: Sequence[Message]) -> None:
        if messages:
            transaction.after_commit.append(partial(self.publish, messages))

    def when_published(self, sender: str, then: Callable[[], None]) -> None:
        then()

    def follow(self, topic: str, wake: Callable[[], None]) -> Feed:
        self._wakers[topic].append(wake)
        return _Feed(self, topic)

    def take(self, topic: str, position: int, limit: int) -> list[Record]:
        records, start = self._records[topic], position - self._heads[topic]
        page = records[start : start + limit]
        if start and topic != topics.DEFINITIONS:
            del records[:start]
            self._heads[topic] = position
        return page

    def read(self, topic: str, positions: Positions) -> Iterator[Record]:
        return iter(self._records[topic][max(0, positions.get(0, 0) - self._heads[topic]) :])

    def heads(self, topic: str) -> Positions:
        return {0: self._heads[topic]}

    def lag(self, topic: str, positions: Positions) -> int:
        return self._heads[topic] + len(self._records[topic]) - positions.get(0, 0)

    def matcher_positions(self) -> Positions:
        return self.matched

    def trouble(self) -> str | None:
        return None

    def close(self) -> None:
        pass


@dataclass
class _Feed:
    log: MemoryLog
    topic: str

    def take(self, transaction: Transaction, positions: Positions, limit: int) -> list[Record]:
        return self.log.take(self.topic, positions.get(0, 0), limit)
