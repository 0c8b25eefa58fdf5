"""What steps with side effects are said to do, instead of doing it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError

from schedule_core import DefinitionError, Problem, parse_duration
from tidebell_activities import Activity, Context, Inputs, Outcome, Spliced, StepFailed, perform
from tidebell_activities.text import map_spliced
from tidebell_catalog.catalog import View
from tidebell_catalog.problems import explained, fields_of, refuse_any, unknown
from tidebell_contracts.definitions import Definition, Duration, Name
from tidebell_work_items.core.run import Attempt

_BLANKS: dict[str, Any] = {"integer": 0, "number": 0, "string": "", "boolean": False, "array": [], "object": {}}
_SUCCESS: dict[str, dict[str, Any]] = {"http": {"status": 200}}


class Rule(Definition):
    """An attempt follows the first rule whose `workflow`, `step`, `do`, `range` and `attempt` all fit it."""

    workflow: Name | None = None
    step: Name | None = None
    do: Name | None = None
    range: Name | None = None
    attempt: int | None = Field(None, ge=1)
    times: int | None = Field(None, ge=1, description="How many attempts it applies to, in all.")
    takes: Duration = "0s"
    outputs: dict[str, Any] = Field(default_factory=dict)
    fails: str | None = Field(None, min_length=1, description="The error.")


_AT_ONCE = Rule.model_validate({})


class Outcomes:
    def __init__(self, given: Any, view: View, range_of: Callable[[int], str | None]) -> None:
        try:
            self._rules = TypeAdapter(list[Rule]).validate_python(given or [])
        except ValidationError as error:
            raise DefinitionError(explained(error, given, lambda _: fields_of(Rule))) from None
        refuse_any([it for index, rule in enumerate(self._rules) if (it := _misnamed(index, rule, view))])
        self._range_of = range_of
        self._used: Counter[int] = Counter()
        self._stand_in = cache(self._make_stand_in)

    def of(self, attempt: Attempt, context: Context) -> tuple[float, Outcome]:
        """How many seconds it takes, and what comes of it."""
        # Bad inputs fail as they really would, except where checking them would take a secret's value.
        checked = not _has_secret(attempt.inputs)
        seconds, stand_in = self._stand_in(attempt.activity, self._rule_for(attempt), checked)
        return seconds, perform(stand_in, attempt.inputs if checked else {}, context)

    def unused(self) -> list[int]:
        return [index for index in range(len(self._rules)) if not self._used[index]]

    def _make_stand_in(self, activity: Activity, index: int | None, checked: bool) -> tuple[float, Activity]:
        rule = _AT_ONCE if index is None else self._rules[index]
        outputs = _blank_outputs(activity) | rule.outputs

        def pretend(*_: object) -> dict[str, Any]:
            if rule.fails:
                raise StepFailed(rule.fails, outputs)
            return outputs

        stand_in = replace(activity, run=pretend, inputs=activity.inputs if checked else Inputs)
        return parse_duration(rule.takes).total_seconds, stand_in

    def _rule_for(self, attempt: Attempt) -> int | None:
        for index, rule in enumerate(self._rules):
            if (
                rule.workflow in (None, attempt.workflow)
                and rule.step in (None, attempt.step)
                and rule.do in (None, attempt.activity.name)
                and rule.attempt in (None, attempt.ordinal)
                and self._used[index] != rule.times
                and (rule.range is None or rule.range == self._range_of(attempt.number))
            ):
                self._used[index] += 1
                return index
        return None


def _misnamed(index: int, rule: Rule, view: View) -> Problem | None:
    entries = [entry for name in view.names("workflows") if (entry := view.entry("workflows", name))]
    if rule.workflow and rule.workflow not in (names := [entry.name for entry in entries]):
        return Problem((index, "workflow"), unknown("workflow", rule.workflow, names))
    meant = [view.catalog.workflow(it.name, it.revision) for it in entries if rule.workflow in (None, it.name)]
    steps = [step for it in meant for step in it.steps.values() if step.activity and step.activity.run]
    for key, name, known in (
        ("step", rule.step, {step.name for step in steps}),
        ("do", rule.do, {step.spec.do or "" for step in steps}),
    ):
        if name and name not in known:
            return Problem((index, key), unknown("step with side effects that goes by", name, known))
    return None


def _blank_outputs(activity: Activity) -> dict[str, Any]:
    """So that later steps can read `steps.ID.exit_code` and the like."""
    fields = activity.outputs.model_json_schema()["properties"] if activity.outputs else {}
    blanks = {name: field.get("default", _BLANKS.get(field.get("type"))) for name, field in fields.items()}
    return blanks | _SUCCESS.get(activity.name, {})


def _has_secret(inputs: dict[str, Any]) -> bool:
    kinds: set[str] = set()

    def note(text: Spliced) -> str:
        kinds.update(part.kind for part in text.parts)
        return text

    map_spliced(inputs, note)
    return "secret" in kinds
