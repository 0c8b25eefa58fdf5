"""One transaction of one service: its state changes, its outgoing messages and its positions commit together."""

import math
from collections.abc import Sequence
from typing import Any

import orjson
from msgspec import Raw, Struct, field

from tidebell_contracts.envelope import encode, wrap
from tidebell_contracts.history import Answered
from tidebell_contracts.structs import to_json
from tidebell_contracts.times import rfc3339
from tidebell_runtime import tables
from tidebell_runtime.clock import Clock
from tidebell_runtime.log import Log, Message, Positions
from tidebell_runtime.store import Row, Transaction

RECORD_BYTES = 2 * 1024 * 1024
HEARTBEAT_SECONDS = 10

Recorded = tuple[str, int, bytes, Sequence[Any]]
"""A subject, a sequence number, and some facts as JSON and as objects."""


class Turn(Struct, eq=False):
    """Replicas of a service take turns on one row's lock, so each turn sees all that the ones before it did."""

    transaction: Transaction
    service: str
    sequence: int
    catalog: int
    positions: dict[int, int]
    now: float
    horizon: float
    """How far the commands have been read, by the log's clock. Earlier than now while there is a backlog."""
    matched_until: float | None = None
    """How far the matcher has read, once some wait has asked."""
    due: float = math.inf
    """When the service next has something to do."""
    fault: str | None = None
    """Set when a duty's first input broke the turn before, so that the duty sets that input aside."""
    messages: list[Message] = field(default_factory=list)
    _records: list[Recorded] = field(default_factory=list)
    _answers: list[tuple[str, Answered]] = field(default_factory=list)
    _found: tuple[int, int, str] | None = None

    @classmethod
    def take(cls, transaction: Transaction, service: str, clock: Clock, *, shared: bool) -> "Turn":
        sql = "SELECT sequence, catalog, positions, taken_at FROM turns WHERE service = ?"
        [(sequence, catalog, positions, taken_at)] = transaction.run(sql + " FOR UPDATE" * shared, service)
        turn = cls(transaction, service, sequence, catalog, positions_in(positions), now := clock(), now)
        if abs(turn.now - taken_at) < HEARTBEAT_SECONDS:
            turn._found = sequence, catalog, positions
        return turn

    def record(self, subject: str, facts: Sequence[Any]) -> list[Recorded]:
        """Adds the facts to the history. Gives the records that they fill."""
        if len(text := to_json(facts)) > RECORD_BYTES and (half := len(facts) // 2):
            return self.record(subject, facts[:half]) + self.record(subject, facts[half:])
        self.sequence += 1
        self._records.append(record := (subject, self.sequence, text, facts))
        return [record]

    def answer(self, subject: str, answer: Answered) -> None:
        self._answers.append((subject, answer))
        self.transaction.insert(tables.answers, [answer_row(self.service, self.now, subject, answer)])

    def history(self, topic: str, kind: str, source: str) -> list[Message]:
        # After their effects, so that a log that ends within a turn never holds an answer alone.
        for subject, answer in self._answers:
            self.record(subject, [answer])
        if not self._records:
            return []
        # A turn's messages differ in four places only, so the rest is encoded once.
        number, text = Raw(b"%d"), Raw(b"%b")
        data = {"sequence": number, "at": self.now, "facts": text}
        form = to_json(wrap(kind, "history-%d", source, "", rfc3339(self.now), data) | {"subject": text})
        messages = [Message(topic, to, form % (n, to_json(to), n, facts)) for to, n, facts, _ in self._records[:-1]]
        subject, n, facts, _ = self._records[-1]
        data |= {"sequence": n, "facts": Raw(facts), "catalog": self.catalog}
        data["positions"] = {str(partition): offset for partition, offset in self.positions.items()}
        return [
            *messages,
            Message(topic, subject, encode(kind, f"history-{n}", source, subject, rfc3339(self.now), data)),
        ]

    def save(self) -> None:
        state = (self.sequence, self.catalog, orjson.dumps(self.positions, option=orjson.OPT_NON_STR_KEYS).decode())
        if state != self._found:
            sql = "UPDATE turns SET sequence = ?, catalog = ?, positions = ?, taken_at = ? WHERE service = ?"
            self.transaction.run(sql, *state, self.now, self.service)


def positions_in(text: str) -> dict[int, int]:
    return {int(partition): offset for partition, offset in orjson.loads(text).items()}


def matcher_positions(log: Log, transaction: Transaction) -> Positions:
    return log.matcher_positions() or positions_in(
        transaction.one("SELECT positions FROM turns WHERE service = 'matcher'")
    )


def answer_row(service: str, at: float, subject: str, answer: Answered) -> Row:
    return answer.command_id, service, at, subject, to_json(answer).decode()
