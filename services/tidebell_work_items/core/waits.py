"""Decides what a wait is for, and whether it is still worth waiting."""

from typing import Any

from msgspec.structs import replace

from schedule_core import END, NO_RANGE, ONE_TIME, START, Schedule
from tidebell_activities.flow import EventWait, Pause, ScheduledWait
from tidebell_catalog import filters
from tidebell_catalog.check import unsatisfiable
from tidebell_catalog.problems import unknown
from tidebell_catalog.templates import as_text
from tidebell_catalog.workflows import Step, pause_end
from tidebell_contracts import events
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.definitions import event_type
from tidebell_contracts.times import rfc3339
from tidebell_work_items.core import keys
from tidebell_work_items.core.branches import Branch, Phase
from tidebell_work_items.core.run import Run, StepError

LONG_AGO = -2e9


def for_time(run: Run, branch: Branch, step: Step, inputs: Pause) -> facts.WaitBegan:
    earliest = inputs.length.after(run.now, run.workflow.zone) if inputs.length else run.now
    if inputs.until is not None:
        earliest = pause_end(inputs.until, run.workflow.zone, run.now)
    calendar = {"only_during": inputs.only_during, "not_during": inputs.not_during}
    constraints = {key: named for key, named in calendar.items() if named}
    return timed(run, facts.WaitBegan(branch.path, "pause", "", since=earliest, filter=constraints))


def timed(run: Run, pause: facts.WaitBegan) -> facts.WaitBegan:
    """The pause, ending at the first instant from now that today's timetables allow."""
    until: float | None = max(pause.since, run.now)
    if pause.filter:
        named = pause.filter.get("only_during", []), pause.filter.get("not_during", [])
        until = run.around.view.timetables.first_passing(max(pause.since, run.now), *named)
    if until is None:
        raise StepError("no coming instant passes only_during and not_during")
    return replace(pause, description=rfc3339(until), until=until)


def for_scheduled_event(
    run: Run, branch: Branch, step: Step, inputs: ScheduledWait
) -> facts.WaitBegan | dict[str, Any]:
    name, range_name = inputs.schedule_name, inputs.time_range_name
    kind = event_type(inputs.event_type) if inputs.event_type else None
    for window in reversed(branch.windows) if kind in (None, END) else ():
        key, what = keys.window(window.id), f"the end of its window, {name}: {window.range}"
        if window.closes and window.schedule == name and range_name in (None, window.range):
            if key in branch.closed_windows:
                continue
            wait = facts.WaitBegan(branch.path, "window", what, key, 0, name)
            if run.item.retries and window.end < run.now - run.around.events_kept_seconds:
                wait.deadline = run.now  # The end may no longer be kept, and would never come again.
            return wait
    # A later attempt may find an event that came between attempts.
    if branch.attempts == 1 and (past := _already_over(run, name, kind, range_name)):
        return past
    wanted = [{key: {"equals": it}} for key, it in (("event_type", kind), ("time_range_name", range_name)) if it]
    what = f"the next {kind or 'event'} of {name}" + (f": {range_name}" if range_name else "")
    key = keys.schedule(name, range_name)
    return facts.WaitBegan(branch.path, "schedule", what, key, branch.reached_at, name, {"all": wanted})


def for_event(run: Run, branch: Branch, step: Step, inputs: EventWait) -> facts.WaitBegan:
    dumped = {"all": inputs.all}
    if inputs.type in events.DATA or not step.only_compares:
        dumped = filters.parse({"type": inputs.type, "all": inputs.all}).dump()
    equal = filters.restored(dumped).equalities()
    key = keys.correlation(inputs.type, step.correlated, [equal[attribute] for attribute in step.correlated])
    what = inputs.type + (
        " with " + ", ".join([f"{k} = {as_text(v)[:100]}" for k, v in equal.items()]) if equal else ""
    )
    schedule = equal.get("schedule_name") if inputs.type == events.SCHEDULED else None
    if schedule:
        _satisfiable(run, schedule, equal.get("event_type"), equal.get("time_range_name"))
    if inputs.since == "step":
        return facts.WaitBegan(branch.path, "new_event", what, key, branch.reached_at, schedule, dumped)
    return facts.WaitBegan(branch.path, "event", what, key, run.item.created.cause.logged_at, schedule, dumped)


def look_again(run: Run) -> None:
    """A schedule or a timetable has changed under its waits, or an occurrence that they counted on is gone."""
    for branch in run.item.live_branches():
        if branch.phase is not Phase.WAITING or not (wait := branch.wait) or wait.kind == "window":
            continue
        try:
            if wait.kind == "pause" and wait.filter and (moved := timed(run, wait)) != wait:
                run.record(moved)
            elif wait.schedule:
                equal = filters.restored(wait.filter).equalities()
                if past := _already_over(run, wait.schedule, equal.get("event_type"), equal.get("time_range_name")):
                    run.record(facts.StepEnded(branch.path, "completed", past))
        except ValueError as error:
            deleted = wait.schedule and run.around.view.schedule(wait.schedule) is None
            cause = f"{wait.schedule!r} was deleted while the step waited on it" if deleted else str(error)
            run.record(facts.StepEnded(branch.path, "failed", {}, cause))


def _already_over(run: Run, name: str, kind: str | None, range_name: str | None) -> dict[str, Any] | None:
    """None if such an event is still to come, and the event of a One Time that is past. Else it fails the step."""
    try:
        schedule = _satisfiable(run, name, kind, range_name)
        if _has_more(run, schedule, kind, range_name):
            return None
        if schedule.event_types == (ONE_TIME,) and (only := next(schedule.occurrences(NO_RANGE, LONG_AGO), None)):
            return {"type": events.SCHEDULED, "time": rfc3339(only.time), "schedule_name": name, "event_type": ONE_TIME}
        raise StepError(f"{range_name or name!r} has no more events")
    except StepError:
        # An end stays owed whatever has become of the calendar.
        if kind in (None, END) and run.around.owes_an_end(name, range_name):
            return None
        raise


def _satisfiable(run: Run, name: str, kind: str | None, range_name: str | None) -> Schedule:
    schedule: Schedule | None = run.around.view.schedule(name)
    if schedule is None:
        raise StepError(unknown("schedule", name, run.around.view.names("schedules")))
    if fault := unsatisfiable(schedule, name, kind, range_name):
        raise StepError(fault.message)
    return schedule


def _has_more(run: Run, schedule: Schedule, kind: str | None, range_name: str | None) -> bool:
    ends = kind != START and END in schedule.event_types
    return any(
        any(schedule.occurrences(lane, run.now)) or (ends and schedule.open_windows(lane, run.now))
        for lane in schedule.lanes_of(range_name)
    )
