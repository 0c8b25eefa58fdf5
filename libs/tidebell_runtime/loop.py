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
# A stop waits no longer than this for a database that takes no results.
GIVE_UP_SECONDS = 20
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
        self._stepped_at = self._succeeded_at = time.monotonic()
        self._clock_was = runtime.clock()
        self._stopping = self._given_up = False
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
        asked_at = time.monotonic()
        while self._thread.is_alive() and not self._given_up:
            self._thread.join(RETRY_SECONDS)
            if time.monotonic() - max(asked_at, self._succeeded_at) > GIVE_UP_SECONDS:
                logger.error("stop_cut_short", cause=self.trouble(), note="uncommitted steps count as interrupted")
                self._given_up = True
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
        while not self._given_up and (not self._stopping or any(service.busy for service in self.services)):
            self._woken.clear()
            self._mind_the_clock()
            for service in self.services:
                if self._is_ready(service):
                    self._take_turn(service)
            self._stepped_at = time.monotonic()
            if not any(self._troubles.values()):
                self._succeeded_at = self._stepped_at
            if not any(service.wanted for service in self.services):
                left = min(service.due for service in self.services) - self._runtime.clock()
                self._woken.wait(min(max(left, 0), LONGEST_SLEEP_SECONDS))

    def _mind_the_clock(self) -> None:
        """Set back, it would leave every service asleep until it reached their `due` again."""
        was, self._clock_was = self._clock_was, self._runtime.clock()
        if was - self._clock_was > LONGEST_SLEEP_SECONDS:
            logger.warning("clock_set_back", seconds=round(was - self._clock_was), note="nothing is raised twice")
            for service in self.services:
                service.wanted = True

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
