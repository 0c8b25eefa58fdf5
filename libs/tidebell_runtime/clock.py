"""The one place where services get the time, so that tests and the simulator can move it."""

import time
from collections.abc import Callable
from dataclasses import dataclass

Clock = Callable[[], float]


def wall_clock() -> float:
    """To the microsecond, so that an instant survives being written as RFC 3339."""
    return time.time_ns() // 1000 / 1e6


@dataclass
class ManualClock:
    now: float

    def __call__(self) -> float:
        return self.now
