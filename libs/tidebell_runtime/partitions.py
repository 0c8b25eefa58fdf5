"""Keeps a flood in one partition from holding up the others. Scheduled events have a partition to themselves."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, zip_longest
from operator import add, attrgetter
from zlib import crc32

from tidebell_contracts.events import SCHEDULES
from tidebell_runtime.log import Record

SCHEDULED_KEY = f"{SCHEDULES}/"
"""Begins the key of each event of the schedule service, and so of the matcher's command for it."""

PAGE_BYTES = 8 << 20

_VALUE, _OVERHEAD, _OFFSET = map(attrgetter, ("value", "overhead", "offset"))


def partition_of(key: str, count: int) -> int:
    if count == 1 or key.startswith(SCHEDULED_KEY):
        return 0
    return 1 + crc32(key.encode()) % (count - 1)


def sizes(records: Collection[Record]) -> Iterator[int]:
    return map(add, map(len, map(_VALUE, records)), map(_OVERHEAD, records))


class Buffer:
    """Every record of one partition from `start` up to `end`."""

    def __init__(self, start: int) -> None:
        self.records: list[Record] = []
        self.start = self.end = start
        self.bytes = 0

    def move_to(self, position: int) -> None:
        if not self.start <= position < self.end:
            self.records.clear()
            self.end, self.bytes = position, 0
        if passed := self.records[: bisect_left(self.records, position, key=_OFFSET)]:
            del self.records[: len(passed)]
            self.bytes -= sum(sizes(passed))
        self.start = position

    def extend(self, fetched_from: int, records: list[Record]) -> None:
        # Otherwise the position went back during the fetch.
        if fetched_from <= self.end and (new := records[bisect_left(records, self.end, key=_OFFSET) :]):
            self.records += new
            self.end, self.bytes = new[-1].offset + 1, self.bytes + sum(sizes(new))


def deal(queues: Iterable[Sequence[Record]], limit: int) -> list[Record]:
    """A page with one record from each partition in turn.

    The oldest goes first, so a record that broke a turn is the same one that the next turn sets aside.
    """
    if not (filled := sorted(filter(None, queues), key=lambda queue: queue[0].time)):
        return []
    page = list(islice(filter(None, chain.from_iterable(zip_longest(*filled))), limit))
    return page[: bisect_left(list(accumulate(sizes(page))), PAGE_BYTES) + 1]


def is_full(page: Sequence[Record], limit: int) -> bool:
    return len(page) == limit or sum(sizes(page)) >= PAGE_BYTES


def read_up_to(page: Iterable[Record]) -> float:
    """How far a full page has read by the log's clock: only as far as its slowest partition."""
    return min({record.partition: record.time for record in page}.values(), default=float("-inf"))
