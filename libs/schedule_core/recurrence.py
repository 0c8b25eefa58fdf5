"""Compiles the recurrence of a schedule or time range, and the keys beside it, into a series."""

from collections.abc import Callable
from functools import lru_cache

from .bodies import DAY_KINDS, ORDINALS, Body, Ref, listed, recurrence_of, weekdays_of
from .clock import DAY, FIRST, HOUR, LAST, Clock
from .constraints import Constrained, Gate, Rolled
from .coverage import Coverage
from .cron import DIALECTS
from .days import WORKING_DAYS, Cycle, Days, Pick, business_day, chooser, in_months, month_of
from .durations import parse_duration
from .lengths import CalendarLength, Length, Until
from .rrule import parse_rrule, rrule_plan
from .rules import Elapsed, Listed, Rule, Stepped, WallTimes, each_day
from .runs import Times, joined, single
from .series import Bounded, Offset, Series, Span
from .times import MONTHS, WEEKDAYS, Moment, parse_moment, parse_time, weekday_of

CoverageOf = Callable[[list[Ref]], Coverage]

_EPOCH = Moment(0)


def compile_rule(body: Body, clock: Clock, coverage_of: CoverageOf) -> Rule:
    kind = recurrence_of(body)
    starts = parse_moment(body["starts"]) if "starts" in body else _EPOCH
    if kind in DIALECTS:
        cron = DIALECTS[kind](body[kind])
        return WallTimes(cron.plan, clock, cron.follows_real_clock, cron.landmarks)
    if kind == "rrule":
        return WallTimes(rrule_plan(body[kind], starts.wall), clock)
    if kind == "once":
        return Listed([parse_moment(body[kind])], clock)
    if kind == "every":
        days, seconds = parse_duration(body[kind])
        if not days:
            return Elapsed(starts.instant(clock) if "starts" in body else 0, int(seconds))
        return WallTimes(each_day(Cycle(starts.wall // DAY, days), (single(starts.wall % DAY),)), clock)
    chosen = _days(kind, body[kind], starts.wall // DAY, clock, coverage_of)
    at = body.get("at", "00:00")
    if not isinstance(at, dict):
        return WallTimes(each_day(chosen, wall_times(*listed(at))), clock)
    if "starts" in body:
        chosen = _not_before(starts.wall // DAY, chosen)
    return Stepped(
        chosen, parse_time(at["from"]), parse_time(at["to"]), int(parse_duration(at["every"]).seconds), clock
    )


@lru_cache(maxsize=4096)
def wall_times(*at: str) -> Times:
    return joined(single(parse_time(text)) for text in at)


def _not_before(first_day: int, days: Days) -> Days:
    return lambda first, last: days(max(first, first_day), last)


def _days(kind: str, rule: Body, first_day: int, clock: Clock, coverage_of: CoverageOf) -> Days:
    every = rule.get("every", 1)
    if kind == "daily":
        return Cycle(first_day, every)
    if kind == "weekly":
        week_starts = WEEKDAYS.index(rule.get("week_starts", "monday"))
        offsets = sorted((day - week_starts) % 7 for day in weekdays_of(rule["days"]))
        return Cycle(first_day - (weekday_of(first_day) - week_starts) % 7, 7 * every, tuple(offsets))
    months = Cycle(month_of(first_day), every)
    if kind == "yearly":
        months = Cycle(months.anchor // 12 * 12, 12 * every, (MONTHS.index(rule["month"]),))
    if "except" in rule:
        closed = coverage_of(rule["except"])
        choose = business_day(rule["business_day"], lambda day: closed.stretch(clock.instant(day * DAY + 12 * HOUR))[0])
        return in_months(months, choose)
    return in_months(months, chooser((pick_of(rule),)))


def pick_of(rule: Body) -> Pick:
    """The day that a `monthly` or `yearly` mapping names, leaving `except` aside."""
    if "business_day" in rule:
        return Pick(rule["business_day"], WORKING_DAYS)
    if "the" in rule:
        return Pick(ORDINALS[rule["the"]], DAY_KINDS[rule["day"]])
    may_be_missing = rule["day"] > 28 and rule.get("month", "february") == "february"
    return Pick(rule["day"], adjust="or_last" if may_be_missing and "short_months" not in rule else "")


def span_of(text: str, clock: Clock) -> Span:
    """A date's whole day, or the one second of a date and time."""
    moment = parse_moment(text)
    instant = moment.instant(clock)
    return instant, instant + 1 if moment.has_time else clock.instant(moment.wall + DAY)


def bounds_of(body: Body, clock: Clock) -> Span:
    lo = span_of(body["starts"], clock)[0] if "starts" in body else FIRST
    if "once" in body:
        lo = max(lo, span_of(body["once"], clock)[0])
    hi = min(span_of(body["ends"], clock)[1], LAST) if "ends" in body else LAST
    if "rrule" in body and (until := parse_rrule(body["rrule"]).until):
        hi = min(hi, until.instant(clock) + 1)
    return lo, hi


def placed(series: Series, body: Body, clock: Clock) -> Series:
    """Applies `starts`, `ends` and `except_at`, and then `offset`."""
    holes = sorted(span_of(text, clock) for text in body["except_at"]) if "except_at" in body else ()
    series = Bounded(series, *bounds_of(body, clock), holes)
    return Offset(series, parse_duration(body["offset"], signed=True), clock) if "offset" in body else series


def constrained(series: Series, body: Body, gate: Gate | None, clock: Clock) -> Series:
    if gate is None:
        return series
    if "if_blocked" in body:
        return Rolled(series, gate, DAY if body["if_blocked"] == "next_day" else -DAY, clock)
    return Constrained(series, gate)


def length_of(body: Body, rule: Rule, clock: Clock) -> Length:
    if "duration" in body:
        days, seconds = parse_duration(body["duration"])
        return CalendarLength(days * DAY, int(seconds), clock, rule.asks_for) if days else Length(int(seconds))
    if "-" not in body["until"]:
        return Until(parse_time(body["until"]), clock, rule.asks_for)
    # An end with a date. Kept as a move on the clock's face where that is the same, so that the window can move whole.
    once, until = parse_moment(body["once"]), parse_moment(body["until"])
    start, end = once.instant(clock), until.instant(clock)
    on_the_face = CalendarLength(until.wall - once.wall, 0, clock, rule.asks_for)
    return on_the_face if until.wall > once.wall and on_the_face.other_edge(start) == end else Length(end - start)
