"""An activity is one typed function. Validation, the reference and the schema all come from it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, PlainValidator, WithJsonSchema

import schedule_core

if TYPE_CHECKING:
    from .context import Context


class Inputs(BaseModel):
    """What a step gives under `with`. `check` runs the validators too, so they do no I/O."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class Outputs(BaseModel):
    """What later steps read as `steps.ID`."""

    model_config = Inputs.model_config


def _span(value: Any) -> schedule_core.Duration:
    return value if isinstance(value, schedule_core.Duration) else schedule_core.parse_duration(value)


Span = Annotated[schedule_core.Duration, PlainValidator(_span), WithJsonSchema({"type": "string", "examples": ["10s"]})]


class StepFailed(Exception):
    """Fails the step with this message, keeping any outputs for the steps that handle the failure."""

    def __init__(self, message: str, outputs: Outputs | Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.outputs = outputs


@dataclass(frozen=True)
class Activity:
    name: str
    summary: str
    inputs: type[Inputs]
    outputs: type[Outputs] | None
    """None where the outputs are open-ended."""
    run: "Callable[[Any, Context], Outputs | Mapping[str, Any] | None] | None"
    """None where the work-item service performs the activity itself."""
    repeatable: bool = False

    def validate(self, given: dict[str, Any]) -> Inputs:
        """As `inputs.model_validate`, less its handling of options, which is a third of the cost."""
        valid: Inputs = self.inputs.__pydantic_validator__.validate_python(given)
        return valid


def activity(name: str, *, repeatable: bool = False) -> "Callable[[Callable[[Any, Context], Any]], Activity]":
    """Define an activity from `def name(inputs: SomeInputs, context: Context) -> SomeOutputs`."""

    def define(run: "Callable[[Any, Context], Any]") -> Activity:
        hints = get_type_hints(run)
        inputs, outputs = hints.get(next(iter(inspect.signature(run).parameters))), hints.get("return")
        if not (isinstance(inputs, type) and issubclass(inputs, Inputs)):
            raise TypeError(f"The first parameter of the activity {name} must be annotated with a subclass of Inputs.")
        if not (isinstance(outputs, type) and issubclass(outputs, Outputs)):
            outputs = None
        summary = " ".join((inspect.getdoc(run) or "").split("\n\n")[0].split())
        return Activity(name, summary, inputs, outputs, run, repeatable)

    return define
