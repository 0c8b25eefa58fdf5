"""The shell that the services share: take a turn, read commands, and keep one bad input from stopping the rest."""

import math
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import structlog

from tidebell_contracts import envelope, topics
from tidebell_contracts.commands import Command, Request, read_command
from tidebell_contracts.history import Answered
from tidebell_runtime.clock import Clock
from tidebell_runtime.definitions import Definitions
from tidebell_runtime.log import Log, Record, Unreachable
from tidebell_runtime.messages import dead_letter
from tidebell_runtime.partitions import is_full, read_up_to
from tidebell_runtime.store import Store, Unavailable
from tidebell_runtime.turn import HEARTBEAT_SECONDS, Turn, matcher_positions

logger = structlog.get_logger()

# How soon a replica takes over the timers and steps of one that died.
POLL_SECONDS = 0.5

Duty = Callable[[Turn, int], bool]
"""Handles up to so many inputs of one kind, and says whether more are ready."""


class Runtime(NamedTuple):
    store: Store
    log: Log
    definitions: Definitions
    clock: Clock


class Service:
    NAME: ClassVar[str]
    SOURCE: ClassVar[str]
    READS: ClassVar[str]
    HISTORY: ClassVar[tuple[str, str] | None] = None
    """Its topic, and the type of its messages."""
    BATCH: ClassVar[int] = 500
    TELLS: ClassVar[bool] = True
    """Whether it writes a log line for what it does."""

    def __init__(self, runtime: Runtime, wake: Callable[[], None]) -> None:
        self.store, self.log, self.definitions, self.clock = runtime
        self.catalog = self.definitions.catalog
        self.wanted = True
        self.due = math.inf
        self._wake = wake
        self._inbox = self.log.follow(self.READS, self.want)
        # A feed from Kafka would fetch every event; one from a table costs nothing until it is asked.
        self._events = None if self.store.shared else self.log.follow(topics.EVENTS, lambda: None)
        self._applies = self.definitions.follow(self.want)
        self._reading_backlog_until: float | None = self.clock()
        if self.HISTORY:
            # Starts the relay, for whatever a replica that died has left in the outbox.
            self.log.when_published(self.NAME, self.want)

    def duties(self) -> Sequence[Duty]:
        raise NotImplementedError

    def begin(self, turn: Turn) -> None:
        """Before the duties."""

    def finish(self, turn: Turn) -> None:
        """After the duties, within the transaction."""

    def forget(self) -> None:
        """A turn failed, so whatever is in memory may be ahead of the tables."""

    def drain(self) -> None:
        """Start no more work that a stop would interrupt."""

    @property
    def busy(self) -> bool:
        return False

    def close(self) -> None:
        """After the last turn."""

    def want(self) -> None:
        self.wanted = True
        self._wake()

    def take_turn(self) -> None:
        self.wanted = False
        if self._try(self.duties(), self.BATCH)[1] is None:
            return
        for duty in self.duties():
            for _ in range(self.BATCH):
                more, error = self._try([duty], 1)
                if error and (error := self._try([duty], 1, f"{type(error).__name__}: {error}"[:500])[1]):
                    raise error
                if not more:
                    break
        self.wanted = True

    def work(self, turn: Turn, duties: Sequence[Duty], limit: int) -> bool:
        """True if more is ready."""
        self.begin(turn)
        more = False
        for duty in duties:
            more |= duty(turn, limit)
        self.finish(turn)
        return more

    def take(self, turn: Turn, limit: int) -> list[Record]:
        """The next records of the service's topic. The turn's positions move past them."""
        records = self._inbox.take(turn.transaction, turn.positions, limit)
        if not records and self._reading_backlog_until is None:
            return records
        for record in records:
            turn.positions[record.partition] = record.offset + 1
        # At start a feed may not have fetched anything yet, and timers must not overtake what waits in it.
        if (until := self._reading_backlog_until) is not None and (
            read_up_to(records) >= until or not self.log.lag(self.READS, turn.positions)
        ):
            self._reading_backlog_until = None
        if is_full(records, limit) or self._reading_backlog_until is not None:
            turn.horizon = min(turn.now, read_up_to(records))
            turn.due = min(turn.due, turn.now + (0 if records else 0.05))
        if turn.fault:
            turn.messages += [dead_letter(record, turn.fault, self.SOURCE, turn.now) for record in records]
            return []
        return records

    def matched_until(self, turn: Turn) -> float:
        """When the log took the oldest event that the matcher has yet to read."""
        if turn.matched_until is None:
            turn.matched_until = self._first_unmatched(turn)
        return turn.matched_until

    def _first_unmatched(self, turn: Turn) -> float:
        positions = matcher_positions(self.log, turn.transaction)
        if not self.log.lag(topics.EVENTS, positions):
            return math.inf
        unread = (
            self._events.take(turn.transaction, positions, 1)
            if self._events
            else self.log.read(topics.EVENTS, positions)
        )
        return min((record.time for record in islice(unread, self.BATCH)), default=math.inf)

    def commands(self, turn: Turn, records: list[Record]) -> list[tuple[str, Command]]:
        """With their ids, leaving out the unreadable ones and the requests that were answered before."""
        found: dict[str, Command] = {}
        for record in records:
            try:
                command_id, command = record.content or read_command(record.value, self.READS)
                if not self.definitions.has(version := getattr(command, "catalog", 0)):
                    raise envelope.Unreadable(f"it names apply {version}, which the log does not hold")
                found.setdefault(command_id, command)
            except envelope.Unreadable as error:
                turn.messages.append(dead_letter(record, str(error), self.SOURCE, turn.now))
        if requests := [command_id for command_id, command in found.items() if isinstance(command, Request)]:
            for (answered,) in turn.transaction.run("SELECT command_id FROM answers WHERE command_id IN (*)", requests):
                del found[answered]
        return list(found.items())

    def _try(self, duties: Sequence[Duty], limit: int, fault: str | None = None) -> tuple[bool, Exception | None]:
        try:
            return self._turn(duties, limit, fault), None
        except Exception as error:
            self.forget()
            if isinstance(error, Unavailable | Unreachable):
                raise
            logger.exception("turn_failed", service=self.NAME)
            return True, error

    def _turn(self, duties: Sequence[Duty], limit: int, fault: str | None) -> bool:
        with self.store.writing() as transaction:
            turn = Turn.take(transaction, self.NAME, self.clock, shared=self.store.shared)
            turn.fault = fault
            self.definitions.poll(self._applies, transaction)
            if not self.definitions.has(turn.catalog):
                raise Unreachable(f"the tables follow apply {turn.catalog}, which this log does not hold")
            more = self.work(turn, duties, limit)
            if self.HISTORY:
                turn.messages += turn.history(*self.HISTORY, self.SOURCE)
            self.log.stage(transaction, self.NAME, turn.messages)
            turn.save()
        self.due = min(turn.due, turn.now + (POLL_SECONDS if self.store.shared else HEARTBEAT_SECONDS))
        if more:
            self.wanted = True
        return more


def answer(command_id: str, request: Request, accepted: bool, message: str, **result: Any) -> Answered:
    return Answered(command_id, request.TYPE, request.actor, request.reason, accepted, message, result)
