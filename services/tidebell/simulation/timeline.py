"""What happened in a simulation, in order and in words."""

from typing import NamedTuple

from tidebell_contracts import events
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.times import rfc3339
from tidebell_work_items.core.state import WorkItem
from tidebell_work_items.core.waking import Arrival
from tidebell_work_items.ledger import Dated


class Moment(NamedTuple):
    at: float
    subject: str
    """A schedule, an event's source or a workflow, with the time range if there is one."""
    what: str
    work_item: str | None = None


class Timeline:
    def __init__(self, room: float) -> None:
        """Once it has `room` moments, it takes no further batch of them."""
        self.moments: list[Moment] = []
        self._room = room
        self._steps: dict[tuple[str, str], str] = {}

    def note_events(self, arrivals: list[Arrival]) -> None:
        for event, at in (
            ((it.command.event, it.command.logged_at) for it in arrivals) if len(self.moments) < self._room else ()
        ):
            if event["type"] == events.SCHEDULED:
                data = event["data"]
                self.moments.append(
                    Moment(at, subject(data["schedule_name"], data.get("time_range_name")), data["event_type"])
                )
            elif not events.is_ours(event["type"]):
                self.moments.append(Moment(at, event["source"], event["type"]))

    def note_facts(self, item: WorkItem, record: Dated) -> None:
        at, its_facts = record
        for fact in its_facts if len(self.moments) < self._room else ():
            if isinstance(fact, facts.StepReached):
                self._steps[item.id, fact.branch] = f"{fact.branch} {fact.step.removesuffix('[]')}".strip()
            elif what := _said(fact, self._steps.get((item.id, getattr(fact, "branch", "")), "")):
                self.moments.append(Moment(at, subject(item.created.workflow, item.created.range), what, item.id))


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
