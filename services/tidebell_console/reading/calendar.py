"""Days of windows and occurrences, with what became of each, and the freezes and holidays that bear on them."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, islice, pairwise, takewhile

import orjson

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
    states = ledger.states(transaction, list({it[0] for it in shown}), whole=False)
    rows = []
    for its_name, _, lane in shown:
        status, row = states[its_name].status, _Row(transaction, its_name, defined(view, its_name), lane, midnights)
        raising = status.active and status.enabled
        entries = sorted(row.entries(now, raising=raising), key=lambda entry: entry["start"])
        rows.append(api.CalendarRow(schedule=its_name, range=lane.range or None, raising=raising, entries=entries))
    shades = (
        api.Shade(timetable=it.lane.timetable, range=it.lane.range, start=rfc3339(start), end=rfc3339(end))
        for it in _shading(view, shown)
        for start, end in islice(it.overlapping(midnights[0], midnights[-1]), 2 * len(midnights))
    )
    cursor = "{}\t{}".format(*lanes[-1][:2]) if len(lanes) > paging.limit else None
    return api.Calendar(items=rows, next=cursor, shades=list(islice(shades, MAX_SHADES)))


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


class _Row:
    def __init__(self, transaction: Transaction, name: str, schedule: Schedule, lane: Lane, midnights: list[int]):
        self._transaction, self._name, self._schedule, self._lane = transaction, name, schedule, lane
        self._midnights = midnights

    def entries(self, now: float, *, raising: bool) -> Iterator[api.CalendarEntry]:
        owed, found = self._owed(), list(self._occurrences())
        raised = self._raised([it.time for it, count in found if count == 1 and it.time <= now])
        passed_over = self._passed_over() if found else []
        for it, count in found:
            start = it.time if it.start is None else it.start
            entry = _entry(start, it.end, "planned" if raising else "idle", count=count)
            if count > 1:
                entry["state"] = "idle" if not raising or (it.end or 0) < now else "planned"
            elif window := owed.pop(occurrence_id(self._name, *self._lane, start), None):
                entry = _open(window)
            elif it.time in raised:
                entry["state"] = "raised"
            elif fact := next((f for f in passed_over if f.first <= it.time <= f.last and f.cause != "blocked"), None):
                entry["state"], entry["reason"] = fact.cause, fact.reason
            elif it.time <= now:
                entry["state"] = "idle"
            yield entry
        within = (w for w in owed.values() if w.start < self._midnights[-1] and w.end > self._midnights[0])
        yield from map(_open, within)
        yield from self._blocked()

    def _occurrences(self) -> Iterator[tuple[Occurrence, int]]:
        """A crowded day is one occurrence that lasts from its first to its last, with their count."""
        schedule, lane, (first, *_, last) = self._schedule, self._lane, self._midnights
        if lane.range:
            yield from ((it, 1) for it in schedule.open_windows(lane, first)[-LISTED_A_DAY:] if it.time < first)
        after: float = first - 1
        while after < last:
            coming = takewhile(lambda it: it.time < last, schedule.occurrences(lane, after))
            for midnight, its in groupby(coming, lambda it: self._midnight_after(it.time)):
                if len(some := list(islice(its, LISTED_A_DAY + 1))) > LISTED_A_DAY:
                    after, since = midnight - 1, some[0].time
                    (final,) = schedule.last(lane, since - 1, after, 1)
                    yield Occurrence(since, since, final.end or final.time), schedule.count(lane, since - 1, after)
                    break
                yield from ((it, 1) for it in some)
            else:
                return

    def _blocked(self) -> Iterator[api.CalendarEntry]:
        """The first of each day."""
        after = self._midnights[0] - 1
        while found := self._schedule.first_blocked(self._lane, after, self._midnights[-1]):
            yield _entry(found[0], None, "blocked", reason=found[1])
            after = self._midnight_after(found[0]) - 1

    def _midnight_after(self, instant: int) -> int:
        return next(end for _, end in pairwise(self._midnights) if instant < end)

    def _owed(self) -> dict[str, EndOwed]:
        sql = "SELECT fact FROM timers WHERE schedule = ? AND timetable = ? AND time_range = ? AND window_id > ''"
        rows = self._transaction.run(f"{sql} LIMIT 100", self._name, *self._lane) if self._lane.range else []
        return {(window := EndOwed(**orjson.loads(text))).window_id: window for (text,) in rows}

    def _raised(self, times: list[int]) -> set[float]:
        sql = "SELECT fact FROM schedule_history WHERE schedule = ? AND kind = 'raised' AND time IN (*)"
        rows = self._transaction.run(sql, self._name, list(map(float, times))) if times else []
        facts = (orjson.loads(text) for (text,) in rows)
        return {it["time"] for it in facts if it["range"] == self._lane.range}

    def _passed_over(self) -> list[NotRaised]:
        sql = "SELECT fact FROM schedule_history WHERE schedule = ? AND kind = 'not_raised' AND time >= ? ORDER BY time"
        rows = self._transaction.run(f"{sql} LIMIT ?", self._name, self._midnights[0], MAX_STRETCHES)
        return [fact for (text,) in rows if (fact := NotRaised(**orjson.loads(text))).range == self._lane.range]


def _entry(
    start: float, end: float | None, state: api.EntryState, *, count: int = 1, reason: str | None = None
) -> api.CalendarEntry:
    return api.CalendarEntry(
        start=rfc3339(start), end=time_of(end), state=state, count=count, reason=reason, window=None
    )


def _open(window: EndOwed) -> api.CalendarEntry:
    entry = _entry(window.start, window.end, "open", reason="opened by hand" if window.manual else None)
    entry["window"] = window.window_id
    return entry
