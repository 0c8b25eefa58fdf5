"""What happened in a simulation, in order and in words."""

from collections.abc import Iterator
from typing import NamedTuple

from tidebell_contracts import events
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.times import rfc3339
from tidebell_work_items.core.waking import Arrival
from tidebell_work_items.ledger import Dated

Batch = list[Arrival] | tuple[str, facts.Created, Dated]
"""Events that arrived together, or a work item's id, its first fact and one of its records."""


class Moment(NamedTuple):
    at: float
    subject: str
    """A schedule, an event's source or a workflow, with the time range if there is one."""
    what: str
    work_item: str | None = None


class Timeline:
    def __init__(self, room: int | None) -> None:
        """Once it has `room` moments, it takes no further batch of them."""
        self._room = room
        self._full = room == 0
        self._moments: list[Moment] = []
        self._unworded: list[Batch] = []
        self._steps: dict[tuple[str, str], str] = {}

    def note(self, batch: Batch) -> None:
        """Few ask for a long timeline, so its words wait for that."""
        if not self._full:
            self._unworded.append(batch)
            self._full = self._room is not None and len(self.moments()) >= self._room

    def moments(self) -> list[Moment]:
        for batch in self._unworded:
            self._moments += _of_events(batch) if isinstance(batch, list) else self._of_facts(*batch)
        self._unworded.clear()
        return self._moments

    def _of_facts(self, item_id: str, created: facts.Created, record: Dated) -> Iterator[Moment]:
        at, its_facts = record
        for fact in its_facts:
            if isinstance(fact, facts.StepReached):
                self._steps[item_id, fact.branch] = f"{fact.branch} {fact.step.removesuffix('[]')}".strip()
            elif what := _said(fact, self._steps.get((item_id, getattr(fact, "branch", "")), "")):
                yield Moment(at, subject(created.workflow, created.range), what, item_id)


def _of_events(arrivals: list[Arrival]) -> Iterator[Moment]:
    for event, at in ((it.command.event, it.command.logged_at) for it in arrivals):
        if event["type"] == events.SCHEDULED:
            data = event["data"]
            yield Moment(at, subject(data["schedule_name"], data.get("time_range_name")), data["event_type"])
        elif not events.is_ours(event["type"]):
            yield Moment(at, event["source"], event["type"])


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
