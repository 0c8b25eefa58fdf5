"""Lengths of time: calendar days, then elapsed seconds."""

import math
import re
from datetime import timedelta
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from .clock import DAY, HOUR, MINUTE, clock_of

_LONGEST = 1000 * 366 * DAY
# Each unit in calendar days and in milliseconds.
_UNITS = {
    spelling: size
    for spellings, size in {
        "w wk wks week weeks": (7, 0),
        "d day days": (1, 0),
        "h hr hrs hour hours": (0, 1000 * HOUR),
        "m min mins minute minutes": (0, 1000 * MINUTE),
        "s sec secs second seconds": (0, 1000),
        "ms millisecond milliseconds": (0, 1),
    }.items()
    for spelling in spellings.split()
}
_PART = re.compile(r"(\d{1,15}(?:\.\d{1,9})?|\.\d{1,9}) ?([a-z]+)(?:,? (?:and )?)?")
_STOPWATCH = re.compile(r"(\d{1,6}):([0-5]\d):([0-5]\d)")
_ISO = re.compile(r"p((?:\d+[wd])*)(?:t((?:[\d.]+[hms])+))?")


class Duration(NamedTuple):
    days: int = 0
    seconds: float = 0

    @property
    def total_seconds(self) -> float:
        return self.days * DAY + self.seconds

    def after(self, instant: float, zone: ZoneInfo) -> float:
        if not self.days:
            return instant + self.seconds
        whole = math.floor(instant)
        return clock_of(zone).add(whole, self.days * DAY) + (instant - whole) + self.seconds

    def __str__(self) -> str:
        seconds, milliseconds = divmod(round(abs(self.seconds) * 1000), 1000)
        days = (abs(self.days) // 7, "w") if self.days % 7 == 0 else (abs(self.days), "d")
        parts = days, (seconds // HOUR, "h"), (seconds // MINUTE % 60, "m"), (seconds % 60, "s"), (milliseconds, "ms")
        text = "".join(f"{count}{unit}" for count, unit in parts if count) or "0s"
        return f"-{text}" if self.total_seconds < 0 else text


def parse_duration(value: object, *, signed: bool = False) -> Duration:
    """Reads `1h30m`, `90 minutes`, `01:30:00` or `PT1H30M`. A minus sign needs `signed`."""
    if isinstance(value, timedelta):
        value = f"{value.total_seconds():f}s"
    if len(str(value)) > 100:
        raise ValueError("A duration has at most 100 characters.")
    duration = _parse(" ".join(str(value).split()))
    if duration.total_seconds < 0 and not signed:
        raise ValueError(f"The duration {value!r} is negative.")
    return duration


@lru_cache(maxsize=4096)
def _parse(written: str) -> Duration:
    sign = -1 if written.startswith("-") else 1
    text = re.sub(r"^[-+] ?", "", written.lower())
    if re.fullmatch(r"\d+(\.\d+)?", text):
        if float(text) == 0:
            return Duration()
        raise ValueError(f"The duration {written} has no unit. Write {written}s, {written}m, {written}h or {written}d.")
    if match := re.fullmatch(r"(\d+):(\d\d)", text):
        a, b = match.groups()
        raise ValueError(f"The duration {written!r} is ambiguous. Write {int(a)}h{int(b)}m or {int(a)}m{int(b)}s.")
    if match := _STOPWATCH.fullmatch(text):
        text = "{}h{}m{}s".format(*match.groups())
    elif match := _ISO.fullmatch(text):
        text = "".join(match.groups(""))
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text) or any(unit not in _UNITS for _, unit in parts):
        raise ValueError(f"{written!r} is not a duration. Write it like 90s, 1h30m or 2d; the units are s, m, h, d, w.")
    days = sum(Fraction(count) * _UNITS[unit][0] for count, unit in parts)
    seconds = sum(Fraction(count) * _UNITS[unit][1] / 1000 for count, unit in parts)
    if days % 1:
        raise ValueError(f"{written!r} is not a whole number of calendar days. Write it in hours.")
    if days * DAY + seconds > _LONGEST:
        raise ValueError(f"The duration {written!r} is longer than 1,000 years.")
    return Duration(sign * int(days), sign * (float(seconds) if seconds % 1 else int(seconds)))
