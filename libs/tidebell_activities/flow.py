"""The activities that steer a work item. The work-item service performs them within its own transaction."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tidebell_contracts.definitions import AnyCase, OneOrMany
from tidebell_contracts.events import is_ours

from .definition import Activity, Inputs, Outputs, Span

Name = Annotated[str, Field(min_length=1, max_length=255, pattern=r"^[^\x00-\x1f]*$")]
Names = Annotated[list[Name], OneOrMany]
Ranges = Annotated[list[Name | dict[str, Name]], OneOrMany]


class ScheduledWait(Inputs):
    schedule_name: Name = Field(description="The schedule that raises the event.")
    event_type: str | None = Field(None, description="Such as `End of Time Range`, or `end` for short.")
    time_range_name: Name | None = Field(None, description="Only this range's events.")


class EventWait(Inputs):
    type: Name = Field(description="The event's type.")
    all: Any = Field(None, description="Clauses that must all hold, as in a filter. Values may be expressions.")
    any: Any = Field(None, description="Clauses of which one must hold.")
    none: Any = Field(None, description="Clauses of which none may hold.")
    since: Annotated[Literal["start", "step"], AnyCase] = Field(
        "start", description="Count events from the one that started the work item, or from this step."
    )


class Pause(Inputs):
    length: Span | None = Field(None, alias="for", description="How long.")
    until: str | None = Field(
        None, description="A date and time, or the next such time of day; local without an offset."
    )
    only_during: Ranges = Field([], description="Then on, until inside one of these timetables or ranges.")
    not_during: Ranges = Field([], description="Then on, until outside all of these.")

    @model_validator(mode="after")
    def _says_how_long(self) -> Self:
        if self.length is not None and self.until is not None:
            raise ValueError("give for or until, not both")
        if self.length is None and self.until is None and not self.only_during and not self.not_during:
            raise ValueError("give for, until, only_during or not_during")
        return self


class Paused(Outputs):
    until: str = Field(description="When the pause was to end.")


class TimeCheck(Inputs):
    time: str | None = Field(None, description="A date and time; now if absent.")
    ranges: Ranges = Field(description="Timetables, or single ranges as `{timetable: T, range: R}`.")


class TimeChecked(Outputs):
    in_time_range: bool = Field(description="Whether a window of any of them holds the time.")
    time_range_names: list[str] = Field(description="The ranges whose windows do.")


class Lookup(Inputs):
    resource: Name = Field(description="A resource group, or a business service: a group with `groups`.")


class Found(Outputs):
    computers: list[str] = Field(description="Each computer once, in the order of definition.")
    labels: dict[str, Any] = Field(description="The group's labels, over those of the groups in it.")


class Hold(Inputs):
    computers: Names = Field(description="The computers to hold in maintenance mode.")
    holder: Name | None = Field(None, description="Owns the holds, which then outlast the work item.")


class Release(Inputs):
    computers: Names | None = Field(None, description="All of the holder's if absent.")
    holder: Name | None = Field(None, description="The work item if absent.")


class Held(Outputs):
    holder: str = Field(description="The named holder, or the work item's id.")


class Publication(Inputs):
    type: Name = Field(description="Any type outside `Scheduler.` and `WorkItem.`.")
    data: dict[str, Any] = Field({}, description="The event's attributes.")
    subject: Name | None = Field(None, description="The event's subject.")

    @model_validator(mode="after")
    def _is_not_ours(self) -> Self:
        if is_ours(self.type):
            raise ValueError(f"only Tidebell raises {self.type}; choose a type of your own")
        return self


class Published(Outputs):
    id: str = Field(description="The event's id, the same for every attempt.")


class Line(Inputs):
    message: Any = Field(description="What to write.")
    level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = Field("info", description="Its level.")


class Written(Outputs):
    message: str = Field(description="What was written.")


class Ending(Inputs):
    outcome: Annotated[Literal["completed", "failed"], AnyCase] = Field("completed", description="How it ends.")
    reason: str | None = Field(None, description="Why.")

    @model_validator(mode="before")
    @classmethod
    def _reads_synonyms(cls, given: dict[str, Any]) -> dict[str, Any]:
        synonyms = {"status": "outcome", "state": "outcome", "message": "reason"}
        return {key if synonyms.get(key) in given else synonyms.get(key, key): value for key, value in given.items()}


ACTIVITIES: tuple[Activity, ...] = tuple(
    Activity(name, summary, inputs, outputs, run=None, repeatable=True)
    for name, summary, inputs, outputs in (
        ("wait_for_scheduled_event", "Wait for a schedule's event, which becomes the outputs.", ScheduledWait, None),
        ("wait_for_event", "Wait for an event that passes a filter, which becomes the outputs.", EventWait, None),
        ("pause", "Wait for a length of time, for an instant, or for the calendar to allow it.", Pause, Paused),
        ("check_time", "Say whether a time falls in some time ranges.", TimeCheck, TimeChecked),
        ("find_computers", "List the computers of a resource group or a business service.", Lookup, Found),
        ("set_maintenance_mode", "Place a hold on computers, and silence their alerts.", Hold, Held),
        ("clear_maintenance_mode", "Release holds on computers.", Release, Held),
        ("publish_event", "Publish an event for triggers and waits.", Publication, Published),
        ("log", "Write a line to the service's log and to the work item's history.", Line, Written),
        ("end", "Stop the work item, as completed or failed. Its `finally` steps still run.", Ending, Outputs),
    )
)
