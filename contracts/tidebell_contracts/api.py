"""What the HTTP API answers with. Times are RFC 3339."""

from typing import Any, Generic, Literal, TypeVar

from typing_extensions import TypedDict

from tidebell_contracts.access import Role
from tidebell_contracts.applies import Kind

T = TypeVar("T")

MAX_REQUEST_BYTES = 64 * 1024 * 1024


class Page(TypedDict, Generic[T]):
    items: list[T]
    next: str | None
    """Give it as `cursor` for the next page."""


class Fault(TypedDict):
    path: list[str | int]
    message: str
    line: int | None


class Error(TypedDict):
    message: str
    problems: list[Fault]


class Change(TypedDict):
    kind: str
    name: str
    action: Literal["added", "changed", "deleted", "pending", "promoted", "retired"]
    revision: int | None
    overwrites_console_edit: bool


class Difference(TypedDict):
    """Occurrences that a schedule gains and loses in the next 35 days, with the first few of each."""

    schedule: str
    active: bool
    gained: int
    lost: int
    first_gained: list[str]
    first_lost: list[str]
    exact: bool
    """False where there were too many to compare one by one, and the counts are net."""


class Applied(TypedDict):
    version: int
    dry_run: bool
    in_force: bool
    changes: list[Change]
    pending: list[str]
    warnings: list[Fault]
    occurrences: list[Difference]
    not_compared: int


class ApplyRecord(TypedDict):
    version: int
    at: str
    action: str
    actor: str
    reason: str
    changes: int


class Answer(TypedDict):
    message: str
    result: dict[str, Any]


class Emitted(TypedDict):
    count: int


class WorkItem(TypedDict):
    id: str
    workflow: str
    revision: int
    state: str
    reason: str | None
    event_id: str
    schedule: str | None
    range: str | None
    created_at: str
    started_at: str | None
    ended_at: str | None


class StepRecord(TypedDict):
    branch: str
    step: str
    state: str
    attempts: int
    started_at: str
    ended_at: str | None
    inputs: dict[str, Any] | None
    outputs: dict[str, Any] | None
    error: str | None


class Hold(TypedDict):
    computer: str
    holder: str
    work_item: str
    since: str
    window_end: str | None


class WorkItemDetail(WorkItem):
    trigger: str | None
    event_uid: str
    event: dict[str, Any]
    attributes: dict[str, Any]
    waits_for: list[str]
    queued_behind: list[str]
    holds: list[str]
    steps: list[StepRecord]
    earlier_steps: int


class Event(TypedDict):
    uid: str
    cursor: str
    logged_at: str
    event: dict[str, Any]
    started: list[str]
    woke: list[str]


class Schedule(TypedDict):
    name: str
    rule: str
    time_zone: str
    active: bool
    enabled: bool
    always_active: bool
    used_by: list[str]
    waiting: list[str]
    """The first few work items that wait on it."""
    pending: bool
    next: str | None


class OpenWindow(TypedDict):
    id: str
    schedule: str
    range: str
    start: str
    end: str
    manual: bool
    held: bool


class Workflow(TypedDict):
    name: str
    status: Literal["draft", "production", "retired"]
    revision: int
    production: int | None


class ServiceHealth(TypedDict):
    name: str
    lag: int
    seen_at: str | None
    alive: bool


class Status(TypedDict):
    version: int
    mode: Literal["embedded", "cluster"]
    services: list[ServiceHealth]
    pending: list[str]
    work_items: dict[str, int]
    """How many are queued, running and waiting."""
    dead_letters: int
    """Those that have not been sent again."""
    raised_ahead: dict[str, str]
    """Schedules that were raised past now by a wrong clock, and until when each is quiet. Disable and enable them."""


class Why(TypedDict):
    schedule: str
    time: str
    defined: bool
    """Whether the system had the schedule at that time."""
    fires: bool
    reasons: list[str]


class Definition(TypedDict):
    kind: Kind
    name: str
    description: str | None
    origin: str
    """`console` if it was last edited there."""
    named_by: list[tuple[Kind, str]]
    """The first few definitions that name it."""


class Revision(TypedDict):
    revision: int
    version: int
    at: str
    actor: str
    reason: str


class DefinitionDetail(Definition):
    version: int
    """The newest apply. Give it as `base` with an edit."""
    revision: int
    production: int | None
    body: dict[str, Any]
    yaml: str
    against: int | None
    difference: list[str]
    """From revision `against` to this one, as the lines of a unified diff."""
    revisions: list[Revision]


class TimeRange(TypedDict):
    name: str
    rule: str
    rules: int
    start: str | None
    """Of the window that is open, or else of the next."""
    end: str | None


class ComingEvent(TypedDict):
    time: str
    end: str | None
    event_type: str | None
    range: str | None


class Preview(TypedDict):
    rule: str
    time_zone: str
    quartz: str | None
    times: list[ComingEvent]


class Upcoming(TypedDict):
    time: str
    schedule: str
    range: str | None


EntryState = Literal["planned", "open", "raised", "missed", "skipped", "blocked", "idle"]


class CalendarEntry(TypedDict):
    time: str
    """Of its first event: its start, or its end where only ends are raised."""
    start: str
    end: str | None
    state: EntryState
    count: int
    """Above 1 where the entry stands for a crowded day, from its first occurrence to its last."""
    reason: str | None
    window: str | None
    """The id of a window that is open."""


class CalendarRow(TypedDict):
    schedule: str
    range: str | None
    raising: bool
    entries: list[CalendarEntry]


class Shade(TypedDict):
    timetable: str
    range: str
    start: str
    end: str


class Calendar(TypedDict):
    items: list[CalendarRow]
    next: str | None
    shades: list[Shade]
    """Freezes and holidays."""


class Token(TypedDict):
    name: str
    roles: list[Role]
    created_at: str
    created_by: str


class NewToken(TypedDict):
    name: str
    roles: list[Role]
    secret: str


class SignInLink(TypedDict):
    path: str
    """To follow the console's address."""


class AuditRecord(TypedDict):
    at: str
    actor: str
    """The token's name, after the user's and `via` if they declared one."""
    action: str
    subject: str
    reason: str
    accepted: bool
    outcome: str
