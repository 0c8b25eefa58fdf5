"""Decides what people ask of a schedule: run now, enable, disable, backfill, and skip, extend or close a window."""

import math
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

from msgspec.structs import replace

from schedule_core import START, Lane, Occurrence, Schedule
from tidebell_catalog.problems import unknown
from tidebell_contracts import commands, events
from tidebell_contracts.commands import Refused
from tidebell_contracts.ids import derive
from tidebell_contracts.schedule_facts import EndOwed, NotRaised, StatusChanged
from tidebell_contracts.times import rfc3339
from tidebell_schedules.lifecycle import switch
from tidebell_schedules.raising import Marks, Raising, event_id

MAX_BACKFILL = 10_000
MAX_DROPPED = 1000

Result = tuple[str, dict[str, Any]]


class Misnamed(Refused):
    pass


def decide(raising: Raising, command_id: str, command: commands.ScheduleCommand, raised: Collection[str]) -> Result:
    """`raised` has the ids of the events raised in the stretch that a backfill names."""
    if isinstance(command, commands.MoveEnd):
        return _move_end(raising, command_id, command)
    if (schedule := raising.schedule) is None:
        raise Misnamed(unknown("schedule", command.schedule, raising.catalog.latest.names("schedules")))
    match command:
        case commands.RunNow():
            return _run_now(raising, schedule, command_id, command)
        case commands.Backfill():
            return _backfill(raising, schedule, command, raised)
        case commands.SkipWindow():
            return _skip(raising, schedule, command)
    assert isinstance(command, commands.Switch)
    switch(raising, command.enabled)
    return f"{command.schedule} is {'enabled' if command.enabled else 'disabled'}.", {}


def _lanes(schedule: Schedule, name: str, range_name: str | None, *, only_one: bool) -> Sequence[Lane]:
    if not (chosen := schedule.lanes_of(range_name)):
        known = (lane.range for lane in schedule.lanes())
        raise Misnamed(unknown(f"time range in {name!r} called", range_name or "", known))
    if only_one and range_name is None and len(chosen) > 1:
        some = ", ".join(repr(lane.range) for lane in chosen[:5]) + ", …" * (len(chosen) > 5)
        raise Misnamed(f"{name!r} has {len(chosen):,} time ranges; name one with --range: {some}")
    return chosen


def _run_now(raising: Raising, schedule: Schedule, command_id: str, command: commands.RunNow) -> Result:
    view, now = raising.catalog.at(raising.version), raising.now
    if command.workflow and not view.entry("workflows", command.workflow):
        raise Misnamed(unknown("workflow", command.workflow, view.names("workflows")))
    lane, key = _lanes(schedule, command.schedule, command.range, only_one=True)[0], derive("manual", command_id)
    marks, kind = Marks(manual=True, workflow=command.workflow), schedule.event_types[0]
    result = {"event_id": event_id(key, START if START in schedule.event_types else kind)}
    if not lane.range:
        if command.seconds:
            raise Refused(f"{command.schedule!r} has no windows, so --for has nothing to set")
        raising.open(schedule, lane, key, None, now, marks)
        return f"Raised {kind} for {command.schedule}.", result
    if not (length := command.seconds or schedule.window_length(lane, now)):
        raise Refused(f"{lane.range!r} has no window to take the length from; give --for")
    start = now if START in schedule.event_types else now - length
    end = round(start + length, 6) if START in schedule.event_types else now
    raising.open(schedule, lane, key, start, end, marks)
    return f"Opened a window for {lane.range}, until {rfc3339(round(end))}.", result | {"window_id": key}


