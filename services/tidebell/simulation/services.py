"""The three services, less what a simulation has no use for: heartbeats, history messages and threads."""

import heapq
import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from tidebell_activities import Context, Outcome
from tidebell_matcher.service import MatcherService
from tidebell_runtime.clock import Clock
from tidebell_runtime.service import Duty, Service
from tidebell_runtime.turn import Turn
from tidebell_schedules.service import ScheduleService
from tidebell_work_items.core.run import Attempt
from tidebell_work_items.runner import Job, Runner
from tidebell_work_items.service import WorkItemService


class VirtualRunner(Runner):
    """Its jobs run nothing, and finish when the virtual clock reaches their end."""

    clock: Clock
    outcome_of: Callable[[Attempt, Context], tuple[float, Outcome]]

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._running: list[tuple[float, int, Job, Outcome]] = []
        self._launched = count()

    def launch(self, jobs: list[Job]) -> None:
        for job in jobs:
            seconds, outcome = self.outcome_of(job.attempt, job.context)
            heapq.heappush(self._running, (self.clock() + seconds, next(self._launched), job, outcome))
        self.finish_due()

    @property
    def due(self) -> float:
        return self._running[0][0] if self._running else math.inf

    def finish_due(self) -> None:
        while self.due <= self.clock():
            self.finish(*heapq.heappop(self._running)[2:])


class _Sleeper(Service):
    """Sleeps until it has something to do, since nobody watches for its heartbeat."""

    def finish(self, turn: Turn) -> None:
        super().finish(turn)
        self._last = turn

    def take_turn(self) -> None:
        super().take_turn()
        self.due = self._last.due


class Schedules(_Sleeper, ScheduleService):
    HISTORY = None  # type: ignore[assignment]


class Matcher(_Sleeper, MatcherService):
    pass


class WorkItems(_Sleeper, WorkItemService):
    HISTORY = None  # type: ignore[assignment]

    def duties(self) -> Sequence[Duty]:
        """Nothing is trimmed, so that the end of a simulation can still tell of its beginning."""
        return [duty for duty in super().duties() if duty != self._trim]
