"""What a person would want pointed out after a simulation."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Literal, NamedTuple

from tidebell.simulation.timeline import subject
from tidebell_catalog.catalog import View
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Transaction
from tidebell_work_items import ledger
from tidebell_work_items.core import keys
from tidebell_work_items.core.state import WorkItem


class Finding(NamedTuple):
    kind: Literal["failed", "skipped", "overrun", "endless wait"]
    at: float
    work_item: str
    subject: str
    why: str


def found_in(transaction: Transaction, view: View, now: float) -> list[Finding]:
    sql = "SELECT state, ended_at, id, workflow, time_range, reason FROM work_items WHERE state IN (*) ORDER BY number"
    ended = [
        Finding(state, at, item_id, subject(workflow, range_name), reason or "")
        for state, at, item_id, workflow, range_name, reason in transaction.run(sql, ["failed", "skipped"])
    ]
    return sorted([*ended, *_overruns(transaction, now), *_endless_waits(transaction, view)], key=attrgetter("at"))


def _overruns(transaction: Transaction, now: float) -> Iterator[Finding]:
    """Those still at work when their window closed. Steps that follow a wait for its end are meant to be late."""
    sql = """SELECT w.number FROM work_items w JOIN work_item_history h ON h.sequence = (
                 SELECT min(sequence) FROM work_item_history WHERE number = w.number)
             WHERE started_at IS NOT NULL AND time_range IS NOT NULL
               AND coalesce(ended_at, ?) > json_extract(h.facts, '$[0].window.end')"""
    for (number,) in transaction.run(sql, now):
        item, history = _load(transaction, number)
        if (window := item.created.window) is None:
            continue
        before = [fact for at, fact in history if at <= window.end]
        if not any(isinstance(fact, facts.WaitBegan) and fact.key == keys.window(window.id) for fact in before):
            steps = [f"in step {it.step.removesuffix('[]')}" for it in before if isinstance(it, facts.StepReached)]
            end = f"ended at {rfc3339(item.ended_at)}" if item.ended_at else "has not ended"
            why = f"it was {steps[-1] if steps else 'queued'} when its window closed, and {end}"
            yield Finding("overrun", window.end, item.id, _subject(item), why)


def _endless_waits(transaction: Transaction, view: View) -> Iterator[Finding]:
    """Those that no timeout and no schedule will end."""
    for (number,) in transaction.run("SELECT number FROM work_items WHERE state = 'waiting' AND wake_at IS NULL"):
        item, history = _load(transaction, number)
        for wait in (branch.wait for branch in item.live_branches() if branch.wait):
            if wait.schedule is None:
                why = f"it waits for {wait.description}, which has not come, and it has no timeout"
            elif not (view.body("schedules", wait.schedule) or {}).get("enabled", True):
                why = f"it waits for {wait.description}, and that schedule is disabled"
            else:
                continue
            yield Finding("endless wait", history[-1][0], item.id, _subject(item), why)
            break


def _load(transaction: Transaction, number: int) -> tuple[WorkItem, list[tuple[float, facts.WorkItemFact]]]:
    [stored] = ledger.Ledger().load(transaction, [number])
    rows = ledger.history_of(transaction, [number])
    return stored.item, [(at, fact) for _, _, at, text in rows for fact in ledger.FACTS.validate_json(text)]


def _subject(item: WorkItem) -> str:
    return subject(item.created.workflow, item.created.range)
