"""What happened in a simulation, in order and in words."""

import heapq
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from tidebell_contracts import events
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Row, Store
from tidebell_work_items import kept_events, ledger

PAGE = 500


class Moment(NamedTuple):
    at: float
    subject: str
    """A schedule, an event's source or a workflow, with the time range if there is one."""
    what: str
    work_item: str | None = None


def moments(store: Store) -> Iterator[Moment]:
    return heapq.merge(_of_events(store), _of_work_items(store), key=attrgetter("at"))


def _of_events(store: Store) -> Iterator[Moment]:
    sql = "SELECT number, logged_at, schedule, time_range, command FROM events WHERE number > ? ORDER BY number"
    for _, at, schedule, range_name, command in _rows(store, sql):
        event = kept_events.COMMAND.validate_json(command).event
        if event["type"] == events.SCHEDULED:
            yield Moment(at, subject(schedule, range_name), event["data"]["event_type"])
        elif not events.is_ours(event["type"]):
            yield Moment(at, event["source"], event["type"])


def _of_work_items(store: Store) -> Iterator[Moment]:
    sql = """SELECT sequence, at, id, workflow, time_range, facts FROM work_item_history JOIN work_items USING (number)
             WHERE sequence > ? ORDER BY sequence"""
    steps: dict[tuple[str, str], str] = {}
    for _, at, item_id, workflow, range_name, text in _rows(store, sql):
        for fact in ledger.FACTS.validate_json(text):
            if isinstance(fact, facts.StepReached):
                steps[item_id, fact.branch] = f"{fact.branch} {fact.step.removesuffix('[]')}".strip()
            elif what := _said(fact, steps.get((item_id, getattr(fact, "branch", "")), "")):
                yield Moment(at, subject(workflow, range_name), what, item_id)


def _said(fact: facts.WorkItemFact, step: str) -> str | None:
    match fact:
        case facts.Began():
            return "began"
        case facts.AttemptBegan(runner=str()):
            return f"{step}: would run"
        case facts.AttemptFailed():
            return f"{step}: {fact.error}; again at {rfc3339(fact.retry_at)}"
        case facts.StepEnded(state="failed"):
            return f"{step}: failed: {fact.error}"
        case facts.StepEnded(outputs={"message": str(message)}) if len(fact.outputs) == 1:
            return f"{step}: {message}"
        case facts.WaitBegan():
            return f"{step}: waits {'until' if fact.kind == 'pause' else 'for'} {fact.description}"
        case facts.HoldsPlaced():
            return f"in maintenance: {', '.join(fact.computers)}"
        case facts.HoldsReleased():
            return f"out of maintenance: {', '.join(fact.computers or ['all that it held'])}"
        case facts.Ended():
            return f"{fact.state}: {fact.reason}" if fact.reason else fact.state
    return None


def subject(name: str, range_name: str | None) -> str:
    return f"{name}: {range_name}" if range_name else name


def _rows(store: Store, sql: str) -> Iterator[Row]:
    """`sql` gives the rows after a number, that number first."""
    after = 0
    while True:
        with store.reading() as transaction:
            page = transaction.run(f"{sql} LIMIT {PAGE}", after)
        if not page:
            return
        yield from page
        after = page[-1][0]
