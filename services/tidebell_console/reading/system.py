"""The system as a whole: its services, its applies and its workflows."""

import orjson

from tidebell_catalog.catalog import View
from tidebell_console.reading.paging import Paging, by_name
from tidebell_contracts import api, topics
from tidebell_contracts.times import rfc3339
from tidebell_runtime.service import Runtime
from tidebell_runtime.turn import HEARTBEAT_SECONDS

_READS = {"schedules": topics.SCHEDULE_COMMANDS, "matcher": topics.EVENTS, "work-items": topics.WORK_ITEM_COMMANDS}


def status(runtime: Runtime) -> api.Status:
    store, log, view = runtime.store, runtime.log, runtime.definitions.catch_up().latest
    with store.reading() as transaction:
        turns = {row[0]: row[1:] for row in transaction.run("SELECT service, positions, taken_at FROM turns")}
        sql = "SELECT count(*) FROM work_items WHERE state = ?"
        live = {state: transaction.one(sql, state) for state in ("queued", "running", "waiting")}
    services = []
    for name, topic in _READS.items():
        text, taken_at = turns[name]
        positions = {int(partition): offset for partition, offset in orjson.loads(text).items()}
        lag = log.lag(topic, log.matcher_positions() or positions if name == "matcher" else positions)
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
        dead_letters=log.lag(topics.DEAD_LETTERS, {}),
    )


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


def workflows(view: View, paging: Paging) -> api.Page[api.Workflow]:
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

    return by_name(view.names("workflows"), paging, describe)
