"""kafka-python's clients, made so that they give up in seconds, say why, and leave nothing behind."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaConnectionError, KafkaError, KafkaTimeoutError, RequestTimedOutError
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.partitioner import Partitioner
from kafka.record.default_records import DefaultRecordBatch

from tidebell_contracts.topics import MAX_RECORD_BYTES
from tidebell_runtime.kafka.header_names import read_leniently
from tidebell_runtime.kafka.settings import KafkaSettings
from tidebell_runtime.log import Unreachable
from tidebell_runtime.partitions import partition_of

TIMEOUT_MS = 5000


class _Connections(KafkaConnectionManager):  # type: ignore[misc]
    """Left alone, a refused certificate or login is only logged, and a silent TLS peer is awaited for ever."""

    _failure: Exception | None = None

    def get_connection(self, *args: Any, **options: Any) -> Any:
        connection = super().get_connection(*args, **options)
        if not connection.init_future.is_done:
            connection.init_future.add_errback(self._failed)
        return connection

    def _failed(self, error: Exception) -> None:
        if "socket disconnected" in str(error):  # A broker's reason is lost if it hangs up straight after giving it.
            self._failure = KafkaConnectionError("the broker hung up: check the TLS settings, username and password")
        elif not isinstance(error, (KafkaTimeoutError, RequestTimedOutError)):  # The last try is always cut short.
            self._failure = error

    def bootstrap(self, timeout_ms: int, refresh: bool = True) -> None:
        try:
            self.run(self.wait_for, self.bootstrap_async(timeout_ms, refresh), timeout_ms)
        except KafkaError as error:
            cause = self._failure or error
            # The client's constructor is failing, so nobody else can end its I/O thread.
            self.close()
            self._net.close()
            raise cause from None


class _Partitioner(Partitioner):  # type: ignore[misc]
    def partition(self, topic: str, key: Any, serialized_key: Any, value: Any, serialized: Any, cluster: Any) -> int:
        return partition_of((serialized_key or b"").decode(), len(cluster.partitions_for_topic(topic)))


def _network(**config: Any) -> Any:
    selector = NetworkSelector(**config, slow_task_threshold_secs=0)
    return KafkaNetClient(selector, _Connections(selector, **config))


def _common(settings: KafkaSettings) -> dict[str, object]:
    if settings.login:  # At DEBUG kafka-python logs its configuration and each request, password and all.
        logger = logging.getLogger("kafka")
        logger.setLevel(max(logging.INFO, logger.getEffectiveLevel()))
    return settings.security() | {
        "bootstrap_servers": list(settings.servers),
        "client_id": "tidebell",
        "kafka_client": _network,
        "bootstrap_timeout_ms": TIMEOUT_MS,
        "request_timeout_ms": TIMEOUT_MS,
        "reconnect_backoff_max_ms": 1000,
    }


def admin(settings: KafkaSettings) -> Any:
    return KafkaAdminClient(**_common(settings))


def consumer(settings: KafkaSettings, wait_ms: int) -> Any:
    """In no group, and with no position but the ones that it is given."""
    read_leniently(DefaultRecordBatch)
    return KafkaConsumer(
        **_common(settings),
        enable_auto_commit=False,
        auto_offset_reset="none",
        allow_auto_create_topics=False,
        isolation_level="read_committed",
        metrics_enabled=False,
        fetch_max_wait_ms=wait_ms,
        # A record larger than this still comes, alone.
        fetch_max_bytes=4 << 20,
    )


def producer(settings: KafkaSettings) -> Any:
    made = KafkaProducer(
        **_common(settings),
        acks="all",
        partitioner=_Partitioner(),
        enable_idempotence=True,
        allow_auto_create_topics=False,
        metrics_enabled=False,
        max_block_ms=TIMEOUT_MS,
        max_request_size=MAX_RECORD_BYTES,
        # Only a limit: each publish ends with a flush.
        linger_ms=50,
    )
    # A batch has one future, which would say nothing of the second half of one that was split.
    made._sender._can_split = lambda *_: False
    return made


def close_producer(producer: Any) -> None:
    """Drops what is unsent. `close` alone raises if there is any, and the producer goes on sending it."""
    producer._sender.force_close()
    producer._sender.join(TIMEOUT_MS / 1000)
    producer.close(timeout=0)


def unreachable(settings: KafkaSettings, cause: object) -> Unreachable:
    return Unreachable(f"Kafka at {settings.address} is not available: {str(cause)[:300]}")


@contextmanager
def reaching(settings: KafkaSettings) -> Iterator[None]:
    try:
        yield
    except (KafkaError, OSError) as error:
        raise unreachable(settings, error) from error


class Pool:
    """Lends each client to one user at a time, and drops one that fails, so that the next try starts afresh."""

    def __init__(
        self,
        settings: KafkaSettings,
        make: Callable[[KafkaSettings], Any],
        close: Callable[[Any], None] = lambda client: client.close(),
    ) -> None:
        self._settings, self._make, self._close = settings, make, close
        self._lock = threading.Lock()
        self._idle: list[Any] = []
        self._closed = False

    @contextmanager
    def lend(self) -> Iterator[Any]:
        with self._lock:
            client = self._idle.pop() if self._idle else None
        with reaching(self._settings):
            client = client or self._make(self._settings)
            try:
                yield client
            except BaseException:
                self._close(client)
                raise
        with self._lock:
            if not self._closed:
                self._idle.append(client)
                return
        self._close(client)

    def close(self) -> None:
        with self._lock:
            self._closed, idle, self._idle = True, self._idle, []
        for client in idle:
            self._close(client)
