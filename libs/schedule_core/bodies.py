"""The vocabulary of bodies: definitions in the canonical JSON form that is stored and compiled."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .days import ANY_DAY, WEEKEND, WORKING_DAYS
from .errors import KeyPath
from .times import WEEKDAYS

Body = dict[str, Any]
# A timetable's name, or {"timetable": name, "range": name}.
Ref = str | dict[str, str]

CALENDAR_RULES = ("daily", "weekly", "monthly", "yearly")
RECURRENCES = ("once", "every", *CALENDAR_RULES, "cron", "quartz", "rrule")
ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "last": -1, "second_last": -2}
DAY_KINDS = {name: (index,) for index, name in enumerate(WEEKDAYS)} | {
    "day": ANY_DAY,
    "weekday": WORKING_DAYS,
    "weekend_day": WEEKEND,
}
# The keys of a schedule that have no bearing on when it fires.
POLICY_KEYS = frozenset({"description", "always_active", "enabled", "grace", "on_missed", "catch_up_limit"})


class Lane(NamedTuple):
    """One time range as a schedule follows it."""

    timetable: str
    range: str

    def __str__(self) -> str:
        return f"{self.timetable}: {self.range}"


NO_RANGE = Lane("", "")


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def recurrence_of(rule: Body) -> str:
    return next(key for key in rule if key in RECURRENCES)


def edges_of(schedule: Body) -> list[str]:
    """Which of 'start' and 'end' a schedule raises."""
    return list(schedule["time_ranges"].get("events", ("start", "end"))) if "time_ranges" in schedule else []


def weekdays_of(names: list[str]) -> tuple[int, ...]:
    return tuple(sorted({day for name in names for day in DAY_KINDS[name]}))


def timetable_of(ref: Ref) -> str:
    return ref if isinstance(ref, str) else ref["timetable"]


def ref_text(ref: Ref) -> str:
    return ref if isinstance(ref, str) else str(Lane(**ref))


def rules_in(timetable: Body) -> Iterator[tuple[KeyPath, Body]]:
    """Every rule of every written range, with its path."""
    for name, rules in timetable.get("ranges", {}).items():
        for index, rule in enumerate(listed(rules)):
            yield ("ranges", name, index) if isinstance(rules, list) else ("ranges", name), rule


def refs_in(rule: Body) -> Iterator[tuple[KeyPath, list[Ref]]]:
    """The lists of references in a schedule or in a range's rule, with their paths."""
    for outer, inner in (("time_ranges", "of"), ("monthly", "except")):
        if outer in rule and inner in rule[outer]:
            yield (outer, inner), rule[outer][inner]
    for key in ("only_during", "not_during"):
        if key in rule:
            yield (key,), rule[key]


def timetables_named(kind: str, body: Body) -> set[str]:
    """The timetables that a body of 'schedules' or 'timetables' refers to directly."""
    rules = [body] if kind == "schedules" else [rule for _, rule in rules_in(body)]
    return {timetable_of(ref) for rule in rules for _, refs in refs_in(rule) for ref in refs}
