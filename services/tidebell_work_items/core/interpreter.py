"""Decides how a work item that has begun goes on: from step to step, through loops, to its `finally` and its end."""

from msgspec.structs import replace

from tidebell_catalog.templates import as_text
from tidebell_catalog.workflows import Step
from tidebell_contracts import events
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.ids import derive
from tidebell_contracts.times import rfc3339
from tidebell_work_items.core import attempts, waits
from tidebell_work_items.core.branches import Branch, Loop, Phase
from tidebell_work_items.core.run import Publication, Run, Scope, StepError, recordable

MAX_HOPS = 10_000
MAX_ELEMENTS = 100_000
MAX_ATTEMPTS = 1_000_000
MAX_REASON = 4000


def advance(run: Run) -> None:
    """Does all that can be done without waiting."""
    item = run.item
    if item.began is None or item.ended:
        return
    if not item.stopping and item.began.deadline is not None and item.began.deadline <= run.now:
        run.record(facts.Stopping("timed_out", f"timed out after {run.workflow.spec.timeout}"))
    _advance(run, item.root)
    if not item.stopping or _is_running(run, final=False):
        return
    if item.outcome == "completed" and len(item.branches) > 1 and (error := _left_behind(run)):
        run.record(facts.Stopping("failed", error))
    if run.workflow.final and not item.finally_stopped:
        if "finally" not in item.branches:
            run.record(facts.FinallyBegan())
            run.record(facts.StepReached("finally", run.workflow.final[0].id))
        _advance(run, item.branches["finally"])
    if not run.workflow.final or (item.finally_stopped and not _is_running(run, final=True)):
        _conclude(run, item.stopping)


def end(run: Run, state: facts.State, reason: str | None, *, tell: bool = True) -> None:
    item, reason = run.item, reason and reason[:MAX_REASON].replace("\0", "\ufffd")
    if item.held:
        run.record(facts.HoldsReleased(item.id, None))
    run.record(facts.Ended(state, reason))
    if tell and (state == "failed" or state == "skipped"):
        created = item.created
        news = events.WorkItemEnded(
            work_item_id=item.id,
            workflow=created.workflow,
            revision=created.revision,
            state=state,
            reason=reason or "",
            step=item.stopping.step if item.stopping else None,
            event_id=created.cause.id,
            schedule_name=created.schedule,
            time_range_name=created.range,
        )
        kind = events.FAILED if state == "failed" else events.SKIPPED
        event_id = derive(item.id, "ended", str(item.retries))
        run.around.publications.append(Publication(item, kind, event_id, item.id, news))


def _is_running(run: Run, *, final: bool) -> bool:
    return final in [branch.final for branch in run.item.branches.values() if branch.phase is Phase.RUNNING]


def _left_behind(run: Run) -> str | None:
    """An `end` in one element does not make up for the failures of others."""
    for branch in run.item.branches.values():
        if branch.loop and branch.phase is Phase.LOOPING and not branch.final:
            steps, running = run.workflow.steps, branch.loop.running.values()
            errors = [
                *branch.loop.errors.values(),
                *(b.error for b in running if b.error and steps[b.step].on_error == "fail"),
            ]
            if len(errors) > steps[branch.step].spec.max_failures:
                return f"step {branch.step}: {errors[0]}"
    return None


def _conclude(run: Run, stopping: facts.Stopping) -> None:
    late_error = run.item.finally_stopped.error if run.item.finally_stopped else None
    reason = (
        "; ".join(filter(None, [stopping.error, f"in finally, {late_error}"])) if late_error else stopping.error or None
    )
    end(run, "cancelled" if stopping.outcome == "cancelled" else "failed" if reason else "completed", reason)


def _advance(run: Run, branch: Branch) -> None:
    item, steps, recorded = run.item, run.workflow.steps, run.facts
    while not (item.stopping and item.frozen(branch)):
        step, phase = steps[branch.step], branch.phase
        if phase is Phase.STEP_ENDED:
            if not _go_on(run, branch, step):
                return
            continue
        before = len(recorded)
        try:
            if phase is Phase.REACHED:
                _enter(run, branch, step)
            else:
                _attend(run, branch, step)
        except (ValueError, OverflowError) as error:
            run.record(facts.StepEnded(branch.path, "failed", {}, str(error)[:MAX_REASON]))
        if branch.phase is Phase.RUNNING or len(recorded) == before or phase is branch.phase is Phase.LOOPING:
            return


