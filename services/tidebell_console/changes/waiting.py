"""Waiting for a service to act on what was published."""

import time
from collections.abc import Callable
from typing import TypeVar

from tidebell_runtime.store import Store, Transaction

T = TypeVar("T")

PATIENCE_SECONDS = 15


def until(store: Store, service: str, look: Callable[[Transaction], T | None]) -> T | None:
    """None once the service has made no progress for a while, or has been busy for several times as long."""
    began = moved = time.monotonic()
    progress = None
    while (now := time.monotonic()) < min(moved + PATIENCE_SECONDS, began + 8 * PATIENCE_SECONDS):
        with store.reading() as transaction:
            if found := look(transaction):
                return found
            if progress != (progress := transaction.one("SELECT sequence FROM turns WHERE service = ?", service)):
                moved = now
        time.sleep(min(0.1, 0.002 + (now - began) / 10))
    return None
