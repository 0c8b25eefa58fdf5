"""What is asked of the schedule service and of the work-item service. Each class is one message's `data`."""

from functools import cache
from typing import Annotated, Any, ClassVar

from msgspec import field
from pydantic import Field, TypeAdapter

from tidebell_contracts import topics
from tidebell_contracts.envelope import CloudEvent, Label, Unreadable, decode, read
from tidebell_contracts.structs import Struct

Instant = Annotated[float, Field(ge=-2e9, le=2e11, description="Unix seconds.")]
Seconds = Annotated[float, Field(gt=0, le=4e9)]
Remark = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")]


class Command(Struct):
    TYPE: ClassVar[str]
    TOPIC: ClassVar[str]


class Request(Command, kw_only=True):
    """A command whose outcome is recorded under the message's id, and which is carried out once."""

    actor: Remark = ""
    reason: Remark = ""
    catalog: int = 0


class Refused(Exception):
    """A request is not carried out. The text is its answer."""


class ScheduleCommand(Request, kw_only=True):
    TOPIC = topics.SCHEDULE_COMMANDS
    schedule: Label


class RunNow(ScheduleCommand, kw_only=True):
    """Raises an event now, leaving the timetable as it is."""

    TYPE = "Schedule.RunNow"
    range: Label | None = None
    seconds: Seconds | None = None
    workflow: Label | None = None


class Switch(ScheduleCommand, kw_only=True):
    """Enables or disables a schedule."""

    TYPE = "Schedule.Switch"
    enabled: bool


class Backfill(ScheduleCommand, kw_only=True):
    """Raises the past occurrences from `first` to `last` that were never raised."""

    TYPE = "Schedule.Backfill"
    first: Instant
    last: Instant
    range: Label | None = None


class SkipWindow(ScheduleCommand, kw_only=True):
    """Drops the coming window that starts at `start`, or else the next one."""

    TYPE = "Schedule.SkipWindow"
    range: Label | None = None
    start: Instant | None = None


class MoveEnd(ScheduleCommand, kw_only=True):
    """Extends an open window by `seconds` or to `until`; with neither, closes it now."""

    TYPE = "Schedule.MoveEnd"
    range: Label | None = None
    window_id: Label | None = None
    seconds: Seconds | None = None
    until: Instant | None = None


class Await(Command, kw_only=True):
    """From the work-item service: the first work item began to wait on a schedule, or the last one stopped."""

    TYPE = "Schedule.Await"
    TOPIC = topics.SCHEDULE_COMMANDS
    schedule: Label
    awaited: bool
    since: Instant
    sequence: int
    """Of the work-item history at that time, which tells a repeat from news."""


class Start(Struct):
    workflow: Label
    revision: int
    trigger: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    error: str | None = None


class HandleEvent(Command):
    """From the matcher, for every event: start these work items, and deliver it to the waits that it ends."""

    TYPE = "WorkItem.HandleEvent"
    TOPIC = topics.WORK_ITEM_COMMANDS
    event: CloudEvent
    logged_at: Instant
    partition: int
    offset: int
    catalog: int
    starts: list[Start]


class LookAgain(Command, kw_only=True):
    """From the schedule service: an awaited schedule was enabled, and its last occurrence may have passed meanwhile."""

    TYPE = "WorkItem.LookAgain"
    TOPIC = topics.WORK_ITEM_COMMANDS
    schedule: Label


class WorkItemCommand(Request, kw_only=True):
    TOPIC = topics.WORK_ITEM_COMMANDS
    work_item: Label


class Cancel(WorkItemCommand, kw_only=True):
    """Stops a work item. Its `finally` steps still run, unless they are running already and `force` is set."""

    TYPE = "WorkItem.Cancel"
    force: bool = False


class Retry(WorkItemCommand, kw_only=True):
    """Resumes a failed, cancelled or skipped work item where it stopped, or at `step`."""

    TYPE = "WorkItem.Retry"
    step: Label | None = None


ALL: dict[str, type[Command]] = {
    kind.TYPE: kind
    for kind in (RunNow, Switch, Backfill, SkipWindow, MoveEnd, Await, HandleEvent, LookAgain, Cancel, Retry)
}


@cache
def _adapter(kind: str) -> TypeAdapter[Command]:
    return TypeAdapter(ALL[kind])


def read_command(value: bytes, topic: str) -> tuple[str, Command]:
    """With its id."""
    message = decode(value)
    kind = message["type"]
    if kind not in ALL or topic != ALL[kind].TOPIC:
        raise Unreadable(f"{kind!r} is not a command of {topic}")
    return message["id"], read(_adapter(kind), message.get("data"), f"a {kind}")
