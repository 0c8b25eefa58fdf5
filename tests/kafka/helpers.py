"""What the Kafka tests share."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import orjson
from kafka import KafkaAdminClient, KafkaProducer

from tests.support.servers import eventually
from tidebell.migrations import add_turns
from tidebell_contracts.topics import EVENTS, WORK_ITEM_COMMANDS
from tidebell_runtime import tables
from tidebell_runtime.kafka import KafkaLog, KafkaSettings
from tidebell_runtime.log import Feed, Message, Record
from tidebell_runtime.store import Store


def numbered(topic: str, count: int, start: int = 0, keys: int = 16) -> list[Message]:
    return [Message(topic, f"key-{n % keys}", str(n).encode()) for n in range(start, start + count)]


class NotText(str):
    def encode(self, *_: str) -> bytes:
        return b"\xff\xfe"


class Site:
    """One replica's view of an installation, and other people's clients for it."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = dict(environment)
        self.settings = KafkaSettings.from_environment(environment)
        self.store = Store.postgres(environment["TIDEBELL_DATABASE"])
        self.log = KafkaLog(self.settings, self.store)

    def prepare(self) -> "Site":
        tables.metadata.create_all(self.store.engine, [tables.outbox, tables.turns])
        add_turns(self.store)
        self.log.prepare()
        return self

    def close(self) -> None:
        self.log.close()
        self.store.close()

    def name(self, topic: str) -> str:
        return self.settings.prefix + topic

    def admin(self) -> Any:
        return KafkaAdminClient(bootstrap_servers=list(self.settings.servers))

    def producer(self, **options: Any) -> Any:
        return KafkaProducer(bootstrap_servers=list(self.settings.servers), **options)

    def numbers(self, topic: str) -> list[int]:
        return [int(record.value) for record in self.log.read(topic, {})]

    def stage(self, messages: Sequence[Message]) -> None:
        with self.store.writing() as transaction:
            self.log.stage(transaction, "sender", messages)

    def unsent(self) -> int:
        with self.store.reading() as transaction:
            return int(transaction.one("SELECT coalesce(sum(count), 0) FROM outbox"))

    def take(self, feed: Feed, positions: Mapping[int, int], limit: int = 1000) -> list[Record]:
        with self.store.reading() as transaction:
            return feed.take(transaction, positions, limit)

    def consume(self, feed: Feed, positions: dict[int, int], count: int) -> list[Record]:
        """Takes at least `count` records as a service would, moving `positions` on."""
        records: list[Record] = []
        while len(records) < count:
            taken = eventually(partial(self.take, feed, positions, count - len(records)))
            positions.update({record.partition: record.offset + 1 for record in taken})
            records += taken
        return records

    def publish_as_others_do(self) -> list[tuple[str | None, bytes]]:
        """Writes awkward records to the first partition of the events, and returns what a reader should see."""
        topic, seen = self.name(EVENTS), []
        with self.producer(transactional_id=topic) as producer:
            producer.init_transactions()
            for value in (b"committed", b"aborted", b"committed again"):
                producer.begin_transaction()
                for _ in range(5 if value == b"aborted" else 1):
                    producer.send(topic, value, partition=0).get(30)
                if value == b"aborted":
                    producer.abort_transaction()
                else:
                    producer.commit_transaction()
                    seen.append((None, value))
            for codec in ("gzip", "snappy", "lz4", "zstd"):
                with self.producer(compression_type=codec) as plain:
                    plain.send(topic, codec.encode() * 100, partition=0, timestamp_ms=1000).get(30)
                seen.append((None, codec.encode() * 100))
            with self.producer() as plain:
                plain.send(topic, None, b"\xff", [("ce_id", b"7")], partition=0).get(30)
                seen.append(("\ufffd", b""))
                plain.send(topic, b"odd header", headers=[(NotText(), b"7")], partition=0).get(30)
                seen.append((None, b"odd header"))
            producer.begin_transaction()
            producer.send(topic, b"aborted last", partition=0).get(30)
            producer.abort_transaction()
        return seen

    def matched(self) -> list[dict[str, Any]]:
        """What `worker.py` has made of the events."""
        return [orjson.loads(record.value) for record in self.log.read(WORK_ITEM_COMMANDS, {})]


@contextmanager
def prepared(environment: Mapping[str, str]) -> Iterator[Site]:
    with closing(Site(environment)) as site:
        yield site.prepare()


class Worker:
    """`worker.py` as a process. Files in its folder steer it, and tell what it reported."""

    def __init__(self, environment: Mapping[str, str], folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
            command = [sys.executable, str(Path(__file__).with_name("worker.py"))]
            environment = {"PATH": os.environ["PATH"], "PYTHONPATH": os.environ.get("PYTHONPATH", ""), **environment}
            self.process = subprocess.Popen(command, env=environment, cwd=folder, stdout=stdout, stderr=stderr)

    def said(self, name: str) -> str:
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    def wait_for(self, report: str) -> None:
        eventually(lambda: report in self.said("report") or self.process.poll() is not None)
        assert self.process.poll() is None, self.said("stderr")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        print(self.said("stderr")[-3000:])
