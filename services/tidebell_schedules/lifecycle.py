"""Decides when a schedule is raising events, and moves its cursors when that, or its definition, changes."""

from msgspec.structs import replace

from schedule_core import Lane, Schedule
from tidebell_contracts.commands import Await
from tidebell_contracts.schedule_facts import Change, CursorMoved, EndOwed, EndSettled, Status, StatusChanged
from tidebell_schedules.raising import Raising, search


def follow_apply(raising: Raising, version: int, *, edited: bool) -> None:
    """Events that were due before the apply are still judged by the catalog before it."""
    name, status, old = raising.state.name, raising.state.status, raising.body
    view = raising.catalog.at(version)
    body = view.body("schedules", name)
    if status.catalog >= version or not (body or old):
        return
    defined_as = (body or {}).get("enabled", True)
    switched = status.switched if body and old and old.get("enabled", True) == defined_as else None
    active = body is not None and (status.awaited or view.active(name))
    if edited or active != status.active:
        enabled = defined_as if switched is None else switched
        changes: list[Change] = ["deleted"] if body is None else ["edited" if old else "defined"] if edited else []
        at = min(raising.catalog.applies[version - 1].at, raising.now)
        raising.version = version - 1
        _become(
            raising, replace(status, catalog=version, active=active, enabled=enabled, switched=switched), changes, at
        )
        raising.version = version


def switch(raising: Raising, enabled: bool) -> None:
    _become(raising, replace(raising.state.status, enabled=enabled, switched=enabled), [], raising.now)


def follow_waits(raising: Raising, command: Await) -> None:
    status = raising.state.status
    if command.sequence <= status.awaited_as_of:
        return
    active = bool(raising.body) and (command.awaited or raising.catalog.at(raising.version).active(raising.state.name))
    at = min(max(command.since, status.since), raising.now)
    new = replace(status, active=active, awaited=command.awaited, awaited_as_of=command.sequence)
    _become(raising, new, ["awaited" if command.awaited else "released"], at)


def _become(raising: Raising, new: Status, changes: list[Change], at: float) -> None:
    state, old, before = raising.state, raising.state.status, raising.schedule
    after = raising.catalog.at(new.catalog).schedule(state.name)
    if new.active != old.active:
        changes.append("activated" if new.active else "deactivated")
    if new.enabled != old.enabled:
        changes.append("enabled" if new.enabled else "disabled")
    was_raising, is_raising = old.active and old.enabled, new.active and new.enabled
    if was_raising != is_raising:
        new.since = at
    lanes = _lanes_changed(before if was_raising else None, after if is_raising else None, old.catalog != new.catalog)
    for lane in lanes:
        raising.raise_due(lane, at, ending=changes[0] if changes else "changed")
    raising.record(StatusChanged(changes, at, new))
    raising.reawakened |= new.awaited and "enabled" in changes
    reopened = set()
    for window in list(state.owed.values()):
        lane, held = Lane(window.timetable, window.range), not new.enabled and not window.manual
        if not window.promised and lane in lanes and window.end > at:
            raising.record(EndSettled(*lane, window.window_id))
            reopened.add(lane)
        elif window.held != held:
            raising.record(replace(window, held=held))
    standing = set() if not (lanes and after and is_raising) else set(after.lanes()) if was_raising else lanes
    known = set(before.lanes()) if standing and before and was_raising else set()
    for lane in sorted(lanes):
        if after and lane in standing:
            _start(raising, after, lane, at, with_open_windows=lane not in known or lane in reopened)
        elif lane in state.cursors:
            raising.record(CursorMoved(*lane, at, None))


def _lanes_changed(before: Schedule | None, after: Schedule | None, redefined: bool) -> set[Lane]:
    if before and after:
        return after.changed_lanes(before) if redefined else set()
    return set(only.lanes()) if (only := before or after) else set()


def _start(raising: Raising, schedule: Schedule, lane: Lane, at: float, *, with_open_windows: bool) -> None:
    state = raising.state
    cursor = state.cursors.get(lane)
    after = max(at, min(cursor.after, raising.now)) if cursor else at
    coming = next(search(schedule, lane, after), None)
    if coming or cursor:
        raising.record(CursorMoved(*lane, after, coming.time if coming else None))
    if with_open_windows and len(schedule.event_types) > 1:
        for window in schedule.open_windows(lane, after):
            key = raising.key(lane, window)
            if key not in state.owed and key not in state.status.dropped:
                raising.record(EndOwed(*lane, key, window.time, window.end or window.time, promised=False))
