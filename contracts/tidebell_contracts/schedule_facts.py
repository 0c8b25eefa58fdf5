"""The facts on `tidebell.schedule.history`. The subject is the schedule's name; instants are Unix seconds."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from tidebell_contracts.history import Answered

Change = Literal[
    "defined", "edited", "deleted", "activated", "deactivated", "enabled", "disabled", "awaited", "released", "dropped"
]


@dataclass
class Status:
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


@dataclass
class StatusChanged:
    changes: list[Change]
    at: float
    status: Status
    fact: Literal["status_changed"] = "status_changed"


@dataclass
class CursorMoved:
    """A range is dealt with up to `after`, and has its next occurrence at `due`, if any."""

    timetable: str
    range: str
    after: float
    due: float | None
    fact: Literal["cursor_moved"] = "cursor_moved"


@dataclass
class EndOwed:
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
    fact: Literal["end_owed"] = "end_owed"


@dataclass
class EndSettled:
    timetable: str
    range: str
    window_id: str
    fact: Literal["end_settled"] = "end_settled"


@dataclass
class Raised:
    range: str
    time: float
    event_type: str
    event_id: str
    manual: bool
    fact: Literal["raised"] = "raised"


@dataclass
class NotRaised:
    """`count` is absent for a blocked stretch, which is not counted."""

    range: str
    cause: Literal["missed", "blocked", "skipped"]
    first: float
    last: float
    count: int | None
    reason: str
    fact: Literal["not_raised"] = "not_raised"


ScheduleFact = Annotated[
    StatusChanged | CursorMoved | EndOwed | EndSettled | Raised | NotRaised | Answered, Field(discriminator="fact")
]
