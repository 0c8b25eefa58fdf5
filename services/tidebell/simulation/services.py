"""The services that take turns, less what a simulation has no use for: a database, history messages and threads."""

import heapq
import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from tidebell.simulation.memory_books import MemoryEvents, MemoryFiling, MemoryLedger, MemorySchedules
from tidebell.simulation.memory_log import Topic
from tidebell_activities import Context, Outcome
from tidebell_runtime.clock import Clock
from tidebell_runtime.log import Record
from tidebell_runtime.service import Duty, Runtime, Service
from tidebell_runtime.store import Transaction
from tidebell_runtime.turn import Turn
from tidebell_schedules.service import ScheduleService
from tidebell_work_items.batch import Books
from tidebell_work_items.core.run import Attempt
from tidebell_work_items.runner import Job, Runner
from tidebell_work_items.service import WorkItemService
from tidebell_work_items.settings import Settings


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


class _Unstored(Service):
    """Each turn follows on from the one before, and it sleeps until it has something to do."""

    TELLS = False
    _inbox: Topic

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._duties = self.duties()
        self._transaction = Transaction(None)
        self._sequence = self._applied = 0

    def want(self) -> None:
        self.wanted = True

    def take_turn(self) -> None:
        turn = Turn(self._transaction, self.NAME, self._sequence, self._applied, {}, now := self.clock(), now)
        self.wanted = False
        if self.work(turn, self._duties, self.BATCH):
            self.wanted = True
        if turn.messages:
            self.log.publish(turn.messages)
        turn.transaction.committed()
        self._sequence, self._applied, self.due = turn.sequence, turn.catalog, turn.due

    def take(self, turn: Turn, limit: int) -> list[Record]:
        records = self._inbox.take(turn.transaction, turn.positions, limit)
        if self._inbox.records:
            # The clock stands still, and this instant's timers must not overtake the rest of its commands.
            turn.horizon = math.nextafter(turn.now, -math.inf)
        return records


class Schedules(_Unstored, ScheduleService):
    def __init__(self, runtime: Runtime, wake: Callable[[], None]) -> None:
        super().__init__(runtime, wake)
        self._kept = MemorySchedules()

    def ledger(self, turn: Turn) -> MemorySchedules:
        return self._kept


class WorkItems(_Unstored, WorkItemService):
    def __init__(
        self, runtime: Runtime, wake: Callable[[], None], ledger: MemoryLedger, filing: MemoryFiling, kept: MemoryEvents
    ) -> None:
        super().__init__(runtime, wake, Settings.from_environment({}), VirtualRunner)
        self._books, self._kept, self._live = Books(ledger, filing, kept), kept, ledger.live

    def books(self, turn: Turn) -> Books:
        return self._books

    def duties(self) -> Sequence[Duty]:
        """No runner is ever lost."""
        return [*self.deciding(), self._trim]

    def _trim(self, turn: Turn, limit: int) -> bool:
        if self._kept.is_full:
            self._kept.trim(next((item.created.cause.logged_at for item in self._live()), turn.horizon))
        return False
