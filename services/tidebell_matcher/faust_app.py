"""The matcher on Kafka: a Faust app that hands batches of events to `match`, and publishes what comes back."""

import asyncio
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import timedelta
from typing import Any, NoReturn

import faust
import structlog

from tidebell_contracts.topics import EVENTS
from tidebell_runtime.kafka import bookmark
from tidebell_runtime.kafka.admin import Admin
from tidebell_runtime.kafka.faust_consumer import Consumer, NoTables, Runs
from tidebell_runtime.kafka.publisher import Publisher, TooLarge, sendable
from tidebell_runtime.kafka.reader import Reader, to_record
from tidebell_runtime.kafka.settings import KafkaSettings
from tidebell_runtime.kafka.trouble import Trouble
from tidebell_runtime.log import Message, Positions, Record, Unreachable
from tidebell_runtime.partitions import PAGE_BYTES, sizes
from tidebell_runtime.store import Store, Unavailable

BATCH_RECORDS = 1000
REQUEST_SECONDS = 30
SURVEY_SECONDS = 3
SLOW_SECONDS = 15
STALL_SECONDS = 60
STOP_SECONDS = 10

Match = Callable[[list[Record]], list[Message]]
Report = Callable[[str | None], None]
Survey = Callable[[], Positions]


def run(settings: KafkaSettings, match: Match, report: Report, store: Store) -> None:
    """Returns after SIGTERM or SIGINT. If it can't go on it exits with status 1, for a supervisor to restart."""
    for name in ("faust", "mode"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with (
        closing(Admin(settings)) as admin,
        closing(Reader(settings, admin)) as reader,
        closing(Publisher(settings)) as publisher,
    ):
        resumed = False

        def survey() -> Positions:
            nonlocal resumed
            admin.id_of(EVENTS)
            if resumed:
                bookmark.save(admin, store)
            else:
                bookmark.resume(admin, reader, store)
                resumed = True
            return reader.ends(EVENTS)

        asyncio.run(_Worker(settings, match, report, survey, publisher).run())


def _exit(event: str, status: int = 1, **fields: Any) -> NoReturn:
    """Faust can neither restart an agent safely, nor be trusted to stop."""
    structlog.get_logger().error(event, **fields)
    os._exit(status)


def _app(settings: KafkaSettings) -> Any:
    credentials = None
    if login := settings.login:
        credentials = faust.SASLCredentials(
            username=login.username, password=login.password, mechanism=login.mechanism, ssl_context=settings.tls
        )
    app = faust.App(
        settings.matcher_group,
        broker=[f"kafka://{server}" for server in settings.servers],
        broker_credentials=credentials,
        ssl_context=settings.tls,
        web_enabled=False,
        key_serializer="raw",
        value_serializer="raw",
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        consumer_auto_offset_reset="earliest",
        consumer_metadata_max_age_ms=10_000,  # To notice new partitions.
        broker_session_timeout=6,  # The least that a broker allows by default.
        broker_heartbeat_interval=1,
        broker_request_timeout=REQUEST_SECONDS,
        broker_rebalance_timeout=20,
        # Past this without a fetch, as with no partition or in a long outage, aiokafka leaves the group for good.
        broker_max_poll_interval=timedelta.max,
        broker_commit_interval=1,
        stream_buffer_maxsize=8,
        ConsumerScheduler=Runs,
        TableManager=NoTables,
    )
    app.transport.Consumer = Consumer
    app.boot_strategy.enable_kafka_producer = False  # It is not idempotent, and can't be told to try again.
    app._create_directories = lambda: None  # They are for tables, and there are none.
    return app


class _Worker:
    def __init__(self, settings: KafkaSettings, match: Match, report: Report, survey: Survey, publisher: Publisher):
        self._settings, self._match, self._report = settings, match, report
        self._find_ends, self._publisher = survey, publisher
        self._app: Any = None
        # All that other threads may touch. Faust makes an app's parts on first use, and binds each to the event loop
        # of the thread that asked: a part that the watch asked for first would never run.
        self._consumer: Consumer | None = None
        self._gathered: list[Any] = []
        self._records: list[Record] = []
        self._arrived, self._taken = asyncio.Event(), asyncio.Event()
        self._stopping = threading.Event()
        self._batch_trouble, self._kafka_trouble = Trouble("matcher_batch"), Trouble("matcher_kafka")
        self._ends: Positions | None = None
        self._stuck_since: dict[object, float] = {}

    async def run(self) -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        # Threads, so that they still notice when an event loop is stuck.
        for watch in (self._survey, self._watch):
            threading.Thread(target=self._repeat, args=[watch], name=f"matcher{watch.__name__}", daemon=True).start()
        serving = asyncio.create_task(self._serve())
        await stop.wait()

        self._stopping.set()
        limit = threading.Timer(STOP_SECONDS, _exit, ["matcher_stop_cut_short", 0])
        limit.start()
        if self._app:
            await self._app.stop()
        serving.cancel()
        await asyncio.get_running_loop().shutdown_default_executor()
        limit.cancel()

    async def _serve(self) -> None:
        try:
            while self._ends is None:  # Faust would crash on a Kafka that is away, and not say where it looked.
                await asyncio.sleep(0.05)
            if self._stopping.is_set():
                return
            app = _app(self._settings)
            app.agent(app.topic(self._settings.prefix + EVENTS), name="matcher")(self._gather)
            app.finalize()
            self._app, self._consumer = app, app.consumer
            await asyncio.gather(app.start(), self._handle())
        except Exception:
            _exit("matcher_failed", exc_info=True)

    async def _gather(self, stream: Any) -> None:
        """The agent. `noack_take` would hold each batch back for its timeout, and wake as often when idle."""
        try:
            async for event in stream.noack().events():
                self._gathered.append(event)
                self._records += [to_record(EVENTS, it) for it in event.message.run]
                self._arrived.set()
                if len(self._records) >= BATCH_RECORDS or sum(sizes(self._records)) >= PAGE_BYTES:
                    self._taken.clear()
                    await self._taken.wait()
        except Exception:
            _exit("matcher_failed", exc_info=True)

    async def _handle(self) -> None:
        """One batch at a time, of whatever has gathered meanwhile."""
        while await self._arrived.wait():
            events, records, self._gathered, self._records = self._gathered, self._records, [], []
            self._arrived.clear()
            self._taken.set()
            if await asyncio.to_thread(self._deliver, records):
                self._app.consumer.ledger.handled(records)
            for event in events:
                event.ack()  # Lets a rebalance or a stop go ahead. Only the ledger leads to a commit.

    def _deliver(self, records: list[Record]) -> bool:
        """False if the worker is stopping and could not deliver them."""
        while not (self._stopping.is_set() and self._batch_trouble.text):
            try:
                self._publisher.publish_entries(list(_sendable(self._match(records))))
            except Unreachable as error:
                self._batch_trouble.note(error)
                self._stopping.wait(1)
            else:
                self._batch_trouble.clear()
                return True
        return False

    def _repeat(self, watch: Callable[[], float]) -> None:
        """`watch` says how many seconds to wait before the next time."""
        try:
            while not self._stopping.is_set():
                self._stopping.wait(watch())
        except Exception:
            if not self._stopping.is_set():  # A stop closes the clients under it.
                _exit("matcher_failed", exc_info=True)

    def _survey(self) -> float:
        try:
            self._ends = self._find_ends()
        except (Unreachable, Unavailable) as error:
            self._kafka_trouble.note(error)
            return 1
        self._kafka_trouble.clear()
        return SURVEY_SECONDS

    def _watch(self) -> float:
        self._report(self._diagnose())
        return 1

    def _diagnose(self) -> str | None:
        consumer, now = self._consumer, time.monotonic()
        if consumer and (failure := consumer.failure()):
            _exit("matcher_stalled", cause=repr(failure))
        if cause := self._kafka_trouble.text or self._batch_trouble.text:
            self._stuck_since.clear()  # A restart would not help, and this time is not held against what follows.
            return cause
        if not consumer or self._ends is None:
            return f"connecting to Kafka at {self._settings.address}"

        joined = consumer.joined
        places: list[object] = ["outside the group"]
        if joined:
            safe, assigned = consumer.ledger.safe(), [tp.partition for tp in consumer.assignment()]
            places = [(p, safe.get(p)) for p in assigned if safe.get(p, 0) < self._ends.get(p, 0)]
        self._stuck_since = {place: self._stuck_since.get(place, now) for place in places}
        seconds = now - min(self._stuck_since.values(), default=now)

        cause = f"no progress for {seconds:.0f} s with events waiting" if joined else "joining the matcher's group"
        if seconds >= STALL_SECONDS:
            _exit("matcher_stalled", cause=cause)
        return cause if seconds >= SLOW_SECONDS or not joined else None


def _sendable(messages: list[Message]) -> Iterator[tuple[str, str, bytes]]:
    """One that can never be sent must not stop the rest. Its event stays in the log."""
    for message in messages:
        try:
            yield message.topic, *sendable(message)
        except TooLarge as error:
            structlog.get_logger().error("matcher_message_dropped", key=message.key[:200], cause=str(error))
