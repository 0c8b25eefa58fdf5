"""Which definitions a definition names."""

from collections.abc import Iterator
from typing import Any

from schedule_core import Body, timetables_named
from schedule_core.bodies import listed
from schedule_core.errors import KeyPath
from tidebell_catalog.templates import is_literal
from tidebell_catalog.workflows import wait_filter
from tidebell_contracts import events
from tidebell_contracts.applies import Kind

Reference = tuple[Kind, str]
Mention = tuple[KeyPath, Kind, str]


def references(kind: Kind, body: Body | None) -> set[Reference]:
    if body is None:
        return set()
    if kind in ("schedules", "timetables"):
        return {("timetables", name) for name in timetables_named(kind, body)}
    return {(named, name) for _, named, name in mentions(kind, body)}


def mentions(kind: Kind, body: Body, path: KeyPath = ()) -> Iterator[Mention]:
    """The literal names in a definition outside the calendar, and where they stand."""
    if kind == "resource_groups":
        yield from (((*path, "groups", n), kind, name) for n, name in enumerate(body.get("groups", [])))
    elif kind == "named_events" and body.get("type") == events.SCHEDULED:
        for where, name in wait_filter(body).named("schedule_name"):
            if isinstance(name, str) and is_literal(name):
                yield (*path, *where), "schedules", name
    elif kind == "triggers" and "event" in body:
        yield from mentions("named_events", body["event"], (*path, "event"))
    elif kind == "triggers":
        yield from _literal(body, path, "schedule", "schedules")
        yield from _literal(body, path, "named_event", "named_events")
    elif kind == "workflows":
        for index, trigger in enumerate(body.get("triggers", [])):
            if isinstance(trigger, str):
                yield ("triggers", index), "triggers", trigger
            else:
                yield from mentions("triggers", trigger, ("triggers", index))
        for where, step in steps_in(body):
            yield from _in_step(step, where)


def steps_in(body: Body, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Body]]:
    for key in ("steps", "finally"):
        for index, step in enumerate(body.get(key, [])):
            yield (*path, key, index), step
            yield from steps_in(step, (*path, key, index))


def ranges_in(step: Body, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """The timetables and single ranges that a step names."""
    for part in ("start_only", "with") if step.get("do") in ("pause", "check_time") else ("start_only",):
        for key in ("only_during", "not_during", "ranges"):
            value = (step.get(part) or {}).get(key, [])
            for index, named in enumerate(listed(value)):
                if is_literal(named):
                    as_text = {k: str(v) for k, v in named.items()} if isinstance(named, dict) else str(named)
                    yield (*path, part, key, index), as_text


def _in_step(step: Body, path: KeyPath) -> Iterator[Mention]:
    inputs, where = step.get("with") or {}, (*path, "with")
    match step.get("do"):
        case "wait_for_scheduled_event":
            yield from _literal(inputs, where, "schedule_name", "schedules")
        case "wait_for_event":
            yield from mentions("named_events", inputs, where)
        case "find_computers":
            yield from _literal(inputs, where, "resource", "resource_groups")
    for where, named in ranges_in(step, path):
        yield where, "timetables", named.get("timetable", "") if isinstance(named, dict) else named


def _literal(mapping: Body, path: KeyPath, key: str, kind: Kind) -> Iterator[Mention]:
    if key in mapping and is_literal(mapping[key]):
        yield (*path, key), kind, str(mapping[key])
