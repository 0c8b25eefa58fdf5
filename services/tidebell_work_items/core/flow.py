"""The activities that need nothing but the work item and the catalog. Their effects commit with the turn."""

from collections.abc import Callable
from typing import Any

from schedule_core import parse_instant
from tidebell_activities import flow as given
from tidebell_catalog.templates import as_text
from tidebell_catalog.workflows import Step
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.envelope import MAX_EVENT_BYTES
from tidebell_work_items.core import waits
from tidebell_work_items.core.branches import Branch
from tidebell_work_items.core.run import Publication, Run, recordable

MAX_LINE = 10_000
ENVELOPE_BYTES = 2048

Outputs = dict[str, Any]


def perform(run: Run, branch: Branch, step: Step, activity: str, inputs: Any) -> None:
    result = _ACTIVITIES[activity](run, branch, step, inputs)
    if isinstance(result, facts.WaitBegan):
        if step.timeout and result.deadline is None:
            result.deadline = step.timeout.after(run.now, run.workflow.zone)
        run.record(result)
        run.new_wait |= result.key is not None
    elif result is not None:
        run.record(facts.StepEnded(branch.path, "completed", result))


def _check_time(run: Run, branch: Branch, step: Step, inputs: given.TimeCheck) -> Outputs:
    at = run.now if inputs.time in (None, "now") else parse_instant(str(inputs.time), run.workflow.zone)
    names = run.around.view.timetables.ranges_at(inputs.ranges, at)
    return {"in_time_range": bool(names), "time_range_names": names}


def _find_computers(run: Run, branch: Branch, step: Step, inputs: given.Lookup) -> Outputs:
    outputs = run.around.view.members(inputs.resource)
    recordable(outputs, "the group's computers")
    return outputs


def place_holds(run: Run, branch: Branch, step: Step, inputs: given.Hold) -> Outputs:
    holder = inputs.holder or run.item.id
    run.record(facts.HoldsPlaced(holder, inputs.computers, branch.window))
    return {"holder": holder}


def _release_holds(run: Run, branch: Branch, step: Step, inputs: given.Release) -> Outputs:
    holder = inputs.holder or run.item.id
    run.record(facts.HoldsReleased(holder, inputs.computers))
    return {"holder": holder}


def _publish(run: Run, branch: Branch, step: Step, inputs: given.Publication) -> Outputs:
    recordable([inputs.data], "the event's data", MAX_EVENT_BYTES - ENVELOPE_BYTES)
    item, key = run.item, run.key(branch)
    fork = inputs.type in item.published
    run.around.publications.append(Publication(item, inputs.type, key, inputs.subject or item.id, inputs.data, fork))
    run.record(facts.Published(inputs.type, key))
    return {"id": key}


def _log(run: Run, branch: Branch, step: Step, inputs: given.Line) -> Outputs:
    message = as_text(inputs.message)
    if len(message) > MAX_LINE:
        message = f"{message[:MAX_LINE]} [cut: {len(message) - MAX_LINE} characters]"
    run.around.lines.setdefault(run.item.number, {})[len(run.facts)] = (inputs.level, message)
    return {"message": message}


def _end(run: Run, branch: Branch, step: Step, inputs: given.Ending) -> None:
    error = (inputs.reason or f"ended by step {step.name}")[:MAX_LINE] if inputs.outcome == "failed" else None
    run.record(facts.StepEnded(branch.path, inputs.outcome, {}, error))
    run.record(facts.FinallyStopped(error) if branch.final else facts.Stopping(inputs.outcome, error, step.name))


_ACTIVITIES: dict[str, Callable[[Run, Branch, Step, Any], Outputs | facts.WaitBegan | None]] = {
    "wait_for_scheduled_event": waits.for_scheduled_event,
    "wait_for_event": waits.for_event,
    "pause": waits.for_time,
    "check_time": _check_time,
    "find_computers": _find_computers,
    "set_maintenance_mode": place_holds,
    "clear_maintenance_mode": _release_holds,
    "publish_event": _publish,
    "log": _log,
    "end": _end,
}
