"""Unix cron and Quartz expressions."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from .clock import DAY
from .days import WORKING_DAYS, Cycle, Pick, chooser, in_months, month_extent
from .errors import did_you_mean
from .rules import Plan, each_day
from .runs import times_of
from .times import MONTHS, WEEKDAYS, name_index

_MACROS = {
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
    "@MONTHLY": "0 0 1 * *",
    "@WEEKLY": "0 0 * * 0",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@HOURLY": "0 * * * *",
}
_SUNDAY_FIRST = (WEEKDAYS[-1], *WEEKDAYS[:-1])
_ITEM = re.compile(r"(?:\*|(\d{1,4})(?:-(\d{1,4}))?)(?:/(\d{1,4}))?")


@dataclass(frozen=True)
class Cron:
    text: str
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    # A day must satisfy some pick of every group.
    days: tuple[tuple[Pick, ...], ...]
    months: tuple[int, ...]
    years: tuple[int, ...] | None = None

    @property
    def follows_real_clock(self) -> bool:
        return len(self.hours) == 24

    @cached_property
    def landmarks(self) -> tuple[int, ...]:
        """Near enough, where its years begin and end."""
        edges = (self.years[0], self.years[-1] + 1) if self.years else ()
        return tuple(month_extent(12 * year)[0] * DAY for year in edges)

    @cached_property
    def plan(self) -> Plan:
        months = Cycle(0, 12, tuple(month - 1 for month in self.months))
        years = None if self.years is None else set(self.years)
        every_day = not self.days and len(self.months) == 12 and not years
        days = Cycle(0, 1) if every_day else in_months(months, chooser(*self.days), years)
        return each_day(days, times_of(self.hours, self.minutes, self.seconds))


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    words: tuple[str, ...] = ()

    def number(self, text: str) -> int:
        if not self.low <= int(text) <= self.high:
            raise ValueError(f"The {self.name} must be from {self.low} to {self.high}, not {text}.")
        return int(text)

    def numbered(self, text: str) -> str:
        """The field with numbers for names and no leading zeros."""

        def number(match: re.Match[str]) -> str:
            for word, suffix in ((match[0], ""), (match[0].removesuffix("L"), "L")):
                if (index := name_index(word, self.words)) is not None:
                    return f"{index + self.low}{suffix}"
            return match[0]

        return re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"[A-Z]{3,}", number, text))


_SECOND, _MINUTE, _HOUR = _Field("second", 0, 59), _Field("minute", 0, 59), _Field("hour", 0, 23)
_MONTH_DAY, _MONTH = _Field("day of the month", 1, 31), _Field("month", 1, 12, MONTHS)
_YEAR = _Field("year", 1970, 2199)
_UNIX_WEEKDAY, _QUARTZ_WEEKDAY = (_Field("day of the week", low, 7, _SUNDAY_FIRST) for low in (0, 1))


@lru_cache(maxsize=4096)
def _values(field: _Field, text: str, quartz: bool) -> tuple[int, ...]:
    values: set[int] = set()
    for item in text.split(","):
        match = _ITEM.fullmatch(f"*{item}" if quartz and item.startswith("/") else item)
        if not match:
            hint = did_you_mean(item, [word[:3].upper() for word in field.words])
            raise ValueError(f"Cannot read {item!r} as the {field.name}.{hint}")
        step = int(match[3] or 1)
        if step == 0 or (quartz and not match[2] and step > field.high):
            raise ValueError(f"The step in {item!r} must be from 1 to {field.high}.")
        first = field.number(match[1]) if match[1] else field.low
        last = field.number(match[2]) if match[2] else first if match[1] and not match[3] else field.high
        size = field.high - field.low + 1
        if last < first and (not quartz or field is _YEAR):
            raise ValueError(f"The range {item!r} in the {field.name} runs backwards.")
        values.update(field.low + (first - field.low + i) % size for i in range(0, (last - first) % size + 1, step))
    return tuple(sorted(values))


def _month_days(text: str, quartz: bool) -> tuple[Pick, ...]:
    picks: set[Pick] = set()
    for item in text.split(","):
        if item in ("L", "LW"):
            picks.add(Pick(-1, WORKING_DAYS) if item == "LW" else Pick(-1))
        elif quartz and (match := re.fullmatch(r"L-(\d\d?)(W?)", item)):
            before_last = _Field("number after L-", 0, 30).number(match[1])
            picks.add(Pick(-1 - before_last, adjust="nearest_weekday" if match[2] else ""))
        elif quartz and re.fullmatch(r"\d\d?W", item):
            picks.add(Pick(_MONTH_DAY.number(item[:-1]), adjust="nearest_weekday"))
        else:
            picks.update(map(Pick, _values(_MONTH_DAY, item, quartz)))
    return tuple(sorted(picks, key=lambda pick: (pick.nth < 0, pick)))


def _weekdays(text: str, quartz: bool) -> tuple[Pick, ...]:
    field = _QUARTZ_WEEKDAY if quartz else _UNIX_WEEKDAY

    def days(item: str) -> set[int]:
        return {(number - field.low - 1) % 7 for number in _values(field, item, quartz)}

    picks: list[Pick] = []
    plain: set[int] = set()
    for item in text.split(","):
        if match := re.fullmatch(r"(\d)(?:L|#(\d\d?))", item):
            nth = _Field("number after #", 1, 5).number(match[2]) if match[2] else -1
            picks.append(Pick(nth, tuple(days(match[1]))))
        else:
            plain |= days("7" if quartz and item == "L" else item)
    return (Pick(0, tuple(sorted(plain))), *picks) if plain else tuple(picks)


def _restricting(*groups: tuple[Pick, ...]) -> tuple[tuple[Pick, ...], ...]:
    return tuple(group for group in groups if Pick(0) not in group and not set(group) >= _EVERY_MONTH_DAY)


_EVERY_MONTH_DAY = set(map(Pick, range(1, 32)))
_numbered = lru_cache(maxsize=4096)(_Field.numbered)


@lru_cache(maxsize=4096)
def _unix_days(month_day: str, weekday: str) -> tuple[tuple[Pick, ...], ...]:
    by_date, by_weekday = _month_days(month_day, False), _weekdays(weekday, False)
    both = month_day.startswith("*") or weekday.startswith("*")
    return _restricting(by_date, by_weekday) if both else _restricting(by_date + by_weekday)


@lru_cache(maxsize=4096)
def _quartz_days(month_day: str, weekday: str) -> tuple[tuple[Pick, ...], ...]:
    if (month_day == "?") == (weekday == "?"):
        raise ValueError("Quartz needs ? in exactly one of the day of the month and the day of the week.")
    text = month_day if weekday == "?" else weekday
    if "," in text and re.search("[LW#]", text):
        raise ValueError(f"Quartz does not take L, W or # in a list, as in {text!r}.")
    return _restricting((_month_days if weekday == "?" else _weekdays)(text, True))


@lru_cache(maxsize=2**14)
def parse_cron(written: str) -> Cron:
    text = written.strip().upper()
    if text.startswith("@") and text not in _MACROS:
        raise ValueError(f"Unknown macro {written!r}.{did_you_mean(text, map(str.lower, _MACROS))}")
    texts = _MACROS.get(text, text).split()
    if len(texts) != 5:
        hint = " If this is a Quartz expression, use the key 'quartz'." if len(texts) in (6, 7) else ""
        raise ValueError(f"A cron expression has five fields, not {len(texts)}.{hint}")
    minute, hour, day, month, weekday = map(_numbered, (_MINUTE, _HOUR, _MONTH_DAY, _MONTH, _UNIX_WEEKDAY), texts)
    # Sunday is 7 where it ends a range, and 0 where it stands alone.
    weekday = re.sub(r"(?<![^,])7(?![^,L#])", "0", re.sub(r"(?<=[1-6]-)0", "7", weekday))
    return Cron(
        " ".join((minute, hour, day, month, weekday)),
        (0,),
        _values(_MINUTE, minute, False),
        _values(_HOUR, hour, False),
        _unix_days(day, weekday),
        _values(_MONTH, month, False),
    )


@lru_cache(maxsize=2**14)
def parse_quartz(written: str) -> Cron:
    texts = written.upper().split()
    if len(texts) not in (6, 7):
        unix = len(texts) == 5 or written.strip().startswith("@")
        hint = " If this is a Unix cron expression, use the key 'cron'." if unix else ""
        raise ValueError(f"A Quartz expression has six or seven fields, not {len(texts)}.{hint}")
    if stepped := re.search(r"[A-Z]{3}/\d+", written.upper()):
        raise ValueError(f"Quartz ignores a step after a name, as in {stepped[0]!r}. Write numbers, or drop the step.")
    fields = (_SECOND, _MINUTE, _HOUR, _MONTH_DAY, _MONTH, _QUARTZ_WEEKDAY, _YEAR)
    second, minute, hour, day, month, weekday, year = map(_numbered, fields, [*texts, "*"])
    return Cron(
        " ".join((second, minute, hour, day, month, weekday, year)).removesuffix(" *"),
        _values(_SECOND, second, True),
        _values(_MINUTE, minute, True),
        _values(_HOUR, hour, True),
        _quartz_days(day, weekday),
        _values(_MONTH, month, True),
        None if year == "*" else _values(_YEAR, year, True),
    )


DIALECTS: dict[str, Callable[[str], Cron]] = {"cron": parse_cron, "quartz": parse_quartz}
