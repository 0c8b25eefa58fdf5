"""Keeps services off tables that do not fit their log, on which they would repeat work or skip it."""

from typing import TYPE_CHECKING

from tidebell.errors import TidebellError
from tidebell.rebuilding.history import newest_sequence
from tidebell_contracts import topics
from tidebell_runtime import tables
from tidebell_runtime.log import Log
from tidebell_runtime.store import Store, Transaction

if TYPE_CHECKING:
    from tidebell_runtime.kafka import KafkaLog

HISTORY_OF = {"schedules": topics.SCHEDULE_HISTORY, "work-items": topics.WORK_ITEM_HISTORY}


def refuse_tables_behind(store: Store, log: Log) -> None:
    for service, topic in HISTORY_OF.items():
        # The log is asked first: a record is committed to the tables before it is published.
        logged = newest_sequence(log, topic)
        with store.reading() as transaction:
            known = transaction.one("SELECT sequence FROM turns WHERE service = ?", service) or 0
        if known < logged:
            raise TidebellError(
                f"{topic} has reached record {logged:,}, and the tables in {store.name} only {known:,}: "
                "the database is new, or an old copy. Stop every service and run `tidebell rebuild`"
            )


def refuse_other_topics(store: Store, log: "KafkaLog") -> None:
    from tidebell_runtime.kafka.admin import made_again

    ids = log.topic_ids()
    with store.writing() as transaction:
        if changed := _replace_ids(transaction, ids):
            raise TidebellError(made_again(changed[0]))  # This rolls back, so the old ids stay.


def adopt_topics(store: Store, ids: dict[str, str]) -> None:
    with store.writing() as transaction:
        if topics.EVENTS in _replace_ids(transaction, ids):
            transaction.run("UPDATE turns SET positions = '{}' WHERE service = 'matcher'")


def _replace_ids(transaction: Transaction, ids: dict[str, str]) -> list[str]:
    """Gives the topics that had another id."""
    changed = [topic for topic, known in transaction.run("SELECT topic, id FROM topic_ids") if ids[topic] != known]
    transaction.insert(tables.topic_ids, sorted(ids.items()), replace=True)
    return changed
