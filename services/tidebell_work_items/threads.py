"""As many threads as the jobs need: quick ones share a few, and those that wait get one each."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

import structlog

logger = structlog.get_logger()

Job = TypeVar("Job")

IDLE_THREAD_SECONDS = 60
# Jobs that go at this rate wait for nothing, and another thread would only fight over the interpreter.
BRISK_JOBS, BRISK_SECONDS = 20, 0.002


class Threads(Generic[Job]):
    def __init__(self, run: Callable[[Job], None]) -> None:
        self._run = run
        self._queue: deque[Job] = deque()
        self._lock = threading.Lock()
        self._calls: SimpleQueue[None] = SimpleQueue()
        self._idle = self._at_work = 0
        self._called = False
        """A thread is on its way to the queue."""
        self._taken = self._taken_at_call = 0

    def add(self, jobs: list[Job]) -> None:
        self._queue += jobs
        self._call_a_thread()

    def _call_a_thread(self) -> None:
        """One that takes a job first calls the next, in case the job is a slow one."""
        with self._lock:
            if self._called or not self._queue:
                return None
            self._called, self._taken_at_call = True, self._taken
            self._at_work += 1
            share_the_interpreter(self._at_work)
            if self._idle:
                self._idle -= 1
                return self._calls.put(None)
        try:
            threading.Thread(target=self._work, name="step", daemon=True).start()
        except RuntimeError as error:
            logger.warning("no_thread_for_a_step", cause=str(error), note="steps wait for the threads that there are")
            with self._lock:
                self._called, self._at_work = False, self._at_work - 1
        return None

    def _work(self) -> None:
        while True:
            self._stand_by()
            self._called = False
            while job := self._next():
                self._taken += 1
                if not self._called:
                    self._call_a_thread()
                self._run(job)
            if not self._await_a_call():
                return

    def _stand_by(self) -> None:
        seen = self._taken_at_call
        while self._queue and self._taken - seen >= BRISK_JOBS:
            seen = self._taken
            time.sleep(BRISK_SECONDS)

    def _next(self) -> Job | None:
        try:
            return self._queue.popleft()
        except IndexError:
            return None

    def _await_a_call(self) -> bool:
        with self._lock:
            self._idle += 1
            self._at_work -= 1
            share_the_interpreter(self._at_work)
        while True:
            try:
                self._calls.get(timeout=IDLE_THREAD_SECONDS)
            except Empty:
                with self._lock:
                    if self._idle:  # Otherwise a call has just been made, and counts on this thread.
                        self._idle -= 1
                        return False
            else:
                return True


def share_the_interpreter(threads: int) -> None:
    """A thread that is woken should not wait Python's usual 5 ms to run. But each one that waits to run wakes once
    in every interval, and hundreds that do so every millisecond leave no CPU for the one that is running.
    """
    sys.setswitchinterval(min(max(0.001, threads * 0.00002), 0.02))
