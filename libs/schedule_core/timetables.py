"""All the timetables in force, compiled on first use and shared by the schedules that name them."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from heapq import merge
from itertools import accumulate, islice
from typing import Any, TypeVar

from .bodies import Body, Lane, Ref, listed, refs_in, rules_in
from .clock import DAY, LAST, Clock, clock_of
from .constraints import Gate
from .coverage import Coverage, TimeRange
from .definitions import normalize_refs
from .errors import DefinitionError, Problem, did_you_mean, problems_under, refusal
from .lengths import CalendarLength
from .public_holidays import holiday_days
from .recurrence import compile_rule, constrained, length_of, placed
from .rules import Listed
from .series import MODERN_TIMES, Lasting, Series
from .times import Moment

MAX_DEPTH = 16
MAX_OPEN_WINDOWS = 100_000
_MOST_REMEMBERED = 2**19

T = TypeVar("T")
# The ranges whose compiling led here, outermost first.
Trail = tuple[Lane, ...]


def _piles_up(windows: Series) -> bool:
    """Whether too many windows start during one. Each open window is an end that someone must remember."""
    if windows.longest <= MAX_OPEN_WINDOWS:
        return False
    for run, length in islice(windows.between(MODERN_TIMES, LAST), 1):
        counts = accumulate(len(later) for later, _ in windows.between(run[0], min(length.other_edge(run[0]), LAST)))
        return any(count > MAX_OPEN_WINDOWS for count in counts)
    return False


class Timetables:
    """Safe for several threads: what is cached never changes, so a race only computes a value twice."""

    def __init__(self, bodies: Mapping[str, Body]) -> None:
        self._bodies = bodies
        self._cache: dict[Hashable, Any] = {}

    def check(self, name: str) -> None:
        """Refuses unknown references, cycles, and ranges that never open or that pile up."""
        problems: list[Problem] = []
        for path, rule in rules_in(self._body(name)):
            lane = Lane(name, str(path[1]))
            try:
                self.check_references(rule, (lane,))
                part = self.time_range(lane).parts[int(path[2]) if path[2:] else 0]
                if not part.ever_occurs():
                    raise refusal("This time range can never open. Correct its dates or constraints, or remove it.")
                if _piles_up(part):
                    raise refusal(f"More than {MAX_OPEN_WINDOWS:,} of its windows would be open at once.")
            except DefinitionError as error:
                problems += problems_under(error, *path)
        if problems:
            raise DefinitionError(problems)

    def check_refs(self, refs: Sequence[Ref]) -> None:
        self.coverage(normalize_refs(refs))

    def ranges_at(self, refs: Sequence[Ref], at: float) -> list[str]:
        return sorted({lane.range for lane in self.coverage(normalize_refs(refs)).holding(math.floor(at))})

    def first_passing(
        self, at: float, only_during: Sequence[Ref] | None = None, not_during: Sequence[Ref] | None = None
    ) -> float | None:
        gate = self.gate({"only_during": normalize_refs(only_during), "not_during": normalize_refs(not_during)})
        instant = gate.first_passing(math.floor(at)) if gate else at
        return None if instant is None else max(at, instant)

    def windows(self, name: str, after: float, until: float) -> Iterator[tuple[str, int, int]]:
        """(range name, start, end) of each window that overlaps the stretch, by start."""

        def named(time_range: TimeRange) -> Iterator[tuple[str, int, int]]:
            overlapping = time_range.overlapping(math.floor(after), math.ceil(min(until, LAST)))
            return ((time_range.lane.range, start, end) for start, end in overlapping)

        return merge(*map(named, self.coverage([name]).ranges), key=lambda window: (window[1], window[0]))

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keeps a value that depends only on these timetables."""
        value: T | None = self._cache.get(key)
        if value is None:
            if len(self._cache) > _MOST_REMEMBERED:
                self._cache.clear()
            value = self._cache[key] = compute()
        return value

    def range_names(self, timetable: str) -> dict[str, None]:
        """In order, and quick to look in."""
        return self.remember(
            ("names", timetable),
            lambda: dict.fromkeys([*self._body(timetable).get("ranges", ()), *self._holidays(timetable)]),
        )

    def lanes(self, ref: Ref) -> Iterator[Lane]:
        if isinstance(ref, str):
            return (Lane(ref, name) for name in self.range_names(ref))
        return iter([self._require(Lane(**ref))])

    def check_references(self, rule: Body, trail: Trail = ()) -> None:
        problems: list[Problem] = []
        for path, refs in refs_in(rule):
            try:
                self.coverage(refs, trail)
            except DefinitionError as error:
                problems += problems_under(error, *path)
        if problems:
            raise DefinitionError(problems)

    def gate(self, rule: Body, trail: Trail = ()) -> Gate | None:
        only, never = rule.get("only_during") or [], rule.get("not_during") or []
        if not (only or never):
            return None
        return self.remember(
            ("gate", repr(only), repr(never)),
            lambda: Gate(
                self.coverage(only, trail) if only else None, self.coverage(never, trail) if never else None, only
            ),
        )

    def coverage(self, refs: list[Ref], trail: Trail = ()) -> Coverage:
        return self.remember(("coverage", repr(refs)), lambda: self._cover(refs, trail))

    def time_range(self, lane: Lane, trail: Trail = ()) -> TimeRange:
        if lane in trail:
            cycle = " -> ".join(map(str, (*trail[trail.index(lane) :], lane)))
            raise refusal(f"These time ranges depend on each other in a cycle: {cycle}.")
        if len(trail) < MAX_DEPTH:
            compiled = self.remember(("range", lane), lambda: self._compile(lane, (*trail, lane)))
            if len(trail) + compiled.depth <= MAX_DEPTH:
                return compiled
        raise refusal(f"Time ranges constrain each other more than {MAX_DEPTH} deep.")

    def _body(self, name: str) -> Body:
        if name not in self._bodies:
            raise refusal(f"Unknown timetable {name!r}.{did_you_mean(name, self._bodies)}")
        return self._bodies[name]

    def _require(self, lane: Lane) -> Lane:
        if lane.range not in (names := self.range_names(lane.timetable)):
            hint = did_you_mean(lane.range, names)
            raise refusal(f"The timetable {lane.timetable!r} has no range {lane.range!r}.{hint}")
        return lane

    def _holidays(self, timetable: str) -> dict[str, list[int]]:
        body = self._body(timetable)
        return holiday_days(**body["holidays"]) if "holidays" in body else {}

    def _cover(self, refs: list[Ref], trail: Trail) -> Coverage:
        ranges: dict[Lane, TimeRange] = {}
        problems: list[Problem] = []
        for ref in refs:
            try:
                ranges |= {lane: self.time_range(lane, trail) for lane in self.lanes(ref)}
            except DefinitionError as error:
                # By name, since a body's list is sorted and the file's need not be.
                problems.append(Problem((ref if isinstance(ref, str) else ref["range"],), error.problems[0].message))
        if problems:
            raise DefinitionError(problems)
        return Coverage(list(ranges.values()))

    def _compile(self, lane: Lane, trail: Trail) -> TimeRange:
        self._require(lane)
        timetable = self._body(lane.timetable)
        rules = listed(timetable.get("ranges", {}).get(lane.range, []))
        rules = [{"time_zone": timetable["time_zone"]} | rule for rule in rules]
        parts = [self._windows(rule, clock_of(rule["time_zone"]), trail) for rule in rules]
        needs = [self.coverage(refs, trail) for rule in rules for _, refs in refs_in(rule)]
        if days := self._holidays(lane.timetable).get(lane.range):
            clock = clock_of(timetable["time_zone"])
            midnights = Listed([Moment(day * DAY) for day in days], clock)
            parts.append(Lasting(midnights, CalendarLength(DAY, 0, clock, midnights.asks_for)))
            rules.append({"time_zone": timetable["time_zone"], "holidays": days})
        return TimeRange(lane, clock_of(rules[0]["time_zone"]), rules, parts, needs)

    def _windows(self, body: Body, clock: Clock, trail: Trail) -> Series:
        rule = compile_rule(body, clock, partial(self.coverage, trail=trail))
        windows = Lasting(placed(rule, body, clock), length_of(body, rule, clock))
        return constrained(windows, body, self.gate(body, trail), clock)
