"""One transaction of one service: its state changes, its outgoing messages and its positions commit together."""

import math
from collections.abc import Sequence
from typing import Any

import orjson

from tidebell_contracts.envelope import encode
from tidebell_contracts.history import Answered
from tidebell_contracts.times import rfc3339
from tidebell_runtime import tables
from tidebell_runtime.clock import Clock
from tidebell_runtime.log import Log, Message, Positions
from tidebell_runtime.store import Row, Transaction

RECORD_BYTES = 2 * 1024 * 1024
HEARTBEAT_SECONDS = 10


class Turn:
    """Replicas of a service take turns on one row's lock, so each turn sees all that the ones before it did."""

    def __init__(
        self, transaction: Transaction, service: str, now: float, sequence: int, catalog: int, positions: dict[int, int]
    ) -> None:
        self.transaction = transaction
        self.service = service
        self.sequence = sequence
        self.catalog = catalog
        self.positions = positions
        self.now = now
        self.horizon = now
        """How far the commands have been read, by the log's clock. Earlier than now while there is a backlog."""
        self.matched_until: float | None = None
        """How far the matcher has read, once some wait has asked."""
        self.due = math.inf
        """When the service next has something to do."""
        self.fault: str | None = None
        """Set when a duty's first input broke the turn before, so that the duty sets that input aside."""
        self.messages: list[Message] = []
        self._records: list[tuple[str, dict[str, Any]]] = []
        self._found: tuple[int, int, str] | None = None

    @classmethod
    def take(cls, transaction: Transaction, service: str, clock: Clock, *, shared: bool) -> "Turn":
        sql = "SELECT sequence, catalog, positions, taken_at FROM turns WHERE service = ?"
        [(sequence, catalog, positions, taken_at)] = transaction.run(sql + " FOR UPDATE" * shared, service)
        turn = cls(transaction, service, clock(), sequence, catalog, positions_in(positions))
        if abs(turn.now - taken_at) < HEARTBEAT_SECONDS:
            turn._found = sequence, catalog, positions
        return turn

    def record(self, subject: str, facts: Sequence[Any]) -> list[tuple[int, bytes]]:
        """Adds the facts to the history. Gives the sequence number and the JSON of each record that they fill."""
        text = orjson.dumps(facts)
        if len(text) > RECORD_BYTES and (half := len(facts) // 2):
            return self.record(subject, facts[:half]) + self.record(subject, facts[half:])
        self.sequence += 1
        self._records.append((subject, {"sequence": self.sequence, "at": self.now, "facts": orjson.Fragment(text)}))
        return [(self.sequence, text)]

    def answer(self, subject: str, answer: Answered) -> None:
        self.record(subject, [answer])
        self.transaction.insert(tables.answers, [answer_row(self.service, self.now, subject, answer)])

    def history(self, topic: str, kind: str, source: str) -> list[Message]:
        if self._records:
            self._records[-1][1].update(positions={str(p): o for p, o in self.positions.items()}, catalog=self.catalog)
        time = rfc3339(self.now)
        return [
            Message(topic, subject, encode(kind, f"history-{data['sequence']}", source, subject, time, data))
            for subject, data in self._records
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
    return answer.command_id, service, at, subject, orjson.dumps(answer).decode()
