"""A schedule's state, as the fold of its facts. It makes no choices."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from schedule_core import Lane, Occurrence, Schedule
from tidebell_contracts.schedule_facts import CursorMoved, EndOwed, ScheduleFact, Status

Walk = tuple[Schedule, Occurrence, Iterator[Occurrence]]


@dataclass(slots=True)
class ScheduleState:
    """To raise what is due, it is enough to hold the cursors and ends that are due. Anything else needs them all."""

    name: str
    status: Status = field(default_factory=Status)
    cursors: dict[Lane, CursorMoved] = field(default_factory=dict)
    owed: dict[str, EndOwed] = field(default_factory=dict)
    walks: dict[Lane, Walk] = field(default_factory=dict)
    """Where the last search of each range stopped. A simulation, which keeps its states, goes on from there."""

    def apply(self, fact: ScheduleFact) -> None:
        match fact.fact:
            case "cursor_moved" if fact.due is None:
                self.cursors.pop(Lane(fact.timetable, fact.range), None)
            case "cursor_moved":
                self.cursors[Lane(fact.timetable, fact.range)] = fact
            case "end_owed":
                self.owed[fact.window_id] = fact
            case "end_settled":
                self.owed.pop(fact.window_id, None)
            case "status_changed":
                self.status = fact.status
