"""`only_during`, `not_during` and `if_blocked`."""

from bisect import bisect
from collections.abc import Iterator
from functools import cached_property, lru_cache
from math import inf, lcm

from .bodies import Ref, ref_text
from .clock import DAY, FIRST, HOUR, LARGEST_CHANGE, LAST, Clock
from .coverage import Coverage
from .errors import DefinitionError, Problem
from .runs import shift, split
from .series import MODERN_TIMES, Batch, Derived, Series, Span, interleave
from .times import date_of

MOST_DAYS_MOVED = 366
MAX_BLOCKED = 50_000
# Searches from this far apart begin on every weekday, at many hours and in every month of a year.
_PROBE_SECONDS, _PROBES = 11 * DAY + 5 * HOUR, 33


class TooDense(DefinitionError):
    """A search gave up with no answer, which is not the same as finding that nothing passes."""


def _too_dense(since: int, until: int) -> TooDense:
    message = (
        f"Nothing passes the constraints from {date_of(since // DAY)} to {date_of(until // DAY)}, "
        f"where the search reached its limit of {MAX_BLOCKED:,} blocked stretches in a row. "
        "Use fewer, longer windows, or a rule that leaves the blocked time out."
    )
    return TooDense([Problem((), message)])


class Patience:
    """Ends a search that finds nothing, so that no schedule can hang.

    A step into a later day costs one, and one for each day that it crosses up to a year's worth.
    The allowance lasts a daily rule about 40 years, by when the calendar has shown all its shapes. Rules that repeat
    exactly have shown theirs after one `period`. Only a landmark can then change the pattern.
    A search with too many steps to get that far is refused.
    """

    ALLOWANCE = 30_000

    def __init__(self, since: int, gate: "Gate", landmarks: tuple[int, ...], period: int = 0) -> None:
        self._gate, self._landmarks = gate, landmarks
        # A window that opened before a landmark reaches past it.
        self._whole_pattern = period + gate.longest if period else inf
        self.renew(since)

    def renew(self, since: int) -> None:
        self._since = self._reached = since
        self._left = self._allowance = self.ALLOWANCE
        self._steps = 0.0

    def advance(self, at: int, to: int) -> int:
        """Counts a fruitless stretch, and says where to go on."""
        if not self._steps:
            self._first = self._watched_from = at
        self._steps += 1 + self._gate.windows_crossed(at, to) / 16
        if self._steps > MAX_BLOCKED:
            raise _too_dense(self._first, at)
        days = to // DAY - self._reached // DAY
        self._left -= bool(days) + min(days, 366)
        self._reached = to
        if self._left > 0 and to - self._watched_from <= self._whole_pattern:
            return to
        ahead = sorted(mark for mark in self._landmarks if mark > self._since)
        self._since = ahead[max(0, bisect(ahead, to) - 1)] if ahead else LAST
        self._reached = self._watched_from = max(to, self._since)
        self._left = self._allowance = max(self._allowance // 2, self.ALLOWANCE // 30)
        return self._reached


class Gate:
    """Says which instants pass. Schedules with the same constraints share one."""

    def __init__(self, only: Coverage | None, never: Coverage | None, only_refs: list[Ref]) -> None:
        self.only, self.never, self._only_refs = only, never, only_refs
        self.coverages = [coverage for coverage in (only, never) if coverage]
        windows = [time_range.windows for coverage in self.coverages for time_range in coverage.ranges]
        self.period = lcm(*(each.period for each in windows))
        self.longest = max((each.longest for each in windows), default=0)
        self.feeders = lru_cache(maxsize=256)(self._feeders)

    @cached_property
    def landmarks(self) -> tuple[int, ...]:
        return tuple(mark for coverage in self.coverages for mark in coverage.landmarks)

    @cached_property
    def opens(self) -> bool:
        return self.first_passing(MODERN_TIMES) is not None

    @cached_property
    def last_landmark(self) -> int:
        return max(filter(_is_modern, self.landmarks), default=MODERN_TIMES)

    def windows_crossed(self, lo: int, hi: int) -> float:
        return sum(coverage.windows_crossed(lo, hi) for coverage in self.coverages)

    def stretch(self, instant: int) -> tuple[bool, int]:
        """Whether the instant passes, and a later one up to which that stays so."""
        inside, inside_until = self.only.stretch(instant) if self.only else (True, LAST)
        barred, barred_until = self.never.stretch(instant) if self.never else (False, LAST)
        if inside and not barred:
            return True, min(inside_until, barred_until)
        return False, max(instant if inside else inside_until, barred_until if barred else instant)

    def blocked(self, lo: int, hi: int) -> Iterator[Span]:
        while lo < hi:
            passes, until = self.stretch(lo)
            if not passes:
                yield lo, min(until, hi)
            lo = until

    def first_passing(self, instant: int) -> int | None:
        patience = Patience(instant, self, self.landmarks, self.period)
        while instant < LAST:
            passes, until = self.stretch(instant)
            if passes:
                return instant
            instant = patience.advance(instant, until)
        return None

    def reason(self, instant: int) -> str:
        """Why a blocked instant is blocked."""
        if self.never and (lanes := self.never.holding(instant)):
            return "blocked by " + "; ".join(map(str, lanes[:5]))
        return "outside " + " and ".join(map(ref_text, self._only_refs))

    def _feeders(self, lo: int, hi: int, day: int, clock: Clock) -> list[tuple[int, int, int]]:
        """The blocked spans whose occurrences move into the open span [lo, hi), each with the seconds it moves by.

        `day` is one day's move, forward or back. Wall times are followed against it for as long as they stay blocked.
        """
        feeders = []
        for start, end, offset in clock.readings(lo, hi):
            walls = [(start + offset, end + offset)]
            for moved in range(day, day * (MOST_DAYS_MOVED + 1), day):
                earlier = [(wall_lo - day, wall_hi - day) for wall_lo, wall_hi in walls]
                feeders += [(a, b, moved + was - offset) for a, b, was in self._blocked_walls(earlier, clock, True)]
                walls = [(a + was, b + was) for a, b, was in self._blocked_walls(earlier, clock, False)]
                if not walls:
                    break
        return feeders

    def _blocked_walls(self, walls: list[Span], clock: Clock, real: bool) -> Iterator[tuple[int, int, int]]:
        for span in walls:
            for lo, hi, offset in clock.instants(*span, real):
                yield from ((a, b, offset) for a, b in self.blocked(lo, hi))


def _is_modern(landmark: int) -> bool:
    """The end of time is not, however it is offset."""
    return MODERN_TIMES < landmark < LAST // 2


class Constrained(Derived):
    """The occurrences that pass a gate; the rest are skipped."""

    def __init__(self, source: Series, gate: Gate) -> None:
        super().__init__(source)
        self.gate = gate
        self.landmarks += gate.landmarks

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        patience = Patience(lo, self.gate, self.landmarks, lcm(self.gate.period, self.source.period))
        passes, until = True, lo
        batches = self.source.between(lo, hi)
        while batch := next(batches, None):
            run, length = batch
            if not passes and run[-1] < until:
                # Leap over the rest of a blocked stretch rather than walk it.
                batches = self.source.between(until, hi)
                continue
            while run:
                if run[0] >= until:
                    passes, until = self.gate.stretch(run[0])
                    if passes:
                        patience.renew(run[0])
                    else:
                        until = patience.advance(run[0], until)
                judged, run = split(run, until)
                if passes:
                    yield judged, length

    def ever_occurs(self) -> bool:
        """Raises TooDense if the pattern that holds in the end has a gap too long to search."""
        marks = (self.gate.last_landmark, *filter(_is_modern, self.source.landmarks))
        settled = max((it for it in marks if it == MODERN_TIMES or self.source.first(it)), default=MODERN_TIMES)
        if self.gate.windows_crossed(settled, settled + DAY) > 2:
            found: int | None = FIRST
            for probe in range(settled, settled + _PROBES * _PROBE_SECONDS, _PROBE_SECONDS):
                if found is not None and found < probe:
                    found = self.first(probe)
        try:
            return self._occurs()
        except TooDense:
            # An age that is blocked so densely may be long past.
            if self.first(settled) is None:
                raise
            return True

    def _occurs(self) -> bool:
        # Passing only in an age before the timetables began doesn't count, unless it was written for that age.
        if self.gate.opens and self.first(MODERN_TIMES) is not None:
            return True
        allowing = [[self.source], *([[each.windows for each in self.gate.only.ranges]] if self.gate.only else [])]
        over = any(all(series.first(MODERN_TIMES) is None for series in group) for group in allowing)
        return over and self.first(FIRST, MODERN_TIMES) is not None

    def landing(self, instant: int) -> int | None:
        """Where a blocked occurrence goes, if anywhere."""
        return None

    def first_dropped(self, lo: int, hi: int) -> int | None:
        """The first occurrence in [lo, hi) that is blocked and goes nowhere."""
        for _ in range(Patience.ALLOWANCE):
            instant = self.source.first(lo, hi)
            if instant is None:
                break
            passes, until = self.gate.stretch(instant)
            if not passes and self.landing(instant) is None:
                return instant
            lo = until if passes else min(until, instant + HOUR)
        return None


class Rolled(Constrained):
    """Blocked occurrences move to the same wall time on the nearest day that passes, `day` seconds at a time.

    It works from each open stretch back to the blocked ones that feed it, so that results come in order
    and nothing further away is looked at.
    """

    def __init__(self, source: Series, gate: Gate, day: int, clock: Clock) -> None:
        super().__init__(source, gate)
        self.day, self.clock = day, clock

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        reach = MOST_DAYS_MOVED * DAY + LARGEST_CHANGE
        behind, ahead = (reach, 0) if self.day > 0 else (0, reach)
        patience = Patience(lo, self.gate, self.landmarks)
        look_again = lo
        while lo < hi:
            if lo >= look_again:
                # Once a year, leap over the time in which no occurrence is near enough to arrive.
                upcoming = self.source.first(lo - behind, hi + ahead)
                if upcoming is None:
                    return
                lo = max(lo, upcoming - ahead)
                look_again = lo + reach
            passes, until = self.gate.stretch(lo)
            arrivals = self._arriving(lo, min(until, hi)) if passes and lo < hi else iter(())
            if first := next(arrivals, None):
                yield first
                yield from arrivals
                patience.renew(lo := until)
            else:
                lo = patience.advance(lo, until)

    def _arriving(self, lo: int, hi: int) -> Iterator[Batch]:
        moved = [
            (shift(run, seconds), length)
            for start, end, seconds in self.gate.feeders(lo, hi, self.day, self.clock)
            for run, length in self.source.between(start, end)
        ]
        unmoved = self.source.between(lo, hi)
        return interleave([unmoved, sorted(moved, key=lambda batch: batch[0][0])]) if moved else unmoved

    def landing(self, instant: int) -> int | None:
        tried = (self.clock.add(instant, days * self.day) for days in range(1, MOST_DAYS_MOVED + 1))
        return next((moved for moved in tried if self.gate.stretch(moved)[0]), None)
