"""Keeps services off tables that are behind their log, on which they would do finished work again."""

from tidebell.errors import TidebellError
from tidebell.rebuilding.history import newest_sequence
from tidebell_contracts import topics
from tidebell_runtime.log import Log
from tidebell_runtime.store import Store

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
