"""The Quartz expression that fires at exactly the same instants as a schedule, where there is one."""

from collections.abc import Collection, Sequence
from datetime import date
from functools import cache

from .bodies import POLICY_KEYS, RECURRENCES, Body, listed, recurrence_of, weekdays_of
from .clock import DAY, HOUR, MINUTE, Clock
from .cron import parse_cron
from .days import ANY_DAY, WORKING_DAYS, Pick
from .durations import parse_duration
from .recurrence import pick_of
from .runs import joined, single
from .times import MONTHS, date_of, day_number, parse_moment, parse_time

_EXPRESSIBLE = {*POLICY_KEYS, *RECURRENCES, "at", "time_zone"} - {"rrule"}
# The years whose clock changes stand for a zone's present law. Fixed, so that the answer is the same on any day.
_PRESENT_LAW = day_number(date(2027, 1, 1)) * DAY, day_number(date(2041, 1, 1)) * DAY


def to_quartz(body: Body, clock: Clock) -> str | None:
    # Quartz has no way to say bounds, offsets or constraints.
    if not body.keys() <= _EXPRESSIBLE:
        return None
    kind = recurrence_of(body)
    rule = body[kind]
    if kind == "quartz":
        return str(rule)
    if kind == "cron":
        cron = parse_cron(rule)
        times = f"0 {_field(cron.minutes, 0, 59)} {_field(cron.hours, 0, 23)}"
        return _expression(times, cron.days, _field(cron.months, 1, 12))
    if kind == "once":
        once = parse_moment(rule)
        day = date_of(once.wall // DAY)
        expression = _expression(_times([once.wall % DAY]), [(Pick(day.day),)], str(day.month))
        return f"{expression} {day.year}" if once.utc_offset is None and 1970 <= day.year <= 2199 else None
    if kind == "every":
        return _expression(_interval(rule, clock), [], "*")
    if "except" in rule:
        return None
    picks = [] if kind == "daily" else [(Pick(0, weekdays_of(rule["days"])) if kind == "weekly" else _pick(rule),)]
    month = str(MONTHS.index(rule["month"]) + 1) if kind == "yearly" else "*"
    return _expression(_at(body.get("at", "00:00"), clock), picks, month)


def _pick(rule: Body) -> Pick:
    pick = pick_of(rule)
    return Pick(-1) if pick.adjust and (pick.nth == 31 or "month" in rule) else pick


def _field(values: Collection[int], low: int, high: int) -> str:
    items: list[str] = []
    for run in joined(map(single, sorted(values))):
        if len(run) == high - low + 1:
            return "*"
        if len(run) <= 2:
            items += map(str, run)
        elif run.step == 1:
            items.append(f"{run[0]}-{run[-1]}")
        else:
            items.append(f"{run[0]}{f'-{run[-1]}' * (run[-1] + run.step <= high)}/{run.step}")
    return ",".join(items)


def _times(times: Sequence[int]) -> str | None:
    """The first three fields, if the times are all the combinations of some hours, minutes and seconds."""
    seconds, minutes, hours = ({time // unit % 60 for time in times} for unit in (1, MINUTE, HOUR))
    if len(seconds) * len(minutes) * len(hours) != len(times):
        return None
    return f"{_field(seconds, 0, 59)} {_field(minutes, 0, 59)} {_field(hours, 0, 23)}"


@cache
def _changes(clock: Clock) -> set[tuple[int, int]]:
    """The stretches of the day, in seconds since midnight, that the zone skips or repeats."""
    stretches = set()
    for start, _, after in clock.readings(*_PRESENT_LAW, real=True):
        if (before := clock.offset(start - 1)) != after:
            first = (start + min(before, after)) % DAY
            stretches.add((first, first + abs(after - before)))
    return stretches


def _interval(every: str, clock: Clock) -> str | None:
    days, step = map(int, parse_duration(every))
    if days:
        return "0 0 0" if days == 1 else None
    phases = {-offset % step for _, _, offset in clock.readings(*_PRESENT_LAW, real=True)}
    if DAY % step or len(phases) > 1 or (step > HOUR and _changes(clock)):
        return None
    return _times(range(-phases.pop() % step, DAY, step))


def _at(at: Body | list[str] | str, clock: Clock) -> str | None:
    times: Sequence[int]
    if isinstance(at, dict):
        first, last = parse_time(at["from"]), parse_time(at["to"])
        # Steps are in elapsed time, so they part from wall times where a change falls among them.
        if not first < last < DAY or any(lo <= last and first < hi for lo, hi in _changes(clock)):
            return None
        times = range(first, last + 1, int(parse_duration(at["every"]).seconds))
    else:
        times = list(map(parse_time, listed(at)))
    # An expression with all 24 hours would follow the real clock.
    return None if len({time // HOUR for time in times}) == 24 and _changes(clock) else _times(times)


def _expression(times: str | None, groups: Sequence[Sequence[Pick]], months: str) -> str | None:
    days = _days(groups[0]) if len(groups) == 1 else None if groups else ("*", "?")
    return f"{times} {days[0]} {months} {days[1]}" if times and days else None


def _days(picks: Sequence[Pick]) -> tuple[str, str] | None:
    """The day of the month and the day of the week."""
    if all(pick.nth > 0 and pick == Pick(pick.nth) for pick in picks):
        return _field([pick.nth for pick in picks], 1, 31), "?"
    if len(picks) > 1 or picks[0].adjust:
        return None
    nth, weekdays, _ = picks[0]
    numbers = [(day + 1) % 7 + 1 for day in weekdays]
    if nth == 0:
        return "?", _field(numbers, 1, 7)
    if weekdays == ANY_DAY:
        return "L" if nth == -1 else f"L-{-nth - 1}", "?"
    if weekdays == WORKING_DAYS and abs(nth) == 1:
        return "1W" if nth == 1 else "LW", "?"
    if len(weekdays) == 1 and nth >= -1:
        return "?", f"{numbers[0]}L" if nth == -1 else f"{numbers[0]}#{nth}"
    return None
