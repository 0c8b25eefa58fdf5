"""The system as a whole: its services, its applies, its workflows and its tokens."""

import time
from collections.abc import Iterable
from functools import lru_cache

from tidebell_catalog.catalog import View
from tidebell_console.reading import dead_letters
from tidebell_console.reading.paging import Paging, by_name, sorted_names
from tidebell_contracts import api, topics
from tidebell_contracts.times import rfc3339
from tidebell_runtime.service import Runtime
from tidebell_runtime.store import Store
from tidebell_runtime.turn import HEARTBEAT_SECONDS, matcher_positions, positions_in

COUNTED_AFRESH = 10_000
COUNT_KEPT_SECONDS = 30
CURSORS_READ_AFRESH = 1000
# Replicas' clocks may differ a little.
AHEAD_SECONDS = 60

_READS = {"schedules": topics.SCHEDULE_COMMANDS, "matcher": topics.EVENTS, "work-items": topics.WORK_ITEM_COMMANDS}


def status(runtime: Runtime) -> api.Status:
    store, log, view = runtime.store, runtime.log, runtime.definitions.catch_up().latest
    with store.reading() as transaction:
        turns = {row[0]: row[1:] for row in transaction.run("SELECT service, positions, taken_at FROM turns")}
        matched = matcher_positions(log, transaction)
    live = counts(store, ("queued", "running", "waiting"))
    services = []
    for name, topic in _READS.items():
        text, taken_at = turns[name]
        lag = log.lag(topic, matched if name == "matcher" else positions_in(text))
        alive = abs(runtime.clock() - taken_at) < 3 * HEARTBEAT_SECONDS
        services.append(
            api.ServiceHealth(name=name, lag=lag, seen_at=rfc3339(taken_at) if taken_at else None, alive=alive)
        )
    return api.Status(
        version=view.version,
        mode="cluster" if store.shared else "embedded",
        services=services,
        pending=sorted(view.pending),
        work_items=live,
        dead_letters=dead_letters.unsent(log),
        raised_ahead={name: rfc3339(until) for name, until in raised_ahead(store, runtime.clock())},
    )


def counts(store: Store, states: Iterable[str]) -> dict[str, int]:
    """Of work items. Counting reads every entry of an index, so a large count is reused for a while."""
    sql = "SELECT count(*) FROM (SELECT 1 FROM work_items WHERE state = ? LIMIT ?) some_of_them"
    with store.reading() as transaction:
        found = {state: transaction.one(sql, state, COUNTED_AFRESH) for state in states}
    period = time.monotonic() // COUNT_KEPT_SECONDS
    return {state: n if n < COUNTED_AFRESH else max(n, _count(store, state, period)) for state, n in found.items()}


@lru_cache(maxsize=8)
def _count(store: Store, state: str, _period: float) -> int:
    with store.reading() as transaction:
        return int(transaction.one("SELECT count(*) FROM work_items WHERE state = ?", state))


def raised_ahead(store: Store, now: float) -> list[tuple[str, float]]:
    """The schedules that a wrong clock has left dealt with up to a time still to come, with that time."""
    with store.reading() as transaction:
        timers = transaction.one(
            "SELECT count(*) FROM (SELECT 1 FROM timers LIMIT ?) some_of_them", CURSORS_READ_AFRESH
        )
    if timers < CURSORS_READ_AFRESH:
        return _cursors_past(store, now + AHEAD_SECONDS)
    # No index has the cursors' times, so a large answer is reused for a while.
    return _kept_cursors_past(store, now - now % COUNT_KEPT_SECONDS + COUNT_KEPT_SECONDS + AHEAD_SECONDS)


def _cursors_past(store: Store, instant: float) -> list[tuple[str, float]]:
    after = "(fact::json ->> 'after')::float8" if store.shared else "json_extract(fact, '$.after')"
    sql = f"SELECT schedule, max({after}) FROM timers WHERE {after} > ? GROUP BY schedule"
    with store.reading() as transaction:
        return sorted((name, until) for name, until in transaction.run(sql, instant))


_kept_cursors_past = lru_cache(maxsize=1)(_cursors_past)


def tokens(runtime: Runtime, paging: Paging) -> api.Page[api.Token]:
    runtime.definitions.catch_up()
    standing = {
        it.name: api.Token(name=it.name, roles=it.roles, created_at=rfc3339(it.created_at), created_by=it.created_by)
        for it in list(runtime.definitions.keyring.by_name.values())
    }
    return by_name(sorted(standing), paging, lambda names: [standing[name] for name in names])


def applies(view: View, limit: int, before: int | None) -> api.Page[api.ApplyRecord]:
    end = view.version if before is None else min(view.version, before - 1)
    page = view.catalog.applies[max(0, end - limit) : end][::-1]
    items = [
        api.ApplyRecord(
            version=it.version,
            at=rfc3339(it.at),
            action=it.apply.action,
            actor=it.apply.actor,
            reason=it.apply.reason,
            changes=len(it.apply.entries),
        )
        for it in page
    ]
    return api.Page(items=items, next=str(page[-1].version) if end > limit else None)


def workflows(view: View, paging: Paging, search: str | None = None) -> api.Page[api.Workflow]:
    def describe(names: list[str]) -> list[api.Workflow]:
        return [
            api.Workflow(
                name=entry.name,
                status="production"
                if entry.production
                else "draft"
                if entry.body.get("status") == "draft"
                else "retired",
                revision=entry.revision or 0,
                production=entry.production,
            )
            for name in names
            if (entry := view.entry("workflows", name)) and entry.body
        ]

    return by_name(sorted_names(view, "workflows"), paging, describe, search)
