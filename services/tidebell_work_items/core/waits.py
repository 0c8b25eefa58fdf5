"""Decides what a wait is for, and whether an event ends it."""

from collections import defaultdict
from typing import Any, NamedTuple

from schedule_core import END, NO_RANGE, ONE_TIME, START, Lane, Schedule
from tidebell_activities.flow import EventWait, ScheduledWait
from tidebell_catalog import filters
from tidebell_catalog.catalog import Catalog
from tidebell_catalog.check import unsatisfiable
from tidebell_catalog.problems import unknown
from tidebell_catalog.templates import as_text
from tidebell_catalog.workflows import Step
from tidebell_contracts import events
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.commands import HandleEvent
from tidebell_contracts.definitions import event_type
from tidebell_contracts.times import instant_of, rfc3339
from tidebell_work_items.core import keys
from tidebell_work_items.core.branches import Branch, Phase
from tidebell_work_items.core.run import Run, StepError

LONG_AGO = -2e9
# The log's clock may have been set back since a work item's event.
CLOCK_SLACK_SECONDS = 86400


class Arrival(NamedTuple):
    uid: str
    command: HandleEvent
    keys: set[str]


def window_opened(command: HandleEvent, catalog: Catalog) -> facts.Window | None:
    data = events.attributes_of(command.event)
    if command.event["type"] != events.SCHEDULED or data["event_type"] != START or "time_range_end" not in data:
        return None
    name, end = data["schedule_name"], instant_of(data["time_range_end"])
    schedule = catalog.at(command.catalog).schedule(name)
    closes = schedule is None or END in schedule.event_types
    return facts.Window(data.get("window_id", ""), name, data.get("time_range_name", ""), end, closes)


def for_scheduled_event(run: Run, branch: Branch, inputs: ScheduledWait) -> facts.WaitBegan | dict[str, Any]:
    name, range_name = inputs.schedule_name, inputs.time_range_name
    kind = event_type(inputs.event_type) if inputs.event_type else None
    for window in reversed(run.item.windows) if kind in (None, END) else ():
        key = keys.window(window.id)
        if window.closes and window.schedule == name and range_name in (None, window.range):
            if key in branch.closed_windows:
                continue
            wait = facts.WaitBegan(
                branch.path, "window", f"the end of its window, {name}: {window.range}", key, 0, name
            )
            if run.item.retries and window.end < run.now - run.around.events_kept_seconds:
                wait.deadline = run.now  # The end may no longer be kept, and would never come again.
            return wait
    schedule = _satisfiable(run, name, kind, range_name)
    if not _has_more(run, name, schedule, kind, range_name):
        if schedule.event_types == (ONE_TIME,) and (only := next(schedule.occurrences(NO_RANGE, LONG_AGO), None)):
            return {"type": events.SCHEDULED, "time": rfc3339(only.time), "schedule_name": name, "event_type": ONE_TIME}
        raise StepError(f"{range_name or name!r} has no more events")
    wanted = {"event_type": kind, "time_range_name": range_name}
    what = f"the next {kind or 'event'} of {name}" + (f": {range_name}" if range_name else "")
    wanted_filter = {"all": {attribute: value for attribute, value in wanted.items() if value}}
    return facts.WaitBegan(branch.path, "schedule", what, keys.schedule(name, range_name), run.now, name, wanted_filter)


def for_event(run: Run, branch: Branch, step: Step, inputs: EventWait) -> facts.WaitBegan:
    wanted = filters.parse({"type": inputs.type, "all": inputs.all})
    equal = {clause.attribute: clause.operand for clause in wanted.clauses(("all",)) if clause.operator == "equals"}
    key = keys.correlation(inputs.type, step.correlated, (equal[attribute] for attribute in step.correlated))
    what = inputs.type + (" with " + ", ".join(f"{k} = {as_text(v)[:100]}" for k, v in equal.items()) if equal else "")
    schedule = equal.get("schedule_name") if inputs.type == events.SCHEDULED else None
    if schedule:
        _satisfiable(run, schedule, equal.get("event_type"), equal.get("time_range_name"))
    if inputs.since == "step":
        return facts.WaitBegan(branch.path, "new_event", what, key, run.now, schedule, wanted.dump())
    return facts.WaitBegan(branch.path, "event", what, key, run.item.created.cause.logged_at, schedule, wanted.dump())


def waiting(run: Run) -> list[tuple[Branch, facts.WaitBegan]]:
    return [(b, b.wait) for b in run.item.live_branches() if b.phase is Phase.WAITING and b.wait and b.wait.key]


def looks_back_to(wait: facts.WaitBegan) -> float:
    """No event that the log took before this can end the wait."""
    return wait.since - CLOCK_SLACK_SECONDS if wait.kind == "event" else wait.since - 60


def offer(run: Run, arrival: Arrival) -> bool:
    """Ends the waits that the event is for. True if there were any."""
    woken = False
    for branch, wait in waiting(run):
        if wait.key in arrival.keys and _counts(run, wait, arrival) and _passes(wait, arrival):
            run.record(facts.Woken(branch.path, arrival.uid, window_opened(arrival.command, run.around.view.catalog)))
            run.record(facts.StepEnded(branch.path, "completed", events.variable_of(arrival.command.event)))
            woken = True
    return woken


def fail_the_hopeless(run: Run) -> None:
    """Waits that were owed nothing, on a schedule or a range that has since been deleted."""
    for branch, wait in waiting(run):
        if wait.schedule and wait.kind != "window":
            range_name = wait.filter["all"].get("time_range_name") if wait.kind == "schedule" else None
            try:
                _satisfiable(run, wait.schedule, None, range_name)
            except StepError:
                error = f"{range_name or wait.schedule!r} was deleted while the step waited on it"
                run.record(facts.StepEnded(branch.path, "failed", {}, error))


def _counts(run: Run, wait: facts.WaitBegan, arrival: Arrival) -> bool:
    command, cause = arrival.command, run.item.created.cause
    if wait.kind == "window":
        return True
    if wait.kind == "schedule":
        return instant_of(command.event.get("time") or "") > wait.since
    if arrival.uid in run.item.consumed:
        return False
    if wait.kind == "new_event":
        # On one tick of the clock, an event that was here before the step is not a new one.
        return command.logged_at > wait.since or (command.logged_at == wait.since and not run.new_wait)
    return command.offset > cause.offset if command.partition == cause.partition else command.logged_at >= wait.since


def _passes(wait: facts.WaitBegan, arrival: Arrival) -> bool:
    return not wait.filter or filters.parse(wait.filter).passes(events.attributes_of(arrival.command.event))


def _satisfiable(run: Run, name: str, kind: str | None, range_name: str | None) -> Schedule:
    schedule: Schedule | None = run.around.view.schedule(name)
    if schedule is None:
        raise StepError(unknown("schedule", name, run.around.view.names("schedules")))
    if fault := unsatisfiable(schedule, name, kind, range_name):
        raise StepError(fault.message)
    return schedule


def _has_more(run: Run, name: str, schedule: Schedule, kind: str | None, range_name: str | None) -> bool:
    if name not in run.around.lanes:
        by_range: dict[str | None, list[Lane]] = defaultdict(list, {None: schedule.lanes()})
        for lane in by_range[None]:
            by_range[lane.range].append(lane)
        run.around.lanes[name] = by_range
    ends = kind != START and END in schedule.event_types
    return any(
        any(schedule.occurrences(lane, run.now)) or (ends and schedule.open_windows(lane, run.now))
        for lane in run.around.lanes[name][range_name]
    )
