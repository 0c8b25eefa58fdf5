"""The keys that work items and events are filed under, so that each can find the other.

A work item is filed under what it waits for, what it claims, and who runs it or could.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from schedule_core import END
from tidebell_catalog.filters import ABSENT, look_up
from tidebell_catalog.workflows import Shape
from tidebell_contracts import events
from tidebell_contracts.envelope import CloudEvent
from tidebell_contracts.ids import derive
from tidebell_work_items.core.branches import Phase
from tidebell_work_items.core.state import WorkItem

AWAITS = "awaits:"  # + a schedule that the work item keeps active
EXPECTS = "expects:"  # + a schedule that it waits on and that owes it nothing
CLAIM = "claim:"
READY = "ready:"  # + its workflow, while a step needs a slot
RUNNER = "runner:"
CALENDAR = "calendar"  # It pauses until a timetable allows.
NUDGED = "nudged"  # It should look again at what it waits for.

LONGEST_UNHASHED = 100


def window(window_id: str) -> str:
    return f"window:{window_id}"


def schedule(name: str, range_name: str | None) -> str:
    return f"schedule:{name}\t{range_name or ''}"


def correlation(kind: str, attributes: tuple[str, ...], values: Iterable[Any]) -> str:
    text = orjson.dumps([kind, attributes, [_comparable(value) for value in values]]).decode()
    # Written out where it is short, so that values that count upwards are filed side by side.
    return "event:" + (text if len(text) <= LONGEST_UNHASHED else derive(text))


def claim(name: str) -> str:
    return CLAIM + derive(name)


def of_item(item: WorkItem) -> set[str]:
    found = {claim(name) for name in item.queued.claims} if item.queued and not item.ended else set()
    for branch in item.live_branches():
        if branch.phase is Phase.RUNNING:
            found.add(f"{RUNNER}{branch.runner}")
        elif branch.phase is Phase.QUEUED:
            found.add(READY + item.created.workflow)
        elif branch.phase is Phase.WAITING and (wait := branch.wait) and (wait.key or wait.filter):
            found.add(wait.key or CALENDAR)
            if wait.schedule:
                found.add(AWAITS + wait.schedule)
            if wait.schedule and wait.kind != "window":
                found.add(EXPECTS + wait.schedule)
    return found


def of_event(event: CloudEvent, shapes: Mapping[str | None, set[Shape]]) -> set[str]:
    kind, data, found = event["type"], events.attributes_of(event), set()
    if kind == events.SCHEDULED:
        if data["event_type"] == END:
            found.add(window(data.get("window_id", "")))
        if not data["manual"]:
            name = data["schedule_name"]
            found.update((schedule(name, None), schedule(name, data.get("time_range_name"))))
    for _, attributes in (*shapes.get(kind, ()), *shapes.get(None, ())) if shapes else ():
        values = [look_up(data, attribute) for attribute in attributes]
        if ABSENT not in values:
            found.add(correlation(kind, attributes, values))
    return found


def _comparable(value: Any) -> Any:
    """Equal values must give equal keys; the filter itself tells the rest apart."""
    if isinstance(value, dict | list):
        return None
    return float(value) + 0.0 if isinstance(value, int | float) else value
