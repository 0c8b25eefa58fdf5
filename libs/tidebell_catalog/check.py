"""Checks definitions against each other: that what they name exists, and that what they wait for can happen."""

from collections.abc import Iterable, Iterator

from schedule_core import END, START, Body, Problem, Schedule, did_you_mean
from schedule_core.errors import KeyPath, refusal
from tidebell_catalog.catalog import View
from tidebell_catalog.problems import SINGULAR, noting, refuse_any, unknown
from tidebell_catalog.references import Reference, mentions, ranges_in, steps_in
from tidebell_catalog.steps import event_fields, misreads, templates_of
from tidebell_catalog.templates import Template, is_literal
from tidebell_catalog.triggers import filter_body, triggers_of
from tidebell_catalog.workflows import Workflow, wait_filter
from tidebell_contracts import events
from tidebell_contracts.applies import KINDS, Kind
from tidebell_contracts.definitions import event_type

MAX_PROBLEMS = 50


def check(view: View, changed: list[Reference]) -> None:
    """Refuses a view that the changed definitions, or those that depend on them, leave unsound."""
    refuse_any([problem for target in changed if not view.entry(*target) for problem in _still_named(view, target)])
    concerned = view.dependents(changed)
    problems: list[Problem] = []
    for kind in KINDS:
        for name in sorted(name for its_kind, name in concerned if its_kind == kind):
            for body in _standing(view, kind, name):
                with noting(problems, kind, name):
                    _check_one(view, kind, name, body)
            if len(problems) >= MAX_PROBLEMS:
                break
        # What builds on a broken definition would only repeat its fault.
        refuse_any(problems)


def unsatisfiable(schedule: Schedule, name: str, kind: str | None, range_name: str | None) -> Problem | None:
    """Why no event of the schedule has that event type and range, if none does."""
    if kind and kind not in schedule.event_types:
        return Problem(("event_type",), f"{name!r} raises no {kind}, only {' and '.join(schedule.event_types)}")
    if range_name and not schedule.lanes_of(range_name):
        hint = did_you_mean(range_name, [lane.range for lane in schedule.lanes()])
        return Problem(("time_range_name",), f"{name!r} has no time range {range_name!r}.{hint}")
    return None


def warnings(view: View, workflows: Iterable[str]) -> Iterator[Problem]:
    """Workflows in production that only schedules start, and that no active schedule can reach."""
    raising = None
    for name in workflows:
        triggers = triggers_of(view.in_production(name) or {}, view.body)
        if not triggers or any(trigger.type != events.SCHEDULED for trigger in triggers):
            continue
        named = [schedule for trigger in triggers for _, schedule in trigger.filter.named("schedule_name")]
        if any(view.raises(schedule) for schedule in named):
            continue
        if raising is None:
            raising = [schedule for schedule in view.names("schedules") if view.raises(schedule)]
        if all(t.filter.verdict({"schedule_name": schedule}) is False for t in triggers for schedule in raising):
            advice = "Enable its schedule" if named else "Name a schedule in a trigger, or make one always_active"
            yield Problem(("workflows", name), f"no active schedule can reach this workflow. {advice}.")


def _still_named(view: View, target: Reference) -> Iterator[Problem]:
    if referrers := sorted(view.referrers(target)):
        named = ", ".join(f"{SINGULAR[kind]} {name!r}" for kind, name in referrers[:5])
        more = f" and {len(referrers) - 5:,} more" if len(referrers) > 5 else ""
        yield Problem(target, f"can't be deleted, because it is named by {named}{more}")


def _standing(view: View, kind: Kind, name: str) -> list[Body]:
    entry = view.entry(kind, name)
    if entry is None or entry.body is None:
        return []
    if kind != "workflows":
        return [entry.body, entry.pending] if entry.pending else [entry.body]
    draft = [entry.body] if entry.body.get("status") == "draft" and entry.production != entry.revision else []
    return draft + [body for body in [view.in_production(name)] if body]


