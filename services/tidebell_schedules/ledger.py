"""Writes a schedule's facts to the tables, and reads its state back."""

from collections.abc import Iterable, Sequence

from msgspec.json import Decoder

from tidebell_contracts.schedule_facts import (
    CursorMoved,
    EndOwed,
    EndSettled,
    NotRaised,
    Raised,
    ScheduleFact,
    Status,
    StatusChanged,
)
from tidebell_contracts.structs import to_json
from tidebell_runtime.store import Row, Transaction
from tidebell_runtime.turn import Turn
from tidebell_schedules import tables
from tidebell_schedules.state import ScheduleState

FACTS_A_RECORD = 1000

Timer = CursorMoved | EndOwed

_STATUS, _RAISED = Decoder(Status), Decoder(Raised)
_TIMER: Decoder[Timer] = Decoder(Timer)


class Ledger:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    def commit(self, turn: Turn, decided: Iterable[tuple[str, Sequence[ScheduleFact]]]) -> None:
        """Each is a schedule's name and its new facts."""
        parts = [
            (name, it[at : at + FACTS_A_RECORD]) for name, it in decided for at in range(0, len(it), FACTS_A_RECORD)
        ]
        self.write([(name, turn.record(name, facts)[0][1], facts) for name, facts in parts])

    def write(self, records: Iterable[tuple[str, int, Sequence[ScheduleFact]]]) -> None:
        """Each record is a schedule's name, the record's sequence number and its facts."""
        statuses: dict[str, Row] = {}
        timers: dict[tuple[str, str, str, str], Row | None] = {}
        history: list[Row] = []
        for name, sequence, facts in records:
            for place, fact in enumerate(facts):
                kind, text = fact.__struct_config__.tag, to_json(fact).decode()
                match fact:
                    case Raised():
                        history.append((name, kind, fact.time, sequence, place, text))
                    case CursorMoved():
                        key = (name, fact.timetable, fact.range, "")
                        timers[key] = None if fact.due is None else (*key, 1, fact.due, text)
                    case EndOwed():
                        key = (name, fact.timetable, fact.range, fact.window_id)
                        timers[key] = (*key, 0, None if fact.held else fact.end, text)
                    case EndSettled():
                        timers[name, fact.timetable, fact.range, fact.window_id] = None
                    case NotRaised():
                        history.append((name, kind, fact.last, sequence, place, text))
                    case StatusChanged():
                        statuses[name] = (name, to_json(fact.status).decode())
                        if set(fact.changes) - {"awaited", "released", "dropped"}:
                            history.append((name, kind, fact.at, sequence, place, text))
        self._transaction.insert(tables.schedules, list(statuses.values()), replace=True)
        self._transaction.insert(tables.timers, [row for row in timers.values() if row], replace=True)
        self._transaction.delete(tables.timers, [key for key, row in timers.items() if row is None])
        self._transaction.insert(tables.schedule_history, history)

    def states(self, names: list[str], *, whole: bool) -> dict[str, ScheduleState]:
        """Unless `whole`, with no cursors or ends."""
        found = {name: ScheduleState(name) for name in names}
        for name, status in self._transaction.run("SELECT name, status FROM schedules WHERE name IN (*)", names):
            found[name].status = _STATUS.decode(status)
        if whole:
            sql = "SELECT schedule, fact FROM timers WHERE schedule IN (*)"
            for name, timer in _timers(self._transaction.run(sql, names)):
                found[name].apply(timer)
        return found

    def due(self, until: float, limit: int) -> list[tuple[str, Timer]]:
        sql = "SELECT schedule, fact FROM timers WHERE due <= ? ORDER BY due, is_cursor, time_range LIMIT ?"
        return _timers(self._transaction.run(sql, until, limit))

    def next_due(self) -> float | None:
        due: float | None = self._transaction.one("SELECT min(due) FROM timers")
        return due

    def raised_between(self, name: str, first: float, last: float) -> list[Raised]:
        sql = "SELECT fact FROM schedule_history WHERE schedule = ? AND kind = 'raised' AND time BETWEEN ? AND ?"
        return [_RAISED.decode(fact) for (fact,) in self._transaction.run(sql, name, first, last)]


def _timers(rows: list[Row]) -> list[tuple[str, Timer]]:
    return [(name, _TIMER.decode(fact)) for name, fact in rows]
