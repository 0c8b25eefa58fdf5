"""Gives services their turns on one thread, and sleeps until one of them is next due."""

import threading
import time
from collections.abc import Callable, Sequence

import structlog

from tidebell_runtime.log import Unreachable
from tidebell_runtime.service import Runtime, Service
from tidebell_runtime.store import Unavailable

logger = structlog.get_logger()

RETRY_SECONDS = 0.5
STALLED_SECONDS = 60
# The wall clock may be set while the thread sleeps.
LONGEST_SLEEP_SECONDS = 1.0

Maker = Callable[[Runtime, Callable[[], None]], Service]


class Loop:
    def __init__(self, runtime: Runtime, makers: Sequence[Maker]) -> None:
        self._runtime = runtime
        self._woken = threading.Event()
        self.wake = self._woken.set
        self.services = [make(runtime, self.wake) for make in makers]
        self._troubles: dict[str, str | None] = {service.NAME: "it is starting" for service in self.services}
        self._stepped_at = time.monotonic()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="turns", daemon=True)

    def start(self) -> None:
        self._runtime.definitions.catch_up()
        self._thread.start()

    def step(self) -> bool:
        """One turn for each service that wants one. False if none did."""
        stepped = False
        for service in self.services:
            if self._is_ready(service):
                service.take_turn()
                stepped = True
        return stepped

    def stop(self) -> None:
        """Lets running steps finish and commits their results."""
        for service in self.services:
            service.drain()
        self._stopping = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join()
        for service in self.services:
            service.close()

    def trouble(self) -> str | None:
        if (idle := time.monotonic() - self._stepped_at) > STALLED_SECONDS:
            return f"no turn has ended for {idle:.0f} s"
        own = (f"{name}: {trouble}" for name, trouble in self._troubles.items() if trouble)
        return next(own, None) or self._runtime.log.trouble()

    def _is_ready(self, service: Service) -> bool:
        return service.wanted or service.due <= self._runtime.clock()

    def _run(self) -> None:
        while not self._stopping or any(service.busy for service in self.services):
            self._woken.clear()
            for service in self.services:
                if self._is_ready(service):
                    self._take_turn(service)
            self._stepped_at = time.monotonic()
            if not any(service.wanted for service in self.services):
                left = min(service.due for service in self.services) - self._runtime.clock()
                self._woken.wait(min(max(left, 0), LONGEST_SLEEP_SECONDS))

    def _take_turn(self, service: Service) -> None:
        trouble = None
        try:
            service.take_turn()
        except Exception as error:
            trouble = str(error) if isinstance(error, Unavailable | Unreachable) else repr(error)
            if trouble != self._troubles[service.NAME]:
                logger.error("retrying", service=service.NAME, cause=trouble)
            time.sleep(RETRY_SECONDS)
            service.wanted = True
        self._troubles[service.NAME] = trouble
