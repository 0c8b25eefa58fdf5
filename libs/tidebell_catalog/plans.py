"""From what a person wants to the entries of one checked apply."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from schedule_core import Body, Problem
from schedule_core.errors import refusal
from tidebell_catalog.catalog import Catalog, View
from tidebell_catalog.check import check, warnings
from tidebell_catalog.normalize import Definitions
from tidebell_catalog.problems import SINGULAR, unknown
from tidebell_catalog.references import Reference
from tidebell_contracts.applies import KINDS, Apply, Entry, Kind

_AT_ONCE = ("enabled", "description")


@dataclass
class Plan:
    before: View
    after: View
    entries: list[Entry]
    pending: list[str]
    """The schedules, of those asked for, whose edits must wait."""
    warnings: list[Problem]


def plan_apply(
    before: View,
    wanted: Definitions,
    *,
    now: bool = False,
    prune: bool = False,
    delete: Iterable[Reference] = (),
    origin: str = "files",
) -> Plan:
    entries = [
        entry
        for kind in KINDS
        for name, body in wanted.get(kind, {}).items()
        if (entry := _entry(before, kind, name, body, now, origin))
    ]
    gone = [(kind, _existing(before, kind, name).name) for kind, name in delete]
    if prune:
        gone += [(kind, name) for kind in KINDS for name in before.names(kind) if name not in wanted.get(kind, {})]
    plan = _plan(before, entries + [Entry(kind, name, None, origin=origin) for kind, name in gone])
    edits = (plan.after.entry("schedules", name) for name in wanted.get("schedules", {}))
    plan.pending = [entry.name for entry in edits if entry and entry.pending]
    plan.warnings = list(warnings(plan.after, wanted.get("workflows", {})))
    return plan


def plan_promote(before: View, workflow: str, revision: int | None) -> Plan:
    entry, revisions = _existing(before, "workflows", workflow), before.catalog.revisions[workflow]
    if revision is not None and revision not in revisions:
        raise refusal(f"has no revision {revision}; they run from 1 to {max(revisions)}", "workflows", workflow)
    return _in_production(before, entry, revision or entry.revision)


def plan_retire(before: View, workflow: str) -> Plan:
    return _in_production(before, _existing(before, "workflows", workflow), None)


def plan_rollback(before: View, version: int) -> Plan:
    if not 1 <= version <= before.version:
        raise refusal(f"there is no apply {version}; they run from 1 to {before.version}")
    then = before.catalog.at(version)
    later = before.catalog.applies[version : before.version]
    touched = dict.fromkeys((entry.kind, entry.name) for applied in later for entry in applied.apply.entries)
    return _plan(
        before, [then.entry(*it) or Entry(*it, None) for it in touched if then.entry(*it) != before.entry(*it)]
    )


def offline(definitions: Definitions) -> tuple[Catalog, Plan]:
    """A catalog of these definitions alone, for the commands that need no server."""
    catalog = Catalog()
    plan = plan_apply(catalog.latest, definitions)
    catalog.add("offline", 0.0, 0.0, Apply(0, "apply", "", "", plan.entries))
    return catalog, plan


def exported(view: View) -> Definitions:
    """What is in force, as definitions that can be applied again."""
    return {kind: dict(_in_force(view, kind)) for kind in KINDS if view.names(kind)}


def _in_force(view: View, kind: Kind) -> Iterator[tuple[str, Body]]:
    for name in view.names(kind):
        body = view.body(kind, name) or {}
        if kind == "workflows":
            production = view.in_production(name)
            body = _without(production, ["status"]) if production else {"status": "retired"} | body
        yield name, body


def _existing(view: View, kind: Kind, name: str) -> Entry:
    if (entry := view.entry(kind, name)) is None:
        raise refusal(unknown(SINGULAR[kind], name, view.names(kind)))
    return entry


def _in_production(before: View, entry: Entry, revision: int | None) -> Plan:
    return _plan(before, [] if entry.production == revision else [replace(entry, production=revision)])


def _entry(before: View, kind: Kind, name: str, body: Body, now: bool, origin: str) -> Entry | None:
    """Compared with what was last asked for, so that applying the same files again undoes no promote or retire."""
    old = before.entry(kind, name)
    if old and body == (old.body if now else old.pending or old.body) and not (now and old.pending):
        return None
    entry = Entry(kind, name, body, origin=origin)
    if kind == "workflows":
        return _revised(before, entry, body, old)
    if kind == "schedules" and old and old.body and not now and _must_wait(before, name, old.body, body):
        in_force = _without(old.body, _AT_ONCE) | {key: body[key] for key in _AT_ONCE if key in body}
        return replace(entry, body=in_force, pending=None if in_force == body else body)
    return entry


def _must_wait(before: View, name: str, old: Body, new: Body) -> bool:
    return not old.get("always_active") and not new.get("always_active") and before.in_use(name)


def _revised(before: View, entry: Entry, body: Body, old: Entry | None) -> Entry:
    revisions = before.catalog.revisions.get(entry.name, {})
    standing = [number for number in (old.revision, old.production) if number] if old else []
    same = (number for number in standing if _without(revisions[number], ["status"]) == _without(body, ["status"]))
    revision = next(same, max(revisions, default=0) + 1)
    # A draft leaves the revision before it in production.
    earlier = old.production if old and old.production != revision else None
    production = {"production": revision, "draft": earlier, "retired": None}[body.get("status", "production")]
    return replace(entry, revision=revision, production=production)


def _plan(before: View, entries: list[Entry]) -> Plan:
    changes = {(entry.kind, entry.name): entry for entry in entries}
    after = View(before.catalog, before.version, entries)
    waiting = before.schedules_behind(changes) | {e.name for e in entries if e.pending}
    released = [e for name in sorted(waiting) if (e := after.entry("schedules", name)) and e.pending]
    if released := [replace(e, body=e.pending, pending=None) for e in released if not after.in_use(e.name)]:
        changes |= {(entry.kind, entry.name): entry for entry in released}
        after = View(before.catalog, before.version, changes.values())
    check(after, list(changes))
    return Plan(before, after, list(changes.values()), [], [])


def _without(body: Body, keys: Iterable[str]) -> Body:
    return {key: value for key, value in body.items() if key not in keys}
