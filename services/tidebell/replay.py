"""Judges past events by other definitions, and compares that with what the matcher decided at the time."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

from schedule_core import Lane, Schedule
from tidebell.client import Client
from tidebell.errors import BadInput
from tidebell.progress import Progress, unseen
from tidebell_catalog.catalog import Catalog, View
from tidebell_catalog.files import Source
from tidebell_catalog.plans import offline
from tidebell_contracts import events
from tidebell_contracts.envelope import CloudEvent
from tidebell_contracts.ids import event_uid, work_item_id
from tidebell_contracts.times import instant_of, rfc3339
from tidebell_matcher.decide import Matcher
from tidebell_schedules.raising import Raising
from tidebell_schedules.state import ScheduleState

MAX_OCCURRENCES = 200_000


class Difference(TypedDict):
    change: Literal["gained", "lost"]
    """Whether the work item would have started and did not, or the other way round."""
    workflow: str
    work_item: str
    cause: Literal["triggers", "schedule"]
    time: str
    event_type: str
    event_id: str
    schedule: str | None
    range: str | None


@dataclass
class Replayed:
    events: int = 0
    same: int = 0
    """Work items that started, and would have."""
    differences: list[Difference] = field(default_factory=list)
    changed_schedules: list[str] = field(default_factory=list)


def replay(
    client: Client, source: Source, since: str | None, until: str | None, progress: Progress = unseen
) -> Replayed:
    with source.locating():
        catalog, _ = offline(source.definitions)
    first, last = _stretch(client, since, until)
    moved = _MovedOccurrences(offline(client.get("definitions"))[0].latest, catalog.latest, first, last)
    matcher, result, seen = Matcher(catalog), Replayed(changed_schedules=moved.schedules), set()

    def compare(event: CloudEvent, did: list[str], at: float, *, raised: bool, cause: Any) -> None:
        would = [start.workflow for start in matcher.starts(event, catalog.version, at)] if raised else []
        result.same += len(set(did) & set(would))
        result.differences += [_difference("lost", it, event, cause) for it in did if it not in would]
        result.differences += [_difference("gained", it, event, cause) for it in would if it not in did]

    for match in client.pages("matches", since=since, until=until):
        event = match["event"]
        if (uid := event_uid(event["source"], event["id"])) not in seen:
            seen.add(uid)
            lost, at = uid in moved.lost, instant_of(match["logged_at"])
            compare(event, match["workflows"], at, raised=not lost, cause="schedule" if lost else "triggers")
            progress("replaying", len(seen), None)
    for uid, event in moved.gained.items():
        if uid not in seen:
            compare(event, [], instant_of(event["time"] or ""), raised=True, cause="schedule")
    result.events = len(seen)
    result.differences.sort(key=lambda it: instant_of(it["time"]))
    return result


def _stretch(client: Client, since: str | None, until: str | None) -> tuple[float, float]:
    """No wider than the log: from its first apply until now."""
    if since and until and instant_of(since) > instant_of(until):
        raise BadInput("--since is later than --until")
    status, applies = client.get("status"), client.get("applies", limit=1, cursor=2)["items"]
    now = max((instant_of(it["seen_at"]) for it in status["services"] if it["seen_at"]), default=time.time())
    born = instant_of(applies[0]["at"]) if applies else now
    return max(born, instant_of(since)) if since else born, min(now, instant_of(until)) if until else now


def _difference(change: Any, workflow: str, event: CloudEvent, cause: Any) -> Difference:
    data = event["data"] if event["type"] in events.DATA else {}
    return Difference(
        change=change,
        workflow=workflow,
        work_item=work_item_id(event_uid(event["source"], event["id"]), workflow),
        cause=cause,
        time=event.get("time") or "",
        event_type=data.get("event_type", event["type"]),
        event_id=event["id"],
        schedule=data.get("schedule_name"),
        range=data.get("time_range_name"),
    )


class _MovedOccurrences:
    """The events that other definitions' calendars have and those in force do not, and the other way round."""

    def __init__(self, standing: View, other: View, first: float, last: float) -> None:
        self._first, self._last, self._left = first, last, MAX_OCCURRENCES
        self.gained: dict[str, CloudEvent] = {}
        self.lost: set[str] = set()
        self.schedules: list[str] = []
        for name in sorted({*standing.names("schedules"), *other.names("schedules")}):
            old, new = (view.schedule(name) if view.raises(name) else None for view in (standing, other))
            lanes = new.changed_lanes(old) if old and new else {lane for it in (old, new) if it for lane in it.lanes()}
            had, has = (
                dict(self._events(standing.catalog, name, old, lanes)),
                dict(self._events(other.catalog, name, new, lanes)),
            )
            self.gained |= {uid: event for uid, event in has.items() if uid not in had}
            self.lost |= had.keys() - has.keys()
            self.schedules += [name] if had.keys() != has.keys() else []

    def _events(
        self, catalog: Catalog, name: str, schedule: Schedule | None, lanes: set[Lane]
    ) -> Iterator[tuple[str, CloudEvent]]:
        """From the schedule service's own core, so that ids and data are what they would have been."""
        if schedule is None:
            return
        raising = Raising(ScheduleState(name), catalog, catalog.version, self._last)
        for lane in sorted(lanes.intersection(schedule.lanes())):
            self._left -= schedule.count(lane, self._first, self._last)
            if self._left < 0:
                raise BadInput(f"changed schedules have over {MAX_OCCURRENCES:,} occurrences; give a later --since")
            begun = schedule.occurrences(lane, self._first, self._last)
            for occurrence in dict.fromkeys([*schedule.open_windows(lane, self._first), *begun]):
                raising.raise_occurrence(schedule, lane, occurrence)
        for it in raising.announcements:
            if it.time > self._first:
                time, uid = rfc3339(it.time), event_uid(events.SCHEDULES, it.id)
                data = it.data | {"raised_at": time}
                yield (
                    uid,
                    CloudEvent(
                        specversion="1.0", id=it.id, source=events.SCHEDULES, type=it.type, time=time, data=data
                    ),
                )
