"""Runs attempts on threads, apart from the turns, so that a slow activity holds nothing else up."""

import threading
from collections.abc import Callable, Mapping
from functools import partial

from msgspec import Struct, field

from tidebell_activities import Context, Outcome, Secrets, perform
from tidebell_work_items.core.run import Attempt
from tidebell_work_items.leases import Lease
from tidebell_work_items.threads import Threads

# An activity that promised to end when told gets this long, and is then abandoned like one that can't be told.
PATIENCE_SECONDS = 15


class Job(Struct, eq=False, gc=False):
    attempt: Attempt
    context: Context
    began: bool = False
    stopped_for: str | None = None
    lost: bool = False
    """It was stopped because the lease ran out."""
    outcome: Outcome | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    """Its own: threads that share a lock fall into taking it in turns, each time giving up the interpreter."""


class Runner:
    def __init__(self, environment: Mapping[str, str], wake: Callable[[], None]) -> None:
        self.lease = Lease()
        self.jobs: dict[tuple[int, int], Job] = {}
        """By work item and token, from the commit of their start until the commit of their result."""
        self.by_workflow: dict[str, int] = {}
        """How many of the jobs each workflow has, if any."""
        self.finished: list[Job] = []
        self._environment = environment
        self._secrets = Secrets(environment)
        self._wake = wake
        self._threads = Threads(self._run)

    def accept(self, attempts: list[Attempt]) -> list[Job]:
        jobs, secrets, environment = [], self._secrets, self._environment
        # A turn's attempts all have one runner.
        fence = partial(self.lease.fence, attempts[0].runner if attempts else "")
        for it in attempts:
            job = self.jobs[it.number, it.token] = Job(
                it, Context(it.key, it.ordinal, it.work_item, it.step, secrets, environment, fence)
            )
            jobs.append(job)
            self.by_workflow[it.workflow] = self.by_workflow.get(it.workflow, 0) + 1
        return jobs

    def launch(self, jobs: list[Job]) -> None:
        self._threads.add(jobs)

    def release(self, jobs: list[Job]) -> None:
        """The first finished jobs, once their results are committed."""
        del self.finished[: len(jobs)]
        for job in jobs:
            it = job.attempt
            del self.jobs[it.number, it.token]
            if left := self.by_workflow.pop(it.workflow) - 1:
                self.by_workflow[it.workflow] = left

    def stop(self, job: Job, why: str, *, lost: bool = False) -> None:
        with job.lock:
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
        with job.lock:
            if job.outcome:
                return
            job.outcome = Outcome(outcome.outputs, job.stopped_for) if job.stopped_for and outcome.error else outcome
        self.finished.append(job)
        # Behind another, it is found by the turn that takes that one.
        if self.finished[:1] == [job]:
            self._wake()

    def _stop_if_lost(self, job: Job) -> None:
        if not self.lease.holds(job.attempt.runner):
            self.stop(job, "interrupted", lost=True)

    def _run(self, job: Job) -> None:
        self._stop_if_lost(job)
        with job.lock:
            job.began = job.stopped_for is None
        if job.began:
            outcome = perform(job.attempt.activity, job.attempt.inputs, job.context)
            if outcome.error:
                self._stop_if_lost(job)  # A command that the sentry killed was interrupted, and did not fail.
            self.finish(job, outcome)
