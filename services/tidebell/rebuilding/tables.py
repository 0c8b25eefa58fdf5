"""Folds the log into the tables, in one transaction: a refusal or an interruption leaves them as they were."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import orjson
import sqlalchemy as sa

from tidebell.migrations import metadata
from tidebell.progress import Progress, unseen
from tidebell.rebuilding.commands import Matches
from tidebell.rebuilding.guard import HISTORY_OF
from tidebell.rebuilding.history import DamagedLog, in_sequence
from tidebell_contracts import topics
from tidebell_contracts.history import Answered
from tidebell_runtime import tables
from tidebell_runtime.log import Log
from tidebell_runtime.service import Runtime
from tidebell_runtime.store import Row, Transaction
from tidebell_runtime.turn import answer_row
from tidebell_schedules import rebuild as schedules
from tidebell_schedules import tables as schedule_tables
from tidebell_work_items import rebuild as work_items
from tidebell_work_items import tables as work_item_tables
from tidebell_work_items.kept_events import KeptEvents

T = TypeVar("T")
Fold = Callable[[Transaction, list[tuple[str, int, float, bytes]]], list[tuple[str, float, Answered]]]
"""Writes records (subject, sequence, time, facts) to a service's tables, and gives the answers among them."""

CHUNK_RECORDS = 1000
CHUNK_BYTES = 4 << 20

FOLDED = [
    tables.answers,
    *(it for owner in (schedule_tables, work_item_tables) for it in vars(owner).values() if isinstance(it, sa.Table)),
]
_COMMANDS_OF = {"schedules": topics.SCHEDULE_COMMANDS, "work-items": topics.WORK_ITEM_COMMANDS}
_NEEDED = (topics.DEFINITIONS, *HISTORY_OF.values(), *_COMMANDS_OF.values())


@dataclass
class Reached:
    """A service's row in `turns`."""

    sequence: int = 0
    catalog: int = 0
    positions: dict[int, int] = field(default_factory=dict)

    def row(self, service: str) -> Row:
        positions = orjson.dumps(self.positions, option=orjson.OPT_NON_STR_KEYS).decode()
        return service, self.sequence, self.catalog, positions, 0


def rebuild_tables(runtime: Runtime, progress: Progress = unseen) -> dict[str, int]:
    """Gives how much was folded."""
    store, log, catalog = runtime.store, runtime.log, runtime.definitions.catch_up()
    for topic in _NEEDED:
        if lost := sum(log.heads(topic).values()):
            raise DamagedLog(f"{topic} has lost its head, the first {lost:,} records")
    metadata.create_all(store.engine)
    with store.writing() as transaction:
        known = _empty(transaction, shared=store.shared)
        folds: dict[str, Fold] = {"schedules": schedules.fold, "work-items": work_items.Folding().fold}
        reached = {name: _fold_history(transaction, log, name, fold, progress) for name, fold in folds.items()}
        for name, turn in reached.items():
            if turn.sequence < known.get(name, 0):
                ends = f"ends at record {turn.sequence:,}, and the tables have reached {known[name]:,}"
                raise DamagedLog(f"{HISTORY_OF[name]} {ends}")
            if turn.catalog > catalog.version:
                raise DamagedLog(f"{topics.DEFINITIONS} has a gap: apply {catalog.version + 1} is missing")
        for name, topic in _COMMANDS_OF.items():
            for partition, position in reached[name].positions.items():
                if not _holds(log, topic, partition, position - 1):
                    raise DamagedLog(f"{topic} lacks commands that were carried out, in partition {partition}")
        matches, positions, events = Matches(log), reached["work-items"].positions, 0
        for commands in _chunks(matches.taken(positions), lambda _: 0):
            events += len(KeptEvents(transaction, work_item_tables.OLD).keep(commands, catalog))
            progress("events", events, sum(positions.values()))
        work_items.nudge_all_in_doubt(transaction)
        # In a cluster the consumer group says how far the matcher is; its commands may have reached Kafka out of order.
        if not store.shared:
            reached["matcher"] = Reached(positions=matches.matched)
        transaction.insert(tables.turns, [turn.row(name) for name, turn in reached.items()], replace=True)
        return {
            "applies": catalog.version,
            "history_records": sum(turn.sequence for turn in reached.values()),
            "events": events,
            "work_items": transaction.one("SELECT count(*) FROM work_items"),
        }


def _empty(transaction: Transaction, *, shared: bool) -> dict[str, int]:
    """Gives how far each service's history had come in the tables."""
    if shared:
        transaction.run("SET LOCAL idle_in_transaction_session_timeout = '2min'")
        # A service that starts meanwhile waits here, and so does a second rebuild.
        transaction.run("LOCK TABLE turns IN EXCLUSIVE MODE")
    else:
        for (name,) in transaction.run("SELECT topic FROM log GROUP BY topic HAVING sum(count) < max(number + count)"):
            if name.startswith(_NEEDED):
                raise DamagedLog(f"{name} has a gap")
    for table in FOLDED:
        transaction.run(f"{'TRUNCATE' if shared else 'DELETE FROM'} {table.name}")
    return {row[0]: row[1] for row in transaction.run("SELECT service, sequence FROM turns")}


def _holds(log: Log, topic: str, partition: int, offset: int) -> bool:
    return log.lag(topic, {partition: offset}) > log.lag(topic, {partition: offset + 1})


def _fold_history(transaction: Transaction, log: Log, service: str, fold: Fold, progress: Progress) -> Reached:
    topic, reached = HISTORY_OF[service], Reached()
    total = log.lag(topic, {})
    for chunk in _chunks(in_sequence(topic, log.read(topic, {})), lambda entry: len(entry.facts)):
        try:
            answers = fold(transaction, [entry[:4] for entry in chunk])
        except (ValueError, LookupError) as error:
            where = f"from {chunk[0].sequence:,} to {chunk[-1].sequence:,}"
            raise DamagedLog(f"one of the records {where} of {topic} makes no sense ({error!r:.200})") from None
        transaction.insert(tables.answers, [answer_row(service, at, to, it) for to, at, it in answers])
        reached.sequence = chunk[-1].sequence
        if last := next((entry for entry in reversed(chunk) if entry.positions is not None), None):
            reached.catalog = last.catalog or 0
            reached.positions = {int(partition): offset for partition, offset in (last.positions or {}).items()}
        progress(f"history of {service}", reached.sequence, total)
    return reached


def _chunks(values: Iterable[T], size: Callable[[T], int]) -> Iterator[list[T]]:
    chunk, filled = [], 0
    for value in values:
        chunk.append(value)
        if (filled := filled + size(value)) > CHUNK_BYTES or len(chunk) == CHUNK_RECORDS:
            yield chunk
            chunk, filled = [], 0
    if chunk:
        yield chunk
