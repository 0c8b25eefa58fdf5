"""Dates and times of day, as people spell them and as bodies keep them."""

import re
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from .clock import DAY, FIRST, HOUR, LAST, MINUTE, Clock, clock_of

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_EPOCH = date(1970, 1, 1).toordinal()
_LAST_WALL = (date.max.toordinal() - _EPOCH + 1) * DAY - 1

_NAMED_TIMES = {"noon": 12 * HOUR, "midday": 12 * HOUR, "midnight": 0}
_TIME = re.compile(r"(\d\d?)(?:[:.h](\d\d)(?:[:.](\d\d))?)? ?(?:([ap])\.?(?: ?m\.?)?)?")
_DATES = tuple(
    re.compile(
        rf"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)\.?,? )?{pattern}(?:(?:t|,? at |,? )(?P<rest>.+))?"
    )
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- ](?P<month>[a-z]{3,})\.?,?[- ](?P<year>\d{4})",
        r"(?P<month>[a-z]{3,})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
        r"(?P<either>\d\d?)[-/.](?P<other>\d\d?)[-/.](?P<year>\d{4})",
    )
)
_UTC_OFFSET = re.compile(r" ?(?:z|utc|gmt|(?:utc|gmt)?([-+])([01]?\d|2[0-3])(?::?([0-5]\d))?)$")
_FRACTION = re.compile(r"(?<=:\d\d:\d\d)[.,](\d+)")


def day_number(day: date) -> int:
    """Days since 1970-01-01."""
    return day.toordinal() - _EPOCH


def date_of(day: int) -> date:
    return date.fromordinal(day + _EPOCH)


def weekday_of(day: int) -> int:
    """0 is Monday."""
    return (day + 3) % 7


def name_index(word: str, names: tuple[str, ...]) -> int | None:
    """Which day or month a word names, in full or cut to three letters or more."""
    return next((i for i, name in enumerate(names) if len(word) >= 3 and name.startswith(word.lower())), None)


class Moment(NamedTuple):
    """A date, or a date and time, before a time zone is applied to it."""

    wall: int
    has_time: bool = True
    utc_offset: int | None = None
    fraction: float = 0

    def instant(self, clock: Clock) -> int:
        return clock.instant(self.wall) if self.utc_offset is None else self.wall - self.utc_offset

    def local(self, clock: Clock) -> "Moment":
        """As the local clock shows it. The offset stays only where the wall time alone means another instant."""
        if self.utc_offset is None:
            return self
        instant = self.instant(clock)
        if not FIRST < instant < LAST:
            return self
        wall = clock.wall(instant)
        return Moment(wall, True, None if clock.instant(wall) == instant else wall - instant)

    def __str__(self) -> str:
        text = date_of(self.wall // DAY).isoformat()
        if self.has_time:
            text += f" {format_time(self.wall % DAY)}"
        if self.utc_offset is not None:
            text += f"{'-' if self.utc_offset < 0 else '+'}{format_time(abs(self.utc_offset))}"
        return text


def format_time(seconds: int) -> str:
    return f"{seconds // HOUR:02}:{seconds // MINUTE % 60:02}" + (f":{seconds % 60:02}" if seconds % 60 else "")


def format_instant(instant: int, clock: Clock) -> str:
    return str(Moment(instant, utc_offset=0).local(clock))


def parse_time(value: object) -> int:
    """Seconds since midnight; `24:00` gives a whole day."""
    if isinstance(value, int | float):
        raise ValueError(f'The number {value} is not a time of day. Write it like "09:00" or "9 PM", in quotes.')
    return _parse_time(" ".join(str(value).lower().split()))


@lru_cache(maxsize=4096)
def _parse_time(text: str) -> int:
    if text in _NAMED_TIMES:
        return _NAMED_TIMES[text]
    match = _TIME.fullmatch(re.sub(r"^(\d\d)(\d\d)(\d\d)?$", lambda m: ":".join(m.groups("00")), text))
    if match and (match[2] or match[4]):
        hour, minute, second = (int(part or 0) for part in match.groups()[:3])
        on_the_dial = not match[4] or 1 <= hour <= 12
        if match[4]:
            hour = hour % 12 + (12 if match[4] == "p" else 0)
        seconds = hour * HOUR + minute * MINUTE + second
        if on_the_dial and minute < 60 and second < 60 and seconds <= DAY:
            return seconds
    raise ValueError(
        f"{text!r} is not a time of day. Write it like 22:00, 22:00:30 or 10 PM; a zone goes in time_zone."
    )


def parse_moment(value: object) -> Moment:
    return _parse_moment(value.isoformat() if isinstance(value, date) else " ".join(str(value).split()))


@lru_cache(maxsize=4096)
def _parse_moment(written: str) -> Moment:
    match = next(filter(None, (pattern.fullmatch(written.lower()) for pattern in _DATES)), None)
    if not match:
        raise ValueError(f"{written!r} is not a date. Write it like 2027-07-08 or 2027-07-08 22:00.")
    midnight = day_number(_read_date(match.groupdict(), written)) * DAY
    if not (rest := match["rest"]):
        return Moment(midnight, has_time=False)
    utc_offset, fraction = None, 0.0
    if found := _UTC_OFFSET.search(rest):
        size = int(found[2] or 0) * HOUR + int(found[3] or 0) * MINUTE
        rest, utc_offset = rest[: found.start()], -size if found[1] == "-" else size
    if found := _FRACTION.search(rest):
        rest, fraction = _FRACTION.sub("", rest), float(f"0.{found[1]}")
    return Moment(min(midnight + parse_time(rest), _LAST_WALL), True, utc_offset, fraction)


def _read_date(parts: dict[str, str], written: str) -> date:
    if "either" in parts:
        month, day = sorted((int(parts["either"]), int(parts["other"])))
        if month != day and day <= 12:
            one, other = (f"{parts['year']}-{a:02}-{b:02}" for a, b in ((month, day), (day, month)))
            raise ValueError(f"The date {written!r} is ambiguous. Write {one} or {other}.")
    else:
        named = name_index(parts["month"], MONTHS)
        month = int(parts["month"]) if parts["month"].isdigit() else 0 if named is None else named + 1
        day = int(parts["day"])
    try:
        found = date(int(parts["year"]), month, day)
    except ValueError:
        raise ValueError(f"There is no such date as {written!r}.") from None
    if parts["weekday"] and name_index(parts["weekday"], WEEKDAYS) != found.weekday():
        raise ValueError(f"{written!r} names the wrong day: {found} is a {WEEKDAYS[found.weekday()].title()}.")
    return found


def parse_instant(value: str | datetime, zone: ZoneInfo) -> float:
    """Unix seconds. Without an offset the value is local to `zone`, and a date alone is its midnight."""
    moment = parse_moment(value)
    return float(moment.instant(clock_of(zone)) + moment.fraction)
