"""A schedule's state, as the fold of its facts. It makes no choices."""

from dataclasses import dataclass, field

from schedule_core import Lane
from tidebell_contracts.schedule_facts import CursorMoved, EndOwed, EndSettled, ScheduleFact, Status, StatusChanged


@dataclass(slots=True)
class ScheduleState:
    """To raise what is due, it is enough to hold the cursors and ends that are due. Anything else needs them all."""

    name: str
    status: Status = field(default_factory=Status)
    cursors: dict[Lane, CursorMoved] = field(default_factory=dict)
    owed: dict[str, EndOwed] = field(default_factory=dict)

    def apply(self, fact: ScheduleFact) -> None:
        match fact:
            case CursorMoved(due=None):
                self.cursors.pop(Lane(fact.timetable, fact.range), None)
            case CursorMoved():
                self.cursors[Lane(fact.timetable, fact.range)] = fact
            case EndOwed():
                self.owed[fact.window_id] = fact
            case EndSettled():
                self.owed.pop(fact.window_id, None)
            case StatusChanged():
                self.status = fact.status
