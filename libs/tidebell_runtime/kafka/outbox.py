"""Messages wait in the `outbox` table, committed with the state that made them, until a relay has published them."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence

import structlog

from tidebell_contracts.topics import HISTORIES
from tidebell_runtime.kafka.publisher import Publisher, sendable
from tidebell_runtime.kafka.trouble import Trouble
from tidebell_runtime.log import Message
from tidebell_runtime.packing import packs, unpack
from tidebell_runtime.store import IDLE_IN_TRANSACTION_MS, Store, Transaction

BATCH_ROWS = 500
BATCH_MESSAGES = 5000
BATCH_BYTES = 16 << 20
POLL_SECONDS = 1

# The lock ends with the transaction, which the server ends if the holder goes quiet or stops reading its answer.
# A deletion lost in a crash only sends its rows again, so it need not wait for the disk.
_LOCK = f"""
    SELECT set_config('tcp_user_timeout', '{IDLE_IN_TRANSACTION_MS}', true),
           set_config('synchronous_commit', 'off', true),
           pg_advisory_xact_lock(hashtextextended('tidebell.relay.' || ?::text, 0))
"""
_OLDEST = """
    SELECT number, (SELECT max(number) FROM outbox WHERE sender = ?), topic, messages
    FROM (
        SELECT *, sum(count) OVER so_far - count AS count_before, sum(size) OVER so_far - size AS bytes_before
        FROM (SELECT * FROM outbox WHERE sender = ? ORDER BY number LIMIT ?) oldest WINDOW so_far AS (ORDER BY number)
    ) measured
    WHERE count_before < ? AND bytes_before < ? ORDER BY number
"""
# Numbers order the rows that are there, and start again when none is.
_ADD = "INSERT INTO outbox SELECT ?, coalesce(max(number), 0) + 1, ?, ?, ?, ? FROM outbox WHERE sender = ?"


def stage(transaction: Transaction, sender: str, messages: Sequence[Message]) -> None:
    """The caller holds the sender's turn."""
    by_topic = defaultdict(list)
    for message in messages:
        by_topic[message.topic].append(sendable(message))
    # History goes last here too, in case the relay's batch ends among these.
    for topic in sorted(by_topic, key=HISTORIES.__contains__):
        for count, size, packed in packs(by_topic[topic]):
            transaction.run(_ADD, sender, topic, count, size, packed, sender)


class Relay:
    """Publishes one sender's rows, on its own thread. The replicas' relays take turns, a batch at a time."""

    def __init__(self, store: Store, publisher: Publisher, sender: str) -> None:
        self.trouble = Trouble("kafka_relay", sender=sender)
        self._store, self._publisher, self._sender = store, publisher, sender
        self._kicked = threading.Event()
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._arrived: list[Callable[[], None]] = []
        self._waiting: list[tuple[int, Callable[[], None]]] = []  # Each with the last row that it waits for.
        threading.Thread(target=self._run, name=f"relay {sender}", daemon=True).start()

    def kick(self) -> None:
        self._kicked.set()

    def when_published(self, then: Callable[[], None]) -> None:
        with self._lock:
            self._arrived.append(then)
        self.kick()

    def close(self) -> None:
        self._closed.set()
        self.kick()

    def _run(self) -> None:
        while not self._closed.is_set():
            self._kicked.clear()
            with self._lock:
                arrived = list(self._arrived)
            try:
                published, newest = self._relay_batch()
            except Exception as error:
                self.trouble.note(error)
                self._closed.wait(POLL_SECONDS)
                continue
            self.trouble.clear()
            with self._lock:
                del self._arrived[: len(arrived)]
            self._waiting += [(newest, then) for then in arrived]
            self._release(published, emptied=published == newest)
            if published == newest:
                self._kicked.wait(POLL_SECONDS)  # Unkicked, it looks for rows that a dead replica left.

    def _relay_batch(self) -> tuple[int, int]:
        """The numbers of the last row published, and of the last that there was."""
        # Over a slow network a whole batch might never be sent within the time that the lock allows.
        limit = 1 if self.trouble.text else BATCH_ROWS
        with self._store.writing() as transaction:
            transaction.run(_LOCK, self._sender)
            rows = transaction.run(_OLDEST, self._sender, self._sender, limit, BATCH_MESSAGES, BATCH_BYTES)
            if not rows:
                return 0, 0
            last, newest = rows[-1][:2]
            entries = [(topic, *entry) for _, _, topic, packed in rows for entry in unpack(packed)]
            # History must never speak of an event that the log lacks.
            self._publisher.publish_entries([entry for entry in entries if entry[0] not in HISTORIES])
            # Unseen until the commit. Done here, it shows that the lock is still held, and renews it.
            transaction.run("DELETE FROM outbox WHERE sender = ? AND number <= ?", self._sender, last)
            self._publisher.publish_entries([entry for entry in entries if entry[0] in HISTORIES])
        return last, newest

    def _release(self, published: int, emptied: bool) -> None:
        waiting, self._waiting = self._waiting, []
        for number, then in waiting:
            if number > published and not emptied:
                self._waiting.append((number, then))
                continue
            try:
                then()
            except Exception:
                structlog.get_logger().exception("kafka_relay_callback_failed", sender=self._sender)
