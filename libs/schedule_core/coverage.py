"""Which instants lie inside some window of a set of time ranges. Worked out once, for all who ask."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from .bodies import Body, Lane
from .clock import DAY, LARGEST_CHANGE, Clock
from .series import Series, Span, union

# Time is cut into pages of about a year. One that holds too many windows is read in smaller pages.
_PAGE_BITS = (25, 21, 17, 13, 9)
_MOST_PAGES = 1024
_MOST_SPAN_PAGES = 32


class TimeRange:
    """A named set of windows: one part for each of its rules."""

    def __init__(
        self, lane: Lane, clock: Clock, rules: list[Body], parts: list[Series], needs: list["Coverage"]
    ) -> None:
        self.lane, self.clock, self.rules, self.parts, self.needs = lane, clock, rules, parts, needs
        self.windows = union(parts)
        self.depth: int = 1 + max((coverage.depth for coverage in needs), default=0)

    @cached_property
    def digest(self) -> str:
        """Differs between two versions of the range if their windows may differ."""
        timing = [sorted(item for item in rule.items() if item[0] != "description") for rule in self.rules]
        return _digest(self.clock.zone.key, timing, [coverage.digest for coverage in self.needs])

    def overlapping(self, lo: int, hi: int) -> Iterator[Span]:
        """Its windows that hold an instant of [lo, hi), by start."""
        for run, length in self.windows.between(lo - self.windows.longest, hi):
            for piece, seconds in length.measure(run):
                yield from ((start, start + seconds) for start in piece[bisect(piece, lo - seconds) :])


def _digest(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()


class _Page(NamedTuple):
    # Where cover begins and ends, in turn.
    edges: list[int]
    start: int
    end: int
    windows_a_second: float


class _Spans:
    """Each has a start, an end and a range's index. Those that hold an instant are found without reading the rest."""

    def __init__(self, spans: Iterable[tuple[int, int, int]]) -> None:
        # Among spans of about one length, only those that start within that length before an instant can hold it.
        self._no_longer_than: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for span in sorted(spans):
            self._no_longer_than[1 << (span[1] - span[0]).bit_length()].append(span)

    def holding(self, instant: int) -> set[int]:
        return {
            index
            for length, spans in self._no_longer_than.items()
            for _, end, index in spans[bisect(spans, (instant - length,)) : bisect(spans, (instant + 1,))]
            if end > instant
        }


class Coverage:
    def __init__(self, ranges: Sequence[TimeRange]) -> None:
        self.ranges = ranges
        self.depth = max((time_range.depth for time_range in ranges), default=0)
        self._parts = [part for time_range in ranges for part in time_range.parts]
        self._pages: dict[tuple[int, int], _Page | None] = {}
        self._spans_in = lru_cache(maxsize=_MOST_SPAN_PAGES)(self._read_spans)

    @cached_property
    def digest(self) -> str:
        return _digest(sorted(time_range.digest for time_range in self.ranges))

    @cached_property
    def landmarks(self) -> tuple[int, ...]:
        return tuple({mark for part in self._parts for mark in part.landmarks})

    def holding(self, instant: int) -> list[Lane]:
        """The ranges that have a window open at the instant."""
        if not self.stretch(instant)[0]:
            return []
        page = self._page(instant)
        return [self.ranges[index].lane for index in sorted(self._spans_in(page.start, page.end).holding(instant))]

    def stretch(self, instant: int) -> tuple[bool, int]:
        """Whether the instant is covered, and a later one up to which that stays so."""
        edges, _, end, _ = self._page(instant)
        index = bisect(edges, instant)
        return index % 2 == 1, edges[index] if index < len(edges) else end

    def windows_crossed(self, lo: int, hi: int) -> float:
        """About how many windows were read to get from `lo` to `hi`."""
        page = self._page(lo)
        return page.windows_a_second * (min(hi, page.end) - lo)

    def _page(self, instant: int) -> _Page:
        for bits in _PAGE_BITS:
            key = bits, instant >> bits
            try:
                page = self._pages[key]
            except KeyError:
                if len(self._pages) > _MOST_PAGES:
                    self._pages.clear()
                page = self._pages[key] = self._read_page(*key)
            if page:
                return page
        raise AssertionError("The smallest page is always read.")

    def _read_page(self, bits: int, number: int) -> _Page | None:
        """None if the page is too crowded."""
        lo, hi = number << bits, (number + 1) << bits
        most = None if bits == _PAGE_BITS[-1] else 512 + 8 * len(self._parts)
        spans = sorted(islice(_spans(self._parts, lo, hi), most))
        if len(spans) == most:
            return None
        edges: list[int] = []
        for start, end in spans:
            if edges and start <= edges[-1]:
                edges[-1] = max(edges[-1], end)
            else:
                edges += start, end
        return _Page(edges, lo, hi, len(spans) / (hi - lo))

    def _read_spans(self, lo: int, hi: int) -> _Spans:
        return _Spans((*span, index) for index, each in enumerate(self.ranges) for span in _spans(each.parts, lo, hi))


def _spans(parts: Iterable[Series], lo: int, hi: int) -> Iterator[Span]:
    """Together they hold what the parts' windows hold of [lo, hi)."""
    for part in parts:
        since = lo - part.longest
        if part.longest > 100 * DAY and (newest := part.newest(since, lo, 1)):
            # A rule's newest windows end last, so very long ones need not all be read.
            since = newest[0][0] - LARGEST_CHANGE
        # Windows that were already open count as one, or no page would be small enough.
        earlier = part.between(since, lo)
        if (reach := max((end for run, length in earlier for _, end in length.cover(run, lo)), default=lo)) > lo:
            yield lo, reach
        for run, length in part.between(lo, hi):
            yield from length.cover(run, lo)
