"""What a running activity knows of its step, and how it is told to stop."""

import logging
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar

from .definition import StepFailed
from .secrets import Secrets


class Context:
    """One attempt at one step. `key` is the same for every attempt."""

    def __init__(
        self,
        key: str,
        attempt: int,
        work_item: str,
        step: str,
        secrets: Secrets,
        environment: Mapping[str, str],
        fence: Callable[[int], AbstractContextManager[None]] = lambda group: nullcontext(),
    ) -> None:
        self.key = key
        self.attempt = attempt
        self.work_item = work_item
        self.step = step
        self.secrets = secrets
        self.environment = environment
        self.fence = fence
        """Keeps a process group from outliving the runner's right to run the step."""
        self.stopped = False
        self._lock = threading.Lock()
        self._ends_on_stop = True
        self._callbacks: list[Callable[[], object]] = []

    def stop(self) -> bool:
        """Ask the activity to end, from any thread. True if it will do so promptly, or will never begin."""
        with self._lock:
            self.stopped = True
            callbacks, self._callbacks = self._callbacks, []
            ends = self._ends_on_stop
        for callback in callbacks:
            try:
                callback()
            except Exception as error:
                logging.getLogger(__name__).warning("stop_callback_failed: %s", self.secrets.redact(repr(error)))
                ends = False
        return ends

    def begin(self) -> None:
        """From here on the activity counts as uninterruptible, until it calls `on_stop` or `checkpoint`."""
        with self._lock:
            self._fail_if_stopped()
            self._ends_on_stop = False

    def on_stop(self, callback: Callable[[], object]) -> None:
        """Promise that `callback`, which must not block, ends the activity. Fails the step if it is stopped already."""
        with self._lock:
            self._fail_if_stopped()
            self._ends_on_stop = True
            self._callbacks.append(callback)

    def checkpoint(self) -> None:
        """Fail the step if it is stopped. Calling this promises to call it, or to read `stopped`, often."""
        with self._lock:
            self._fail_if_stopped()
            self._ends_on_stop = True

    def _fail_if_stopped(self) -> None:
        if self.stopped:
            raise StepFailed("The step was stopped.")


running: ContextVar[Context] = ContextVar("running")


def current() -> Context:
    """The context of the step that called this Python function."""
    try:
        return running.get()
    except LookupError:
        raise RuntimeError("No step is running on this thread.") from None
