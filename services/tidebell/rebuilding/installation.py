"""Rebuilds an installation, once it is sure that no service is at work and that the log holds everything."""

import sqlite3
import time
from contextlib import nullcontext
from typing import TYPE_CHECKING, NoReturn, cast

from tidebell import wiring
from tidebell.data_folder import DataFolder
from tidebell.errors import BadInput, TidebellError
from tidebell.progress import Progress, unseen
from tidebell.rebuilding.guard import adopt_topics
from tidebell.rebuilding.tables import rebuild_tables
from tidebell_runtime.log import Unreachable
from tidebell_runtime.service import POLL_SECONDS, Runtime
from tidebell_runtime.store import Unavailable

if TYPE_CHECKING:
    from tidebell_runtime.kafka import KafkaLog


def rebuild(environment: wiring.Environment, progress: Progress = unseen) -> dict[str, int]:
    cluster, folder = wiring.is_cluster(environment), DataFolder(environment)
    if not cluster and not folder.has_data():
        raise BadInput(f"there is no log in {folder.path}; TIDEBELL_DATA names another folder")
    try:
        with (
            nullcontext() if cluster else folder.locked(),
            wiring.open_runtime(environment, waiting=_give_up, rebuilding=True) as runtime,
        ):
            if cluster:
                _refuse_live_services(runtime)
                _drain_outboxes(runtime)
            folded = rebuild_tables(runtime, progress)
            if cluster:
                adopt_topics(runtime.store, cast("KafkaLog", runtime.log).topic_ids())
            return folded
    except (Unavailable, Unreachable) as error:
        _give_up(str(error))
    except sqlite3.DatabaseError as error:
        _give_up(f"{folder.database} is damaged ({error}); restore it from a backup")


def _give_up(cause: str) -> NoReturn:
    raise TidebellError(f"{cause}. No table was changed")


def _refuse_live_services(runtime: Runtime) -> None:
    """Every turn locks its service's row, which sets `xmax`. A heartbeat would take half a minute to go stale."""

    def lockers() -> set[tuple[str, ...]]:
        with runtime.store.reading() as transaction:
            return set(map(tuple, transaction.run("SELECT service, xmax::text, taken_at FROM turns")))

    before = lockers()
    time.sleep(3 * POLL_SECONDS)
    if live := sorted(row[0] for row in lockers() - before):
        raise TidebellError(f"still running: {', '.join(live)}. Stop every service first")


def _drain_outboxes(runtime: Runtime) -> None:
    with runtime.store.reading() as transaction:
        senders = transaction.run("SELECT DISTINCT sender FROM outbox")
    for (sender,) in senders:
        cast("KafkaLog", runtime.log).drain(sender)
