"""Finds misspelt steps, activities, inputs and names within one workflow, before it ever runs."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, get_type_hints

from pydantic import ValidationError

import tidebell_activities
from schedule_core import Problem, parse_instant
from schedule_core.errors import KeyPath
from tidebell_activities import Activity
from tidebell_activities.text import WRITTEN_OUT
from tidebell_catalog import filters
from tidebell_catalog.problems import explained, fields_of, noting, refuse_any, unknown
from tidebell_catalog.templates import Template, is_literal
from tidebell_catalog.triggers import typed
from tidebell_catalog.workflows import Step, Workflow, pause_end
from tidebell_contracts import events
from tidebell_contracts.definitions import event_type

WORK_ITEM_FIELDS = ("id", "workflow", "revision", "trigger", "started_at", "window_end", "outcome", "error")
_ENVELOPE = ("id", "type", "source", "time", "subject")

Known = Mapping[str, Collection[str] | None]
"""The variables that an expression may read, and their keys where those are known."""


def event_fields(kinds: Collection[str]) -> list[str] | None:
    if not kinds or not all(kind in events.DATA for kind in kinds):
        return None
    return [*_ENVELOPE, *(name for kind in kinds for name in get_type_hints(events.DATA[kind]))]


def misreads(template: Template, path: KeyPath, known: Known) -> Iterator[Problem]:
    for where, expression in template.expressions:
        for variable, *keys in expression.reads:
            if variable in expression.bound:
                continue
            if variable not in known:
                yield Problem((*path, *where), f"{variable} has no value here; these do: {', '.join(known)}")
            elif keys and (names := known[variable]) is not None and keys[0] not in names:
                what = {"steps": "step", "attributes": "custom attribute"}.get(variable, f"{variable} attribute")
                yield Problem((*path, *where), unknown(what, keys[0], names))


def templates_of(workflow: Workflow) -> Iterator[tuple[KeyPath, Template, bool]]:
    """Every template of a workflow, with its place and whether it has an `item`."""

    def within(block: list[Step], looping: bool) -> Iterator[tuple[KeyPath, Template | None, bool]]:
        for step in block:
            yield (*step.path, "with"), step.inputs, looping
            yield (*step.path, "if"), step.condition, looping
            yield (*step.path, "for_each"), step.for_each, looping
            for index, (condition, _) in enumerate(step.connectors):
                yield (*step.path, "next", index, "if"), condition, looping
            yield from within(step.block, True)

    own = [(("overlap_key",), workflow.overlap_key, False), (("exclusive",), workflow.exclusive, False)]
    every = [*own, *within(workflow.main + workflow.final, False)]
    return ((path, template, looping) for path, template, looping in every if template)


def check_trigger(body: dict[str, Any]) -> None:
    problems: list[Problem] = []
    with noting(problems, "event"):
        filters.parse(body.get("event", {}))
    for name, attribute in body.get("attributes", {}).items():
        with noting(problems, *(path := ("attributes", name, "value"))):
            problems += misreads(Template(attribute["value"]), path, {"event": None, "now": None})
            if is_literal(attribute["value"]):
                typed(attribute["value"], attribute.get("type"))
    refuse_any(problems)


def check_steps(workflow: Workflow, body: dict[str, Any]) -> None:
    problems: list[Problem] = []
    for index, trigger in enumerate(body.get("triggers", [])):
        with noting(problems, "triggers", index):
            check_trigger(trigger if isinstance(trigger, dict) else {})
    for block in (workflow.main, workflow.final, *(step.block for step in workflow.steps.values())):
        for step in block:
            problems += _wrong_jumps(step, [other.id for other in block])
            if step.for_each is None:
                problems += _wrong_inputs(step, workflow)
    known = dict.fromkeys(("event", "attributes", "now")) | {"steps": workflow.steps, "work_item": WORK_ITEM_FIELDS}
    for path, template, looping in templates_of(workflow):
        problems += misreads(template, path, known | {"item": None} if looping else known)
        problems += _wrong_outputs(template, path, workflow)
    refuse_any(problems)


def _wrong_jumps(step: Step, neighbours: list[str]) -> Iterator[Problem]:
    what = "step in this list of steps called"
    for index, (_, target) in enumerate(step.connectors):
        if target not in neighbours:
            yield Problem((*step.path, "next", index, "to"), unknown(what, target, neighbours))
    if step.on_error not in (choices := ["fail", "continue", *neighbours]):
        yield Problem((*step.path, "on_error"), unknown(what, step.on_error, choices))


def _wrong_inputs(step: Step, workflow: Workflow) -> list[Problem]:
    if step.activity is None:
        return [Problem((*step.path, "do"), unknown("activity", step.spec.do or "", tidebell_activities.names()))]
    problems: list[Problem] = []
    inputs = step.spec.inputs or {}
    with noting(problems, *step.path, "with"):
        refuse_any(_invalid(step.activity, inputs))
    readers = {
        ("pause", "until"): lambda text: pause_end(str(text), workflow.zone, 0),
        ("check_time", "time"): lambda text: text == "now" or parse_instant(str(text), workflow.zone),
        ("wait_for_scheduled_event", "event_type"): event_type,
    }
    for key, value in inputs.items():
        if (read := readers.get((step.activity.name, key))) and value is not None and is_literal(value):
            with noting(problems, *step.path, "with", key):
                read(value)
    return problems


def _invalid(activity: Activity, inputs: dict[str, Any]) -> list[Problem]:
    """What is wrong with the inputs, whatever their expressions turn out to give."""
    fields = fields_of(activity.inputs)
    computed = {key for key in fields if not is_literal(inputs.get(key))}
    fixed = [key for key in computed if WRITTEN_OUT in fields[key].metadata]
    problems = [Problem((key,), "must be written out, and can't come from an expression") for key in fixed]
    try:
        activity.inputs.model_validate(inputs)
    except ValidationError as error:
        found = explained(error, inputs, lambda path: [] if path else fields)
        problems += [p for p in found if (p.path[0] not in computed if p.path else not computed)]
    return problems


def _wrong_outputs(template: Template, path: KeyPath, workflow: Workflow) -> Iterator[Problem]:
    for where, expression in template.expressions:
        for read in expression.reads:
            if read[0] != "steps" or len(read) < 2 or not (step := workflow.steps.get(read[1])):
                continue
            if len(step.path) > 2 and path[: len(step.path) - 1] != step.path[:-1]:
                yield Problem((*path, *where), f"{step.id} is within a for_each, whose `results` has its outputs")
            elif len(read) > 2 and (names := _outputs_of(step)) is not None and read[2] not in (*names, "error"):
                yield Problem((*path, *where), unknown(f"output of {step.id} called", read[2], [*names, "error"]))


def _outputs_of(step: Step) -> list[str] | None:
    if step.block:
        return ["results", "failed"]
    if step.spec.do == "wait_for_scheduled_event":
        return event_fields([events.SCHEDULED])
    return list(fields_of(step.activity.outputs)) if step.activity and step.activity.outputs else None
