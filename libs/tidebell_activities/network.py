"""What the activities that open connections share: verified TLS, and hanging up when the step is stopped."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from .context import Context
from .definition import StepFailed

CONNECT_SECONDS = 30.0
SILENCE_SECONDS = 300.0

_tls_lock = threading.Lock()


def trusted(ca_file: str | None, context: Context) -> str | None:
    """The step's own file of certificate authorities, or else the service's."""
    return ca_file or context.environment.get("TIDEBELL_CA_FILE")


def tls_context(path: str | None) -> ssl.SSLContext:
    """Trusts the system's authorities, and those in the file."""
    try:
        authorities = Path(path).read_text(errors="ignore", encoding="ascii") if path else None
        # Loading the system's authorities is slow, so steps that start together wait for one load.
        with _tls_lock:
            return _tls_context(authorities)
    except (OSError, ValueError) as error:
        raise StepFailed(f"Could not read certificates from {path}: {error}") from error


@lru_cache(maxsize=16)
def _tls_context(authorities: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if authorities is not None:
        context.load_verify_locations(cadata=authorities)
    return context


@contextmanager
def hang_up_on_stop(connection: socket.socket, context: Context, grace_seconds: float = 0) -> Iterator[None]:
    """Within the block, stopping the step breaks off the connection, which wakes whatever waits on it."""
    # Starting TLS takes over a socket's descriptor, so this keeps one of its own.
    twin = socket.fromfd(connection.fileno(), connection.family, connection.type)
    lock = threading.Lock()

    def hang_up() -> None:
        with lock, suppress(OSError):
            twin.shutdown(socket.SHUT_RDWR)

    def hang_up_soon() -> None:
        if twin.fileno() != -1:
            threading.Timer(grace_seconds, hang_up).start()

    try:
        context.on_stop(hang_up_soon if grace_seconds else hang_up)
        yield
    finally:
        with lock:
            twin.close()
