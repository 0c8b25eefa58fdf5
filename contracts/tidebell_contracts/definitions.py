"""What users define, apart from the calendar, which `schedule_core` describes."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

import schedule_core
from schedule_core.bodies import listed, lowered

MAX_CONCURRENCY = 1000

_EVENT_TYPES = (schedule_core.ONE_TIME, schedule_core.RECURRING, schedule_core.START, schedule_core.END)
_SPELLINGS = {name.lower(): name for name in _EVENT_TYPES} | {"start": schedule_core.START, "end": schedule_core.END}


def _duration(value: Any) -> str:
    schedule_core.parse_duration(value)
    return str(value)


def event_type(value: Any) -> Any:
    """Any letter case, and `start` and `end` for short."""
    if value in _EVENT_TYPES:
        return value
    if found := _SPELLINGS.get(str(value).strip().lower()):
        return found
    hint = schedule_core.did_you_mean(str(value), _EVENT_TYPES) or f" They are: {', '.join(_EVENT_TYPES)}."
    raise ValueError(f"{value!r} is not an event type.{hint}")


def _attribute_type(value: Any) -> Any:
    others = {"str": "string", "text": "string", "int": "integer", "float": "number", "bool": "boolean"}
    return (others | {"timestamp": "time", "datetime": "time"}).get(str(lowered(value)), lowered(value))


AnyCase = BeforeValidator(lowered)
OneOrMany = BeforeValidator(listed)
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
StepId = Annotated[str, Field(max_length=64, pattern=r"^[A-Za-z_][A-Za-z0-9_-]*$")]
Duration = Annotated[str, BeforeValidator(_duration)]
EventType = Annotated[str, BeforeValidator(event_type)]
Clauses = Annotated[Any, Field(description="Attributes and their values or operators, or a list of such mappings.")]


class Definition(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    description: str | None = None


class ResourceGroup(Definition):
    """Computers that are maintained together. One with `groups` is a business service."""

    computers: Annotated[list[Name], OneOrMany] = []
    groups: Annotated[list[Name], OneOrMany] = []
    labels: dict[str, str | bool] = {}


class Filter(Definition):
    """Which events count. With a name, it is a named event."""

    type: Name
    all: Clauses = None
    any: Clauses = None
    none: Clauses = None


class Attribute(Definition):
    """A value that a trigger takes from its event, for the work item to read as `attributes.NAME`."""

    display_name: str | None = None
    type: Annotated[
        Literal["string", "integer", "number", "boolean", "time", "list", "map"] | None,
        BeforeValidator(_attribute_type),
    ] = None
    value: Any


class Trigger(Definition):
    """Starts a work item on a named event, a schedule's event, or any event that passes a filter."""

    named_event: Name | None = None
    schedule: Name | None = None
    event_type: EventType | None = None
    event: Filter | None = None
    attributes: dict[Name, Attribute] = {}

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if sum(form is not None for form in (self.named_event, self.schedule, self.event)) != 1:
            raise ValueError("a trigger takes exactly one of named_event, schedule and event")
        if self.event_type and not self.schedule:
            raise ValueError("event_type goes with schedule")
        return self


class Connector(Definition):
    condition: str | bool | None = Field(None, alias="if")
    to: StepId


class RetryPolicy(Definition):
    attempts: int = Field(3, ge=1, le=1000, description="Counts the first.")
    delay: Duration = "10s"
    max_delay: Duration = "5m"


class StartOnly(Definition):
    window_left: Duration | None = None
    only_during: Annotated[list[Name | dict[str, Name]], OneOrMany] = []
    not_during: Annotated[list[Name | dict[str, Name]], OneOrMany] = []


class Step(Definition):
    id: StepId | None = None
    do: Name | None = None
    inputs: dict[str, Any] | None = Field(None, alias="with")
    condition: str | bool | None = Field(None, alias="if")
    next: Annotated[list[Connector], OneOrMany] = []
    retry: RetryPolicy | None = None
    repeatable: bool | None = None
    timeout: Duration | None = None
    start_only: StartOnly | None = None
    on_error: StepId = "fail"
    for_each: str | list[Any] | None = None
    concurrency: int = Field(1, ge=1, le=MAX_CONCURRENCY)
    max_failures: int = Field(0, ge=0)
    steps: list["Step"] = []

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.do is None) == (not self.steps):
            raise ValueError("a step takes either do, or for_each with steps")
        if self.for_each is None and (stray := {"steps", "concurrency", "max_failures"} & self.model_fields_set):
            raise ValueError(f"{min(stray)} goes with for_each")
        if self.steps and self.inputs:
            raise ValueError("with goes with do")
        return self


class Workflow(Definition):
    status: Annotated[Literal["draft", "production", "retired"], AnyCase] = "production"
    time_zone: str | None = None
    triggers: Annotated[list[Name | Trigger], OneOrMany] = []
    steps: list[Step] = Field(min_length=1, max_length=1000)
    final_steps: list[Step] = Field([], alias="finally", max_length=1000)
    timeout: Duration | None = None
    overlap: Annotated[Literal["allow", "skip", "queue"], AnyCase] = "allow"
    overlap_key: str | None = None
    exclusive: Annotated[list[Name], OneOrMany] = []
    late_start: Annotated[Literal["skip", "run"], AnyCase] = "skip"
