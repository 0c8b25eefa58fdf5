"""Decides whether and when a work item begins, and what `cancel` and `retry` do to it."""

from collections.abc import Iterable

from tidebell_catalog.problems import unknown
from tidebell_catalog.templates import as_text
from tidebell_contracts import commands, events
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.commands import Refused
from tidebell_contracts.ids import derive
from tidebell_contracts.times import rfc3339
from tidebell_work_items.core.interpreter import end
from tidebell_work_items.core.run import Run, Scope, Surroundings
from tidebell_work_items.core.state import WorkItem
from tidebell_work_items.core.waking import Arrival, window_opened

_JUST_AFTER = 0.001
_FORK = "+"


def create(item_id: str, number: int, start: commands.Start, arrival: Arrival, around: Surroundings) -> Run:
    command, event = arrival.command, arrival.command.event
    chain = event.get("tidebellchain", "")[:1000]
    cause = facts.Cause(arrival.uid, event["id"], command.logged_at, command.partition, command.offset, chain)
    data = event["data"] if event["type"] in events.DATA else {}
    created = facts.Created(
        number,
        start.workflow,
        start.revision,
        start.trigger,
        cause,
        events.variable_of(event),
        start.attributes,
        data.get("schedule_name"),
        data.get("time_range_name"),
        window_opened(command, around.view.catalog),
        start.error,
    )
    run = Run(WorkItem(item_id, created, around.now), around)
    run.facts.append(created)
    entry = around.view.entry("workflows", start.workflow)
    if chain and (runaway := _runaway(chain.split(","), start.workflow, event["type"])):
        end(run, "skipped", runaway, tell=False)  # An event about this would only lengthen the chain.
    elif entry is None or not (entry.production or "tidebellworkflow" in event):
        end(run, "skipped", f"the workflow was {'retired' if entry else 'deleted'} before the start arrived")
    elif start.error:
        end(run, "failed", start.error)
    else:
        _line_up(run, number)
    return run


def chain_after(item: WorkItem, *, fork: bool) -> str:
    return ",".join(filter(None, [item.created.cause.chain, _mark(item.created.workflow) + _FORK * fork]))


def _runaway(links: list[str], workflow: str, kind: str) -> str | None:
    if len(links) >= events.MAX_CHAIN:
        return f"{len(links)} work items have already led one to another"
    if not any(link.startswith(_mark(workflow)) for link in links):
        return None
    if kind in (events.FAILED, events.SKIPPED):
        return "the event is about this workflow's own work"
    # A circle that branches every time round would reach millions of work items within the limit on its length.
    return "a circle of work items keeps branching" if sum(link.endswith(_FORK) for link in links) > 1 else None


def begin(run: Run) -> None:
    """Its turn has come."""
    item, workflow = run.item, run.workflow
    if skip_if_late(run):
        return
    run.record(facts.Began(workflow.timeout.after(run.now, workflow.zone) if workflow.timeout else None))
    # A retry must not patch computers that the failure took out of maintenance mode.
    if item.held_at_stop and not item.stopping:
        run.record(facts.HoldsPlaced(item.id, item.held_at_stop, item.root.window))
    if not item.root.step:
        run.record(facts.StepReached("", workflow.main[0].id))


def skip_if_late(run: Run) -> bool:
    item, late_at = run.item, _late_at(run)
    if late_at is not None and late_at <= run.now and item.created.window:
        closed = rfc3339(run.around.end_of(item.created.window))
        end(run, "skipped", f"its window closed at {closed}, before it could begin; `retry` runs it all the same")
        return True
    if item.queued and item.queued.late_at != late_at:
        run.record(facts.Queued(item.ticket, item.queued.claims, late_at))
    return False


def overlap_claim(run: Run) -> str | None:
    """The claim under which this new work item is skipped, rather than queued, if another is in its way."""
    item = run.item
    skips = run.workflow.spec.overlap == "skip" and not item.retries and not _is_caught_up(item)
    return item.queued.claims[0] if skips and item.queued and not item.began and not item.ended else None


def skip_if_overlapping(run: Run, ahead: Iterable[WorkItem]) -> None:
    for other in ahead:
        window = other.created.window
        if not other.ended and (window is None or run.around.end_of(window) > run.now):
            return end(run, "skipped", f"it would overlap work item {other.id}")
    return None


def cancel(run: Run, command: commands.Cancel) -> str:
    item = run.item
    why = f"cancelled by {command.actor or 'a command'}" + f": {command.reason}" * bool(command.reason)
    if item.ended:
        raise Refused(f"work item {item.id} has already ended, as {item.ended.state}")
    if item.began is None:
        end(run, "cancelled", why)
    elif "finally" not in item.branches:
        run.record(facts.Stopping("cancelled", why))
    elif command.force:
        run.record(facts.FinallyStopped(why))
    else:
        raise Refused(f"work item {item.id} is in its finally steps; --force stops those too")
    return f"Cancelled work item {item.id}."


def retry(run: Run, command: commands.Retry, ticket: int) -> str:
    item, steps = run.item, [step.id for step in run.workflow.main]
    if item.ended is None or (item.ended.state == "completed" and not command.step):
        raise Refused(f"work item {item.id} is {item.state}; only a failed, cancelled or skipped one can be retried")
    if item.created.error:
        raise Refused(f"work item {item.id} has no custom attributes to run with: {item.created.error}")
    if command.step and command.step not in steps:
        raise Refused(unknown("top-level step", command.step, steps))
    run.record(facts.Retried(command.step))
    _line_up(run, ticket)
    return f"Retrying work item {item.id}" + (f" from step {command.step}." if command.step else ".")


def _line_up(run: Run, ticket: int) -> None:
    try:
        claims = _claims(run)
    except ValueError as error:
        return end(run, "failed", f"overlap_key or exclusive: {error}")
    if not claims:
        return begin(run)
    if not skip_if_late(run):
        run.record(facts.Queued(ticket, claims, _late_at(run)))
    return None


def _claims(run: Run) -> list[str]:
    """What it needs to itself. The overlap claim, if any, is first."""
    created, workflow, scope, claims = run.item.created, run.workflow, Scope(run, run.item.root), []
    if workflow.spec.overlap != "allow":
        key = as_text(workflow.overlap_key.render(scope))[:1000] if workflow.overlap_key else created.range
        claims.append(f"overlap in {created.workflow!r}" + (f" for {key!r}" if key else ""))
    if _is_caught_up(run.item):
        claims.append(
            f"catching up {created.workflow!r} on {created.schedule!r}" + f", {created.range!r}" * bool(created.range)
        )
    if workflow.spec.exclusive:
        names = workflow.exclusive.render(scope)
        flat = [name for value in names for name in (value if isinstance(value, list) else [value])]
        claims += [f"exclusive {as_text(name)[:200]!r}" for name in flat[:10_000]]
    return list(dict.fromkeys(claims))


def _is_caught_up(item: WorkItem) -> bool:
    event = item.created.event
    return item.created.schedule is not None and bool(event.get("missed") or event.get("backfill"))


def _late_at(run: Run) -> float | None:
    window = run.item.created.window
    if window is None or run.item.retries or run.workflow.spec.late_start == "run":
        return None
    return run.around.end_of(window) + run.around.view.grace(window.schedule) + _JUST_AFTER


def _mark(workflow: str) -> str:
    return derive(workflow)[:8]