def unraised(
    raising: Raising, schedule: Schedule, command: commands.Backfill, raised: Collection[str]
) -> list[tuple[Lane, Occurrence]]:
    if command.last < command.first:
        raise Refused("the stretch ends before it begins")
    if command.first > raising.now:
        raise Refused("a backfill is for the past, and this stretch is still to come")
    lanes, found = _lanes(schedule, command.schedule, command.range, only_one=False), []
    kind = START if START in schedule.event_types else schedule.event_types[0]
    after, until = command.first - 1e-3, min(command.last, raising.now)
    for lane in lanes:
        cursor = raising.state.cursors.get(lane)
        for occurrence in schedule.occurrences(lane, after):
            # From the cursor on, occurrences are raised in the ordinary way.
            if occurrence.time > until or (cursor and cursor.due and occurrence.time >= cursor.due):
                break
            key = raising.key(lane, occurrence)
            if event_id(key, kind) not in raised and key not in raising.state.status.dropped:
                found.append((lane, occurrence))
            if len(found) > MAX_BACKFILL:
                raise Refused(f"that is more than {MAX_BACKFILL:,} occurrences; backfill a shorter stretch at a time")
    return found


def _backfill(raising: Raising, schedule: Schedule, command: commands.Backfill, raised: Collection[str]) -> Result:
    found = unraised(raising, schedule, command, raised)
    for lane, occurrence in found:
        if owed := raising.state.owed.get(raising.key(lane, occurrence)):
            occurrence = occurrence._replace(end=math.ceil(owed.end))  # An end that a person moved stays where it is.
        raising.raise_occurrence(schedule, lane, occurrence, Marks(backfill=True))
    return f"Raised {len(found):,} occurrence{'s' * (len(found) != 1)} of {command.schedule}.", {"count": len(found)}


def _skip(raising: Raising, schedule: Schedule, command: commands.SkipWindow) -> Result:
    dropped = raising.state.status.dropped
    after = max(raising.now, (command.start or 0) - 1)
    for lane in _lanes(schedule, command.schedule, command.range, only_one=True):
        for window in islice(schedule.occurrences(lane, after), len(dropped) + 1):
            start = window.time if window.start is None else window.start
            if command.start in (None, start) and (key := raising.key(lane, window)) not in dropped:
                _drop(raising, key, window.end or window.time)
                why = f"skipped by {command.actor or 'a command'}" + f": {command.reason}" * bool(command.reason)
                raising.record(NotRaised(lane.range, "skipped", window.time, window.time, 1, why))
                return f"Skipped {lane.range or command.schedule} at {rfc3339(start)}.", {"window_id": key}
    at = f" that starts at {rfc3339(command.start)}" if command.start else ""
    raise Refused(f"{command.range or command.schedule!r} has no coming window{at} to skip")


def _move_end(raising: Raising, command_id: str, command: commands.MoveEnd) -> Result:
    window = _open_window(raising, command)
    end = command.until or (window.end + command.seconds if command.seconds else None)
    if end is not None and end <= raising.now:
        raise Refused(f"{rfc3339(end)} is past; use `window close` to end it now")
    moved = replace(window, end=end or min(window.end, raising.now), promised=True)
    news = events.WindowMoved(
        schedule_name=command.schedule,
        time_range_name=window.range,
        window_id=window.window_id,
        time_range_end=rfc3339(moved.end),
        previous_end=rfc3339(window.end),
    )
    raising.tell(events.WINDOW_MOVED, derive("moved", command_id), window.range, news)
    if end is None:
        _drop(raising, window.window_id, window.end)
        raising.close(moved)
        return f"Closed the window of {window.range}.", {"window_id": window.window_id}
    raising.record(moved)
    return f"The window of {window.range} now ends at {rfc3339(round(end))}.", {"window_id": window.window_id}


def _open_window(raising: Raising, command: commands.MoveEnd) -> EndOwed:
    owed = raising.state.owed.values()
    found = [w for w in owed if command.range in (None, w.range) and command.window_id in (None, w.window_id)]
    if not found:
        raise Refused(f"{command.range or command.schedule!r} has no open window whose end is to be raised")
    if len(found) > 1:
        some = ", ".join(f"{w.window_id} ({w.range}, from {rfc3339(round(w.start))})" for w in found[:5])
        raise Refused(f"{len(found):,} windows are open; name one with --range or --window: {some}")
    return found[0]


def _drop(raising: Raising, key: str, end: float) -> None:
    status = raising.state.status
    dropped = dict([*status.dropped.items(), (key, end)][-MAX_DROPPED:])
    raising.record(StatusChanged(["dropped"], raising.now, replace(status, dropped=dropped)))
