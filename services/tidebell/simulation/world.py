"""One simulated installation: its definitions, its clock, and what has happened in it so far."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any, Self, cast
from zoneinfo import ZoneInfo

import orjson
import structlog

from schedule_core import DefinitionError, parse_duration, parse_instant, read_yaml_file, time_zone
from tidebell.collector import collecting_rarely
from tidebell.errors import BadInput
from tidebell.progress import Progress, unseen
from tidebell.simulation import findings, services, timeline
from tidebell.simulation.memory_books import MemoryEvents, MemoryFiling, MemoryLedger
from tidebell.simulation.memory_log import MemoryLog
from tidebell.simulation.outcomes import Outcomes
from tidebell_catalog.files import Source, read_path
from tidebell_catalog.normalize import zone_of
from tidebell_catalog.plans import plan_apply
from tidebell_console.changes.emitting import OUR_SOURCES, emit
from tidebell_console.reading import work_items as reading
from tidebell_console.reading.dead_letters import letters_in
from tidebell_contracts import api, topics
from tidebell_contracts.applies import Apply
from tidebell_contracts.envelope import Unreadable, decode_event
from tidebell_contracts.events import is_ours
from tidebell_contracts.times import instant_of, rfc3339
from tidebell_matcher.service import Matching
from tidebell_runtime.clock import ManualClock
from tidebell_runtime.definitions import Definitions
from tidebell_runtime.loop import Loop
from tidebell_runtime.service import Runtime
from tidebell_runtime.store import Store
from tidebell_work_items.core.state import WorkItem
from tidebell_work_items.ledger import Dated

# Each work item can cost 5 KB for as long as the simulation is kept.
MAX_OCCURRENCES = 200_000
# The definitions are applied this long before the start, so that an occurrence exactly at the start counts.
_JUST_BEFORE = 0.001
_ALL = 2**31


class Simulation:
    """Times are RFC 3339, local to the definitions' time zone without an offset, or a length of time from now."""

    def __init__(
        self, definitions: str | Path | Source, start: str, outcomes: Any = None, *, moments: int | None = None
    ) -> None:
        """`outcomes` is a list of rules, or the path of a YAML file with one.

        With `moments` it needs less memory: the timeline stops at about so many, and `item` knows only live work items.
        """
        source = definitions if isinstance(definitions, Source) else read_path(Path(definitions))
        self.zone = _zone(source)
        self._clock = clock = ManualClock(_instant(start, self.zone) - _JUST_BEFORE)
        self._timeline = timeline.Timeline(math.inf if moments is None else moments)
        self._found: list[findings.Finding] = []
        self._ledger, self._filing = MemoryLedger(self._watch, forgetful=moments is not None), MemoryFiling()
        log = MemoryLog(clock)
        self._runtime = Runtime(Store.sqlite(None), log, Definitions(log), clock)
        with source.locating():
            plan = plan_apply(self._runtime.definitions.catalog.latest, source.definitions)
        self._runtime.definitions.publish(Apply(0, "simulate", "", "", plan.entries), clock.now)
        self._view = self._runtime.definitions.catalog.latest
        self._outcomes = self._read_outcomes(outcomes)
        self._notes = [str(source.locate(warning)) for warning in plan.warnings]
        self._coming: deque[tuple[float, bytes]] = deque()
        self._emitted = 0
        kept = MemoryEvents(self._timeline.note_events)
        work_items = partial(services.WorkItems, ledger=self._ledger, filing=self._filing, kept=kept)
        self._loop = Loop(self._runtime, [services.Schedules, work_items])
        log.pipe(topics.EVENTS, Matching(self._runtime.definitions))
        self._runner = cast(services.VirtualRunner, cast(services.WorkItems, self._loop.services[1]).runner)
        self._runner.clock, self._runner.outcome_of = clock, self._outcomes.of
        self._run_to(clock.now, unseen)
        clock.now = _instant(start, self.zone)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._runtime.store.close()

    @property
    def now(self) -> str:
        return rfc3339(self._clock.now)

    def run(self, until: str, progress: Progress = unseen) -> Self:
        """Up to and including that time."""
        try:
            end = parse_duration(until).after(self._clock.now, self.zone)
        except (ValueError, OverflowError):
            end = _instant(until, self.zone)
        if end < self._clock.now:
            raise BadInput(f"the simulation is at {self.now}, and can't go back to {rfc3339(end)}")
        self._refuse_too_many(end)
        self._run_to(end, progress)
        return self

    def emit(self, type: str, data: Any = None, *, source: str = "/simulation") -> Self:
        """An outside event, now."""
        self._emitted += 1
        self.expect([{"specversion": "1.0", "id": str(self._emitted), "source": source, "type": type, "data": data}])
        self._run_to(self._clock.now, unseen)
        return self

    def expect(self, events: Iterable[Mapping[str, Any] | bytes], name: str = "events") -> Self:
        """CloudEvents, each to arrive at its `time`, or now if it has none."""
        coming, ours, past = list(self._coming), 0, 0
        for line, given in enumerate(events, 1):
            if not (value := given.strip() if isinstance(given, bytes) else orjson.dumps(given)):
                continue
            try:
                event = decode_event(value := value.removeprefix(b"\xef\xbb\xbf"))
            except Unreadable as error:
                raise BadInput(f"{name}:{line}: {error}") from None
            at = instant_of(event.get("time") or self.now)
            if is_ours(event["type"]) or event["source"].startswith(OUR_SOURCES):
                ours += 1
            elif at < self._clock.now:
                past += 1
            else:
                coming.append((at, value))
        self._coming = deque(sorted(coming, key=itemgetter(0)))
        for count, why in ((ours, "that Tidebell raises itself"), (past, f"from before {self.now}")):
            self._notes += [f"{name}: left out {count:,} {why}"] if count else []
        return self

    def items(
        self, *, state: str | None = None, workflow: str | None = None, range: str | None = None
    ) -> list[api.WorkItem]:
        """The oldest first."""
        items = list(map(reading.summary, self._ledger.rows()))
        for key, wanted in (("state", state), ("workflow", workflow), ("range", range)):
            items = items if wanted is None else [item for item in items if item.get(key) == wanted]
        return items

    def item(self, id: str) -> api.WorkItemDetail:
        """With its steps, their inputs and outputs, and what it waits for."""
        rows = self._ledger.rows_like(id.strip().lower())
        return reading.described(reading.the_one(rows, id), self._ledger, self._filing, _ALL)

    def in_maintenance(self) -> list[str]:
        return sorted(set[str]().union(*self._ledger.holds.values()))

    def timeline(self) -> Iterator[timeline.Moment]:
        return iter(self._timeline.moments)

    def findings(self) -> list[findings.Finding]:
        """Work items that failed, were skipped, overran their window, or wait for what will not come."""
        found = list(self._found)
        for item in self._ledger.live():
            found += findings.found_in(item, self._ledger.history_of(item.number), self._view, self._clock.now)
        return sorted(found, key=attrgetter("at"))

    def notes(self) -> list[str]:
        """About what the simulation was given."""
        unused = [f"outcome {index + 1} applied to no step" for index in self._outcomes.unused()]
        lost = [f"a message was set aside: {letter.reason}" for _, letter in letters_in(self._runtime.log)]
        return self._notes + unused + lost

    def _watch(self, item: WorkItem, history: list[Dated]) -> None:
        self._timeline.note_facts(item, history[-1])
        if item.ended:
            self._found += findings.found_in(item, history, self._view, self._clock.now)

    def _run_to(self, end: float, progress: Progress) -> None:
        clock, coming, began = self._clock, self._coming, self._clock.now
        schedules, work_items = self._loop.services
        with _quiet(), collecting_rarely():
            while True:
                self._runner.finish_due()
                arrived = []
                while coming and coming[0][0] <= clock.now:
                    arrived.append(coming.popleft()[1])
                if arrived:
                    emit(self._runtime, arrived)
                while self._loop.step():
                    pass
                due = min(schedules.due, work_items.due, self._runner.due, coming[0][0] if coming else math.inf)
                if due > end:
                    break
                clock.now = due
                progress("simulating", due - began, end - began)
        clock.now = end

    def _refuse_too_many(self, end: float) -> None:
        left = MAX_OCCURRENCES
        for name in filter(self._view.raises, self._view.names("schedules")):
            schedule = self._view.intended(name)
            for lane in schedule.lanes():
                if (left := left - schedule.count(lane, self._clock.now, end)) < 0:
                    raise BadInput(f"more than {MAX_OCCURRENCES:,} occurrences by {rfc3339(end)}; simulate less time")

    def _read_outcomes(self, given: Any) -> Outcomes:
        if not isinstance(given, str | Path):
            return Outcomes(given, self._view, self._range_of)
        document = read_yaml_file(Path(given))
        try:
            return Outcomes(document.value, self._view, self._range_of)
        except DefinitionError as error:
            raise document.locate(error) from None

    def _range_of(self, number: int) -> str | None:
        return self._ledger.cache.stored[number].item.created.range


def _zone(source: Source) -> ZoneInfo:
    return time_zone(next(filter(None, (zone_of(document.value) for _, document in source.homes.values())), "UTC"))


def _instant(text: str, zone: ZoneInfo) -> float:
    try:
        instant = float(parse_instant(text, zone))
    except ValueError as error:
        raise BadInput(str(error)) from None
    if not 0 <= instant < instant_of("3000-01-01T00:00:00Z"):
        raise BadInput(f"{text!r} is outside the years that can be simulated, 1970 to 2999")
    return instant


@contextmanager
def _quiet() -> Iterator[None]:
    """The services' log lines would tell of things that never happened."""
    before = structlog.get_config()
    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL), cache_logger_on_first_use=False
    )
    try:
        yield
    finally:
        structlog.configure(**before)
