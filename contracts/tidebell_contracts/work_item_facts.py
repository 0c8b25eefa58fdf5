"""The facts on `tidebell.work-item.history`. The subject is the work item's id; instants are Unix seconds.

A branch is one line of steps: `""` for the workflow's own, `"finally"`, or an element of a `for_each`, as `"patch[3]"`.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from tidebell_contracts.history import Answered

State = Literal["queued", "running", "waiting", "completed", "failed", "cancelled", "skipped"]
Outcome = Literal["completed", "failed", "cancelled", "timed_out"]


@dataclass
class Window:
    id: str
    schedule: str
    range: str
    end: float
    closes: bool = True
    """False where the schedule raises starts alone."""


@dataclass
class Cause:
    """The event that started a work item, and its place in the log."""

    uid: str
    id: str
    logged_at: float
    partition: int
    offset: int
    chain: str = ""


@dataclass
class Created:
    number: int
    workflow: str
    revision: int
    trigger: str | None
    cause: Cause
    event: dict[str, Any]
    attributes: dict[str, Any]
    schedule: str | None
    range: str | None
    window: Window | None
    error: str | None = None
    """Why its custom attributes could not be evaluated."""
    fact: Literal["created"] = "created"


@dataclass
class Queued:
    """It begins when no lower `ticket` holds any of its `claims`, and is skipped if that is after `late_at`."""

    ticket: int
    claims: list[str]
    late_at: float | None
    fact: Literal["queued"] = "queued"


@dataclass
class Began:
    deadline: float | None
    fact: Literal["began"] = "began"


@dataclass
class StepReached:
    branch: str
    step: str
    fact: Literal["step_reached"] = "step_reached"


@dataclass
class StepQueued:
    """The step is ready, and every slot for running steps is taken."""

    branch: str
    fact: Literal["step_queued"] = "step_queued"


@dataclass
class AttemptBegan:
    """`runner` is absent for activities that the service performs within its transaction."""

    branch: str
    inputs: dict[str, Any]
    runner: str | None = None
    fact: Literal["attempt_began"] = "attempt_began"


@dataclass
class AttemptFailed:
    """Another attempt follows at `retry_at`."""

    branch: str
    error: str
    retry_at: float
    interrupted: bool = False
    fact: Literal["attempt_failed"] = "attempt_failed"


@dataclass
class WaitBegan:
    """Ended by an event under `key` that passes `filter` and counts from `since`, or by the clock at `until`."""

    branch: str
    kind: Literal["pause", "window", "schedule", "event", "new_event"]
    description: str
    key: str | None = None
    since: float = 0.0
    schedule: str | None = None
    filter: dict[str, Any] = field(default_factory=dict)
    until: float | None = None
    deadline: float | None = None
    held_until: float | None = None
    """The deadline has passed, but the log has events from before it that are yet to be matched."""
    fact: Literal["wait_began"] = "wait_began"


@dataclass
class Woken:
    """The work item consumed an event; `window` is the one that the event opened."""

    branch: str
    uid: str
    logged_at: float
    window: Window | None
    fact: Literal["woken"] = "woken"


@dataclass
class StepEnded:
    branch: str
    state: Literal["completed", "failed", "skipped"]
    outputs: dict[str, Any]
    error: str | None = None
    fact: Literal["step_ended"] = "step_ended"


@dataclass
class LoopBegan:
    branch: str
    elements: list[Any]
    fact: Literal["loop_began"] = "loop_began"


@dataclass
class ElementBegan:
    branch: str
    index: int
    fact: Literal["element_began"] = "element_began"


@dataclass
class BranchEnded:
    branch: str
    error: str | None
    fact: Literal["branch_ended"] = "branch_ended"


@dataclass
class HoldsPlaced:
    """`holder` is the work item's id unless the step named another."""

    holder: str
    computers: list[str]
    window: Window | None
    fact: Literal["holds_placed"] = "holds_placed"


@dataclass
class HoldsReleased:
    """With no `computers`, all that `holder` has."""

    holder: str
    computers: list[str] | None
    fact: Literal["holds_released"] = "holds_released"


@dataclass
class Published:
    type: str
    id: str
    fact: Literal["published"] = "published"


@dataclass
class Stopping:
    """No further step of the workflow begins. Once none is running, the `finally` steps do."""

    outcome: Outcome
    error: str | None
    step: str | None = None
    fact: Literal["stopping"] = "stopping"


@dataclass
class FinallyBegan:
    fact: Literal["finally_began"] = "finally_began"


@dataclass
class FinallyStopped:
    error: str | None
    fact: Literal["finally_stopped"] = "finally_stopped"


@dataclass
class Ended:
    state: State
    reason: str | None
    fact: Literal["ended"] = "ended"


@dataclass
class Retried:
    step: str | None
    fact: Literal["retried"] = "retried"


WorkItemFact = Annotated[
    Created
    | Queued
    | Began
    | StepReached
    | StepQueued
    | AttemptBegan
    | AttemptFailed
    | WaitBegan
    | Woken
    | StepEnded
    | LoopBegan
    | ElementBegan
    | BranchEnded
    | HoldsPlaced
    | HoldsReleased
    | Published
    | Stopping
    | FinallyBegan
    | FinallyStopped
    | Ended
    | Retried
    | Answered,
    Field(discriminator="fact"),
]
