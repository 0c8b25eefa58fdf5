"""Prometheus metrics. All are gauges read from the tables and the log, so that every replica gives the same."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import orjson
from prometheus_client.core import GaugeMetricFamily

from tidebell_console.reading import system
from tidebell_contracts import events
from tidebell_contracts.times import instant_of
from tidebell_runtime.service import Runtime
from tidebell_runtime.store import Transaction

RECENT_SECONDS = 15 * 60
MAX_SAMPLED = 1000
MAX_NAMED = 100
QUANTILES = (0.5, 0.99, 1.0)


class Metrics:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status, now = system.status(self._runtime), self._runtime.clock()
        ended = system.counts(self._runtime.store, ("completed", "failed", "cancelled", "skipped"))
        with self._runtime.store.reading() as transaction:
            raised, missed, failed = (
                _recent(transaction, kind, now) for kind in (events.SCHEDULED, events.MISSED, events.FAILED)
            )
            outbox = transaction.one("SELECT coalesce(sum(count), 0) FROM outbox")
            due = transaction.one("SELECT min(due) FROM timers")
            held = transaction.one("SELECT count(DISTINCT computer) FROM holds")
        late = sorted(
            instant_of(it["data"]["raised_at"]) - instant_of(it["time"])
            for it in raised
            if not it["data"]["manual"] and not it["data"]["backfill"]
        )
        lateness = {f"{q:g}": late[round(q * (len(late) - 1))] if late else 0 for q in QUANTILES}
        up, lag = ({it["name"]: it[key] for it in status["services"]} for key in ("alive", "lag"))
        yield _by("quantile", "lateness_seconds", "How late the events of the last 15 minutes were raised.", lateness)
        yield _one("overdue_seconds", "How long the earliest timer has been due.", max(0, now - (due or now)))
        count = sum(event["data"]["count"] for event in missed)
        yield _one("recently_missed_occurrences", "Occurrences recorded as missed in the last 15 minutes.", count)
        yield _one("recently_failed_work_items", "Work items that failed in the last 15 minutes.", len(failed))
        yield _by("service", "service_up", "Whether the service was seen in the last 30 seconds.", up)
        yield _by("service", "service_lag_messages", "Messages that the service has yet to read.", lag)
        yield _one("outbox_messages", "Messages that are committed and not yet in the log.", outbox)
        yield _by("state", "work_items", "Work items that are kept.", status["work_items"] | ended)
        yield _one("dead_letters", "Messages that were set aside, and not sent again.", status["dead_letters"])
        yield _one("computers_in_maintenance", "Computers with a hold on them.", held)
        yield _one("pending_edits", "Schedules whose edits wait until they are not in use.", len(status["pending"]))
        ahead, advice = status["raised_ahead"], "To recover, disable and then enable the schedule."
        yield _one("schedules_raised_ahead", f"Schedules that a wrong clock raised past now. {advice}", len(ahead))
        quiet = {name: instant_of(until) - now for name, until in islice(ahead.items(), MAX_NAMED)}
        yield _by("schedule", "raised_ahead_seconds", f"How far past now it has been raised. {advice}", quiet)


def _recent(transaction: Transaction, kind: str, now: float) -> list[Any]:
    rows = transaction.run("SELECT command FROM events WHERE type = ? ORDER BY number DESC LIMIT ?", kind, MAX_SAMPLED)
    newest = (orjson.loads(text)["event"] for (text,) in rows)
    return [it for it in newest if instant_of(it["data"].get("raised_at") or it["time"]) > now - RECENT_SECONDS]


def _one(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"tidebell_{name}", meaning, value)


def _by(label: str, name: str, meaning: str, values: Mapping[str, Any]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"tidebell_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
