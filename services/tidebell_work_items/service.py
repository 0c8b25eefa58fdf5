"""The work-item service's shell: gathers what is ready into a batch, and runs the steps that it commits."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from tidebell_activities.alertmanager import Alertmanager
from tidebell_catalog.catalog import affected_schedules
from tidebell_contracts import commands, events, history, topics
from tidebell_runtime.service import POLL_SECONDS, Duty, Runtime, Service, answer
from tidebell_runtime.turn import Turn
from tidebell_work_items import telling, trimming
from tidebell_work_items.batch import Batch, Books
from tidebell_work_items.core import admission, attempts, interpreter, keys, waits
from tidebell_work_items.core.branches import Branch, Phase
from tidebell_work_items.core.run import Run, Slots, Surroundings
from tidebell_work_items.filing import Filing
from tidebell_work_items.kept_events import KeptEvents
from tidebell_work_items.leases import SharedLease
from tidebell_work_items.ledger import Cache, Ledger
from tidebell_work_items.runner import Job, Runner
from tidebell_work_items.settings import Settings
from tidebell_work_items.silences import Silences

TRIM_SECONDS = 600
QUICK_STEP_SECONDS = 0.05
LEAST_COMMANDS = 16


class WorkItemService(Service):
    NAME = "work-items"
    SOURCE = events.WORK_ITEMS
    READS = topics.WORK_ITEM_COMMANDS
    HISTORY = (topics.WORK_ITEM_HISTORY, history.WORK_ITEM)

    def __init__(
        self, runtime: Runtime, wake: Callable[[], None], settings: Settings, runner: type[Runner] = Runner
    ) -> None:
        super().__init__(runtime, wake)
        self._settings = settings
        self.runner = runner(settings.environment, self.want)
        if self.store.shared:
            self.runner.lease = SharedLease(self.store, self.runner.mind_the_lease)
        alertmanager = Alertmanager.from_environment(settings.environment)
        self._silences = Silences(alertmanager, self.store, self.clock) if alertmanager else None
        self._draining = False
        self._trimmed_at = self._results_at = -math.inf
        self._ready_turns = 0
        self._aged: int | None = None
        self.forget()

    def forget(self) -> None:
        self._cache = Cache()
        self._runners_checked_at: float | None = None

    def duties(self) -> Sequence[Duty]:
        results, *rest = self.deciding()
        return [results, self._take_over, *rest, self._trim, self._age]

    def deciding(self) -> Sequence[Duty]:
        """The duties that move work items on, as opposed to those that look after the installation."""
        return [
            self._take_results,
            self._fill_slots,
            self._obey,
            self._follow_applies,
            self._take_nudges,
            self._watch_the_clock,
        ]

    def drain(self) -> None:
        self._draining = True

    @property
    def busy(self) -> bool:
        return bool(self.runner.jobs)

    def close(self) -> None:
        self.runner.lease.close()
        if self._silences:
            self._silences.close()

    def books(self, turn: Turn) -> Books:
        return Books(Ledger(turn.transaction, self._cache), Filing(turn.transaction), KeptEvents(turn.transaction))

    def begin(self, turn: Turn) -> None:
        self._ledger, self._filing, kept = books = self.books(turn)
        runner, lease = self.runner, self.runner.lease
        name = lease.runner
        limit = self._settings.max_running_steps if lease.holds(name) and not self._draining else 0
        around = Surroundings(
            turn.now,
            self.catalog.latest,
            name,
            Slots(limit, runner.by_workflow),
            kept.moved_ends,
            partial(kept.owes_an_end, self.catalog),
            partial(self.matched_until, turn),
            self._settings.keep_events_seconds,
            self._silences.activity if self._silences else None,
        )
        changed = self._ledger.follow(turn.sequence)
        self._batch = Batch(turn, books, around)
        # Another replica may have taken the cancel of a step that runs here.
        if changed is None or changed:
            self._batch.load(number for number, _ in runner.jobs if changed is None or number in changed)

    def finish(self, turn: Turn) -> None:
        batch = self._batch
        batch.settle()
        if batch.commit() and self._silences:
            turn.transaction.after_commit.append(self._silences.nudge)
        turn.transaction.after_commit.append(partial(self._act, turn, batch))
        if (wake_at := self._ledger.next_due()) is not None:
            turn.due = min(turn.due, max(wake_at, turn.now + 0.05 * (turn.horizon < turn.now)))

    def _act(self, turn: Turn, batch: Batch) -> None:
        if batch.around.attempts or self.runner.jobs:
            self._direct_the_runner(turn, batch)
        if self.TELLS:
            telling.tell(batch.runs, batch.around)

    def _direct_the_runner(self, turn: Turn, batch: Batch) -> None:
        runner = self.runner
        earlier, jobs = list(runner.jobs.values()), runner.accept(batch.around.attempts)
        turn.due = min([turn.due, *[attempt.deadline for attempt in batch.around.attempts]])
        # A work item may have been stopped in the very turn that began its step.
        for job in earlier + [job for job in jobs if (it := batch.runs[job.attempt.number].item).stopping or it.ended]:
            run = batch.runs.get(job.attempt.number)
            if run and ((branch := _branch_of(run, job)) is None or run.item.interrupts(branch)):
                runner.stop(job, "stopped with its work item")
            elif job.attempt.deadline <= turn.now:
                runner.stop(job, "timed out")
            else:
                turn.due = min(turn.due, job.attempt.deadline)
        runner.launch([job for job in jobs if job.attempt.repeatable])
        # After a rebuild from the log, a step whose start the log lacks would run a second time.
        if once_only := [job for job in jobs if not job.attempt.repeatable]:
            self.log.when_published(self.NAME, partial(runner.launch, once_only))
        if runner.finished:
            self.wanted = True

    def _take_results(self, turn: Turn, limit: int) -> bool:
        batch, jobs = self._batch, self.runner.finished[:limit]
        if not jobs:
            return False
        self._results_at = turn.now
        runs = batch.load([job.attempt.number for job in jobs])
        for job in jobs:
            batch.around.slots.take(job.attempt.workflow, -1)
            run = batch.runs.get(job.attempt.number)
            if run and job.outcome and (branch := _branch_of(run, job)):
                if job.lost and job.outcome.error:
                    attempts.interrupt(run, branch, began=job.began)
                else:
                    attempts.conclude(run, branch, *(({}, turn.fault) if turn.fault else job.outcome))
        self._advance(turn, runs)
        turn.transaction.after_commit.append(partial(self.runner.release, jobs))
        return len(jobs) == limit

    def _take_over(self, turn: Turn, limit: int) -> bool:
        """The steps of runners that are gone, and any that a failed commit left in this one's name unlaunched."""
        checked_at, lease = self._runners_checked_at, self.runner.lease
        if checked_at is not None and (not self.store.shared or time.monotonic() - checked_at < POLL_SECONDS / 2):
            return False
        alive, mine, found = lease.alive(turn.transaction), self._batch.around.runner, 0
        for key in self._filing.in_use(keys.RUNNER):
            name = key.removeprefix(keys.RUNNER)
            if name in alive and (name != mine or checked_at is not None):
                continue
            known = {*self.runner.jobs, *((attempt.number, attempt.token) for attempt in self._batch.around.attempts)}
            for run in self._batch.load(self._filing.under(key, limit + len(self.runner.jobs))):
                running = (b for b in run.item.live_branches() if b.phase is Phase.RUNNING and b.runner == name)
                if orphans := [branch for branch in running if (run.item.number, branch.token) not in known]:
                    for branch in orphans:
                        attempts.interrupt(run, branch, began=name != mine)
                    self._advance(turn, [run])
                    found += 1
        self._runners_checked_at = None if found else time.monotonic()
        return bool(found)

    def _fill_slots(self, turn: Turn, limit: int) -> bool:
        slots = self._batch.around.slots
        if slots.total >= slots.limit or not (ready := self._filing.in_use(keys.READY)):
            return False
        # Workflows share what is free, and take it in turns to choose first.
        self._ready_turns += 1
        first = self._ready_turns % len(ready)
        moved = False
        for left, key in zip(range(len(ready), 0, -1), ready[first:] + ready[:first], strict=True):
            if (share := min(limit, math.ceil(slots.free(key.removeprefix(keys.READY)) / left))) > 0:
                self._advance(turn, runs := self._batch.load(self._filing.under(key, share)))
                moved |= any(run.facts for run in runs)
        return moved and slots.total < slots.limit

    def _obey(self, turn: Turn, limit: int) -> bool:
        if 0 <= turn.now - self._results_at < QUICK_STEP_SECONDS:
            # Slots are about to come free, and a command left in the log costs less than a step queued in the tables.
            limit = min(limit, max(LEAST_COMMANDS, self._batch.around.slots.spare))
        if not (records := self.take(turn, limit)):
            return False
        found = self.commands(turn, records)
        self._batch.around.view = self.catalog.latest
        if handled := [command for _, command in found if isinstance(command, commands.HandleEvent)]:
            self._batch.handle(handled)
            if turn.horizon < turn.now:  # A matcher that is catching up sends old events in new commands.
                turn.horizon = min(turn.horizon, min(command.logged_at for command in handled))
        for command_id, command in found:
            if isinstance(command, commands.LookAgain):
                self._filing.nudge([keys.EXPECTS + command.schedule])
            if isinstance(command, commands.WorkItemCommand):
                turn.answer(command.work_item, self._answer(command_id, command))
        return len(records) == limit

    def _answer(self, command_id: str, command: commands.WorkItemCommand) -> history.Answered:
        batch = self._batch
        stored = batch.load(self._ledger.numbers_of([command.work_item]).values())
        run = next((run for run in (*stored, *batch.runs.values()) if run.item.id == command.work_item), None)
        try:
            if run is None:
                raise commands.Refused(f"there is no work item {command.work_item}")
            if isinstance(command, commands.Cancel):
                message = admission.cancel(run, command)
            else:
                assert isinstance(command, commands.Retry)
                message = admission.retry(run, command, batch.ticket())
        except commands.Refused as refusal:
            return answer(command_id, command, False, str(refusal))
        batch.advance([run])
        return answer(command_id, command, True, message)

    def _follow_applies(self, turn: Turn, limit: int) -> bool:
        """Has the waits that an apply may have moved or made hopeless look again."""
        if turn.catalog == self._batch.around.view.version or turn.horizon < turn.now:
            return False
        entries = self.catalog.applies[turn.catalog].apply.entries
        if (expected := self._filing.in_use(keys.EXPECTS)) and not turn.fault:
            edited, _ = affected_schedules(self.catalog.at(turn.catalog), self.catalog.at(turn.catalog + 1), entries)
            self._filing.nudge([key for key in expected if key.removeprefix(keys.EXPECTS) in edited])
        if any(entry.kind == "timetables" for entry in entries):
            self._filing.nudge([keys.CALENDAR])
        turn.catalog += 1
        return True

    def _take_nudges(self, turn: Turn, limit: int) -> bool:
        if numbers := self._filing.under(keys.NUDGED, limit):
            self._filing.change([(keys.NUDGED, number) for number in numbers], [])
            runs = self._batch.load(numbers)
            self._batch.look_back([] if turn.fault else runs)
            for run in runs:
                waits.look_again(run)
            self._advance(turn, runs)
        return len(numbers) == limit

    def _watch_the_clock(self, turn: Turn, limit: int) -> bool:
        if not (numbers := self._ledger.due(max(turn.horizon, 0), limit)):
            return False
        runs = self._batch.load(numbers)
        self._batch.look_back([] if turn.fault else runs)
        for run in runs:
            if run.item.began is None and not run.item.ended and not turn.fault:
                admission.skip_if_late(run)
        self._advance(turn, runs)
        return len(runs) == limit

    def _trim(self, turn: Turn, limit: int) -> bool:
        if 0 <= turn.now - self._trimmed_at < TRIM_SECONDS:
            return False
        settings, more = self._settings, False
        if not turn.fault:
            more = trimming.trim_events(turn.transaction, self.catalog, turn.now - settings.keep_events_seconds, limit)
        if not turn.fault and (seconds := settings.keep_work_items_seconds):
            more |= trimming.prune_work_items(turn.transaction, turn.now - seconds, limit)
        self._trimmed_at = -math.inf if more else turn.now
        return more

    def _age(self, turn: Turn, limit: int) -> bool:
        if not self.store.shared and not turn.fault:
            self._aged = trimming.age(turn.transaction, turn.sequence + sum(turn.positions.values()), self._aged)
        return False

    def _advance(self, turn: Turn, runs: list[Run]) -> None:
        for run in runs if turn.fault else ():
            if not run.item.ended:
                interpreter.end(run, "failed", f"Tidebell could not go on with it: {turn.fault}")
        self._batch.advance(runs)


def _branch_of(run: Run, job: Job) -> Branch | None:
    """None if the attempt is no longer the one that the work item is waiting on."""
    branch = None if run.item.ended else run.item.branches.get(job.attempt.branch)
    return branch if branch and branch.phase is Phase.RUNNING and branch.token == job.attempt.token else None
