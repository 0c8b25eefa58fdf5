"""What a person would want pointed out after a simulation."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from tidebell.simulation.timeline import subject
from tidebell_catalog.catalog import View
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.times import rfc3339
from tidebell_work_items.core import keys
from tidebell_work_items.core.state import WorkItem
from tidebell_work_items.ledger import Dated


class Finding(NamedTuple):
    kind: Literal["failed", "skipped", "overrun", "endless wait"]
    at: float
    work_item: str
    subject: str
    why: str


def found_in(item: WorkItem, history: list[Dated], view: View, now: float) -> Iterator[Finding]:
    if (ended := item.ended) and (ended.state == "failed" or ended.state == "skipped"):
        yield Finding(ended.state, history[-1][0], item.id, _subject(item), ended.reason or "")
    if (window := item.created.window) and item.started_at is not None and (item.ended_at or now) > window.end:
        yield from _overrun(item, history, window)
    if not ended and item.progress() == ("waiting", None):
        yield from islice(_endless_waits(item, history, view), 1)


def _overrun(item: WorkItem, history: list[Dated], window: facts.Window) -> Iterator[Finding]:
    """It was still at work when its window closed. Steps that follow a wait for the end are meant to be late."""
    before = [fact for at, its_facts in history if at <= window.end for fact in its_facts]
    if not any(isinstance(fact, facts.WaitBegan) and fact.key == keys.window(window.id) for fact in before):
        steps = [f"in step {it.step.removesuffix('[]')}" for it in before if isinstance(it, facts.StepReached)]
        end = f"ended at {rfc3339(item.ended_at)}" if item.ended_at else "has not ended"
        why = f"it was {steps[-1] if steps else 'queued'} when its window closed, and {end}"
        yield Finding("overrun", window.end, item.id, _subject(item), why)


def _endless_waits(item: WorkItem, history: list[Dated], view: View) -> Iterator[Finding]:
    """Those that no timeout and no schedule will end."""
    for wait in (branch.wait for branch in item.live_branches() if branch.wait):
        if wait.schedule is None:
            why = f"it waits for {wait.description}, which has not come, and it has no timeout"
        elif not (view.body("schedules", wait.schedule) or {}).get("enabled", True):
            why = f"it waits for {wait.description}, and that schedule is disabled"
        else:
            continue
        yield Finding("endless wait", history[-1][0], item.id, _subject(item), why)


def _subject(item: WorkItem) -> str:
    return subject(item.created.workflow, item.created.range)