def _attend(run: Run, branch: Branch, step: Step) -> None:
    match branch.phase:
        case Phase.WAITING if branch.wait:
            _watch_the_clock(run, branch, branch.wait)
        case Phase.QUEUED:
            attempts.attempt(run, branch, step)
        case Phase.RESTING if branch.retry_at <= run.now:
            attempts.attempt(run, branch, step)
        case Phase.LOOPING if branch.loop:
            _loop(run, branch, step, branch.loop)


def _enter(run: Run, branch: Branch, step: Step) -> None:
    if run.around.budget <= 0:
        return
    run.around.budget -= 1
    if step.condition and not step.condition.holds(Scope(run, branch)):
        run.record(facts.StepEnded(branch.path, "skipped", {}))
    elif step.for_each:
        elements = step.for_each.render(Scope(run, branch))
        if not isinstance(elements, list):
            raise StepError(f"for_each needs a list, and was given {as_text(elements)[:60]!r}")
        if len(elements) > MAX_ELEMENTS:
            raise StepError(f"for_each was given {len(elements):,} elements, and the limit is {MAX_ELEMENTS:,}")
        recordable(elements, "the elements")
        run.record(facts.LoopBegan(branch.path, elements))
    else:
        attempts.attempt(run, branch, step)


def _watch_the_clock(run: Run, branch: Branch, wait: facts.WaitBegan) -> None:
    if (wake_at := branch.wake_at) is None or wake_at > run.now:
        return
    if wait.until == wake_at:
        # An outage may have carried a pause past the days that it allows.
        if (later := waits.timed(run, wait)).until != run.now:
            run.record(later)
        else:
            run.record(facts.StepEnded(branch.path, "completed", {"until": rfc3339(wake_at)}))
    # An event that came in time goes before a time-out: one that the batch has yet to look for, or to be sent.
    elif wait.key and wait.deadline is not None and run.around.matched_until() <= wait.deadline:
        run.record(replace(wait, held_until=run.now + min(max(run.now - wait.deadline, 1), 60)))
    elif not run.new_wait:
        attempts.conclude(run, branch, {}, f"timed out waiting for {wait.description}")


def _loop(run: Run, branch: Branch, step: Step, loop: Loop) -> None:
    for element in list(loop.running.values()):
        _advance(run, element)
    spec = step.spec
    while loop.pending and len(loop.running) < spec.concurrency and len(loop.errors) <= spec.max_failures:
        if run.item.frozen(branch):
            return
        run.record(facts.ElementBegan(branch.path, index := loop.pending[0]))
        if not (element := loop.running[index]).step:
            run.record(facts.StepReached(element.path, step.block[0].id))
        _advance(run, element)
    if loop.running or run.item.frozen(branch):
        return
    if len(loop.errors) > spec.max_failures:
        index, error = min(loop.errors.items())
        first = as_text(loop.elements[index])[:100]
        raise StepError(f"{len(loop.errors):,} of {len(loop.elements):,} failed, first {first}: {error}")
    run.record(facts.StepEnded(branch.path, "completed", {}))


def _go_on(run: Run, branch: Branch, step: Step) -> bool:
    """Takes the branch to its next step, or ends it and gives False."""
    error = None
    try:
        following = step.following if branch.error is None and not step.connectors else _diverted(run, branch, step)
        if following and (branch.hops >= MAX_HOPS or run.item.tokens >= MAX_ATTEMPTS * (1 + branch.final)):
            raise StepError(f"a loop passed the limit of {MAX_HOPS:,} steps in a row, or {MAX_ATTEMPTS:,} in all")
    except ValueError as cause:
        following, error = None, str(cause) if step.id != step.name else f"step {step.name}: {cause}"
    if following:
        run.record(facts.StepReached(branch.path, following))
    elif branch.path == "finally":
        run.record(facts.FinallyStopped(error))
    elif branch.parent:
        run.record(facts.BranchEnded(branch.path, error))
        if run.item.tokens >= MAX_ATTEMPTS and not branch.final:
            run.record(facts.Stopping("failed", f"it passed the limit of {MAX_ATTEMPTS:,} steps", step.name))
    else:
        run.record(facts.Stopping("failed" if error else "completed", error, step.name if error else None))
    return following is not None


def _diverted(run: Run, branch: Branch, step: Step) -> str | None:
    if branch.error is not None and step.on_error == "fail":
        raise StepError(branch.error)
    if branch.error is not None and step.on_error != "continue":
        return step.on_error
    for condition, target in () if branch.skipped else step.connectors:
        if condition is None or condition.holds(Scope(run, branch)):
            return target
    return step.following
