"""RFC 5545 recurrence rules. dateutil walks from DTSTART to reach today; this computes any day directly."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cache, lru_cache
from itertools import groupby
from typing import NamedTuple

from .clock import DAY, HOUR, LAST, MINUTE
from .days import Cycle, Days, Pick, chooser, in_months, month_of, nth_of
from .errors import did_you_mean
from .rules import Plan, each_day
from .runs import Times, clip, joined, shift, single, times_of
from .times import Moment, date_of, day_number, parse_moment, weekday_of

MAX_COUNT = 100_000
WITHIN_A_DAY = {"HOURLY": HOUR, "MINUTELY": MINUTE, "SECONDLY": 1}

_FREQUENCIES = ("YEARLY", "MONTHLY", "WEEKLY", "DAILY", *WITHIN_A_DAY)
_DAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_LISTS = {
    "BYMONTH": (1, 12),
    "BYWEEKNO": (-53, 53),
    "BYYEARDAY": (-366, 366),
    "BYMONTHDAY": (-31, 31),
    "BYHOUR": (0, 23),
    "BYMINUTE": (0, 59),
    "BYSECOND": (0, 59),
    "BYSETPOS": (-366, 366),
}
_PARTS = ("FREQ", "INTERVAL", "COUNT", "UNTIL", "BYDAY", *_LISTS, "WKST")
# The Gregorian calendar repeats after 400 years.
_CALENDAR_CYCLE_DAYS = 146_097


class RRule(NamedTuple):
    text: str
    frequency: str
    interval: int
    limit: int | None
    until: Moment | None
    weekdays: tuple[Pick, ...]
    by: dict[str, tuple[int, ...]]
    week_starts: int


@lru_cache(maxsize=4096)
def parse_rrule(written: str) -> RRule:
    text = "".join(written.upper().split()).removeprefix("RRULE:")
    if "DTSTART" in text:
        raise ValueError("Leave DTSTART out of the rule, and give it as 'starts'.")
    parts: dict[str, str] = {}
    for name, _, value in (part.partition("=") for part in text.split(";") if part):
        if name not in _PARTS:
            raise ValueError(f"Unknown rule part {name!r}.{did_you_mean(name, _PARTS)}")
        if name in parts:
            raise ValueError(f"{name} is given twice.")
        parts[name] = value
    if parts.get("FREQ") not in _FREQUENCIES:
        hint = did_you_mean(parts.get("FREQ"), _FREQUENCIES)
        raise ValueError(f"FREQ must be one of {', '.join(_FREQUENCIES)}.{hint}")
    by = {
        name: tuple(sorted({_number(name, item, *limits) for item in parts[name].split(",")}))
        for name, limits in _LISTS.items()
        if name in parts
    }
    weekdays = tuple(sorted(set(map(_weekday, parts["BYDAY"].split(","))))) if "BYDAY" in parts else ()
    parts |= {name: ",".join(map(str, values)) for name, values in by.items()}
    if weekdays:
        parts["BYDAY"] = ",".join(f"{pick.nth or ''}{_DAY_CODES[pick.weekdays[0]]}" for pick in weekdays)
    spelt = (f"{name}={parts[name]}" for name in _PARTS if name in parts)
    return RRule(
        ";".join(part for part in spelt if part not in ("INTERVAL=1", "WKST=MO")),
        parts["FREQ"],
        _number("INTERVAL", parts.get("INTERVAL", "1"), 1, 10**9),
        _number("COUNT", parts["COUNT"], 1, MAX_COUNT) if "COUNT" in parts else None,
        parse_moment(parts["UNTIL"]) if "UNTIL" in parts else None,
        weekdays,
        by,
        _weekday(parts.get("WKST", "MO")).weekdays[0],
    )


def _number(name: str, text: str, low: int, high: int) -> int:
    if not re.fullmatch(r"[-+]?\d{1,10}", text) or not low <= int(text) <= high or (low < 0 and int(text) == 0):
        raise ValueError(f"{name} must be from {low} to {high:,}{' and not 0' * (low < 0)}; it is {text!r}.")
    return int(text)


def _weekday(text: str) -> Pick:
    if text[-2:] not in _DAY_CODES:
        raise ValueError(f"{text!r} is not a day. Use {', '.join(_DAY_CODES)}, as in TU or 2TU.")
    return Pick(
        _number("The number before a day", text[:-2], -53, 53) if text[:-2] else 0, (_DAY_CODES.index(text[-2:]),)
    )


def filled_in(rule: RRule, start: int) -> RRule:
    """The rule with what it leaves unsaid taken from DTSTART, a wall time."""
    by, weekdays, day = dict(rule.by), rule.weekdays, date_of(start // DAY)
    if not (weekdays or by.keys() & {"BYWEEKNO", "BYYEARDAY", "BYMONTHDAY"}):
        if rule.frequency == "YEARLY":
            by.setdefault("BYMONTH", (day.month,))
        if rule.frequency in ("YEARLY", "MONTHLY"):
            by["BYMONTHDAY"] = (day.day,)
        if rule.frequency == "WEEKLY":
            weekdays = (Pick(0, (day.weekday(),)),)
    if rule.frequency not in ("YEARLY", "MONTHLY"):
        weekdays = tuple(pick._replace(nth=0) for pick in weekdays)
    for name, unit, size in (("BYHOUR", HOUR, 24), ("BYMINUTE", MINUTE, 60), ("BYSECOND", 1, 60)):
        if unit < WITHIN_A_DAY.get(rule.frequency, DAY):
            by.setdefault(name, (start // unit % size,))
    return rule._replace(by=by, weekdays=weekdays)


@lru_cache(maxsize=4096)
def rrule_plan(text: str, start: int) -> Plan:
    """The rule's wall times from the wall time `start`, up to its COUNT. UNTIL needs a zone and is the caller's."""
    rule = filled_in(parse_rrule(text), start)
    candidates = (_by_time_steps if rule.frequency in WITHIN_A_DAY else _by_periods)(rule, start)
    stop = LAST
    # Then every candidate day has times.
    never_idle = rule.interval == 1 and rule.frequency not in WITHIN_A_DAY and "BYSETPOS" not in rule.by

    def plan(first: int, last: int) -> Iterator[tuple[int, Times]]:
        first_day, last_day = start // DAY, stop // DAY
        if first_day < first and last < last_day and never_idle:
            return candidates(first, last)
        return trimmed(max(first, first_day), min(last, last_day), (first_day, last_day))

    def trimmed(first: int, last: int, edges: tuple[int, int]) -> Iterator[tuple[int, Times]]:
        seen = first
        for day, times in candidates(first, last):
            if day in edges:
                times = tuple(filter(None, (clip(run, start - day * DAY, stop - day * DAY) for run in times)))
            if times:
                seen = day
                yield day, times
            elif day - seen > _CALENDAR_CYCLE_DAYS:
                return

    if left := rule.limit:
        for run in (shift(run, day * DAY) for day, times in plan(start // DAY, LAST // DAY) for run in times):
            if left <= len(run):
                stop = run[left - 1] + 1
                break
            left -= len(run)
    return plan


def _matching_days(rule: RRule) -> Days:
    """The days that every BY part allows, whatever the interval."""
    in_month = [tuple(map(Pick, rule.by.get("BYMONTHDAY", ())))]
    in_year = [tuple(map(Pick, rule.by.get("BYYEARDAY", ())))]
    counts_in_year = rule.frequency == "YEARLY" and "BYMONTH" not in rule.by and any(p.nth for p in rule.weekdays)
    (in_year if counts_in_year else in_month).append(rule.weekdays)
    months = Cycle(0, 12, tuple(month - 1 for month in rule.by.get("BYMONTH", range(1, 13))))
    days = in_months(months, chooser(*filter(None, in_month)))
    weeks, choose_in_year = set(rule.by.get("BYWEEKNO", ())), chooser(*filter(None, in_year))
    if not weeks and not any(in_year):
        return days

    @lru_cache(maxsize=4)
    def allowed(year: int) -> set[int]:
        first, length = _year_extent(year)
        chosen = (first + day for day in choose_in_year(first, length))
        return {day for day in chosen if not weeks or not weeks.isdisjoint(_week_numbers(day, rule.week_starts))}

    def filtered(first: int, last: int) -> Iterator[int]:
        seen = first
        for day in days(first, last):
            if day in allowed(month_of(day) // 12):
                seen = day
                yield day
            elif day - seen > _CALENDAR_CYCLE_DAYS // 8:
                return

    return filtered


@lru_cache(maxsize=64)
def _year_extent(year: int) -> tuple[int, int]:
    first = day_number(date(year, 1, 1))
    return first, day_number(date(year, 12, 31)) - first + 1


def _week_numbers(day: int, week_starts: int) -> tuple[int, int]:
    """From the front and from the back. A week belongs to the year that holds its middle day."""
    middle = day - (weekday_of(day) - week_starts) % 7 + 3
    first, length = _year_extent(month_of(middle) // 12)
    return (middle - first) // 7 + 1, -((first + length - 1 - middle) // 7) - 1


def _positions(count: int, wanted: Sequence[int]) -> list[int]:
    return sorted({index for nth in wanted for index in nth_of(range(count), nth)})


def _by_periods(rule: RRule, start: int) -> Plan:
    """Yearly to daily rules. Days that the interval or BYSETPOS drops come with no times."""
    days = _matching_days(rule)
    times = times_of(rule.by["BYHOUR"], rule.by["BYMINUTE"], rule.by["BYSECOND"])
    periods: dict[str, tuple[Callable[[int], int], int]] = {
        "YEARLY": (lambda day: month_of(day) // 12, 366),
        "MONTHLY": (month_of, 31),
        "WEEKLY": (lambda day: (day + weekday_of(0) - rule.week_starts) // 7, 7),
        "DAILY": (int, 1),
    }
    period, longest = periods[rule.frequency]
    first_period = period(start // DAY)

    def every_time(first: int, last: int) -> Iterator[tuple[int, Times]]:
        return ((day, () if (period(day) - first_period) % rule.interval else times) for day in days(first, last))

    if "BYSETPOS" not in rule.by:
        return each_day(days, times) if rule.interval == 1 else every_time
    seconds = [second for run in times for second in run]

    def by_position(first: int, last: int) -> Iterator[tuple[int, Times]]:
        # dateutil counts positions in the first week from DTSTART's day, and in any other period from its beginning.
        earliest = max(first - longest, start // DAY) if rule.frequency == "WEEKLY" else first - longest
        for number, members in groupby(days(earliest, last + longest), period):
            group = list(members)
            chosen: dict[int, list[range]] = {}
            if (number - first_period) % rule.interval == 0:
                for index in _positions(len(group) * len(seconds), rule.by["BYSETPOS"]):
                    chosen.setdefault(group[index // len(seconds)], []).append(single(seconds[index % len(seconds)]))
            yield from ((day, joined(chosen.get(day, ()))) for day in group if first <= day <= last)

    return by_position


def _by_time_steps(rule: RRule, start: int) -> Plan:
    """Hourly to secondly rules, which step on the clock's face. A day's times depend only on its first step."""
    days, unit = _matching_days(rule), WITHIN_A_DAY[rule.frequency]
    step = unit * rule.interval
    fields = [(rule.by.get("BYHOUR", range(24)), HOUR)]
    fields += [(rule.by.get("BYMINUTE", range(60)), MINUTE), (rule.by.get("BYSECOND", range(60)), 1)]
    # Parts as coarse as the frequency filter the steps; finer ones fill each step in.
    allowed = times_of(*(values if size >= unit else (0,) for values, size in fields))
    filling = times_of(*(values if size < unit else (0,) for values, size in fields))
    if "BYSETPOS" in rule.by:
        seconds = [second for run in filling for second in run]
        filling = joined(single(seconds[index]) for index in _positions(len(seconds), rule.by["BYSETPOS"]))

    @cache
    def allowed_seconds() -> set[int]:
        return {second for run in allowed for second in run}

    @lru_cache(maxsize=2048)
    def times_from_step(first_step: int) -> Times:
        steps = range(first_step, DAY, step)
        if all(run.step == unit for run in allowed) and len(allowed) <= len(steps):
            kept = tuple(filter(None, (clip(steps, run[0], run[-1] + 1) for run in allowed)))
        else:
            kept = joined(map(single, sorted(allowed_seconds().intersection(steps))))
        if len(filling) == 1 and len(filling[0]) == 1:
            return tuple(shift(run, filling[0][0]) for run in kept)
        return joined(shift(inner, second) for run in kept for second in run for inner in filling)

    def plan(first: int, last: int) -> Iterator[tuple[int, Times]]:
        return (
            (day, times_from_step(min((start - start % unit - day * DAY) % step, DAY))) for day in days(first, last)
        )

    return plan
