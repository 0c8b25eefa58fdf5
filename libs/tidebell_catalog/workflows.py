"""A workflow's revision, made ready to run."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

import tidebell_activities
from schedule_core import (
    NO_RANGE,
    Duration,
    Problem,
    Schedule,
    Timetables,
    normalize_schedule,
    parse_duration,
    parse_instant,
    time_zone,
)
from schedule_core.errors import KeyPath
from tidebell_activities import Activity
from tidebell_catalog import filters
from tidebell_catalog.problems import noting, refuse_any
from tidebell_catalog.templates import Template, is_literal
from tidebell_contracts import definitions

DEFAULT_TIMEOUT = parse_duration("1h")

Shape = tuple[str | None, tuple[str, ...]]
"""An event type, or None for any, and the attributes that a wait compares for equality."""


@dataclass
class Step:
    id: str
    path: KeyPath
    spec: definitions.Step
    activity: Activity | None = None
    """Absent from a `for_each`, and where this process lacks the package that provides it."""
    inputs: Template = field(default_factory=lambda: Template({}))
    condition: Template | None = None
    connectors: list[tuple[Template | None, str]] = field(default_factory=list)
    following: str | None = None
    on_error: str = "fail"
    retry: definitions.RetryPolicy | None = None
    repeatable: bool | None = None
    timeout: Duration | None = None
    guards: list[definitions.StartOnly] = field(default_factory=list)
    for_each: Template | None = None
    block: list["Step"] = field(default_factory=list)
    """What each element of a `for_each` runs."""
    correlated: tuple[str, ...] = ()
    only_compares: bool = False
    """Its filter has only `equals`, which takes any value, so what its expressions give needs no checking."""

    name: str = field(init=False)

    def __post_init__(self) -> None:
        self.name = self.id.removesuffix("[]")


class Workflow:
    def __init__(self, body: dict[str, Any]) -> None:
        self.spec = spec = definitions.Workflow.model_validate(body)
        self.zone = time_zone(spec.time_zone or "UTC")
        self.timeout = parse_duration(spec.timeout) if spec.timeout else None
        self.steps: dict[str, Step] = {}
        self.shapes: set[Shape] = set()
        self._problems: list[Problem] = []
        self._taken = {step.id for step in _nested(spec.steps + spec.final_steps)} | {"fail", "continue"}
        self.main = self._block(spec.steps, ("steps",), None)
        self.final = self._block(spec.final_steps, ("finally",), None)
        self.overlap_key = None
        with noting(self._problems, "overlap_key"):
            self.overlap_key = Template(spec.overlap_key) if spec.overlap_key is not None else None
        with noting(self._problems, "exclusive"):
            self.exclusive = Template(spec.exclusive)
        refuse_any(self._problems)

    def _block(self, specs: list[definitions.Step], path: KeyPath, loop: Step | None) -> list[Step]:
        block = [self._step(spec, (*path, index), loop) for index, spec in enumerate(specs)]
        for step, following in pairwise(block):
            step.following = following.id
        return block

    def _step(self, spec: definitions.Step, path: KeyPath, loop: Step | None) -> Step:
        step = Step(spec.id or self._spare_id(spec.do or "each"), path, spec, on_error=spec.on_error)
        if step.id in self.steps:
            self._problems.append(Problem((*path, "id"), f"the id {step.id!r} is already in use"))
        self.steps[step.id] = step
        step.retry = spec.retry or (loop.retry if loop else None)
        step.repeatable = loop.repeatable if loop and spec.repeatable is None else spec.repeatable
        step.timeout = parse_duration(spec.timeout) if spec.timeout else loop.timeout if loop else None
        step.guards = [*([spec.start_only] if spec.start_only else []), *(loop.guards if loop else [])]
        with noting(self._problems, *path, "if"):
            step.condition = None if spec.condition is None else Template.bare(spec.condition)
        for index, connector in enumerate(spec.next):
            with noting(self._problems, *path, "next", index, "if"):
                condition = None if connector.condition is None else Template.bare(connector.condition)
                step.connectors.append((condition, connector.to))
        if spec.for_each is None:
            return self._with_activity(step)
        if spec.steps:
            step.block = self._block(spec.steps, (*path, "steps"), step)
        else:
            each = replace(step, id=f"{step.id}[]", condition=None, connectors=[], on_error="fail")
            if (
                not loop
                and step.condition
                and any(r[0] == "item" for _, e in step.condition.expressions for r in e.reads)
            ):
                each.condition, step.condition = step.condition, None
            self.steps[each.id] = self._with_activity(each)
            step.block = [each]
        with noting(self._problems, *path, "for_each"):
            step.for_each = Template.bare(spec.for_each)
        return step

    def _with_activity(self, step: Step) -> Step:
        step.activity = tidebell_activities.find(step.spec.do or "")
        external = step.activity is None or step.activity.run is not None
        if step.repeatable is None:
            step.repeatable = bool(step.activity and step.activity.repeatable)
        inputs = step.spec.inputs or {}
        with noting(self._problems, *step.path, "with"):
            if step.spec.do == "wait_for_event":
                wanted = wait_filter(inputs)
                step.correlated = tuple(sorted(wanted.equalities()))
                step.only_compares = all(clause.operator == "equals" for clause in wanted.clauses())
                self.shapes.add((kind if is_literal(kind := inputs.get("type")) else None, step.correlated))
                inputs = {key: value for key, value in inputs.items() if key not in filters.GROUPS} | wanted.dump()
            step.inputs = Template(inputs, marked=external)
        return step

    def _spare_id(self, stem: str) -> str:
        names = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(self._taken) + 2))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name


def pause_end(text: str, zone: ZoneInfo, now: float) -> float:
    """A date and time, or a time of day alone for the next such."""
    try:
        return parse_instant(text, zone)
    except ValueError as error:
        try:
            daily = Schedule(normalize_schedule({"daily": {}, "at": text}, zone.key), Timetables({}))
        except ValueError:
            raise error from None
    return next(daily.occurrences(NO_RANGE, now)).time


def wait_filter(inputs: dict[str, Any]) -> filters.Group:
    return filters.parse(inputs | {"type": str(inputs.get("type"))}, later=lambda operand: not is_literal(operand))


def _nested(specs: list[definitions.Step]) -> Iterator[definitions.Step]:
    for spec in specs:
        yield spec
        yield from _nested(spec.steps)