def _check_one(view: View, kind: Kind, name: str, body: Body) -> None:
    if kind == "timetables":
        return view.timetables.check(name)
    if kind == "schedules":
        return Schedule(body, view.timetables).check()
    missing = [(path, named, it) for path, named, it in mentions(kind, body) if not view.entry(named, it)]
    refuse_any([Problem(path, unknown(SINGULAR[named], it, view.names(named))) for path, named, it in missing])
    if kind == "resource_groups":
        return _check_group(view, name)
    checks = {"named_events": _filter_problems, "triggers": _trigger_problems, "workflows": _workflow_problems}
    return refuse_any(list(checks[kind](view, body, ())))


def _check_group(view: View, name: str) -> None:
    seen: set[Reference] = set()
    frontier: list[Reference] = [("resource_groups", name)]
    while frontier:
        inner = view.named_by(*frontier.pop()) - seen
        if ("resource_groups", name) in inner:
            raise refusal("the group contains itself", "groups")
        seen |= inner
        frontier += inner


def _filter_problems(view: View, body: Body, path: KeyPath) -> Iterator[Problem]:
    if hint := body["type"] not in events.DATA and _nearly_ours(body["type"]):
        yield Problem((*path, "type"), f"Tidebell raises no {body['type']!r}.{hint}")
    if body["type"] != events.SCHEDULED:
        return
    wanted = wait_filter(body)
    names = [name for _, name in wanted.named("schedule_name") if view.entry("schedules", name)]
    for attribute in ("event_type", "time_range_name"):
        for where, value in (found for found in wanted.named(attribute) if is_literal(found[1])):
            asked = (value, None) if attribute == "event_type" else (None, value)
            faults = [unsatisfiable(view.intended(name), name, *asked) for name in names]
            if faults and all(faults) and faults[0]:
                yield Problem((*path, *where), faults[0].message)


def _nearly_ours(kind: str) -> str:
    ours = kind.lower().startswith(("scheduler.", "workitem."))
    return (did_you_mean(kind, events.DATA) or f" It raises {', '.join(events.DATA)}.") if ours else ""


def _trigger_problems(view: View, body: Body, path: KeyPath) -> Iterator[Problem]:
    if "event" in body:
        yield from _filter_problems(view, body["event"], (*path, "event"))
    if name := body.get("schedule"):
        schedule = view.intended(name)
        if fault := unsatisfiable(schedule, name, body.get("event_type"), None):
            yield Problem((*path, *fault.path), fault.message)
        if "event_type" not in body and len(schedule.event_types) > 1:
            message = f"{name!r} raises both starts and ends, so add event_type: {START}, or {END}"
            yield Problem((*path, "schedule"), message)
    known = {"event": event_fields([(filter_body(body, view.body) or {})["type"]]), "now": None}
    for key, attribute in body.get("attributes", {}).items():
        yield from misreads(Template(attribute["value"]), (*path, "attributes", key, "value"), known)


def _workflow_problems(view: View, body: Body, path: KeyPath) -> Iterator[Problem]:
    for index, trigger in enumerate(body.get("triggers", [])):
        if isinstance(trigger, dict):
            yield from _trigger_problems(view, trigger, (*path, "triggers", index))
    for where, step in steps_in(body, path):
        yield from _step_problems(view, step, where)
    triggers = triggers_of(body, view.body)
    known = dict.fromkeys(("steps", "item", "work_item", "now")) | {
        "attributes": [name for trigger in triggers for name in trigger.attributes],
        "event": event_fields({trigger.type for trigger in triggers}),
    }
    for where, template, _ in templates_of(Workflow(body)):
        yield from misreads(template, where, known)


def _step_problems(view: View, step: Body, path: KeyPath) -> list[Problem]:
    problems: list[Problem] = []
    for where, named in ranges_in(step, path):
        with noting(problems, *where):
            view.timetables.check_refs([named])
    inputs = {key: str(v) for key, v in (step.get("with") or {}).items() if v is not None and is_literal(v)}
    if step.get("do") == "wait_for_event" and "type" in inputs:
        problems += _filter_problems(view, step["with"] | {"type": inputs["type"]}, (*path, "with"))
    if step.get("do") == "wait_for_scheduled_event" and (name := inputs.get("schedule_name")):
        kind = event_type(inputs["event_type"]) if "event_type" in inputs else None
        if fault := unsatisfiable(view.intended(name), name, kind, inputs.get("time_range_name")):
            problems.append(Problem((*path, "with", *fault.path), fault.message))
    return problems
