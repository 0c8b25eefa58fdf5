"""A schedule in plain English."""

import re
from collections.abc import Iterable, Sequence

from .bodies import Body, Ref, edges_of, listed, recurrence_of, ref_text, weekdays_of
from .clock import DAY, HOUR, MINUTE
from .cron import DIALECTS
from .days import ANY_DAY, WEEKEND, WORKING_DAYS, Pick
from .durations import parse_duration
from .recurrence import pick_of
from .rrule import WITHIN_A_DAY, filled_in, parse_rrule
from .runs import joined, single
from .times import MONTHS, WEEKDAYS, format_time, parse_moment

_DAY_KINDS = {ANY_DAY: "day", WORKING_DAYS: "weekday", WEEKEND: "weekend day"}
_PERIODS = {"daily": "day", "weekly": "week", "monthly": "month", "yearly": "year"}
_PERIODS |= {"hourly": "hour", "minutely": "minute", "secondly": "second"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth")


def describe(body: Body) -> str:
    clauses = [f"{_recurrence(body)} ({body['time_zone']})" if "time_ranges" not in body else _windows(body)]
    if "starts" in body:
        clauses.append(f"from {body['starts']}")
    if "ends" in body:
        clauses.append(f"through {body['ends']}")
    if "except_at" in body:
        clauses.append(f"leaving out {_and(body['except_at'])}")
    if "offset" in body:
        direction = "earlier" if body["offset"].startswith("-") else "later"
        clauses.append(f"moved {_length(body['offset'].lstrip('-'))} {direction}")
    for key in ("only_during", "not_during"):
        if key in body:
            clauses.append(f"{key.replace('_', ' ')} {_refs(body[key], 'or')}")
    if "if_blocked" in body:
        clauses.append(f"moving to the {body['if_blocked'].removesuffix('_day')} day that passes when blocked")
    text = ", ".join(clauses)
    return text[0].upper() + text[1:]


def _and(items: Iterable[object], conjunction: str = "and") -> str:
    *rest, last = map(str, items)
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last


def _refs(refs: list[Ref], conjunction: str) -> str:
    return _and(map(ref_text, refs), conjunction)


def _count(number: int, unit: str) -> str:
    return f"{number} {unit}{'s' * (number != 1)}"


def _every(number: int, unit: str) -> str:
    return f"every {unit if number == 1 else _count(number, unit)}"


def _length(text: str) -> str:
    days, seconds = map(int, parse_duration(text))
    parts = (days, "day"), (seconds // HOUR, "hour"), (seconds // MINUTE % 60, "minute"), (seconds % 60, "second")
    return " ".join(_count(number, unit) for number, unit in parts if number)


def _interval(text: str) -> str:
    length = _length(text)
    return f"every {length.removeprefix('1 ') if length.count(' ') == 1 else length}"


def _ordinal(nth: int) -> str:
    if nth < 0:
        return "last" if nth == -1 else f"{_ordinal(-nth)} last"
    suffix = "th" if nth % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(nth % 10, "th")
    return _ORDINALS[nth - 1] if nth <= len(_ORDINALS) else f"{nth}{suffix}"


def _numbers(values: Sequence[int]) -> str:
    words: list[object] = []
    for run in joined(map(single, values)):
        words += [f"{run[0]} to {run[-1]}"] if run.step == 1 and len(run) > 2 else run
    return _and(words)


def _labelled(unit: str, values: Sequence[int]) -> str:
    return f"{unit}{'s' * (len(values) > 1)} {_numbers(values)}"


def _months(numbers: Iterable[int]) -> str:
    return _and(MONTHS[number - 1].title() for number in numbers)


def _pick(pick: Pick) -> str:
    kind = _DAY_KINDS.get(pick.weekdays) or _and(WEEKDAYS[day].title() for day in pick.weekdays)
    if not pick.nth:
        return f"every {kind}"
    day = f"day {pick.nth}" if pick.nth > 0 and pick.weekdays == ANY_DAY else f"the {_ordinal(pick.nth)} {kind}"
    return {"": day, "or_last": f"{day} (or the last day)", "nearest_weekday": f"the weekday nearest {day}"}[
        pick.adjust
    ]


def _picks(group: Sequence[Pick], of: str = "the month") -> str:
    """The days that any pick of the group gives."""
    dates = [pick.nth for pick in group if pick.nth > 0 and pick == Pick(pick.nth)]
    weekly = tuple(sorted({day for pick in group if not pick.nth for day in pick.weekdays}))
    counted = [_labelled("day", dates)] if dates else []
    counted += [_pick(pick) for pick in group if pick.nth and not (pick.nth in dates and pick == Pick(pick.nth))]
    phrases = [f"{_and(counted)} of {of}"] if counted else []
    return _and([*phrases, _pick(Pick(0, weekly))] if weekly else phrases)


def _days(groups: Iterable[str]) -> str:
    first, *others = groups
    conditions = "".join(f", if that is {other.replace('every ', 'a ').replace(' and ', ' or ')}" for other in others)
    return (first if first.startswith("every") else f"on {first}") + conditions


def _times(hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int]) -> str:
    if len(hours) * len(minutes) * len(seconds) <= 6:
        return "at " + _and(format_time(h * HOUR + m * MINUTE + s) for h in hours for m in minutes for s in seconds)
    phrases: list[str] = []
    for unit, values, size in (("second", seconds, 60), ("minute", minutes, 60), ("hour", hours, 24)):
        step = size // len(values)
        if not phrases and list(values) == [0]:
            continue
        if len(values) > 1 and list(values) == list(range(0, size, step)) and size % step == 0:
            if step > 1 or not phrases or "every" not in phrases[-1]:
                phrases.append(f"{'of ' * bool(phrases)}{_every(step, unit)}")
        else:
            phrases.append(f"{'of' if phrases else 'at'} {_labelled(unit, values)}")
    return " ".join(phrases)


def _windows(body: Body) -> str:
    edges = " and ".join(edges_of(body))
    return f"at the {edges} of each window of {_refs(body['time_ranges']['of'], 'and')}"


def _recurrence(body: Body) -> str:
    kind = recurrence_of(body)
    if kind == "once":
        return f"once, at {body[kind]}"
    if kind == "every":
        return _interval(body[kind])
    if kind == "rrule":
        return _rrule(body)
    if kind in DIALECTS:
        cron = DIALECTS[kind](body[kind])
        phrases = [_times(cron.hours, cron.minutes, cron.seconds)]
        if cron.days or not cron.follows_real_clock:
            phrases.append(_days(map(_picks, cron.days)) if cron.days else "every day")
        if len(cron.months) < 12:
            phrases.append(f"in {_months(cron.months)}")
        return ", ".join(phrases + ([f"in {_numbers(cron.years)}"] if cron.years else []))
    at = body.get("at", "00:00")
    times = (
        f"{_interval(at['every'])} from {at['from']} to {at['to']}"
        if isinstance(at, dict)
        else f"at {_and(listed(at))}"
    )
    return f"{_calendar_days(kind, body[kind])}{',' * isinstance(at, dict)} {times}"


def _calendar_days(kind: str, rule: Body) -> str:
    every = _every(rule.get("every", 1), _PERIODS[kind])
    if kind == "daily":
        return every
    if kind == "weekly":
        days = _pick(Pick(0, weekdays_of(rule["days"])))
        return f"{days.removeprefix('every ')} of {every}" if "every" in rule else days
    day = f"the {_ordinal(rule['business_day'])} business day" if "business_day" in rule else _pick(pick_of(rule))
    text = f"{day} of {rule['month'].title()} {every}" if kind == "yearly" else f"{day} of {every}"
    return f"{text}, not counting {_refs(rule['except'], 'or')}," if "except" in rule else text


def _rrule(body: Body) -> str:
    rule = filled_in(parse_rrule(body["rrule"]), parse_moment(body["starts"]).wall)
    by, period = rule.by, _PERIODS[rule.frequency.lower()]
    in_year = rule.frequency == "YEARLY" and "BYMONTH" not in by
    groups = [
        (list(map(Pick, by.get("BYYEARDAY", ()))), "the year"),
        (list(map(Pick, by.get("BYMONTHDAY", ()))), "the month"),
        (list(rule.weekdays), "the year" if in_year else "the month"),
    ]
    phrases = [_every(rule.interval, period)]
    if days := [_picks(*group) for group in groups if group[0]]:
        phrases.append(re.sub("^every ", "on each ", _days(days)))
    if "BYWEEKNO" in by:
        phrases.append(f"in {_labelled('week', by['BYWEEKNO'])}")
    if "BYMONTH" in by:
        phrases.append(f"in {_months(by['BYMONTH'])}")
    if WITHIN_A_DAY.get(rule.frequency, DAY) == DAY:
        phrases.append(_times(by["BYHOUR"], by["BYMINUTE"], by["BYSECOND"]))
    elif limits := [
        _labelled(unit, by[key]) for unit in ("hour", "minute", "second") if (key := f"BY{unit.upper()}") in by
    ]:
        phrases.append(f"at {', '.join(limits)}")
    if "BYSETPOS" in by:
        phrases.append(f"taking the {_and(map(_ordinal, by['BYSETPOS']))} of those in each {period}")
    if rule.limit:
        phrases.append(_count(rule.limit, "time"))
    return ", ".join(phrases + ([f"until {rule.until}"] if rule.until else []))
