"""Reads a history topic as the one numbered run that it stands for, whatever a relay repeated."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import orjson

from tidebell.errors import TidebellError
from tidebell_contracts.envelope import VERSION
from tidebell_runtime.log import Log, Record

# A relay that fails sends its batch again, so a late record is never further behind than a batch or two.
MAX_EARLY = 20_000


class DamagedLog(TidebellError):
    def __init__(self, fault: str) -> None:
        super().__init__(f"the log can't be rebuilt from: {fault}. No table was changed")


class Entry(NamedTuple):
    subject: str
    sequence: int
    at: float
    facts: bytes
    positions: dict[str, int] | None
    catalog: int | None


def in_sequence(topic: str, records: Iterable[Record]) -> Iterator[Entry]:
    """Each number once, from 1. Raises DamagedLog for one that is missing for good."""
    early: dict[int, Entry] = {}
    wanted = 1
    for entry in filter(None, map(_entry, records)):
        if entry.sequence >= wanted:
            early.setdefault(entry.sequence, entry)
        while wanted in early:
            yield early.pop(wanted)
            wanted += 1
        if len(early) > MAX_EARLY:
            break
    if early:
        raise DamagedLog(f"{topic} has a gap, from record {wanted:,} to just before {min(early):,}")


def newest_sequence(log: Log, topic: str) -> int:
    """Judged by the topic's last few records, so that it costs little."""
    head = log.heads(topic).get(0, 0)
    end = head + log.lag(topic, {0: head})
    last = log.read(topic, {0: max(head, end - 10)})
    return max((entry.sequence for entry in map(_entry, last) if entry), default=0)


def _entry(record: Record) -> Entry | None:
    """None for what somebody else wrote there. If it was ours after all, its number will be missed."""
    try:
        message: Any = orjson.loads(record.value)
        if message["tidebellversion"] > VERSION:
            raise TidebellError(f"{record.topic} was written by a newer Tidebell; upgrade this one")
        data = message["data"]
        where = data.get("positions"), data.get("catalog")
        return Entry(message["subject"], int(data["sequence"]), data["at"], orjson.dumps(data["facts"]), *where)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
