"""A schedule: its occurrences lane by lane, and its events."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from heapq import heappop, heappush, merge
from typing import NamedTuple
from zoneinfo import ZoneInfo

from .bodies import NO_RANGE, POLICY_KEYS, Body, Lane, edges_of, refs_in
from .clock import FIRST, LAST, clock_of
from .constraints import Constrained
from .describe import describe
from .errors import DefinitionError, Problem, refusal
from .grammar import NEVER_FIRES
from .lengths import Length
from .recurrence import compile_rule, constrained, placed
from .rules import Rule
from .series import MODERN_TIMES, Ends, Series, union
from .timetables import Timetables
from .to_quartz import to_quartz
from .why import Verdict, explain

ONE_TIME, RECURRING, START, END = "One Time", "Recurring", "Start of Time Range", "End of Time Range"


class Occurrence(NamedTuple):
    """`time` is the instant that is judged: a window's start, or its end when only ends are raised."""

    time: int
    start: int | None = None
    end: int | None = None


class Event(NamedTuple):
    # In UTC, because Python compares two times of one zone by their faces, wrongly so in a repeated hour.
    time: datetime
    event_type: str
    time_range_name: str | None = None
    timetable_name: str | None = None


def _past(instant: float) -> int:
    """The first whole second after an instant."""
    return FIRST if instant < FIRST else LAST if instant >= LAST else math.floor(instant) + 1


def _occurrence(instant: int, length: Length) -> Occurrence:
    if not length.longest:
        return Occurrence(instant, None, None)
    other = min(length.other_edge(instant), LAST)
    return Occurrence(instant, instant, other) if instant <= other else Occurrence(instant, other, instant)


