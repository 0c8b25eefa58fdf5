"""What the services store, in dictionaries. All that decides is inherited."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from heapq import heappop, heappush
from itertools import count, islice
from operator import attrgetter
from typing import Any, Generic, TypeVar

from msgspec.json import Decoder

from schedule_core import START
from tidebell_contracts import events
from tidebell_contracts.commands import HandleEvent
from tidebell_contracts.schedule_facts import CursorMoved, EndOwed, ScheduleFact
from tidebell_contracts.structs import to_json
from tidebell_contracts.times import instant_of
from tidebell_contracts.work_item_facts import HoldsPlaced, HoldsReleased, WorkItemFact
from tidebell_runtime.store import Row, Transaction
from tidebell_runtime.turn import Turn
from tidebell_schedules import ledger as schedules
from tidebell_schedules.state import ScheduleState
from tidebell_work_items import kept_events
from tidebell_work_items.core import keys
from tidebell_work_items.core.state import WorkItem
from tidebell_work_items.core.waking import Arrival
from tidebell_work_items.filing import Filing
from tidebell_work_items.ledger import Dated, Ledger, Stored, about, progress_of

T = TypeVar("T", bound=tuple[Any, ...])

NO_DATABASE = Transaction(None)
_HISTORY = Decoder(list[Dated])
_LOGGED_AT = attrgetter("command.logged_at")


class _Alarms(Generic[T]):
    """Each begins with its instant. One that no longer `stands` is dropped when it comes up."""

    def __init__(self, stands: Callable[[T], bool]) -> None:
        self._stands = stands
        self._heap: list[T] = []
        self._rung: list[T] = []

    def set(self, alarm: T) -> None:
        heappush(self._heap, alarm)

    def due(self, until: float, limit: int) -> list[T]:
        """They come again for as long as they stand."""
        if self._rung:
            self.first()
        heap, rung = self._heap, self._rung
        while heap and heap[0][0] <= until and len(rung) < limit:
            if self._stands(alarm := heappop(heap)) and alarm not in rung[-1:]:
                rung.append(alarm)
        return list(rung)

    def first(self) -> float | None:
        heap = self._heap
        while self._rung:
            if self._stands(alarm := self._rung.pop()):
                heappush(heap, alarm)
        while heap and not self._stands(heap[0]):
            heappop(heap)
        return heap[0][0] if heap else None


class MemorySchedules(schedules.Ledger):
    def __init__(self) -> None:
        super().__init__(NO_DATABASE)
        self._states: dict[str, ScheduleState] = {}
        self._alarms = _Alarms[tuple[float, bool, str, str, int, schedules.Timer]](self._stands)
        self._order = count()

    def commit(self, turn: Turn, decided: Iterable[tuple[str, Sequence[ScheduleFact]]]) -> None:
        for name, facts in decided:
            turn.sequence += 1
            for fact in facts:
                if type(fact) is CursorMoved and fact.due is not None:
                    self._alarms.set((fact.due, True, fact.range, name, next(self._order), fact))
                elif type(fact) is EndOwed and not fact.held:
                    self._alarms.set((fact.end, False, fact.range, name, next(self._order), fact))

    def states(self, names: list[str], *, whole: bool) -> dict[str, ScheduleState]:
        return {name: self._states.get(name) or self._states.setdefault(name, ScheduleState(name)) for name in names}

    def due(self, until: float, limit: int) -> list[tuple[str, schedules.Timer]]:
        return [(alarm[3], alarm[5]) for alarm in self._alarms.due(until, limit)]

    def next_due(self) -> float | None:
        return self._alarms.first()

    def _stands(self, alarm: tuple[Any, ...]) -> bool:
        _, is_cursor, range_name, name, _, timer = alarm
        if is_cursor:
            return self._states[name].cursors.get((timer.timetable, range_name)) is timer
        return self._states[name].owed.get(timer.window_id) is timer


class MemoryLedger(Ledger):
    """`watch` sees each record as it is made. If `forgetful`, only its row is left of a work item that has ended."""

    def __init__(self, watch: Callable[[WorkItem, list[Dated]], None], *, forgetful: bool) -> None:
        super().__init__(NO_DATABASE)
        self.holds: dict[str, set[str]] = defaultdict(set)
        self._watch, self._forgetful = watch, forgetful
        self._numbers: dict[str, int] = {}
        self._rows: dict[int, Row] = {}
        self._histories: dict[int, list[Dated]] = defaultdict(list)
        self._ended_histories: dict[int, str] = {}
        """As JSON, which takes less memory and gives the garbage collector nothing to walk."""
        self._alarms = _Alarms[tuple[float, int]](self._stands)

    def rows(self) -> Iterator[Row]:
        """As the `work_items` table would have them, the oldest first."""
        return map(self._row_of, self._numbers.values())

    def live(self) -> Iterator[WorkItem]:
        """The oldest first."""
        return (stored.item for stored in self.cache.stored.values())

    def rows_like(self, prefix: str) -> list[Row]:
        """Of the work items that it has not forgotten, those whose ids begin so."""
        ids = [prefix] if prefix in self._numbers else [it for it in self._numbers if it.startswith(prefix)]
        numbers = (self._numbers[it] for it in ids)
        return [self._row_of(number) for number in numbers if not (self._forgetful and number in self._rows)]

    def follow(self, sequence: int) -> set[int] | None:
        return set()

    def numbers_of(self, ids: list[str]) -> dict[str, int]:
        return {item_id: self._numbers[item_id] for item_id in ids if item_id in self._numbers}

    def load(self, numbers: Sequence[int]) -> list[Stored]:
        return list(filter(None, map(self.cache.stored.get, numbers)))

    def ids_of(self, numbers: list[int]) -> list[str]:
        return [stored.item.id for stored in self.load(sorted(set(numbers)))]

    def due(self, until: float, limit: int) -> list[int]:
        return [number for _, number in self._alarms.due(until, limit)]

    def next_due(self) -> float | None:
        return self._alarms.first()

    def history_of(self, number: int) -> list[Dated]:
        return self._histories.get(number) or _HISTORY.decode(self._ended_histories[number])

    def commit(self, turn: Turn, used: Sequence[tuple[Stored, list[WorkItemFact]]]) -> bool:
        for stored, facts in used:
            if not facts:
                continue
            item = stored.item
            turn.sequence += 1
            number = self._numbers[item.id] = item.number
            (history := self._histories[number]).append((turn.now, facts))
            self._watch(item, history)
            for fact in facts:
                if type(fact) is HoldsPlaced:
                    self.holds[fact.holder].update(fact.computers)
                elif type(fact) is HoldsReleased and fact.holder in self.holds:
                    held = self.holds.pop(fact.holder)
                    if fact.computers is not None and (left := held.difference(fact.computers)):
                        self.holds[fact.holder] = left
            if item.ended:
                self._rows[number] = _row(item)
                del self.cache.stored[number], self._histories[number]
                if not self._forgetful:
                    self._ended_histories[number] = to_json(history).decode()
                continue
            stored.progress = progress_of(item)
            if (wake_at := stored.progress[-1]) is not None:
                self._alarms.set((wake_at, number))
        return False

    def _row_of(self, number: int) -> Row:
        return self._rows.get(number) or _row(self.cache.stored[number].item)

    def _stands(self, alarm: tuple[float, int]) -> bool:
        stored = self.cache.stored.get(alarm[1])
        return bool(stored and stored.progress and stored.progress[-1] == alarm[0])


def _row(item: WorkItem) -> Row:
    return *about(item), *progress_of(item)


class MemoryFiling(Filing):
    def __init__(self) -> None:
        super().__init__(NO_DATABASE)
        self._filed: dict[str, list[tuple[int, int]]] = {}
        self._by_prefix: dict[str, set[str]] = defaultdict(set)

    def change(self, left: list[Row], entered: list[Row]) -> None:
        for key, ticket in left:
            queue = self._filed.get(key, [])
            if (at := bisect_left(queue, (ticket,))) < len(queue) and queue[at][0] == ticket:
                del queue[at]
                if not queue:
                    del self._filed[key]
                    self._by_prefix[key.partition(":")[0]].remove(key)
        for key, ticket, number in entered:
            if key in self._filed:
                insort(self._filed[key], (ticket, number))
            else:
                self._filed[key] = [(ticket, number)]
                self._by_prefix[key.partition(":")[0]].add(key)

    def under(self, key: str, limit: int) -> list[int]:
        return [number for _, number in self._filed[key][:limit]] if key in self._filed else []

    def under_any(self, wanted: list[str], limit: int) -> list[Row]:
        return list(islice(((key, it[1]) for key in wanted if key in self._filed for it in self._filed[key]), limit))

    def first_under(self, wanted: Iterable[str]) -> dict[str, int | None]:
        return {key: self._filed[key][0][1] if key in self._filed else None for key in wanted}

    def ahead_of(self, key: str, ticket: int, limit: int) -> list[int]:
        end = bisect_left(queue := self._filed.get(key, []), (ticket,))
        return [number for _, number in reversed(queue[max(0, end - limit) : end])]

    def in_use(self, prefix: str) -> list[str]:
        return sorted(self._by_prefix[prefix[:-1]])

    def nudge(self, under: list[str]) -> None:
        numbers = {number for key in under for _, number in self._filed.get(key, ())}
        numbers.difference_update(number for _, number in self._filed.get(keys.NUDGED, ()))
        self.change([], [(keys.NUDGED, number, number) for number in sorted(numbers)])


class MemoryEvents(kept_events.KeptEvents):
    """With one partition, a wait has no use for an event from before its work item's, so few are kept."""

    def __init__(self, watch: Callable[[list[Arrival]], None]) -> None:
        super().__init__(NO_DATABASE)
        self._watch = watch
        self._moved_ends = {}  # Nobody moves a window in a simulation.
        self._by_key: dict[str, list[Arrival]] = defaultdict(list)
        self._outside: set[str] = set()
        """Only these can come twice."""
        self._open: dict[str, HandleEvent] = {}
        self._room = 0

    @property
    def is_full(self) -> bool:
        return len(self._commands) >= self._room

    def trim(self, before: float) -> None:
        kept = {
            key: its[bisect_left(its, before, key=_LOGGED_AT) :]
            for key, its in self._by_key.items()
            if its[-1].command.logged_at >= before
        }
        self._by_key = defaultdict(list, kept)
        gone = bisect_left(list(self._commands.values()), before, key=attrgetter("logged_at"))
        self._commands = dict(islice(self._commands.items(), gone, None))
        self._open = {key: it for key, it in self._open.items() if _end_of(it) >= before}
        self._room = 4 * len(self._commands) + len(self._open) + 100

    def known(self, uids: list[str]) -> list[str]:
        return list(self._outside.intersection(uids))

    def past(self, since_by_key: Mapping[str, float]) -> dict[str, list[str]]:
        filed = ((key, self._by_key[key], since) for key, since in since_by_key.items() if key in self._by_key)
        return {key: [it.uid for it in its[bisect_left(its, since, key=_LOGGED_AT) :]] for key, its, since in filed}

    def _write(self, arrivals: list[Arrival]) -> None:
        self._watch(arrivals)
        for arrival in arrivals:
            command = self._commands[arrival.uid] = arrival.command
            for key in arrival.keys:
                self._by_key[key].append(arrival)
            if command.event["type"] != events.SCHEDULED:
                self._outside.add(arrival.uid)
            elif (data := command.event["data"])["event_type"] == START:
                self._open[data["window_id"]] = command
            else:
                self._open.pop(data.get("window_id"), None)

    def _newest(self, schedule: str, range_name: str | None) -> Iterable[HandleEvent]:
        its = (it for it in reversed(self._open.values()) if it.event["data"]["schedule_name"] == schedule)
        return (it for it in its if range_name in (None, it.event["data"]["time_range_name"]))


def _end_of(start: HandleEvent) -> float:
    return instant_of(start.event["data"]["time_range_end"])
