"""What an operator can set for the work-item service, through its environment."""

from collections.abc import Mapping
from dataclasses import dataclass

from schedule_core import parse_duration


@dataclass(frozen=True)
class Settings:
    environment: Mapping[str, str]
    max_running_steps: int
    keep_events_seconds: float
    keep_work_items_seconds: float | None

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "Settings":
        slots = environment.get("TIDEBELL_MAX_RUNNING_STEPS") or "512"
        if not slots.isdecimal() or not 1 <= int(slots) <= 10_000:
            raise ValueError(f"TIDEBELL_MAX_RUNNING_STEPS must be a number from 1 to 10000, not {slots!r}")
        events = _seconds(environment, "TIDEBELL_KEEP_EVENTS") or 35 * 86400
        work_items = _seconds(environment, "TIDEBELL_KEEP_WORK_ITEMS")
        return cls(environment, int(slots), events, work_items)


def _seconds(environment: Mapping[str, str], name: str) -> float | None:
    if not environment.get(name):
        return None
    try:
        seconds: float = parse_duration(environment[name]).total_seconds
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    if seconds < 3600:
        raise ValueError(f"{name} must be at least 1h")
    return seconds
