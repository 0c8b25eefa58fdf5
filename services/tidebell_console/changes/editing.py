"""Edits that were made on what a person saw earlier, and must not undo what another did since."""

from collections.abc import Iterable, Mapping
from typing import Any

from schedule_core import Body
from tidebell_catalog.catalog import View
from tidebell_catalog.normalize import normalize
from tidebell_catalog.plans import Plan, plan_apply
from tidebell_catalog.problems import SINGULAR
from tidebell_catalog.references import Reference
from tidebell_console.errors import Refused


def refuse_stale(view: View, base: int | None, touched: Iterable[Reference]) -> None:
    then = _then(view, base)
    for kind, name in touched:
        _refuse_changed(f"the {SINGULAR[kind]} {name!r}", then.entry(kind, name), view.entry(kind, name))


def plan_timetable_edit(
    view: View, base: int | None, name: str, settings: Body | None, ranges: Mapping[str, Body | None]
) -> Plan:
    """Only the parts that are edited count as touched, so two people can work on one timetable."""
    seen, body = (at.body("timetables", name) or {} for at in (_then(view, base), view))
    if settings is not None or not body:
        _refuse_changed(f"the timetable {name!r}", _settings(seen), _settings(body))
    for range_name in ranges:
        was, now = (it.get("ranges", {}).get(range_name) for it in (seen, body))
        _refuse_changed(f"the time range {range_name!r}", was, now)
    kept = {key: rule for key, rule in {**body.get("ranges", {}), **ranges}.items() if rule is not None}
    edited = (_settings(body) if settings is None else settings) | {"ranges": kept}
    return plan_apply(view, normalize({"timetables": {name: edited}}), origin="console")


def _then(view: View, base: int | None) -> View:
    return view if base is None else view.catalog.at(min(base, view.version))


def _settings(timetable: Body) -> Body:
    return {key: value for key, value in timetable.items() if key != "ranges"}


def _refuse_changed(what: str, was: Any, now: Any) -> None:
    if was != now and not was:
        raise Refused(f"{what} exists already; choose another name, or edit that one")
    if was != now:
        raise Refused(f"{what} was changed after you opened it. Load it again, and redo your edit")
