"""The inner form of everything that recurs, and the ways to make one series from others."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush, merge
from itertools import chain, count
from math import lcm

from .clock import DAY, FIRST, LARGEST_CHANGE, LAST, Clock
from .durations import Duration
from .lengths import Length, face_moves
from .runs import clip, shift, split

# A run of occurrences that is never empty, and how long each of them lasts.
Batch = tuple[range, Length]
# The instants [lo, hi).
Span = tuple[int, int]

# 2000-01-01. Asking whether something ever occurs starts here, so that the answer is the same on any day.
MODERN_TIMES = 946_684_800


class Series(ABC):
    # No window of the series lasts longer, so a search for open ones need look no further back.
    longest = 0
    # Instants at which its pattern begins or ends. A search that has lost patience resumes at these.
    landmarks: tuple[int, ...] = ()
    # Between landmarks it repeats exactly after so many seconds. 0 if it depends on the calendar.
    period = 0

    @abstractmethod
    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        """The occurrences in [lo, hi), strictly ascending. Finding the first does not walk up to `lo`."""

    def first(self, lo: int = FIRST, hi: int = LAST) -> int | None:
        return next((run[0] for run, _ in self.between(lo, hi)), None)

    def ever_occurs(self) -> bool:
        return self.first(MODERN_TIMES) is not None or self.first(FIRST, MODERN_TIMES) is not None

    def newest(self, lo: int, hi: int, wanted: int) -> list[tuple[int, Length]]:
        """The last `wanted` occurrences in [lo, hi), found by looking back in growing steps."""
        found: list[tuple[int, Length]] = []
        reach = 64
        while hi > lo and len(found) < wanted:
            for run, length in reversed(list(self.between(max(lo, hi - reach), hi))):
                found += [(instant, length) for instant in run[::-1][: wanted - len(found)]]
            hi, reach = hi - reach, reach * 4
        return found[::-1]


class Derived(Series):
    def __init__(self, source: Series) -> None:
        self.source, self.longest, self.landmarks = source, source.longest, source.landmarks


def in_order(batches: Iterable[Batch], disorder: int = 0) -> Iterator[Batch]:
    """Sorts batches that may overlap, and that start at most `disorder` before an earlier one.

    Occurrences that land on one instant become one; of two windows, the longer stays.
    """
    waiting: list[tuple[int, int, range, Length]] = []
    arrival = count()

    def hold(run: range, length: Length) -> None:
        if run:
            heappush(waiting, (run[0], next(arrival), run, length))

    for batch in chain(batches, [None]):
        settled = batch[0][0] - disorder if batch else 2 * LAST
        while waiting and waiting[0][0] < settled:
            first, _, run, length = heappop(waiting)
            if waiting and waiting[0][0] == first:
                _, _, twin, twin_length = heappop(waiting)
                # Which is the longer may change along the runs, so it is settled only as far as both lengths hold.
                (even, seconds), (twin_even, twin_seconds) = next(length.measure(run)), next(twin_length.measure(twin))
                shared = min(len(even), len(twin_even)) if twin.step == run.step else 1
                if abs(twin_seconds) > abs(seconds):
                    run, length, twin, twin_length = twin, twin_length, run, length
                hold(twin[shared:], twin_length)
            else:
                ready, run = split(run, min(settled, waiting[0][0]) if waiting else settled)
                yield ready, length
            hold(run, length)
        if batch:
            hold(*batch)


def interleave(streams: Iterable[Iterable[Batch]]) -> Iterator[Batch]:
    return in_order(merge(*streams, key=lambda batch: batch[0][0]))


class Union(Series):
    def __init__(self, parts: Sequence[Series]) -> None:
        self.parts = parts
        self.longest = max(part.longest for part in parts)
        self.landmarks = tuple(mark for part in parts for mark in part.landmarks)
        self.period = lcm(*(part.period for part in parts))

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        return interleave(part.between(lo, hi) for part in self.parts)


def union(parts: Sequence[Series]) -> Series:
    return parts[0] if len(parts) == 1 else Union(parts)


class Bounded(Derived):
    """The occurrences in [lo, hi), less those in the sorted `holes`."""

    def __init__(self, source: Series, lo: int, hi: int, holes: Sequence[Span] = ()) -> None:
        super().__init__(source)
        self.lo, self.hi, self.holes = lo, hi, holes
        self.landmarks += (lo, hi)
        self.period = 0 if holes else source.period

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        lo, hi = max(lo, self.lo), min(hi, self.hi)
        if lo >= hi:
            return iter(())
        return self._around_holes(lo, hi) if self.holes else self.source.between(lo, hi)

    def _around_holes(self, lo: int, hi: int) -> Iterator[Batch]:
        for hole_lo, hole_hi in (*self.holes, (hi, hi)):
            if lo < min(hole_lo, hi):
                yield from self.source.between(lo, min(hole_lo, hi))
            lo = max(lo, hole_hi)


class Lasting(Derived):
    """A window at each occurrence."""

    def __init__(self, source: Series, length: Length) -> None:
        super().__init__(source)
        self.length, self.longest = length, length.longest
        self.period = source.period if type(length) is Length else 0

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        return ((run, self.length) for run, _ in self.source.between(lo, hi))


class Offset(Derived):
    """Each occurrence moved. A window keeps the length that it had."""

    def __init__(self, source: Series, offset: Duration, clock: Clock) -> None:
        super().__init__(source)
        self.offset, self.clock = offset, clock
        self.landmarks = tuple(mark + int(offset.total_seconds) for mark in source.landmarks)
        self.period = 0 if offset.days else source.period

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        days, seconds = self.offset.days * DAY, int(self.offset.seconds)
        slack = LARGEST_CHANGE if days else 0
        moved = (
            (inside, Length(length))
            for batch, lasting in self.source.between(lo - days - seconds - slack, hi - days - seconds + slack)
            for run, length in lasting.measure(batch)
            for piece, elapsed in face_moves(run, days, self.clock)
            if (inside := clip(shift(piece, elapsed + seconds), lo, hi))
        )
        return in_order(moved, slack)


class Ends(Derived):
    """The same windows, each held by its end."""

    def between(self, lo: int, hi: int) -> Iterator[Batch]:
        ends = (
            (inside, Length(-seconds))
            for batch, length in self.source.between(lo - self.longest, hi)
            for run, seconds in length.measure(batch)
            if (inside := clip(shift(run, seconds), lo, hi))
        )
        # One rule's windows end in about the order in which they start. Another's may end much sooner.
        return in_order(ends, self.longest if isinstance(self.source, Union) else LARGEST_CHANGE)
