"""Days of windows and occurrences, with what became of each, and the freezes and holidays that bear on them."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, islice, pairwise

import orjson
from msgspec.json import decode

from schedule_core import Lane, Occurrence, Schedule
from schedule_core.coverage import TimeRange
from tidebell_catalog.catalog import View
from tidebell_console.reading.paging import Paging, sorted_names, time_of
from tidebell_console.reading.schedules import defined
from tidebell_contracts import api
from tidebell_contracts.ids import occurrence_id
from tidebell_contracts.schedule_facts import EndOwed, NotRaised
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Transaction
from tidebell_schedules import ledger

# A day with more occurrences of one range than this has one entry for them all.
LISTED_A_DAY = 4
MAX_SHADES = 300
MAX_SHADING_RANGES = 500
MAX_STRETCHES = 1000


def calendar(
    transaction: Transaction,
    view: View,
    midnights: list[int],
    paging: Paging,
    now: float,
    name: str | None = None,
    search: str | None = None,
) -> api.Calendar:
    """A page has `limit` rows: one for each plain schedule, and one for each range that a schedule follows."""
    lanes = list(islice(_lanes(view, paging.cursor or "", name, search or ""), paging.limit + 1))
    shown = lanes[: paging.limit]
    histories = {it: _History(transaction, it, midnights[0]) for it in {it[0] for it in shown}}
    rows = []
    for its_name, _, lane in shown:
        row, raising = _Row(histories[its_name], defined(view, its_name), lane, midnights), histories[its_name].raising
        entries = sorted(row.entries(now), key=lambda entry: entry["start"])
        rows.append(api.CalendarRow(schedule=its_name, range=lane.range or None, raising=raising, entries=entries))
    shades = (
        api.Shade(timetable=it.lane.timetable, range=it.lane.range, start=rfc3339(start), end=rfc3339(end))
        for it in _shading(view, shown)
        for start, end in islice(it.overlapping(midnights[0], midnights[-1]), 2 * len(midnights))
    )
    cursor = "{}\t{}".format(*lanes[-1][:2]) if len(lanes) > paging.limit else None
    return api.Calendar(items=rows, next=cursor, shades=list(islice(shades, MAX_SHADES)))


def entry_at(
    transaction: Transaction, view: View, name: str, range_name: str, time: float, now: float
) -> api.CalendarEntry | None:
    """The entry of one range that has that `time`."""
    schedule, history = defined(view, name), _History(transaction, name, int(time))
    rows = (_Row(history, schedule, it, [int(time), int(time) + 1]) for it in schedule.lanes_of(range_name))
    return next((entry for row in rows for entry in row.entries(now) if entry["time"] == rfc3339(time)), None)


def _lanes(view: View, cursor: str, only: str | None, search: str) -> Iterator[tuple[str, int, Lane]]:
    first, _, skipped = cursor.partition("\t")
    names, search = [only] if only else sorted_names(view, "schedules"), search.casefold()
    for name in islice(names, bisect_left(names, first), None):
        named = search in name.casefold()
        if not (named or only):
            continue
        start = int(skipped) if name == first and skipped.isdecimal() and len(skipped) < 10 else 0
        lanes = islice(enumerate(defined(view, name).lanes()), start, None)
        yield from ((name, index, lane) for index, lane in lanes if named or search in lane.range.casefold())


def _shading(view: View, lanes: list[tuple[str, int, Lane]]) -> list[TimeRange]:
    """What these rows must not run during, and every timetable of public holidays."""
    coverages = [step.gate.never for name, _, lane in lanes for step in defined(view, name).constraints(lane)]
    names = (name for name in sorted_names(view, "timetables") if "holidays" in (view.body("timetables", name) or {}))
    coverages += [view.timetables.coverage([name]) for name in islice(names, 5)]
    found = {it.lane: it for coverage in dict.fromkeys(coverages) if coverage for it in coverage.ranges}
    return list(found.values())[:MAX_SHADING_RANGES]


class _History:
    """What became of one schedule's occurrences, read once for all its ranges."""

    def __init__(self, transaction: Transaction, name: str, since: int) -> None:
        self.transaction, self.name = transaction, name
        status = ledger.Ledger(transaction).states([name], whole=False)[name].status
        self.raising = status.active and status.enabled
        self._raised: dict[float, set[str]] = {}
        sql = "SELECT fact FROM schedule_history WHERE schedule = ? AND kind = 'not_raised' AND time >= ? ORDER BY time"
        rows = transaction.run(f"{sql} LIMIT ?", name, since, MAX_STRETCHES)
        self._passed_over = [fact for (text,) in rows if (fact := decode(text, type=NotRaised)).cause != "blocked"]

    def raised(self, range_name: str, times: list[float]) -> set[float]:
        if unread := [time for time in times if time not in self._raised]:
            self._raised |= {time: set() for time in unread}
            sql = "SELECT time, fact FROM schedule_history WHERE schedule = ? AND kind = 'raised' AND time IN (*)"
            for time, text in self.transaction.run(sql, self.name, unread):
                self._raised[time].add(orjson.loads(text)["range"])
        return {time for time in times if range_name in self._raised[time]}

    def passed_over(self, range_name: str, first: int, last: int) -> NotRaised | None:
        return next(
            (f for f in self._passed_over if f.range == range_name and f.first <= last and first <= f.last), None
        )


