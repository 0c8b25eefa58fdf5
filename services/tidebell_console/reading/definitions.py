"""Definitions of any kind: their lists, their revisions and the differences between those, and a timetable's ranges."""

from difflib import unified_diff
from itertools import islice

from schedule_core import Body, Lane
from schedule_core.bodies import listed
from tidebell_catalog.catalog import View
from tidebell_catalog.files import as_yaml
from tidebell_catalog.problems import SINGULAR, unknown
from tidebell_console.errors import NotFound
from tidebell_console.reading.paging import Paging, by_name, sorted_names, time_of
from tidebell_console.reading.previews import describe_range
from tidebell_contracts import api
from tidebell_contracts.applies import Entry, Kind
from tidebell_contracts.times import rfc3339

SHOWN = 20
MAX_REVISIONS = 200


def existing(view: View, kind: Kind, name: str) -> Entry:
    if (entry := view.entry(kind, name)) is None:
        raise NotFound(unknown(SINGULAR[kind], name, sorted_names(view, kind)))
    return entry


def definitions(view: View, kind: Kind, paging: Paging, search: str | None = None) -> api.Page[api.Definition]:
    return by_name(sorted_names(view, kind), paging, lambda names: [summary(view, kind, it) for it in names], search)


def summary(view: View, kind: Kind, name: str) -> api.Definition:
    entry = existing(view, kind, name)
    return api.Definition(
        kind=kind,
        name=name,
        description=(entry.body or {}).get("description"),
        origin=entry.origin,
        named_by=sorted(islice(view.referrers((kind, name)), SHOWN)),
    )


def detail(
    view: View, kind: Kind, name: str, revision: int | None = None, against: int | None = None
) -> api.DefinitionDetail:
    entry, revisions = existing(view, kind, name), _revisions(view, kind, name)
    shown = revision or entry.revision or max(revisions)
    against = shown - 1 if against is None else against
    if missing := {shown, against} - {0, *revisions}:
        raise NotFound(f"{name!r} has no revision {min(missing)}; they run from 1 to {max(revisions)}")
    body, other = revisions[shown][1], revisions[against or shown][1]
    # With its keys in the same order, so that only what differs shows.
    other = {key: other[key] for key in body if key in other} | other
    text, earlier = (as_yaml({kind: {name: it}}) for it in (body, other))
    return api.DefinitionDetail(
        **summary(view, kind, name),
        version=view.version,
        revision=shown,
        production=entry.production,
        body=body,
        yaml=text,
        against=against or None,
        difference=list(unified_diff(earlier.splitlines(), text.splitlines(), lineterm=""))[2:],
        revisions=[_revision(view, n, revisions[n][0]) for n in sorted(revisions, reverse=True)[:MAX_REVISIONS]],
    )


def ranges(view: View, name: str, paging: Paging, now: float, search: str | None = None) -> api.Page[api.TimeRange]:
    body = existing(view, "timetables", name).body or {}

    def describe(range_name: str) -> api.TimeRange:
        rules = listed(body.get("ranges", {}).get(range_name, []))
        windows = view.timetables.time_range(Lane(name, range_name)).overlapping(int(now), int(now) + 10 * 366 * 86400)
        start, end = next(windows, (None, None))
        text = "; ".join(describe_range(rule, body["time_zone"]) for rule in rules[:3]) + "; …" * (len(rules) > 3)
        return api.TimeRange(
            name=range_name, rule=text or "A public holiday", rules=len(rules), start=time_of(start), end=time_of(end)
        )

    return by_name(sorted(view.timetables.range_names(name)), paging, lambda names: list(map(describe, names)), search)


def _revisions(view: View, kind: Kind, name: str) -> dict[int, tuple[int, Body]]:
    """Each with the apply that made it. A schedule's newest is its pending edit, if it has one."""
    found: dict[int, tuple[int, Body]] = {}
    for version, entry in view.catalog.history(kind, name):
        if (body := entry.pending or entry.body) is None or version > view.version:
            continue
        if entry.revision or not found or body != found[len(found)][1]:
            found.setdefault(entry.revision or len(found) + 1, (version, body))
    return found


def _revision(view: View, number: int, version: int) -> api.Revision:
    applied = view.catalog.applies[version - 1]
    return api.Revision(
        revision=number, version=version, at=rfc3339(applied.at), actor=applied.apply.actor, reason=applied.apply.reason
    )
