"""Keeps an Alertmanager's silences equal to the holds."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import structlog

from tidebell_activities import Activity, Context, StepFailed, flow
from tidebell_activities.alertmanager import Alertmanager, Hold
from tidebell_runtime.clock import Clock
from tidebell_runtime.store import Store, Transaction, Unavailable

logger = structlog.get_logger()

CHECK_SECONDS = 5
# A silence outlasts its window, or the last check, by this much, so it lapses by itself if Tidebell is gone.
LAPSE_SECONDS = 300


class _Gathered:
    def __init__(self) -> None:
        self.holders: set[str] = set()
        self.served = threading.Event()
        self.succeeded = False


class Silences:
    def __init__(self, alertmanager: Alertmanager, store: Store, clock: Clock) -> None:
        self._alertmanager = alertmanager
        self._store = store
        self._clock = clock
        self._lock = threading.Lock()
        self._nudged = threading.Event()
        self.nudge = self._nudged.set
        self._closed = False
        self._gathering = threading.Lock()
        self._gathered = _Gathered()
        self.activity = Activity("set_maintenance_mode", "", flow.Hold, flow.Held, self._silence, repeatable=True)
        self._thread = threading.Thread(target=self._keep_up, name="silences", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        self.nudge()
        self._thread.join(CHECK_SECONDS)

    def _silence(self, inputs: flow.Hold, context: Context) -> dict[str, Any]:
        """The step ends only once the silences stand, since the next one may set off alerts."""
        holder = inputs.holder or ""
        # Many windows open at once. The first step to come makes one pass for all that gather while it waits.
        with self._gathering:
            gathered, is_first = self._gathered, not self._gathered.holders
            gathered.holders.add(holder)
        if is_first:
            self._serve(gathered)
        gathered.served.wait()
        if not gathered.succeeded:  # Perhaps only for another's sake.
            with self._alone() as transaction:
                self._alertmanager.reconcile(self._holds(transaction, [holder]), [holder])
        return {"holder": holder}

    def _serve(self, gathered: _Gathered) -> None:
        try:
            with suppress(StepFailed, Unavailable), self._alone() as transaction:
                self._close_to_others(gathered)
                self._alertmanager.reconcile(self._holds(transaction, list(gathered.holders)), gathered.holders)
                gathered.succeeded = True
        finally:
            self._close_to_others(gathered)
            gathered.served.set()

    def _close_to_others(self, gathered: _Gathered) -> None:
        with self._gathering:
            if self._gathered is gathered:
                self._gathered = _Gathered()

    def _keep_up(self) -> None:
        trouble, last = None, False
        while not last:
            last = self._closed
            self._nudged.clear()
            began = time.monotonic()
            try:
                with self._alone() as transaction:
                    self._alertmanager.reconcile(self._holds(transaction, None))
                trouble = None
            except (StepFailed, Unavailable) as error:
                if trouble != (trouble := str(error)):
                    logger.error("silences_not_kept_up", cause=trouble)
            # A pass reads every silence, so in a burst of nudges it leaves most of the time to the steps.
            time.sleep(0 if self._closed else min(3 * (time.monotonic() - began), CHECK_SECONDS / 2))
            self._nudged.wait(0 if self._closed else CHECK_SECONDS)

    @contextmanager
    def _alone(self) -> Iterator[Transaction]:
        """A pass that read the holds earlier must not expire the silence that a later one has just made."""
        with self._lock, self._store.reading() as transaction:
            if self._store.shared:
                transaction.run("SET LOCAL idle_in_transaction_session_timeout = '2min'")
                transaction.run("SELECT pg_advisory_xact_lock(hashtext('silences'))")
            yield transaction

    def _holds(self, transaction: Transaction, holders: list[str] | None) -> list[Hold]:
        sql = """SELECT holder, computer, coalesce(m.window_end, h.window_end, 0)
                 FROM holds h LEFT JOIN moved_windows m ON m.window_id = h.window_id"""
        rows = transaction.run(f"{sql} WHERE holder IN (*)", holders) if holders else transaction.run(sql)
        this_minute = math.ceil(self._clock() / 60) * 60
        return [Hold(holder, computer, max(end, this_minute) + LAPSE_SECONDS) for holder, computer, end in rows]
