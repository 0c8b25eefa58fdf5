"""Keeps a flood in one partition from holding up the others. Scheduled events have a partition to themselves."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from zlib import crc32

from tidebell_contracts.events import SCHEDULES
from tidebell_runtime.log import Record

SCHEDULED_KEY = f"{SCHEDULES}/"
"""Begins the key of each event of the schedule service, and so of the matcher's command for it."""

PAGE_BYTES = 8 << 20


def partition_of(key: str, count: int) -> int:
    if count == 1 or key.startswith(SCHEDULED_KEY):
        return 0
    return 1 + crc32(key.encode()) % (count - 1)


def size(record: Record) -> int:
    """With about what Python spends on a record, so that empty ones count too."""
    return 400 + len(record.value) + len(record.key or "") + sum(len(value) for _, value in record.headers)


def deal(queues: Iterable[Sequence[Record]], limit: int) -> list[Record]:
    """A page with one record from each partition in turn.

    The oldest goes first, so a record that broke a turn is the same one that the next turn sets aside.
    """
    page: list[Record] = []
    room = PAGE_BYTES
    for row in zip_longest(*sorted(filter(None, queues), key=lambda queue: queue[0].time)):
        for record in filter(None, row):
            if len(page) >= limit or room <= 0:
                return page
            page.append(record)
            room -= size(record)
    return page


def is_full(page: Sequence[Record], limit: int) -> bool:
    return len(page) == limit or sum(map(size, page)) >= PAGE_BYTES


def read_up_to(page: Iterable[Record]) -> float:
    """How far a full page has read by the log's clock: only as far as its slowest partition."""
    return min({record.partition: record.time for record in page}.values(), default=float("-inf"))
