"""A runner's claim to be alive. Its steps count as interrupted only once the claim has run out."""

import threading
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import structlog

from tidebell_activities.process import TERM_GRACE_SECONDS
from tidebell_runtime.store import Store, Transaction, Unavailable
from tidebell_work_items.sentry import Sentry

logger = structlog.get_logger()

LEASE_SECONDS = 13.0
RENEW_SECONDS = 1.0
# A runner that can't renew gives its commands this long to end before another may take over.
STOPPING_SECONDS = TERM_GRACE_SECONDS + 1

# One clock for all replicas.
_NOW = "extract(epoch FROM clock_timestamp())"


class Lease:
    """In the embedded mode the folder's lock is the lease: this process is alive, and no other is."""

    def __init__(self) -> None:
        self.runner = uuid.uuid4().hex[:12]

    def holds(self, runner: str) -> bool:
        return runner == self.runner

    def alive(self, transaction: Transaction) -> set[str]:
        return {self.runner}

    def fence(self, runner: str, group: int) -> AbstractContextManager[None]:
        """Within this block the process group does not outlive the runner's lease."""
        return nullcontext()

    def close(self) -> None:
        pass


class SharedLease(Lease):
    def __init__(self, store: Store, changed: Callable[[], None]) -> None:
        super().__init__()
        self._store = store
        self._changed = changed
        self._good_until = 0.0
        self._closed = threading.Event()
        self._sentry = Sentry()
        # Renewing can hang on the database, so another thread watches the time.
        for work in (self._keep_renewing, self._watch):
            threading.Thread(target=work, name="lease", daemon=True).start()

    def holds(self, runner: str) -> bool:
        return time.monotonic() < self._good_until and runner == self.runner

    def alive(self, transaction: Transaction) -> set[str]:
        return {runner for (runner,) in transaction.run(f"SELECT runner FROM leases WHERE expires_at > {_NOW}")}

    def fence(self, runner: str, group: int) -> AbstractContextManager[None]:
        return self._sentry.watching(runner, group)

    def close(self) -> None:
        self._closed.set()
        self._sentry.close()

    def _keep_renewing(self) -> None:
        while not self._closed.is_set():
            try:
                self._renew()
            except Unavailable as error:
                logger.debug("lease_not_renewed", cause=str(error))
            except Exception:  # Such as a standby that refuses writes. Without this thread no step would run again.
                logger.exception("lease_not_renewed")
            self._closed.wait(RENEW_SECONDS)

    def _renew(self) -> None:
        asked_at, kept = time.monotonic(), self.holds(self.runner)
        runner = self.runner if kept else Lease().runner
        with self._store.writing() as transaction:
            if kept:
                sql = f"UPDATE leases SET expires_at = {_NOW} + ? WHERE runner = ? AND expires_at > {_NOW} RETURNING 1"
                granted = transaction.one(sql, LEASE_SECONDS, runner)
            else:
                transaction.run(f"DELETE FROM leases WHERE expires_at < {_NOW}")
                granted = transaction.one(
                    f"INSERT INTO leases VALUES (?, {_NOW} + ?) RETURNING 1", runner, LEASE_SECONDS
                )
        good_until = asked_at + LEASE_SECONDS - STOPPING_SECONDS if granted else 0.0
        self._sentry.renew(runner, good_until + TERM_GRACE_SECONDS)
        self.runner, self._good_until = runner, good_until
        if not (kept and granted):
            self._changed()

    def _watch(self) -> None:
        while not self._closed.wait(min(RENEW_SECONDS, max(0.25, self._good_until - time.monotonic()))):
            if not self.holds(self.runner):
                self._changed()
