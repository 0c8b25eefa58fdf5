"""Who did what, when and why: commands, applies, changes of access and dead letters sent again, as one list."""

import heapq
import math
from collections.abc import Callable, Iterator
from functools import partial
from operator import itemgetter

import orjson

from tidebell_catalog.catalog import Applied
from tidebell_catalog.problems import SINGULAR
from tidebell_console.errors import BadCursor
from tidebell_console.reading.dead_letters import resendings
from tidebell_console.reading.paging import Paging
from tidebell_contracts import api, commands
from tidebell_contracts.access import AccessChange, TicketSpent, TokenCreated
from tidebell_contracts.times import rfc3339
from tidebell_runtime.service import Runtime

NAMED = 5

Key = tuple[float, str]
Found = tuple[Key, Callable[[], api.AuditRecord]]

_ACTIONS = {
    commands.RunNow.TYPE: "run now",
    commands.Switch.TYPE: "enable or disable",
    commands.Backfill.TYPE: "backfill",
    commands.SkipWindow.TYPE: "skip window",
    commands.MoveEnd.TYPE: "move window end",
    commands.Cancel.TYPE: "cancel",
    commands.Retry.TYPE: "retry",
}


def audit(
    runtime: Runtime, paging: Paging, since: float | None = None, until: float | None = None
) -> api.Page[api.AuditRecord]:
    newest = paging.order == "newest"
    low, high = (-math.inf if since is None else since, ""), (math.inf if until is None else until, "\U0010ffff")
    if paging.cursor is not None:
        low, high = (low, min(high, _key(paging.cursor))) if newest else (max(low, _key(paging.cursor)), high)
    found = [it for it in _in_memory(runtime) if low < it[0] < high]
    found += _answers(runtime, low, high, "DESC" if newest else "", paging.limit + 1)
    page = (heapq.nlargest if newest else heapq.nsmallest)(paging.limit + 1, found, key=itemgetter(0))
    cursor = "{!r} {}".format(*page[paging.limit - 1][0]) if len(page) > paging.limit else None
    return api.Page(items=[describe() for _, describe in page[: paging.limit]], next=cursor)


def _key(cursor: str) -> Key:
    at, _, record_id = cursor.partition(" ")
    try:
        return float(at), record_id
    except ValueError:
        raise BadCursor(cursor) from None


def _in_memory(runtime: Runtime) -> Iterator[Found]:
    for applied in runtime.definitions.catch_up().applies[:]:
        yield (applied.at, f"apply-{applied.version:012}"), partial(_of_apply, applied)
    for number, (at, change) in enumerate(list(runtime.definitions.keyring.changes.values())):
        yield (at, f"access-{number:012}"), partial(_of_access, at, change)
    for number, (at, it) in enumerate(resendings(runtime.log)):
        record = partial(_record, at, it.actor, "resend dead letter", it.letter, it.reason, f"Sent to {it.topic}.")
        yield (at, f"resend-{number:012}"), record


def _answers(runtime: Runtime, low: Key, high: Key, direction: str, limit: int) -> list[Found]:
    sql = f"""SELECT at, command_id, subject, answer FROM answers
              WHERE at BETWEEN ? AND ? AND (at, command_id) > (?, ?) AND (at, command_id) < (?, ?)
              ORDER BY at {direction}, command_id {direction} LIMIT ?"""
    with runtime.store.reading() as transaction:
        rows = transaction.run(sql, low[0], high[0], *low, *high, limit)
    return [((at, command_id), partial(_of_answer, at, subject, text)) for at, command_id, subject, text in rows]


def _of_answer(at: float, subject: str, text: str) -> api.AuditRecord:
    it = orjson.loads(text)
    action = _ACTIONS.get(it["command"], it["command"])
    return _record(at, it["actor"], action, subject, it["reason"], it["message"], accepted=it["accepted"])


def _of_apply(applied: Applied) -> api.AuditRecord:
    it, more = applied.apply, len(applied.apply.entries) - NAMED
    named = [f"{SINGULAR[e.kind]} {e.name}" + " (deleted)" * (e.body is None) for e in it.entries[:NAMED]]
    subject = ", ".join(named) + f" and {more:,} more" * (more > 0)
    return _record(applied.at, it.actor, it.action, subject, it.reason, f"Apply {applied.version}.")


def _of_access(at: float, change: AccessChange) -> api.AuditRecord:
    action, outcome = "revoke token", "Revoked."
    if isinstance(change, TokenCreated):
        action, outcome = "create token", f"Roles: {', '.join(change.roles)}."
    elif isinstance(change, TicketSpent):
        action, outcome = ("sign in", "By a one-time link.") if change.purpose == "link" else ("sign out", "Ended.")
    return _record(at, change.actor, action, change.token, change.reason, outcome)


def _record(
    at: float, actor: str, action: str, subject: str, reason: str, outcome: str, *, accepted: bool = True
) -> api.AuditRecord:
    return api.AuditRecord(
        at=rfc3339(at), actor=actor, action=action, subject=subject, reason=reason, accepted=accepted, outcome=outcome
    )
