"""A schedule's state, as the fold of its facts. It makes no choices."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from schedule_core import Lane, Occurrence, Schedule
from tidebell_contracts.schedule_facts import CursorMoved, EndOwed, EndSettled, ScheduleFact, Status, StatusChanged

Walk = tuple[Schedule, Occurrence, Iterator[Occurrence]]


@dataclass(slots=True)
class ScheduleState:
    """To raise what is due, it is enough to hold the cursors and ends that are due. Anything else needs them all."""

    name: str
    status: Status = field(default_factory=Status)
    cursors: dict[tuple[str, str], CursorMoved] = field(default_factory=dict)
    owed: dict[str, EndOwed] = field(default_factory=dict)
    walks: dict[Lane, Walk] = field(default_factory=dict)
    """Where the last search of each range stopped. A simulation, which keeps its states, goes on from there."""

    def apply(self, fact: ScheduleFact) -> None:
        if type(fact) is CursorMoved:
            if fact.due is None:
                self.cursors.pop((fact.timetable, fact.range), None)
            else:
                self.cursors[fact.timetable, fact.range] = fact
        elif type(fact) is EndOwed:
            self.owed[fact.window_id] = fact
        elif type(fact) is EndSettled:
            self.owed.pop(fact.window_id, None)
        elif type(fact) is StatusChanged:
            self.status = fact.status