class _Row:
    def __init__(self, history: _History, schedule: Schedule, lane: Lane, midnights: list[int]) -> None:
        self._history, self._schedule, self._lane, self._midnights = history, schedule, lane, midnights

    def entries(self, now: float) -> Iterator[api.CalendarEntry]:
        history, range_name = self._history, self._lane.range
        owed, found = self._owed(), list(self._occurrences())
        raised = history.raised(range_name, [float(last.time) for _, last, _ in found if last.time <= now])
        for first, last, count in found:
            start = first.time if first.start is None else first.start
            end = last.end or (last.time if count > 1 else None)
            entry = _entry(
                first.time, start, end, "planned" if history.raising and last.time > now else "idle", count=count
            )
            fact = history.passed_over(range_name, first.time, last.time)
            if count == 1 and (window := owed.pop(occurrence_id(history.name, *self._lane, start), None)):
                entry = _open(window, first.time)
            elif last.time in raised and (count == 1 or not fact):
                entry["state"] = "raised"
            elif fact:
                entry["state"], entry["reason"] = fact.cause, fact.reason
            yield entry
        within = (w for w in owed.values() if w.start < self._midnights[-1] and w.end > self._midnights[0])
        yield from (_open(window, window.start) for window in within)
        yield from self._blocked()

    def _occurrences(self) -> Iterator[tuple[Occurrence, Occurrence, int]]:
        """A crowded day's first and last, and how many it has; or else each occurrence as both."""
        schedule, lane, (first, *_, last) = self._schedule, self._lane, self._midnights
        if lane.range:
            yield from ((it, it, 1) for it in schedule.open_windows(lane, first)[-LISTED_A_DAY:] if it.time < first)
        after: float = first - 1
        while after < last:
            coming = schedule.occurrences(lane, after, last - 1)
            for midnight, its in groupby(coming, lambda it: self._midnight_after(it.time)):
                if len(some := list(islice(its, LISTED_A_DAY + 1))) > LISTED_A_DAY:
                    after, since = midnight - 1, some[0].time
                    (final,) = schedule.last(lane, since - 1, after, 1)
                    yield some[0], final, schedule.count(lane, since - 1, after)
                    break
                yield from ((it, it, 1) for it in some)
            else:
                return

    def _blocked(self) -> Iterator[api.CalendarEntry]:
        """The first of each day."""
        after = self._midnights[0] - 1
        while found := self._schedule.first_blocked(self._lane, after, self._midnights[-1]):
            yield _entry(found[0], found[0], None, "blocked", reason=found[1])
            after = self._midnight_after(found[0]) - 1

    def _midnight_after(self, instant: int) -> int:
        return next(end for _, end in pairwise(self._midnights) if instant < end)

    def _owed(self) -> dict[str, EndOwed]:
        sql = "SELECT fact FROM timers WHERE schedule = ? AND timetable = ? AND time_range = ? AND window_id > ''"
        rows = (
            self._history.transaction.run(f"{sql} LIMIT 100", self._history.name, *self._lane)
            if self._lane.range
            else []
        )
        return {(window := decode(text, type=EndOwed)).window_id: window for (text,) in rows}


def _entry(
    time: float, start: float, end: float | None, state: api.EntryState, *, count: int = 1, reason: str | None = None
) -> api.CalendarEntry:
    return api.CalendarEntry(
        time=rfc3339(time), start=rfc3339(start), end=time_of(end), state=state, count=count, reason=reason, window=None
    )


def _open(window: EndOwed, time: float) -> api.CalendarEntry:
    entry = _entry(time, window.start, window.end, "open", reason="opened by hand" if window.manual else None)
    entry["window"] = window.window_id
    return entry
