"""The Faust app around a `match` that describes each event. Files in the working folder inject faults."""

import gc
import logging
import os
import signal
import sys
import time
from pathlib import Path

import orjson
import structlog
from aiokafka.consumer.group_coordinator import GroupCoordinator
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
    return [Message(WORK_ITEM_COMMANDS, record.key or "", describe(record)) for record in records]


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


logging.basicConfig()
structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
signal.signal(signal.SIGUSR1, refuse_heartbeats)
if "STALL_SECONDS" in os.environ:
    faust_app.SLOW_SECONDS, faust_app.SURVEY_SECONDS = 1, 1
    faust_app.STALL_SECONDS = int(os.environ["STALL_SECONDS"])
store = Store.postgres(os.environ["TIDEBELL_DATABASE"])
faust_app.run(KafkaSettings.from_environment(os.environ), match, report, store)
print("returned")
