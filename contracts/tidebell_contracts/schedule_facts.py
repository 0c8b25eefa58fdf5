"""The facts on `tidebell.schedule.history`. The subject is the schedule's name; instants are Unix seconds."""

from typing import Annotated, Literal

from msgspec import field
from pydantic import Field

from tidebell_contracts.history import Answered
from tidebell_contracts.structs import Fact, Struct

Change = Literal[
    "defined", "edited", "deleted", "activated", "deactivated", "enabled", "disabled", "awaited", "released", "dropped"
]


class Status(Struct):
    catalog: int = 0
    """The apply whose definitions the cursors follow."""
    active: bool = False
    enabled: bool = True
    switched: bool | None = None
    """What `enable` or `disable` last said, until an apply changes `enabled`."""
    awaited: bool = False
    awaited_as_of: int = -1
    since: float = 0.0
    """When it last began or ceased to raise events."""
    dropped: dict[str, float] = field(default_factory=dict)
    """Windows that a person skipped or closed, with the ends that the calendar gives them."""


class StatusChanged(Fact):
    changes: list[Change]
    at: float
    status: Status


class CursorMoved(Fact):
    """A range is dealt with up to `after`, and has no occurrence before `due`, or none at all without it."""

    timetable: str
    range: str
    after: float
    due: float | None


class EndOwed(Fact):
    """A window is open. Its end is `promised` if its start was raised, and `held` while the schedule is disabled."""

    timetable: str
    range: str
    window_id: str
    start: float
    end: float
    promised: bool = True
    manual: bool = False
    held: bool = False
    workflow: str | None = None


class EndSettled(Fact):
    timetable: str
    range: str
    window_id: str


class Raised(Fact):
    range: str
    time: float
    event_type: str
    event_id: str
    manual: bool


class NotRaised(Fact):
    """`count` is absent for a blocked stretch, which is not counted."""

    range: str
    cause: Literal["missed", "blocked", "skipped"]
    first: float
    last: float
    count: int | None
    reason: str


ScheduleFact = Annotated[
    StatusChanged | CursorMoved | EndOwed | EndSettled | Raised | NotRaised | Answered, Field(discriminator="fact")
]
