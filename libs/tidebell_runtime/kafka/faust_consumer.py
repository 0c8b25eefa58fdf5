"""Faust's consumer, changed to commit an offset only when every record before it has been handled.

Faust works its commits out from acknowledgements and guesses at gaps. It stalls behind aborted transactions,
acknowledges records that it drops in a rebalance, and does not go back for them if nothing was committed yet.
So a ledger notes each record as it is fetched, and commits come from that alone.

This reaches into Faust and aiokafka, which is why both are pinned.
"""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from aiokafka.consumer import fetcher as aiokafka_fetcher
from aiokafka.consumer.fetcher import OffsetResetStrategy
from aiokafka.errors import KafkaError
from aiokafka.protocol.commit import OffsetFetchRequest, OffsetFetchRequest_v1
from aiokafka.record import default_records, memory_records
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.transport.utils import DefaultSchedulingStrategy

from tidebell_runtime.kafka.header_names import read_leniently
from tidebell_runtime.kafka.trouble import Trouble
from tidebell_runtime.log import Record

COMMIT_SECONDS = 4
RUN_RECORDS = 100


class Ledger:
    """Reading always starts at a committed offset, so all before a position is either handled or owed here."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._positions: dict[int, int] = {}
        self._owed: defaultdict[int, set[int]] = defaultdict(set)

    def fetched(self, partition: int, offsets: Iterable[int], position: int) -> None:
        with self._lock:
            self._owed[partition].update(offsets)
            self._positions[partition] = position

    def handled(self, records: Iterable[Record]) -> None:
        with self._lock:
            for record in records:
                self._owed[record.partition].discard(record.offset)

    def rewound(self, partition: int, committed: int) -> None:
        """Another replica has handled whatever was owed before `committed`."""
        with self._lock:
            self._owed[partition] = {offset for offset in self._owed[partition] if offset >= committed}
            self._positions.pop(partition, None)

    def safe(self) -> dict[int, int]:
        """For each partition, the first offset that may not have been handled."""
        with self._lock:
            return {p: min(at, min(self._owed[p], default=at)) for p, at in self._positions.items()}


def _records(fetched: bytes) -> Any:
    """aiokafka's compiled reader can't be made lenient, so a trial finds the fetches that need its plain one."""
    try:
        with suppress(KafkaError):  # The real reading reports these.
            trial = memory_records.MemoryRecords(fetched)
            while trial.has_next():
                list(trial.next_batch())
    except UnicodeDecodeError:
        return memory_records._MemoryRecordsPy(fetched)
    return memory_records.MemoryRecords(fetched)


class _Thread(driver.AIOKafkaConsumerThread):  # type: ignore[misc]
    logger = driver.logger

    def _create_worker_consumer(self, transport: Any) -> Any:
        read_leniently(default_records._DefaultRecordBatchPy)
        memory_records.DefaultRecordBatch = default_records._DefaultRecordBatchPy  # Only the plain reader looks here.
        aiokafka_fetcher.MemoryRecords = _records
        # Later versions give "not the coordinator" in a field that aiokafka ignores, so it would start from the head.
        OffsetFetchRequest._CLASSES = (OffsetFetchRequest_v1,)
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"  # Faust offers this only along with transactions of its own.
        return consumer

    async def _fetch_records(self, consumer: Any, *args: Any, **options: Any) -> Any:
        fetched = await super()._fetch_records(consumer, *args, **options)
        assignment = consumer._subscription.subscription.assignment
        for tp in assignment.tps if assignment else ():
            if (state := assignment.state_value(tp)).has_valid_position:
                offsets = (record.offset for record in fetched.get(tp, ()))
                self.consumer.ledger.fetched(tp.partition, offsets, state.position)
        return fetched

    async def on_partitions_assigned(self, *args: Any) -> None:
        """aiokafka would send no heartbeat until this is over, and asking for the offsets can outlast the session."""
        self._ensure_consumer()._coordinator._start_heartbeat_task()
        await super().on_partitions_assigned(*args)

    async def seek_to_committed(self) -> Any:
        return await self.call_thread(self._rewind)

    async def _rewind(self) -> Any:
        consumer = self._ensure_consumer()
        committed = {tp: await consumer.committed(tp) for tp in consumer.assignment()}
        for tp in committed.keys() & consumer.assignment():
            if committed[tp] is None:
                consumer._fetcher.request_offset_reset([tp], OffsetResetStrategy.EARLIEST)
            else:
                consumer.seek(tp, committed[tp])
            self.consumer.ledger.rewound(tp.partition, committed[tp] or 0)
        return committed

    async def _commit(self, offsets: Mapping[Any, int]) -> bool:
        """Faust would crash on a failure. It only means that more is read again after the next one."""
        if not self._ensure_consumer()._coordinator.member_id:  # Expelled, and an empty group takes anyone's commit.
            return False
        converted = {driver.ensure_aiokafka_TP(tp): offset for tp, offset in offsets.items()}
        try:
            await asyncio.wait_for(self._ensure_consumer().commit(converted), COMMIT_SECONDS)
        except (KafkaError, TimeoutError) as error:
            self.consumer.commit_trouble.note(error)
            return False
        self.consumer.commit_trouble.clear()
        return True


class Runs(DefaultSchedulingStrategy):  # type: ignore[misc]
    """Records go through Faust in runs, since its cost for each message is several times that of matching."""

    def iterate(self, records: Mapping[Any, list[Any]]) -> Any:
        return super().iterate(
            {tp: [its[at : at + RUN_RECORDS] for at in range(0, len(its), RUN_RECORDS)] for tp, its in records.items()}
        )


class NoTables(TableManager):  # type: ignore[misc]
    """Resumes reading as the last step of a rebalance.

    Faust leaves that to its recovery of tables: a task that races the next rebalance, and ends for good, without a
    word, if Kafka takes longer than one request's timeout to give the offsets.
    """

    async def on_start(self) -> None:
        self._tables_registered.set()

    async def on_rebalance(self, assigned: set[Any], *_: Any) -> None:
        app = self.app
        await app.consumer.perform_seek()
        app.consumer.resume_partitions(assigned)
        app.flow_control.resume()
        app.consumer.resume_flow()
        await app._fetcher.maybe_start()
        app.rebalancing, app.consumer.joined = False, True


class Consumer(driver.Consumer):  # type: ignore[misc]
    """For an app with one topic. Other threads may use `ledger`, `joined`, `failure` and, once joined, `assignment`."""

    logger = driver.logger

    def __init__(self, *args: Any, **options: Any) -> None:
        self.ledger = Ledger()
        self.joined = False
        self.commit_trouble = Trouble("matcher_commit")
        self._committed: dict[Any, int] = {}
        super().__init__(*args, **options)

    def _new_consumer_thread(self) -> Any:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    def _to_message(self, tp: Any, run: list[Any]) -> Any:
        message = super()._to_message(tp, run[0])
        message.run = run
        return message

    async def on_partitions_revoked(self, revoked: set[Any]) -> None:
        await super().on_partitions_revoked(revoked)
        self.joined = False

    def failure(self) -> BaseException | None:
        """After an error of the group aiokafka waits for it to be collected. Faust never does, and consumes no more."""
        coordinator = getattr(self._thread._consumer, "_coordinator", None)
        return self.app.crash_reason or (coordinator._pending_exception if coordinator else None)

    async def _drain_messages(self, fetcher: Any) -> None:
        """Without Faust's tracking of offsets, which drops records that are fetched a second time."""
        with suppress(*self.consumer_stopped_errors):
            while not (self.should_stop or fetcher.should_stop):
                await asyncio.sleep(0)
                async for _, message in self.getmany(timeout=1):
                    await self.callback(message)

    async def force_commit(self, *_: Any, **__: Any) -> bool:
        if not self.joined:  # The ledger has yet to learn how far the others took its partitions meanwhile.
            return False
        safe = self.ledger.safe()
        offsets = {tp: safe[tp.partition] for tp in self.assignment() if tp.partition in safe}
        moved = dict(offsets.items() - self._committed.items())
        if moved and await self._commit(moved):
            self._committed |= moved
            return True
        return False

    def ack(self, message: Any) -> bool:
        self._unacked_messages.discard(message)
        message.acked = True
        return True

    def on_buffer_full(self, tp: Any) -> None:
        """The full queue holds the fetcher up by itself. Faust would also pause the partition, for a second."""

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Faust would log an error for every partition that has been quiet for five minutes."""
