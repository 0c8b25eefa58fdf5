"""Which days a rule falls on. Days are numbered from 1970-01-01, and months from January of the year 0."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from .clock import DAY, FIRST, LAST
from .times import date_of, day_number, weekday_of

# The days from a first to a last, both included, ascending.
Days = Callable[[int, int], Iterator[int]]
# Given a month's first day and its length, the chosen days, counted from 0.
Chooser = Callable[[int, int], Sequence[int]]

ANY_DAY, WORKING_DAYS, WEEKEND = (0, 1, 2, 3, 4, 5, 6), (0, 1, 2, 3, 4), (5, 6)

# February takes at most 40 years to show every shape, so after this many empty months no day will come.
_MOST_EMPTY_MONTHS = 500


@dataclass(slots=True)
class Cycle:
    """The numbers `anchor + k * period + offset`. It serves for days and for months."""

    anchor: int
    period: int
    offsets: tuple[int, ...] = (0,)

    def __call__(self, first: int, last: int) -> Iterator[int]:
        anchor, period, offsets = self.anchor, self.period, self.offsets
        for base in range(first - (first - anchor) % period, last + 1, period):
            for offset in offsets:
                if first <= base + offset <= last:
                    yield base + offset


class Pick(NamedTuple):
    """The nth of those days of a month or year that fall on `weekdays`. -1 is the last, and 0 is all of them."""

    nth: int
    weekdays: tuple[int, ...] = ANY_DAY
    adjust: Literal["", "or_last", "nearest_weekday"] = ""

    def days(self, first_weekday: int, length: int) -> Sequence[int]:
        days: Sequence[int] = range(length)
        if self.weekdays != ANY_DAY:
            days = [day for day in days if (first_weekday + day) % 7 in self.weekdays]
        chosen = nth_of(days, min(self.nth, length) if self.adjust == "or_last" else self.nth) if self.nth else days
        if chosen and self.adjust == "nearest_weekday":
            return [min(Pick(0, WORKING_DAYS).days(first_weekday, length), key=lambda day: abs(day - chosen[0]))]
        return chosen


def nth_of(items: Sequence[int], nth: int) -> list[int]:
    return [items[nth - 1 if nth > 0 else nth]] if abs(nth) <= len(items) else []


@lru_cache(maxsize=4096)
def chooser(*groups: tuple[Pick, ...]) -> Chooser:
    """Chooses the days that some pick of every group agrees on."""

    @cache
    def in_shape(first_weekday: int, length: int) -> list[int]:
        picked = ({day for pick in group for day in pick.days(first_weekday, length)} for group in groups)
        return sorted(set(range(length)).intersection(*picked))

    return lambda first_day, length: in_shape(weekday_of(first_day), length)


def business_day(nth: int, closed: Callable[[int], bool]) -> Chooser:
    weekdays = chooser((Pick(0, WORKING_DAYS),))
    return lambda first, length: nth_of([day for day in weekdays(first, length) if not closed(first + day)], nth)


def month_of(day: int) -> int:
    shown = date_of(min(max(day, FIRST // DAY), LAST // DAY))
    return shown.year * 12 + shown.month - 1


@lru_cache(maxsize=4096)
def month_extent(month: int) -> tuple[int, int]:
    """Its first day and its length."""
    year, index = divmod(month, 12)
    first = date(year, index + 1, 1)
    return day_number(first), 31 if index == 11 else (date(year, index + 2, 1) - first).days


def in_months(months: Cycle, choose: Chooser, years: Container[int] | None = None) -> Days:
    def days(first: int, last: int) -> Iterator[int]:
        empty = 0
        for month in months(month_of(first), month_of(last)):
            if years is not None and month // 12 not in years:
                continue
            start, length = month_extent(month)
            chosen = choose(start, length)
            empty = 0 if chosen else empty + 1
            if empty > _MOST_EMPTY_MONTHS:
                return
            for day in chosen:
                if first <= start + day <= last:
                    yield start + day

    return days
