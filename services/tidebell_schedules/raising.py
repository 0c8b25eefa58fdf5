"""Decides which events a schedule raises now: those that are due, those that were missed, and the ends it owes."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from schedule_core import END, START, Lane, Occurrence, Schedule
from schedule_core.constraints import TooDense
from tidebell_catalog.catalog import Catalog, View
from tidebell_contracts import events
from tidebell_contracts.ids import derive, occurrence_id
from tidebell_contracts.schedule_facts import CursorMoved, EndOwed, EndSettled, NotRaised, Raised, ScheduleFact
from tidebell_contracts.times import rfc3339
from tidebell_schedules.state import ScheduleState

CATCH_UP_LIMIT = 1000
SEARCH_AGAIN_SECONDS = 60
AT_ONCE = 1000
"""Of one range's occurrences, so that a long `grace` can't make one transaction huge."""


class Announcement(Struct, gc=False):
    """An event to publish. At one `time` those of a lower `rank` go first: ends before starts."""

    time: float
    rank: int
    range: str
    schedule: str
    id: str
    type: str
    catalog: int
    workflow: str | None
    data: Any


class SearchAgain(Occurrence):
    """Stands in for the next occurrence, where that lies beyond a gap too dense for one search."""


class Marks(NamedTuple):
    """How an occurrence came to be raised."""

    missed: int = 0
    manual: bool = False
    backfill: bool = False
    workflow: str | None = None


ON_TIME = Marks()


class Raising:
    def __init__(self, state: ScheduleState, catalog: Catalog, version: int, now: float) -> None:
        self.state = state
        self.catalog = catalog
        self.version = version
        """The apply that its events are judged by."""
        self.now = now
        self.facts: list[ScheduleFact] = []
        self.announcements: list[Announcement] = []
        self.reawakened = False
        """It was enabled while work items wait on it."""

    def record(self, fact: ScheduleFact) -> None:
        self.state.apply(fact)
        self.facts.append(fact)

    @property
    def view(self) -> View:
        """The definitions that its cursors follow."""
        return self.catalog.at(self.state.status.catalog)

    @property
    def schedule(self) -> Schedule | None:
        return self.view.schedule(self.state.name)

    @property
    def body(self) -> dict[str, Any]:
        return self.view.body("schedules", self.state.name) or {}

    def raise_due(self, lane: Lane, until: float, *, ending: str | None = None) -> None:
        """`ending` says why the range's old occurrences stop at `until`; those are never caught up."""
        cursor, view, name = self.state.cursors.get(lane), self.view, self.state.name
        if cursor is None or cursor.due is None or cursor.due > until or (schedule := view.schedule(name)) is None:
            return
        after = cursor.due - 1
        if blocked := schedule.first_blocked(lane, cursor.after, cursor.due):
            self.record(NotRaised(lane.range, "blocked", blocked[0], after, None, blocked[1]))
        last_missed = min(math.floor(until), math.ceil(self.now - view.grace(name)) - 1)
        if cursor.due <= last_missed:
            self._catch_up(schedule, lane, after, last_missed, ending)
            after = last_missed
        occurrence, rest = self._walk(schedule, lane, after)
        count = 0
        while type(occurrence) is Occurrence and occurrence.time <= until and (count < AT_ONCE or ending):
            self.raise_occurrence(schedule, lane, occurrence)
            after, occurrence, count = occurrence.time, next(rest, None), count + 1
        if type(occurrence) is Occurrence:
            self.state.walks[lane] = schedule, occurrence, rest
        self.record(CursorMoved(*lane, after, occurrence.time if occurrence else None))

    def raise_occurrence(self, schedule: Schedule, lane: Lane, occurrence: Occurrence, marks: Marks = ON_TIME) -> None:
        if (key := self.key(lane, occurrence)) not in self.state.status.dropped:
            self.open(schedule, lane, key, occurrence.start, occurrence.end or occurrence.time, marks)

    def key(self, lane: Lane, occurrence: Occurrence) -> str:
        return occurrence_id(self.state.name, *lane, occurrence.time if occurrence.start is None else occurrence.start)

    def open(self, schedule: Schedule, lane: Lane, key: str, start: float | None, end: float, marks: Marks) -> None:
        """Raises an occurrence's first event. One without a window has no `start`, and happens at `end`."""
        kinds = schedule.event_types
        if start is None:
            return self._announce(kinds[0], key, end, None, marks)
        # The end of one workflow's trial starts no other.
        window = EndOwed(*lane, key, start, end, manual=marks.manual, workflow=marks.workflow and "")
        if START in kinds:
            self._announce(START, key, start, window, marks)
        if END in kinds and end > self.now:
            return self.record(window)
        if END in kinds:
            self.close(window, marks._replace(workflow=window.workflow) if START in kinds else marks)
        return None

    def close(self, window: EndOwed, marks: Marks | None = None) -> None:
        if marks is None:
            marks = (
                Marks(manual=window.manual, workflow=window.workflow)
                if window.manual or window.workflow is not None
                else ON_TIME
            )
        self._announce(END, window.window_id, window.end, window, marks)
        if window.window_id in self.state.owed:
            self.record(EndSettled(window.timetable, window.range, window.window_id))

    def tell(self, kind: str, event_id: str, range_name: str, data: Any) -> None:
        """An event about the schedule, as opposed to one of its occurrences."""
        name = self.state.name
        self.announcements.append(
            Announcement(self.now, -1, range_name, name, event_id, kind, self.version, None, data)
        )

    def miss(self, lane: Lane, first: float, last: float, count: int, reason: str) -> None:
        self.record(NotRaised(lane.range, "missed", first, last, count, reason))
        missed = events.Missed(
            schedule_name=self.state.name,
            time_range_name=lane.range or None,
            count=count,
            first=rfc3339(first),
            last=rfc3339(last),
            reason=reason,
        )
        self.tell(events.MISSED, derive("missed", occurrence_id(self.state.name, *lane, first)), lane.range, missed)

    def _walk(self, schedule: Schedule, lane: Lane, after: float) -> tuple[Occurrence | None, Iterator[Occurrence]]:
        """The first occurrence after that instant, and the rest."""
        walk = self.state.walks.pop(lane, None)
        if walk and walk[0] is schedule and walk[1].time == after + 1:
            return walk[1:]
        return next(rest := search(schedule, lane, after), None), rest

    def _catch_up(self, schedule: Schedule, lane: Lane, after: float, until: float, ending: str | None) -> None:
        body, count = self.body, schedule.count(lane, after, until)
        policy = body.get("on_missed", "all" if body.get("always_active") else "latest")
        kept: list[Occurrence] = []
        if ending or policy == "skip":
            reason = f"the schedule was {ending} before they could be raised" if ending else "on_missed is skip"
        elif policy == "all":
            limit = body.get("catch_up_limit", CATCH_UP_LIMIT)
            kept, reason = schedule.last(lane, after, until, limit), f"only the newest {limit:,} are caught up"
        elif START in schedule.event_types:
            kept = [window for window in schedule.open_windows(lane, self.now) if after < window.time <= until]
            reason = "on_missed is latest, and their windows have closed"
        else:
            kept, reason = schedule.last(lane, after, until, 1), "on_missed is latest"
        if lost := count - len(kept):
            first = next(schedule.occurrences(lane, after))
            last = schedule.last(lane, after, kept[0].time - 1 if kept else until, 1) or [first]
            self.miss(lane, first.time, last[0].time, lost, reason)
        for index, occurrence in enumerate(kept):
            self.raise_occurrence(schedule, lane, occurrence, Marks(1 + lost * (policy == "latest" and index == 0)))

    def _announce(self, kind: str, key: str, time: float, window: EndOwed | None, marks: Marks) -> None:
        data = {
            "schedule_name": self.state.name,
            "event_type": kind,
            "raised_at": rfc3339(self.now),
            "missed": marks.missed,
            "manual": marks.manual,
            "backfill": marks.backfill,
        }
        if window:
            data["time_range_name"], data["timetable_name"], data["window_id"] = window.range, window.timetable, key
            data["time_range_start"], data["time_range_end"] = rfc3339(window.start), rfc3339(window.end)
        name, range_name, its_id = self.state.name, window.range if window else "", event_id(key, kind)
        self.facts.append(Raised(range_name, time, kind, its_id, marks.manual))
        self.announcements.append(
            Announcement(
                time, kind != END, range_name, name, its_id, events.SCHEDULED, self.version, marks.workflow, data
            )
        )


def search(schedule: Schedule, lane: Lane, after: float) -> Iterator[Occurrence]:
    try:
        for occurrence in schedule.occurrences(lane, after):
            yield occurrence
            after = occurrence.time
    except TooDense:
        yield from schedule.occurrences(lane, after, near := int(after) + SEARCH_AGAIN_SECONDS)
        yield SearchAgain(near + 1)


def event_id(key: str, kind: str) -> str:
    return f"{key}-start" if kind == START else f"{key}-end" if kind == END else key
