"""The schedule service's shell: loads what each decision needs, and commits what was decided."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from operator import attrgetter

import structlog

from schedule_core import Lane
from tidebell_catalog.catalog import affected_schedules
from tidebell_contracts import commands, events, history, topics
from tidebell_contracts.envelope import wrap
from tidebell_contracts.ids import derive
from tidebell_contracts.schedule_facts import CursorMoved, EndOwed, EndSettled
from tidebell_contracts.times import rfc3339
from tidebell_runtime.log import Message
from tidebell_runtime.messages import command_message, dead_letter
from tidebell_runtime.partitions import SCHEDULED_KEY
from tidebell_runtime.service import Duty, Runtime, Service, answer
from tidebell_runtime.turn import Turn
from tidebell_schedules import lifecycle, requests
from tidebell_schedules.ledger import Ledger, Timer
from tidebell_schedules.raising import Announcement, Raising

logger = structlog.get_logger()

EVENTS_PER_TURN = 5000
LINES_PER_TURN = 20
SET_ASIDE_SECONDS = 60
_IN_ORDER = attrgetter("time", "rank", "range", "schedule", "id")


class ScheduleService(Service):
    NAME = "schedules"
    SOURCE = events.SCHEDULES
    READS = topics.SCHEDULE_COMMANDS
    HISTORY = (topics.SCHEDULE_HISTORY, history.SCHEDULE)
    # On a shared thread this lets it run ahead of the others, so that a burst is raised within its grace.
    BATCH = EVENTS_PER_TURN

    def __init__(self, runtime: Runtime, wake: Callable[[], None]) -> None:
        super().__init__(runtime, wake)
        self.forget()

    def forget(self) -> None:
        # A large apply takes many turns. These are the schedules that have yet to follow it, and whether it edits them.
        self._following = 0
        self._behind: dict[str, bool] = {}

    def duties(self) -> Sequence[Duty]:
        return [self._follow_applies, self._obey, self._raise_due]

    def ledger(self, turn: Turn) -> Ledger:
        return Ledger(turn.transaction)

    def begin(self, turn: Turn) -> None:
        self._ledger = self.ledger(turn)

    def finish(self, turn: Turn) -> None:
        while self.definitions.unreadable:
            turn.messages.append(dead_letter(*self.definitions.unreadable.pop(0), self.SOURCE, turn.now))

    def _follow_applies(self, turn: Turn, limit: int) -> bool:
        if turn.catalog == self.catalog.version:
            return False
        behind = self._schedules_behind(turn)
        self._follow(turn, [name for name, _ in zip(reversed(behind), range(limit), strict=False)])
        if not behind:
            turn.catalog += 1
        return True

    def _schedules_behind(self, turn: Turn) -> dict[str, bool]:
        if self._following != turn.catalog + 1:
            before, after = self.catalog.at(turn.catalog), self.catalog.at(turn.catalog + 1)
            edited, used = affected_schedules(before, after, self.catalog.applies[turn.catalog].apply.entries)
            self._behind = {name: name in edited for name in sorted(edited | used, reverse=True)}
            self._following = turn.catalog + 1
        return self._behind

    def _follow(self, turn: Turn, names: list[str]) -> None:
        raisings = self._load(turn, names, whole=True, version=self._following)
        for name, raising in raisings.items():
            edited = self._behind.pop(name)
            if turn.fault:
                logger.error("schedule_not_updated", schedule=name, apply=self._following, cause=turn.fault)
            else:
                lifecycle.follow_apply(raising, self._following, edited=edited)
        self._commit(turn, raisings.values())

    def _obey(self, turn: Turn, limit: int) -> bool:
        if turn.catalog < self.catalog.version:
            return False
        positions, staged = dict(turn.positions), len(turn.messages)
        if not (records := self.take(turn, limit := min(limit, Service.BATCH))):
            return False
        found = self.commands(turn, records)
        if turn.catalog < self.catalog.version:
            # A command has revealed an apply, which comes first.
            turn.positions, turn.messages[staged:] = positions, []
            return True
        for command_id, command in found:
            if isinstance(command, commands.Await):
                self._note_waits(turn, command)
            elif isinstance(command, commands.ScheduleCommand):
                self._answer(turn, command_id, command)
        return len(records) == limit

    def _note_waits(self, turn: Turn, command: commands.Await) -> None:
        # While the catalog keeps the schedule active no cursor moves, so its thousands of ranges can stay on disk.
        whole = not self.catalog.at(turn.catalog).active(command.schedule)
        raising = self._load(turn, [command.schedule], whole=whole)[command.schedule]
        lifecycle.follow_waits(raising, command)
        self._commit(turn, [raising])

    def _answer(self, turn: Turn, command_id: str, command: commands.ScheduleCommand) -> None:
        name, raised = command.schedule, []
        raising = self._load(turn, [name], whole=not isinstance(command, commands.RunNow))[name]
        if isinstance(command, commands.Backfill):
            raised = self._ledger.raised_between(name, command.first - 1, command.last)
        try:
            message, result = requests.decide(raising, command_id, command, {fact.event_id for fact in raised})
        except commands.Refused as refusal:
            turn.answer(
                name, answer(command_id, command, False, str(refusal), bad_input=isinstance(refusal, requests.Misnamed))
            )
        else:
            self._commit(turn, [raising])
            turn.answer(name, answer(command_id, command, True, message, **result))

    def _raise_due(self, turn: Turn, limit: int) -> bool:
        version = self.catalog.version
        if turn.catalog + 1 < version or turn.horizon < turn.now:
            return False
        due = self._ledger.due(turn.now, limit)
        names = list(dict(due))
        if turn.catalog < version and (late := [name for name in names if name in self._schedules_behind(turn)]):
            self._follow(turn, late)
            return True
        raisings, announced = self._load(turn, names, whole=False, version=version) if due else {}, 0
        for name, timer in due:
            raising = raisings[name]
            raising.state.apply(timer)
            announced -= len(raising.announcements)
            if turn.fault:
                _set_aside(raising, timer, turn.fault)
            elif isinstance(timer, EndOwed):
                raising.close(timer)
            else:
                raising.raise_due(Lane(timer.timetable, timer.range), turn.now)
            if (announced := announced + len(raising.announcements)) > EVENTS_PER_TURN:
                break
        self._commit(turn, raisings.values())
        if (coming := self._ledger.next_due()) is not None:
            turn.due = min(turn.due, coming)
        return turn.due <= turn.now

    def _load(self, turn: Turn, names: list[str], *, whole: bool, version: int = 0) -> dict[str, Raising]:
        states = self._ledger.states(names, whole=whole)
        return {name: Raising(state, self.catalog, version or turn.catalog, turn.now) for name, state in states.items()}

    def _commit(self, turn: Turn, raisings: Collection[Raising]) -> None:
        self._ledger.commit(turn, [(raising.state.name, raising.facts) for raising in raisings if raising.facts])
        announcements = []
        for raising in raisings:
            announcements += raising.announcements
            if raising.reawakened:
                news, news_id = commands.LookAgain(schedule=raising.state.name), derive("enabled", str(turn.sequence))
                turn.messages.append(command_message(news, news_id, self.SOURCE, news.schedule, turn.now))
        if announcements:
            announcements.sort(key=_IN_ORDER)
            turn.messages += map(_message, announcements)
        if announcements and self.TELLS:
            turn.transaction.after_commit.append(partial(_tell, announcements))


def _set_aside(raising: Raising, timer: Timer, fault: str) -> None:
    if isinstance(timer, EndOwed):
        raising.record(EndSettled(timer.timetable, timer.range, timer.window_id))
    else:
        raising.record(CursorMoved(timer.timetable, timer.range, raising.now, int(raising.now) + SET_ASIDE_SECONDS))
    first = timer.end if isinstance(timer, EndOwed) else timer.due or raising.now
    raising.miss(Lane(timer.timetable, timer.range), first, raising.now + SET_ASIDE_SECONDS, 1, fault)


def _message(event: Announcement) -> Message:
    key = f"{event.schedule}/{event.range}" if event.range else event.schedule
    content = wrap(event.type, event.id, events.SCHEDULES, key, rfc3339(event.time), event.data)
    content["tidebellcatalog"] = event.catalog
    if event.workflow is not None:
        content["tidebellworkflow"] = event.workflow
    return Message(topics.EVENTS, SCHEDULED_KEY + key, content, content)


def _tell(announcements: list[Announcement]) -> None:
    """A burst gets one line, since the history has the rest."""
    if len(announcements) > LINES_PER_TURN:
        logger.info("events_raised", count=len(announcements))
        return
    for event in announcements:
        where = {"schedule": event.schedule} | ({"range": event.range} if event.range else {})
        if event.type == events.MISSED:
            logger.warning("occurrences_missed", **where, count=event.data["count"], reason=event.data["reason"])
        else:
            logger.info("event_raised", **where, event_type=event.data.get("event_type", event.type))
