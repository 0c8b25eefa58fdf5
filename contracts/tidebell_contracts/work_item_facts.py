"""The facts on `tidebell.work-item.history`. The subject is the work item's id; instants are Unix seconds.

A branch is one line of steps: `""` for the workflow's own, `"finally"`, or an element of a `for_each`, as `"patch[3]"`.
"""

from typing import Annotated, Any, Literal

from msgspec import field
from pydantic import Field

from tidebell_contracts.history import Answered
from tidebell_contracts.structs import Fact, Struct

State = Literal["queued", "running", "waiting", "completed", "failed", "cancelled", "skipped"]
Outcome = Literal["completed", "failed", "cancelled", "timed_out"]


class Window(Struct):
    id: str
    schedule: str
    range: str
    end: float
    closes: bool = True
    """False where the schedule raises starts alone."""


class Cause(Struct):
    """The event that started a work item, and its place in the log."""

    uid: str
    id: str
    logged_at: float
    partition: int
    offset: int
    chain: str = ""


class Created(Fact):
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


class Queued(Fact):
    """It begins when no lower `ticket` holds any of its `claims`, and is skipped if that is after `late_at`."""

    ticket: int
    claims: list[str]
    late_at: float | None


class Began(Fact):
    deadline: float | None


class StepReached(Fact):
    branch: str
    step: str


class StepQueued(Fact):
    """The step is ready, and every slot for running steps is taken."""

    branch: str


class AttemptBegan(Fact):
    """`runner` is absent for activities that the service performs within its transaction."""

    branch: str
    inputs: dict[str, Any]
    runner: str | None = None


class AttemptFailed(Fact):
    """Another attempt follows at `retry_at`."""

    branch: str
    error: str
    retry_at: float
    interrupted: bool = False


class WaitBegan(Fact):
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


class Woken(Fact):
    """The work item consumed an event; `window` is the one that the event opened."""

    branch: str
    uid: str
    logged_at: float
    window: Window | None


class StepEnded(Fact):
    branch: str
    state: Literal["completed", "failed", "skipped"]
    outputs: dict[str, Any]
    error: str | None = None


class LoopBegan(Fact):
    branch: str
    elements: list[Any]


class ElementBegan(Fact):
    branch: str
    index: int


class BranchEnded(Fact):
    branch: str
    error: str | None


class HoldsPlaced(Fact):
    """`holder` is the work item's id unless the step named another."""

    holder: str
    computers: list[str]
    window: Window | None


class HoldsReleased(Fact):
    """With no `computers`, all that `holder` has."""

    holder: str
    computers: list[str] | None


class Published(Fact):
    type: str
    id: str


class Stopping(Fact):
    """No further step of the workflow begins. Once none is running, the `finally` steps do."""

    outcome: Outcome
    error: str | None
    step: str | None = None


class FinallyBegan(Fact):
    pass


class FinallyStopped(Fact):
    error: str | None


class Ended(Fact):
    state: State
    reason: str | None


class Retried(Fact):
    step: str | None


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
