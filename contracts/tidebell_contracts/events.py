"""The events that Tidebell raises on `tidebell.events`. Each class describes one type's `data`."""

from typing import Any, Literal, NotRequired

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from tidebell_contracts.envelope import CloudEvent, Label, Time, read

SCHEDULES = "/tidebell/schedules"
MATCHER = "/tidebell/matcher"
WORK_ITEMS = "/tidebell/work-items"
CONSOLE = "/tidebell/console"

SCHEDULED = "Scheduler.Event"
MISSED = "Scheduler.Missed"
WINDOW_MOVED = "Scheduler.WindowMoved"
FAILED = "WorkItem.Failed"
SKIPPED = "WorkItem.Skipped"

MAX_CHAIN = 16
"""How many work items may lead one to another through the events that they raise."""


class Scheduled(TypedDict):
    """A schedule's occurrence. The envelope's `time` is the scheduled instant."""

    schedule_name: Label
    event_type: Literal["One Time", "Recurring", "Start of Time Range", "End of Time Range"]
    time_range_name: NotRequired[Label]
    timetable_name: NotRequired[Label]
    window_id: NotRequired[Label]
    time_range_start: NotRequired[Time]
    time_range_end: NotRequired[Time]
    raised_at: Time
    missed: int
    manual: bool
    backfill: bool


class Missed(TypedDict):
    """Occurrences of one schedule and range that were late and not raised."""

    schedule_name: Label
    time_range_name: Label | None
    count: int
    first: Time
    last: Time
    reason: str


class WindowMoved(TypedDict):
    """A person moved an open window's end."""

    schedule_name: Label
    time_range_name: Label
    window_id: Label
    time_range_end: Time
    previous_end: Time


class WorkItemEnded(TypedDict):
    """A work item failed or was skipped."""

    work_item_id: Label
    workflow: Label
    revision: int
    state: Literal["failed", "skipped"]
    reason: str
    step: str | None
    event_id: Label
    schedule_name: str | None
    time_range_name: str | None


DATA: dict[str, type] = {
    SCHEDULED: Scheduled,
    MISSED: Missed,
    WINDOW_MOVED: WindowMoved,
    FAILED: WorkItemEnded,
    SKIPPED: WorkItemEnded,
}
_ADAPTERS: dict[str, TypeAdapter[Any]] = {kind: TypeAdapter(shape) for kind, shape in DATA.items()}


def is_ours(kind: str) -> bool:
    return kind.startswith(("Scheduler.", "WorkItem."))


def check_data(event: CloudEvent) -> None:
    """The services rely on the data of Tidebell's own types, whoever sent them."""
    if adapter := _ADAPTERS.get(event["type"]):
        read(adapter, event.get("data"), f"a {event['type']}")


def attributes_of(event: CloudEvent) -> dict[str, Any]:
    """What filters look at."""
    data = event.get("data")
    return data if isinstance(data, dict) else {}


def variable_of(event: CloudEvent) -> dict[str, Any]:
    """What expressions see as `event`, and what a wait gives as its outputs."""
    data = event.get("data")
    envelope = {"id": event["id"], "type": event["type"], "source": event["source"], "time": event.get("time")}
    if subject := event.get("subject"):
        envelope["subject"] = subject
    envelope |= data if isinstance(data, dict) else {} if data is None else {"data": data}
    return envelope
