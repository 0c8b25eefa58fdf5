"""The dead letters. They live only on their topic, where one may be twice."""

from collections import deque
from collections.abc import Iterator
from itertools import dropwhile, islice, takewhile

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from tidebell_console.errors import NotFound
from tidebell_console.reading.paging import Paging
from tidebell_contracts import api, envelope, history, topics
from tidebell_contracts.envelope import CloudEvent
from tidebell_runtime.log import Log

_LETTER = TypeAdapter(history.DeadLetter)


class Letter(TypedDict):
    id: str
    time: str | None
    source: str
    topic: str
    partition: int
    offset: int
    reason: str


class LetterDetail(Letter):
    """`value` and the headers' values are in base64."""

    key: str | None
    value: str
    headers: list[tuple[str, str]]
    cut: bool


def letters_in(log: Log) -> Iterator[tuple[CloudEvent, history.DeadLetter]]:
    for record in log.read(topics.DEAD_LETTERS, {}):
        try:
            message = envelope.decode(record.value)
            yield message, envelope.read(_LETTER, message.get("data"), "a dead letter")
        except envelope.Unreadable:
            continue


def letters(log: Log, paging: Paging) -> api.Page[Letter]:
    """The cursor is the id of the last letter of the page before."""
    every, size = _distinct(log), paging.limit + 1
    if paging.order == "newest":
        found = list(deque(takewhile(lambda it: it["id"] != paging.cursor, every), size))[::-1]
    elif paging.cursor:
        found = list(islice(dropwhile(lambda it: it["id"] != paging.cursor, every), 1, size + 1))
    else:
        found = list(islice(every, size))
    return api.Page(items=found[: paging.limit], next=found[-2]["id"] if len(found) == size else None)


def letter(log: Log, letter_id: str) -> LetterDetail:
    for message, it in letters_in(log):
        if message["id"] == letter_id:
            return LetterDetail(**_summary(message, it), key=it.key, value=it.value, headers=it.headers, cut=it.cut)
    raise NotFound(f"there is no dead letter {letter_id!r}; `tidebell dead-letters` lists them")


def _distinct(log: Log) -> Iterator[Letter]:
    seen = set()
    for message, it in letters_in(log):
        if message["id"] not in seen:
            seen.add(message["id"])
            yield _summary(message, it)


def _summary(message: CloudEvent, it: history.DeadLetter) -> Letter:
    return Letter(
        id=message["id"],
        time=message.get("time"),
        source=message["source"],
        topic=it.topic,
        partition=it.partition,
        offset=it.offset,
        reason=it.reason,
    )
