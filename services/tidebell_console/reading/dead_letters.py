"""The dead letters, and who sent which again. They live only on their topic, where a record may be twice."""

import math
import threading
from collections.abc import Iterable, Iterator
from itertools import takewhile
from weakref import WeakKeyDictionary

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from tidebell_console.errors import BadCursor, NotFound
from tidebell_console.reading.paging import Paging, time_of
from tidebell_contracts import api, envelope, history, topics
from tidebell_contracts.envelope import CloudEvent
from tidebell_contracts.times import instant_of
from tidebell_runtime.log import Log, Record

# A count reads on by no more than this, so that `status` stays quick after a flood of junk.
BYTES_COUNTED = 4 << 20

_LETTER = TypeAdapter(history.DeadLetter)
_RESENT = TypeAdapter(history.DeadLetterResent)

Resending = tuple[float, history.DeadLetterResent]


class Letter(TypedDict):
    id: str
    time: str | None
    source: str
    topic: str
    partition: int
    offset: int
    reason: str
    resent_at: str | None
    """When it was last sent again."""
    resent_by: str | None


class LetterDetail(Letter):
    """`value` and the headers' values are in base64."""

    key: str | None
    value: str
    headers: list[tuple[str, str]]
    cut: bool


class _Index:
    """The fold of the topic. The letters themselves stay in the log."""

    def __init__(self) -> None:
        self.offsets: dict[str, int] = {}
        self.resendings: dict[str, Resending] = {}
        """By the ids of their messages."""
        self.last_resent: dict[str, Resending] = {}
        self.next = 0
        self._lock = threading.Lock()

    def catch_up(self, log: Log, most_bytes: float = math.inf) -> int:
        """Gives the number of records that are left unread."""
        if not log.lag(topics.DEAD_LETTERS, {0: self.next}):
            return 0
        self.next = max(self.next, log.heads(topics.DEAD_LETTERS)[0])
        for record in log.read(topics.DEAD_LETTERS, {0: self.next}):
            with self._lock:
                if record.offset >= self.next:
                    self._fold(record)
                    self.next = record.offset + 1
            if (most_bytes := most_bytes - len(record.value)) < 0:
                return log.lag(topics.DEAD_LETTERS, {0: self.next})
        return 0

    def _fold(self, record: Record) -> None:
        for message, it in _readable([record]):
            if isinstance(it, history.DeadLetter):
                self.offsets.setdefault(message["id"], record.offset)
            elif message["id"] not in self.resendings:
                self.resendings[message["id"]] = (
                    instant_of(time) if (time := message.get("time")) else record.time,
                    it,
                )
                if it.letter in self.offsets:
                    self.last_resent[it.letter] = self.resendings[message["id"]]


_indexes: WeakKeyDictionary[Log, _Index] = WeakKeyDictionary()


def unsent(log: Log) -> int:
    """How many letters have not been sent again. A record that is yet to be read counts as one."""
    index = _indexes.setdefault(log, _Index())
    return index.catch_up(log, BYTES_COUNTED) + len(index.offsets) - len(index.last_resent)


def resendings(log: Log) -> list[Resending]:
    return list(_caught_up(log).resendings.values())


def letters_in(log: Log) -> Iterator[tuple[CloudEvent, history.DeadLetter]]:
    return _letters(log.read(topics.DEAD_LETTERS, {}))


def letters(log: Log, paging: Paging) -> api.Page[Letter]:
    """The cursor is the id of the last letter of the page before."""
    index = _caught_up(log)
    if paging.cursor and paging.cursor not in index.offsets:
        raise BadCursor(paging.cursor)
    ids = list(index.offsets)[:: -1 if paging.order == "newest" else 1]
    first = ids.index(paging.cursor) + 1 if paging.cursor else 0
    page = ids[first : first + paging.limit]
    found = {message["id"]: _summary(index, message, it) for message, it in _fetched(log, index, page)}
    return api.Page(items=[found[it] for it in page], next=page[-1] if first + len(page) < len(ids) else None)


def letter(log: Log, letter_id: str) -> LetterDetail:
    if letter_id not in (index := _caught_up(log)).offsets:
        raise NotFound(f"there is no dead letter {letter_id!r}; `tidebell dead-letters` lists them")
    message, it = next(_fetched(log, index, [letter_id]))
    return LetterDetail(**_summary(index, message, it), key=it.key, value=it.value, headers=it.headers, cut=it.cut)


def _caught_up(log: Log) -> _Index:
    index = _indexes.setdefault(log, _Index())
    index.catch_up(log)
    return index


def _fetched(log: Log, index: _Index, ids: list[str]) -> Iterator[tuple[CloudEvent, history.DeadLetter]]:
    if offsets := {index.offsets[it] for it in ids}:
        records, last = log.read(topics.DEAD_LETTERS, {0: min(offsets)}), max(offsets)
        yield from _letters(it for it in takewhile(lambda it: it.offset <= last, records) if it.offset in offsets)


def _letters(records: Iterable[Record]) -> Iterator[tuple[CloudEvent, history.DeadLetter]]:
    return ((message, it) for message, it in _readable(records) if isinstance(it, history.DeadLetter))


def _readable(records: Iterable[Record]) -> Iterator[tuple[CloudEvent, history.DeadLetter | history.DeadLetterResent]]:
    for record in records:
        try:
            if (message := envelope.decode(record.value))["type"] == history.DEAD_LETTER_RESENT:
                yield message, envelope.read(_RESENT, message.get("data"), "a resending")
            else:
                yield message, envelope.read(_LETTER, message.get("data"), "a dead letter")
        except envelope.Unreadable:
            continue


def _summary(index: _Index, message: CloudEvent, it: history.DeadLetter) -> Letter:
    at, resent = index.last_resent.get(message["id"], (None, None))
    return Letter(
        id=message["id"],
        time=message.get("time"),
        source=message["source"],
        topic=it.topic,
        partition=it.partition,
        offset=it.offset,
        reason=it.reason,
        resent_at=time_of(at),
        resent_by=resent.actor if resent else None,
    )
