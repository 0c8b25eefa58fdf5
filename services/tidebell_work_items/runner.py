"""Runs attempts on threads, apart from the turns, so that a slow activity holds nothing else up."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue

from tidebell_activities import Context, Outcome, Secrets, perform
from tidebell_work_items.core.run import Attempt
from tidebell_work_items.leases import Lease

IDLE_THREAD_SECONDS = 60
# An activity that promised to end when told gets this long, and is then abandoned like one that can't be told.
PATIENCE_SECONDS = 15


@dataclass(slots=True, eq=False)
class Job:
    attempt: Attempt
    context: Context
    began: bool = False
    stopped_for: str | None = None
    lost: bool = False
    """It was stopped because the lease ran out."""
    outcome: Outcome | None = None


class Runner:
    def __init__(self, environment: Mapping[str, str], wake: Callable[[], None]) -> None:
        self.lease = Lease()
        self.jobs: dict[tuple[int, int], Job] = {}
        """By work item and token, from the commit of their start until the commit of their result."""
        self.finished: list[Job] = []
        self._environment = environment
        self._secrets = Secrets(environment)
        self._wake = wake
        self._queue: SimpleQueue[Job] = SimpleQueue()
        self._lock = threading.Lock()
        self._idle = 0

    def accept(self, attempts: list[Attempt]) -> list[Job]:
        jobs = [
            Job(a, Context(a.key, a.ordinal, a.work_item, a.step, self._secrets, self._environment)) for a in attempts
        ]
        self.jobs.update(((job.attempt.number, job.attempt.token), job) for job in jobs)
        return jobs

    def launch(self, jobs: list[Job]) -> None:
        for job in jobs:
            self._queue.put(job)
        self._keep_a_thread_free()

    def release(self, jobs: list[Job]) -> None:
        """The first finished jobs, once their results are committed."""
        del self.finished[: len(jobs)]
        for job in jobs:
            del self.jobs[job.attempt.number, job.attempt.token]

    def by_workflow(self) -> Counter[str]:
        return Counter(job.attempt.workflow for job in self.jobs.values())

    def stop(self, job: Job, why: str, *, lost: bool = False) -> None:
        with self._lock:
            if job.stopped_for or job.outcome:
                return
            job.stopped_for, job.lost = why, lost
        if job.context.stop() and job.began:
            timer = threading.Timer(PATIENCE_SECONDS, self.finish, (job, Outcome({}, why)))
            timer.daemon = True
            timer.start()
        else:
            self.finish(job, Outcome({}, why))

    def mind_the_lease(self) -> None:
        for job in list(self.jobs.values()):
            self._stop_if_lost(job)
        self._wake()

    def finish(self, job: Job, outcome: Outcome) -> None:
        with self._lock:
            if job.outcome:
                return
            job.outcome = Outcome(outcome.outputs, job.stopped_for) if job.stopped_for and outcome.error else outcome
            self.finished.append(job)
            first = len(self.finished) == 1
        if first:
            self._wake()

    def _stop_if_lost(self, job: Job) -> None:
        if not self.lease.holds(job.attempt.runner):
            self.stop(job, "interrupted", lost=True)

    def _keep_a_thread_free(self) -> None:
        """A thread that takes a job sees to the next, so quick jobs share a few threads and slow ones get one each."""
        with self._lock:
            if self._idle or self._queue.empty():
                return
            self._idle += 1
        threading.Thread(target=self._work, name="step", daemon=True).start()

    def _work(self) -> None:
        while job := self._next():
            self._keep_a_thread_free()
            self._stop_if_lost(job)
            with self._lock:
                job.began = job.stopped_for is None
            if job.began:
                job.context.fence = partial(self.lease.fence, job.attempt.runner)
                outcome = perform(job.attempt.activity, job.attempt.inputs, job.context)
                if outcome.error:
                    self._stop_if_lost(job)  # A command that the sentry killed was interrupted, and did not fail.
                self.finish(job, outcome)
            with self._lock:
                self._idle += 1

    def _next(self) -> Job | None:
        while True:
            try:
                job = self._queue.get(timeout=IDLE_THREAD_SECONDS)
            except Empty:
                job = None
            with self._lock:
                if job or self._queue.empty():
                    self._idle -= 1
                    return job
