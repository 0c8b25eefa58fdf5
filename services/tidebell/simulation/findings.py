"""What a person would want pointed out after a simulation."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Literal, NamedTuple

from tidebell.simulation.timeline import subject
from tidebell_catalog.catalog import View
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.times import rfc3339
from tidebell_work_items.core import keys
from tidebell_work_items.core.state import WorkItem
from tidebell_work_items.ledger import Ledger


class Finding(NamedTuple):
    kind: Literal["failed", "skipped", "overrun", "endless wait"]
    at: float
    work_item: str
    subject: str
    why: str


def found_in(ledger: Ledger, view: View, now: float) -> list[Finding]:
    items = [stored.item for stored in ledger.cache.stored.values()]
    found = [*_ended_badly(items), *_overruns(ledger, items, now), *_endless_waits(ledger, items, view)]
    return sorted(found, key=attrgetter("at"))


def _ended_badly(items: list[WorkItem]) -> Iterator[Finding]:
    for item in items:
        if (ended := item.ended) and (ended.state == "failed" or ended.state == "skipped"):
            yield Finding(ended.state, item.ended_at or 0, item.id, _subject(item), ended.reason or "")


def _overruns(ledger: Ledger, items: list[WorkItem], now: float) -> Iterator[Finding]:
    """Those still at work when their window closed. Steps that follow a wait for its end are meant to be late."""
    for item in items:
        if (window := item.created.window) is None or item.started_at is None or (item.ended_at or now) <= window.end:
            continue
        before = [fact for at, its_facts in ledger.history_of(item.number) if at <= window.end for fact in its_facts]
        if not any(isinstance(fact, facts.WaitBegan) and fact.key == keys.window(window.id) for fact in before):
            steps = [f"in step {it.step.removesuffix('[]')}" for it in before if isinstance(it, facts.StepReached)]
            end = f"ended at {rfc3339(item.ended_at)}" if item.ended_at else "has not ended"
            why = f"it was {steps[-1] if steps else 'queued'} when its window closed, and {end}"
            yield Finding("overrun", window.end, item.id, _subject(item), why)


def _endless_waits(ledger: Ledger, items: list[WorkItem], view: View) -> Iterator[Finding]:
    """Those that no timeout and no schedule will end."""
    for item in (item for item in items if item.progress() == ("waiting", None)):
        for wait in (branch.wait for branch in item.live_branches() if branch.wait):
            if wait.schedule is None:
                why = f"it waits for {wait.description}, which has not come, and it has no timeout"
            elif not (view.body("schedules", wait.schedule) or {}).get("enabled", True):
                why = f"it waits for {wait.description}, and that schedule is disabled"
            else:
                continue
            yield Finding("endless wait", ledger.history_of(item.number)[-1][0], item.id, _subject(item), why)
            break


def _subject(item: WorkItem) -> str:
    return subject(item.created.workflow, item.created.range)
