"""What `tidebell.definitions` holds: each apply as JSON text, cut into parts that fit a record."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

PART = "Definitions.Part"
PART_CHARACTERS = 200_000

Kind = Literal["resource_groups", "timetables", "schedules", "named_events", "triggers", "workflows"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(slots=True)
class Entry:
    """A definition as it stands from one apply on. `body` is absent once it is deleted."""

    kind: Kind
    name: str
    body: dict[str, Any] | None
    pending: dict[str, Any] | None = None
    """Of a schedule: an edit that waits until the schedule is no longer in use."""
    revision: int | None = None
    """Of a workflow: the revision that `body` is."""
    production: int | None = None
    """Of a workflow: the revision in production."""
    origin: str = "files"


@dataclass
class Apply:
    """It becomes number `base + 1`, unless another apply built on `base` is complete in the log before it."""

    base: int
    action: str
    actor: str
    reason: str
    entries: list[Entry]


@dataclass
class Part:
    """The message's subject is the apply's id. The texts of parts 0 to `parts - 1`, joined, are an Apply."""

    part: int
    parts: int
    text: str
