"""The one place that chooses the log and the store, and puts the services on them."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import sqlalchemy as sa
import structlog

from tidebell.data_folder import DataFolder
from tidebell.errors import BadInput, TidebellError
from tidebell.migrations import add_turns, migrate
from tidebell.rebuilding.guard import refuse_other_topics, refuse_tables_behind
from tidebell_matcher.service import MatcherService
from tidebell_runtime.clock import Clock, wall_clock
from tidebell_runtime.definitions import Definitions
from tidebell_runtime.log import Log, Unreachable
from tidebell_runtime.loop import Maker
from tidebell_runtime.service import Runtime
from tidebell_runtime.sqlite_log import SqliteLog
from tidebell_runtime.store import Store, Unavailable
from tidebell_schedules.service import ScheduleService
from tidebell_work_items.service import WorkItemService
from tidebell_work_items.settings import Settings

if TYPE_CHECKING:
    from tidebell_runtime.kafka import KafkaSettings

T = TypeVar("T")
Environment = Mapping[str, str]

logger = structlog.get_logger()


def is_cluster(environment: Environment) -> bool:
    kafka, database = environment.get("TIDEBELL_KAFKA"), environment.get("TIDEBELL_DATABASE")
    if bool(kafka) != bool(database):
        raise BadInput("the cluster mode needs both TIDEBELL_KAFKA and TIDEBELL_DATABASE; the embedded mode, neither")
    return bool(kafka)


def kafka_settings(environment: Environment) -> "KafkaSettings":
    try:
        from tidebell_runtime.kafka import KafkaSettings
    except ImportError as error:
        raise TidebellError(f"the cluster mode needs {error.name}; install Tidebell with its cluster extra") from None
    return _settings(KafkaSettings.from_environment, environment)


def makers(environment: Environment) -> dict[str, Maker]:
    work_items = partial(WorkItemService, settings=_settings(Settings.from_environment, environment))
    return {"schedules": ScheduleService, "matcher": MatcherService, "work-items": work_items}


@contextmanager
def open_runtime(
    environment: Environment,
    clock: Clock = wall_clock,
    waiting: Callable[[str], None] = lambda _: None,
    *,
    rebuilding: bool = False,
) -> Iterator[Runtime]:
    """Waits for a Kafka or a database that is away, telling `waiting` which. The caller locks the data folder."""
    with ExitStack() as stack:
        log: Log
        if is_cluster(environment):
            settings = kafka_settings(environment)
            from tidebell_runtime.kafka import KafkaLog

            store = stack.enter_context(closing(_postgres(environment["TIDEBELL_DATABASE"])))
            log = kafka = stack.enter_context(closing(KafkaLog(settings, store)))
            _persist(partial(migrate, store), waiting)
            _persist(partial(_settings, lambda _: kafka.prepare(), environment), waiting)
            if not rebuilding:
                _persist(partial(refuse_other_topics, store, kafka), waiting)
        else:
            store = stack.enter_context(closing(Store.sqlite(DataFolder(environment).database)))
            try:
                migrate(store)
            except (sqlite3.DatabaseError, sa.exc.DatabaseError) as error:
                raise TidebellError(f"{store.name} can't be opened: {getattr(error, 'orig', error)}") from None
            log = stack.enter_context(closing(SqliteLog(store, clock)))
        if not rebuilding:
            # In this order: with no `turns` rows, a replica that outlived its database can't run everything again.
            _persist(partial(refuse_tables_behind, store, log), waiting)
            _persist(partial(add_turns, store), waiting)
        definitions = Definitions(log)
        _persist(definitions.catch_up, waiting)
        yield Runtime(store, log, definitions, clock)


def _postgres(url: str) -> Store:
    if not url.startswith("postgres"):
        raise BadInput("TIDEBELL_DATABASE must be a PostgreSQL URL, such as postgresql://user@host/tidebell")
    try:
        return Store.postgres(url)
    except (sa.exc.ArgumentError, ValueError):
        raise BadInput("TIDEBELL_DATABASE is not a URL; percent-encode any @ or / in its password") from None


def _settings(read: Callable[[Environment], T], environment: Environment) -> T:
    try:
        return read(environment)
    except ValueError as error:
        raise BadInput(str(error)) from None


def _persist(attempt: Callable[[], object], waiting: Callable[[str], None]) -> None:
    pause = 0.25
    while True:
        try:
            attempt()
        except (Unavailable, Unreachable) as error:
            logger.warning("retrying", cause=str(error))
            waiting(str(error))
            time.sleep(pause := min(2 * pause, 5))
        else:
            return
