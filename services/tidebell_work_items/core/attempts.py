"""Decides one step: whether an attempt may begin, and what follows from how it went."""

from typing import Any

from pydantic import ValidationError

from schedule_core import parse_duration
from tidebell_activities import Activity
from tidebell_catalog.problems import explained
from tidebell_catalog.workflows import DEFAULT_TIMEOUT, Step
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.definitions import StartOnly
from tidebell_work_items.core import flow
from tidebell_work_items.core.branches import Branch, Phase
from tidebell_work_items.core.run import Attempt, Run, Scope, StepError, recordable

# A repeatable step that brings the process down each time must not do so for ever.
MAX_INTERRUPTIONS = 10


def attempt(run: Run, branch: Branch, step: Step) -> None:
    if (activity := step.activity) is None:
        raise StepError(f"the activity {step.spec.do} is not installed where the work-item service runs")
    around, workflow = run.around, run.item.created.workflow
    outside = activity if activity.run else around.silencer if activity.name == "set_maintenance_mode" else None
    if outside and around.slots.free(workflow) <= 0:
        if branch.phase is not Phase.QUEUED:
            run.record(facts.StepQueued(branch.path))
        return
    for guard in step.guards:
        _check(run, branch, guard)
    inputs = step.inputs.render(Scope(run, branch))
    recordable(inputs, "its inputs")
    if outside is None:
        run.record(facts.AttemptBegan(branch.path, inputs))
        flow.perform(run, branch, step, activity.name, _validated(activity, inputs))
        return
    given = inputs
    if outside is not activity:
        given = inputs | flow.place_holds(run, branch, step, _validated(activity, inputs))
    run.record(facts.AttemptBegan(branch.path, inputs, around.runner))
    around.slots.take(workflow)
    item, deadline = run.item, (step.timeout or DEFAULT_TIMEOUT).after(run.now, run.workflow.zone)
    which = (item.number, branch.token, item.id, workflow, branch.path, step.name, run.key(branch), branch.attempts)
    around.attempts.append(Attempt(*which, outside, given, bool(step.repeatable), around.runner, deadline))


def conclude(run: Run, branch: Branch, outputs: dict[str, Any], error: str | None) -> None:
    if error is None:
        return run.record(facts.StepEnded(branch.path, "completed", outputs))
    retry = run.workflow.steps[branch.step].retry
    if retry is None or branch.failures + 1 >= retry.attempts or run.item.frozen(branch):
        return run.record(facts.StepEnded(branch.path, "failed", outputs, error))
    first, longest = (parse_duration(delay).total_seconds for delay in (retry.delay, retry.max_delay))
    if "max_delay" not in retry.model_fields_set:
        longest = max(first, longest)
    return run.record(
        facts.AttemptFailed(branch.path, error, run.now + min(first * 2 ** min(branch.failures, 40), longest))
    )


def interrupt(run: Run, branch: Branch, *, began: bool) -> None:
    """Nobody knows how far the attempt got, so only a step that is safe to repeat runs again, whatever its `retry`."""
    safe = run.workflow.steps[branch.step].repeatable and branch.attempts - branch.failures <= MAX_INTERRUPTIONS
    if safe or not began:
        run.record(facts.AttemptFailed(branch.path, "interrupted", run.now, interrupted=True))
    else:
        error = "interrupted: its runner stopped, and the step may or may not have had its effect"
        run.record(facts.StepEnded(branch.path, "failed", {}, error))


def _validated(activity: Activity, inputs: dict[str, Any]) -> Any:
    try:
        return activity.validate(inputs)
    except ValidationError as error:
        raise StepError("; ".join(map(str, explained(error, inputs, lambda _: [])))) from None


def _check(run: Run, branch: Branch, guard: StartOnly) -> None:
    if guard.window_left:
        if (window := branch.window) is None:
            raise StepError("not started: start_only asks for time left in a window, and the work item has none")
        left = run.around.end_of(window) - run.now
        if left < parse_duration(guard.window_left).total_seconds:
            has = f"has {left // 60:.0f}m {left % 60 // 1:.0f}s left" if left > 0 else "has closed"
            raise StepError(f"not started: the window {has}, and the step needs {guard.window_left}")
    timetables = run.around.view.timetables
    for named in guard.not_during:
        if blocking := timetables.ranges_at([named], run.now):
            timetable = named if isinstance(named, str) else named["timetable"]
            raise StepError(f"not started: blocked by {timetable}: {', '.join(blocking)}")
    if guard.only_during and not timetables.ranges_at(guard.only_during, run.now):
        names = (named if isinstance(named, str) else named.get("range", "") for named in guard.only_during)
        raise StepError(f"not started: outside {', '.join(names)}")