class Schedule:
    def __init__(self, body: Body, timetables: Timetables) -> None:
        self.body, self.timetables = body, timetables
        self.clock = clock_of(body["time_zone"])
        self._series: dict[Lane, Series] = {}
        self._constraints: dict[Lane, list[Constrained]] = {}

    @property
    def zone(self) -> ZoneInfo:
        return self.clock.zone

    @cached_property
    def event_types(self) -> tuple[str, ...]:
        if "time_ranges" not in self.body:
            return (ONE_TIME if "once" in self.body else RECURRING,)
        return tuple(START if edge == "start" else END for edge in edges_of(self.body))

    def lanes(self) -> list[Lane]:
        return list(dict.fromkeys(self._lanes()))

    def lanes_of(self, range_name: str | None) -> Sequence[Lane]:
        """Those of the ranges with that name, or all of them."""
        return self._lanes_by_range.get(range_name, ())

    def check(self) -> None:
        """Refuses unknown references, and a schedule that fires at no time, past or future."""
        if problems := self.timetables.remember(("check", repr(self._timing())), self._problems):
            raise DefinitionError(Problem(problem.path, problem.message) for problem in problems)

    def occurrences(self, lane: Lane, after: float, until: float = LAST) -> Iterator[Occurrence]:
        return self._between(lane, _past(after), _past(until))

    def count(self, lane: Lane, after: float, until: float) -> int:
        return sum(len(run) for run, _ in self.series(lane).between(_past(after), _past(until)))

    def last(self, lane: Lane, after: float, until: float, n: int) -> list[Occurrence]:
        return [_occurrence(*found) for found in self.series(lane).newest(_past(after), _past(until), n)]

    def open_windows(self, lane: Lane, at: float) -> list[Occurrence]:
        now, longest = _past(at), self.series(lane).longest
        lo = now if self.event_types == (END,) else now - longest
        near = self._between(lane, lo, min(lo + longest, LAST))
        return [
            each for each in near if each.start is not None and each.end is not None and each.start <= at < each.end
        ]

    def window_length(self, lane: Lane, at: float) -> float | None:
        """Of the next window, or else of the latest, whatever the constraints."""
        if lane == NO_RANGE:
            return None
        parts = self.timetables.time_range(lane).parts
        windows = union([part.source if isinstance(part, Constrained) else part for part in parts])
        coming = next(([(run[0], length)] for run, length in windows.between(_past(at), LAST)), None)
        for start, length in coming or windows.newest(FIRST, _past(at), 1):
            return length.other_edge(start) - start
        return None

    def first_blocked(self, lane: Lane, after: float, before: float) -> tuple[int, str] | None:
        """The first occurrence strictly between that a constraint drops, and why."""
        if not (stages := self.constraints(lane)):
            return None
        lo, hi = _past(after), math.ceil(min(before, LAST))
        dropped = ((stage.first_dropped(lo, hi), stage.gate) for stage in stages)
        return min(((instant, gate.reason(instant)) for instant, gate in dropped if instant is not None), default=None)

    def changed_lanes(self, earlier: "Schedule") -> set[Lane]:
        """Lanes that came or went, or whose occurrences may differ from those of an earlier version."""
        now, then = set(self._lanes()), set(earlier._lanes())
        if self._signature() != earlier._signature():
            return now | then
        kept = (now & then) - {NO_RANGE}
        return (now ^ then) | {
            lane
            for lane in kept
            if self.timetables.time_range(lane).digest != earlier.timetables.time_range(lane).digest
        }

    def events(self, after: float) -> Iterator[Event]:
        """In order: at one instant ends come before starts, and then by range name."""
        if "time_ranges" in self.body:
            edges = merge(*(self._edges(lane, after) for lane in self.lanes()))
            return (
                Event(datetime.fromtimestamp(t, UTC), START if opens else END, *names) for t, opens, *names in edges
            )
        (kind,) = self.event_types
        batches = self.series(NO_RANGE).between(_past(after), LAST)
        # tuple.__new__ skips the Python-level constructor, which would cost as much as all the rest.
        new, shown = tuple.__new__, datetime.fromtimestamp
        return (new(Event, (shown(instant, UTC), kind, None, None)) for run, _ in batches for instant in run)

    def describe(self) -> str:
        return describe(self.body)

    def quartz(self) -> str | None:
        return to_quartz(self.body, self.clock)

    def why(self, at: float | str) -> Verdict:
        return explain(self, at)

    def rule(self) -> Rule:
        return compile_rule(self.body, self.clock, self.timetables.coverage)

    def series(self, lane: Lane) -> Series:
        if lane not in self._series:
            # Schedules with the same timing share one series.
            self._series[lane] = self.timetables.remember(
                ("series", lane, repr(self._timing())), lambda: self._compile(lane)
            )
        return self._series[lane]

    def constraints(self, lane: Lane) -> list[Constrained]:
        """The steps at which an occurrence can be blocked: its range's, then the schedule's."""
        if (found := self._constraints.get(lane)) is None:
            parts = [] if lane == NO_RANGE else self.timetables.time_range(lane).parts
            found = self._constraints[lane] = [it for it in (*parts, self.series(lane)) if isinstance(it, Constrained)]
        return found

    def _compile(self, lane: Lane) -> Series:
        series: Series
        if lane == NO_RANGE:
            clock, series = self.clock, self.rule()
        else:
            time_range = self.timetables.time_range(lane)
            clock, series = time_range.clock, time_range.windows
            if self.event_types == (END,):
                series = Ends(series)
        return constrained(placed(series, self.body, self.clock), self.body, self.timetables.gate(self.body), clock)

    @cached_property
    def _lanes_by_range(self) -> dict[str | None, list[Lane]]:
        def index() -> dict[str | None, list[Lane]]:
            found: dict[str | None, list[Lane]] = {None: self.lanes()}
            for lane in found[None]:
                found.setdefault(lane.range, []).append(lane)
            return found

        return self.timetables.remember(("lanes", repr(self.body.get("time_ranges"))), index)

    def _lanes(self) -> Iterator[Lane]:
        if "time_ranges" not in self.body:
            return iter([NO_RANGE])
        return (lane for ref in self.body["time_ranges"]["of"] for lane in self.timetables.lanes(ref))

    def _between(self, lane: Lane, lo: int, hi: int) -> Iterator[Occurrence]:
        return (_occurrence(instant, length) for run, length in self.series(lane).between(lo, hi) for instant in run)

    def _edges(self, lane: Lane, after: float) -> Iterator[tuple[int, bool, str, str]]:
        kinds = self.event_types
        both = len(kinds) == 2
        owed = sorted(window.end for window in self.open_windows(lane, after) if window.end is not None) if both else []
        for time, _, end in self.occurrences(lane, after):
            while owed and owed[0] <= time:
                yield heappop(owed), False, lane.range, lane.timetable
            yield time, START in kinds, lane.range, lane.timetable
            if both and end is not None:
                heappush(owed, end)
        yield from ((end, False, lane.range, lane.timetable) for end in sorted(owed))

    def _timing(self) -> Body:
        return {key: value for key, value in self.body.items() if key not in POLICY_KEYS}

    def _signature(self) -> tuple[object, ...]:
        """What bears on every lane alike."""
        digests = [
            self.timetables.coverage(refs).digest for path, refs in refs_in(self.body) if path[0] != "time_ranges"
        ]
        return self._timing() | {"time_ranges": self.event_types}, digests

    def _problems(self) -> list[Problem]:
        try:
            self.timetables.check_references(self.body)
            self._check_fires()
        except DefinitionError as error:
            return error.problems
        return []

    def _check_fires(self) -> None:
        lane = next(self._lanes(), None)
        # A timetable may be empty for now, and fill later.
        if lane is None or any(self.series(each).ever_occurs() for each in self._lanes()):
            return
        series = self.series(lane)
        if isinstance(series, Constrained) and (first := series.source.first(MODERN_TIMES)) is not None:
            cause = series.gate.reason(first)
            raise refusal(f"This schedule is blocked for ever and can never fire: {cause}. {NEVER_FIRES}")
        raise refusal(f"This schedule can never fire. {NEVER_FIRES}")
