"""The series that every recurrence is reduced to."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat

from .clock import DAY, Clock
from .days import Days
from .lengths import NO_LENGTH
from .runs import Times, clip, single, times_from
from .series import Batch, Series, in_order, interleave
from .times import Moment

# From a first day to a last: each day that has occurrences, with their wall times.
Plan = Callable[[int, int], Iterator[tuple[int, Times]]]


def each_day(days: Days, times: Times) -> Plan:
    return lambda first, last: zip(days(first, last), repeat(times))


class Rule(Series):
    def asks_for(self, wall: int) -> bool:
        """Whether the rule names this wall time, even if the clock skips it."""
        return False


class Listed(Rule):
    """Given dates and times, ascending."""

    def __init__(self, moments: Sequence[Moment], clock: Clock) -> None:
        self.walls = [moment.wall for moment in moments]
        self.instants = sorted({moment.instant(clock) for moment in moments})

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        inside = self.instants[bisect_left(self.instants, lo) : bisect_left(self.instants, hi)]
        return ((single(instant), NO_LENGTH) for instant in inside)

    def asks_for(self, wall: int) -> bool:
        return wall in self.walls


class Elapsed(Rule):
    """Every `step` seconds, before and after `anchor`."""

    def __init__(self, anchor: int, step: int) -> None:
        self.anchor, self.step, self.period = anchor, step, step

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        if run := range(lo + (self.anchor - lo) % self.step, hi, self.step):
            yield run, NO_LENGTH


class WallTimes(Rule):
    """Wall times on chosen days. With `real` they fire whenever the clock shows them, and only then."""

    def __init__(self, plan: Plan, clock: Clock, real: bool = False, landmarks: tuple[int, ...] = ()) -> None:
        self.plan, self.clock, self.real, self.landmarks = plan, clock, real, landmarks

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        while lo < hi:
            until, offsets = self.clock.reading(lo, self.real)
            streams = [self._at_offset(lo, min(until, hi), offset) for offset in offsets]
            batches = streams[0] if len(streams) == 1 else interleave(streams)
            lo = until
            if first := next(batches, None):
                yield first
                yield from batches
            elif lo < hi:
                # Leap to the next planned day, so that a rule with none left ends here.
                planned = next(self.plan(lo // DAY - 1, hi // DAY + 1), None)
                lo = max(lo, (planned[0] - 1) * DAY) if planned else hi

    def _at_offset(self, lo: int, hi: int, offset: int) -> Iterator[Batch]:
        for day, times in self.plan((lo + offset) // DAY, (hi - 1 + offset) // DAY):
            midnight = day * DAY - offset
            for run in times if midnight >= lo else times_from(times, lo - midnight):
                run = range(midnight + run.start, midnight + run.stop, run.step)
                if run.start >= hi:
                    return
                if (lo <= run.start and run.stop <= hi) or (run := clip(run, lo, hi)):
                    yield run, NO_LENGTH

    def asks_for(self, wall: int) -> bool:
        day, second = divmod(wall, DAY)
        return not self.real and any(second in run for _, times in self.plan(day, day) for run in times)


class Stepped(Rule):
    """On chosen days, from one wall time to another in steps of elapsed time."""

    def __init__(self, days: Days, first_second: int, last_second: int, step: int, clock: Clock) -> None:
        self.days, self.step, self.clock = days, step, clock
        self.first_second = first_second
        self.last_second = last_second + (DAY if last_second < first_second else 0)

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        runs = (clip(self._on(day), lo, hi) for day in self.days(lo // DAY - 2, hi // DAY + 1))
        return in_order((run, NO_LENGTH) for run in runs if run)

    def _on(self, day: int) -> range:
        first, last = (self.clock.instant(day * DAY + second) for second in (self.first_second, self.last_second))
        return range(first, max(first, last) + 1, self.step)

    def asks_for(self, wall: int) -> bool:
        day, second = divmod(wall, DAY)
        return second == self.first_second and day in self.days(day, day)
