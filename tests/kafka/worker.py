"""The Faust app around a `match` that describes each event. Files in the working folder inject faults."""

import asyncio
import gc
import logging
import os
import signal
import sys
import time
from pathlib import Path

import orjson
import structlog
from aiokafka import AIOKafkaConsumer
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.consumer.subscription_state import SubscriptionState
from aiokafka.errors import GroupAuthorizationFailedError

from tidebell_contracts.topics import WORK_ITEM_COMMANDS
from tidebell_matcher import faust_app
from tidebell_runtime.kafka import KafkaSettings
from tidebell_runtime.log import Message, Record, Unreachable
from tidebell_runtime.store import Store


def match(records: list[Record]) -> list[Message]:
    while Path("hang").exists():
        Path("hanging").write_text("yes")
        time.sleep(0.05)
    if Path("unreachable").exists():
        raise Unreachable("the catalog is away")
    if Path("raise").exists():
        raise RuntimeError("a fault in match")
    return [Message(WORK_ITEM_COMMANDS, record.key or "", describe(record).encode()) for record in records]


def describe(record: Record) -> str:
    if record.value == b"answer with too much":
        return "x" * (11 << 20)
    fields = {"key": record.key, "value": record.value[:1000].decode(), "bytes": len(record.value), "time": record.time}
    return orjson.dumps(fields | {"topic": record.topic, "headers": [name for name, _ in record.headers]}).decode()


def report(cause: str | None) -> None:
    Path("report").write_text(cause or "healthy")


def refuse_heartbeats(*_: object) -> None:
    """The stall is silent when no fetch is waiting to be told of the error."""

    async def refuse() -> bool:
        raise GroupAuthorizationFailedError("injected")

    for found in gc.get_objects():
        if type(found) is GroupCoordinator:
            found._do_heartbeat = refuse
            found._subscription.abort_waiters = lambda _: None


def hold(method: str) -> None:
    """One of the consumer's methods waits while there is a file with its name."""
    real = getattr(AIOKafkaConsumer, method)

    async def held(*arguments: object) -> object:
        while Path(method).exists():
            Path("held").write_text("yes")
            await asyncio.sleep(0.05)
        return await real(*arguments)

    setattr(AIOKafkaConsumer, method, held)


def ask_the_wrong_broker_first() -> None:
    """As when the group's coordinator moves, straight after a rebalance."""
    real = AIOKafkaConsumer.committed

    async def committed(consumer: AIOKafkaConsumer, partition: object) -> object:
        group = consumer._coordinator
        await group.ensure_coordinator_known()
        group.coordinator_id = min({it.nodeId for it in group._cluster.brokers()} - {group.coordinator_id})
        return await real(consumer, partition)

    AIOKafkaConsumer.committed = committed


logging.basicConfig()
structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
signal.signal(signal.SIGUSR1, refuse_heartbeats)
hold("start")
hold("committed")
if "STALL_SECONDS" in os.environ:
    faust_app.SLOW_SECONDS, faust_app.SURVEY_SECONDS = 1, 1
    faust_app.STALL_SECONDS = int(os.environ["STALL_SECONDS"])
if "REQUEST_SECONDS" in os.environ:
    faust_app.REQUEST_SECONDS = int(os.environ["REQUEST_SECONDS"])
if "IDLE_FOR_A_DAY" in os.environ:
    SubscriptionState.fetcher_idle_time = 86_400
if "COORDINATOR_MOVES" in os.environ:
    ask_the_wrong_broker_first()
store = Store.postgres(os.environ["TIDEBELL_DATABASE"])
faust_app.run(KafkaSettings.from_environment(os.environ), match, report, store)
print("returned")
