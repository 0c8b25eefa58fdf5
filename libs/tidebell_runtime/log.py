"""The log as the services see it. A SQLite table and Apache Kafka both stand behind this."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from msgspec import Struct

from tidebell_contracts.structs import to_json
from tidebell_runtime.store import Transaction

Positions = Mapping[int, int]
"""For each partition, the offset to read next. A partition that is absent is read from its head."""

RECORD_OVERHEAD = 400


class Message(Struct, gc=False):
    topic: str
    key: str
    body: bytes | dict[str, Any]
    """JSON, or what is to become JSON when the log needs it."""
    content: Any = None
    """The event or the command in it, checked or made by Tidebell itself, for a reader in this process."""

    @property
    def value(self) -> bytes:
        return self.body if isinstance(self.body, bytes) else to_json(self.body)


class Record(Struct, gc=False):
    """A message as the log holds it. Other people write to the log too, so `value` may be any bytes."""

    topic: str
    partition: int
    offset: int
    time: float
    key: str | None
    value: bytes
    headers: Sequence[tuple[str, bytes]] = ()
    content: Any = None
    """Its message's, if the log still has that in memory."""
    overhead: int = RECORD_OVERHEAD
    """About how many bytes it takes besides its value, so that empty ones count too."""


class Unreachable(Exception):
    """The log did not answer. The text names its address, and trying again may help."""


class Feed(Protocol):
    """One reader's view of a topic's tail."""

    def take(self, transaction: Transaction, positions: Positions, limit: int) -> list[Record]:
        """The next records from `positions` on, without waiting. They come again until `positions` passes them."""


class Log(Protocol):
    def publish(self, messages: Sequence[Message]) -> None:
        """Returns once every message is durable."""

    def send_again(self, record: Record) -> None:
        """Publishes a record's own key, bytes and headers to its topic, and returns once it is durable."""

    def stage(self, transaction: Transaction, sender: str, messages: Sequence[Message]) -> None:
        """Publishes the messages, in order, if and only if the transaction commits."""

    def when_published(self, sender: str, then: Callable[[], None]) -> None:
        """Calls `then`, on any thread, once the log holds all that `sender` has staged and committed so far."""

    def follow(self, topic: str, wake: Callable[[], None]) -> Feed:
        """`wake` is called, on any thread, when there may be more to take."""

    def read(self, topic: str, positions: Positions) -> Iterator[Record]:
        """Every record from `positions` to the topic's present end, in order within each partition."""

    def heads(self, topic: str) -> Positions:
        """The first offset that each partition still holds: above 0 if the log has lost its head."""

    def lag(self, topic: str, positions: Positions) -> int:
        """How many records lie past `positions`."""

    def matcher_positions(self) -> Positions:
        """How far the matcher has read the events, where the log keeps that rather than the `turns` table."""

    def trouble(self) -> str | None:
        """Why messages are not moving, if they are not."""

    def close(self) -> None: ...
