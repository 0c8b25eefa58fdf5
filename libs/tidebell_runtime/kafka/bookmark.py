"""A copy of the matcher group's offsets in the `turns` table, because Kafka forgets an idle group's after a week."""

from contextlib import suppress

import orjson
import structlog

from tidebell_contracts.topics import EVENTS
from tidebell_runtime.kafka.admin import Admin
from tidebell_runtime.kafka.reader import Reader
from tidebell_runtime.store import Store, Unavailable
from tidebell_runtime.turn import positions_in

logger = structlog.get_logger()


def resume(admin: Admin, reader: Reader, store: Store) -> None:
    """Before the matcher joins its group. Matching years of events again would start pruned work items again."""
    if not (positions := admin.matcher_positions()):
        with store.reading() as transaction:
            text = transaction.one("SELECT positions FROM turns WHERE service = 'matcher'") or "{}"
        if positions := positions_in(text):
            logger.warning("matcher_offsets_restored", positions=positions)
            admin.set_matcher_positions(positions)
    for partition, head in reader.heads(EVENTS).items():
        if lost := max(0, head - positions.get(partition, head)):
            logger.error("matcher_events_lost", partition=partition, count=lost, cause="deleted before being matched")


def save(admin: Admin, store: Store) -> None:
    if positions := admin.matcher_positions():
        text = orjson.dumps(dict(positions), option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SORT_KEYS).decode()
        with suppress(Unavailable), store.writing() as transaction:  # Matching goes on without the database.
            transaction.run("UPDATE turns SET positions = ? WHERE service = 'matcher' AND positions <> ?", text, text)
