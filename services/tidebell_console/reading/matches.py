"""What the matcher decided about each event, from the whole log rather than from the events that are kept."""

from typing import Any

from typing_extensions import TypedDict

from tidebell_console.errors import BadCursor
from tidebell_contracts import api, topics
from tidebell_contracts.commands import HandleEvent, read_command
from tidebell_contracts.envelope import Unreadable
from tidebell_contracts.times import rfc3339
from tidebell_runtime.log import Log, Record

# A page ends early, and may be empty, so that no request takes long or is large.
BYTES_READ = 32 << 20


class Match(TypedDict):
    event: dict[str, Any]
    logged_at: str
    workflows: list[str]
    """Those that it started a work item of."""


def match_in(record: Record) -> HandleEvent | None:
    try:
        _, command = read_command(record.value, record.topic)
    except Unreadable:
        return None
    return command if isinstance(command, HandleEvent) else None


def matches(log: Log, limit: int, cursor: str | None, since: float, until: float) -> api.Page[Match]:
    """In order within each partition. An event that came twice is here twice."""
    positions, read = _positions(cursor), 0
    items: list[Match] = []
    for record in log.read(topics.WORK_ITEM_COMMANDS, dict(positions)):
        if len(items) == limit or read > BYTES_READ:
            return api.Page(items=items, next=",".join(f"{number}:{at}" for number, at in positions.items()))
        positions[record.partition], read = record.offset + 1, read + len(record.value)
        if (command := match_in(record)) and since <= command.logged_at <= until:
            workflows = [start.workflow for start in command.starts]
            items.append(Match(event=dict(command.event), logged_at=rfc3339(command.logged_at), workflows=workflows))
    return api.Page(items=items, next=None)


def _positions(cursor: str | None) -> dict[int, int]:
    pairs = [pair.partition(":")[::2] for pair in cursor.split(",")] if cursor else []
    if not all(part.isascii() and part.isdecimal() and len(part) < 18 for pair in pairs for part in pair):
        raise BadCursor(cursor)
    return {int(partition): int(offset) for partition, offset in pairs}
