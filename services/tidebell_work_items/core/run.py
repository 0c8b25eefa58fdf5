"""One work item within one turn: what it can see, and what it has decided so far."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson
from msgspec import Struct, field

from tidebell_activities import MAX_OUTPUT_BYTES, Activity
from tidebell_catalog.catalog import View
from tidebell_catalog.workflows import Workflow
from tidebell_contracts.envelope import MAX_DEPTH, too_deep
from tidebell_contracts.ids import derive
from tidebell_contracts.times import rfc3339
from tidebell_contracts.work_item_facts import Window, WorkItemFact
from tidebell_work_items.core.branches import Branch
from tidebell_work_items.core.folds import FOLDS
from tidebell_work_items.core.state import WorkItem

STEPS_PER_TURN = 5000


class StepError(ValueError):
    """Fails a step without a retry, since the same attempt would go the same way."""


class Slots:
    """Room for steps to run in. Some is kept from each workflow, so that one that hangs can't starve the others."""

    def __init__(self, limit: int, used: Mapping[str, int]) -> None:
        self.limit = limit
        self.total = sum(used.values())
        self._share = limit - limit // 8
        self._used = dict(used)

    def free(self, workflow: str) -> int:
        return min(self.limit - self.total, self._share - self._used.get(workflow, 0))

    @property
    def spare(self) -> int:
        """How many any workflow could take."""
        return self._share - self.total

    def take(self, workflow: str, count: int = 1) -> None:
        self._used[workflow] = self._used.get(workflow, 0) + count
        self.total += count


class Surroundings(Struct, eq=False):
    """What all the work items of a turn see, and what they leave to be done once it has committed."""

    now: float
    view: View
    runner: str
    slots: Slots
    moved_ends: Callable[[], Mapping[str, float]]
    owes_an_end: Callable[[str, str | None], bool]
    """Whether a schedule, or one range of it, has raised a start and not yet its end."""
    matched_until: Callable[[], float]
    """When the log took the oldest event that the matcher has yet to read."""
    events_kept_seconds: float
    silencer: Activity | None = None
    """Makes a holder's silences, where an Alertmanager is configured."""
    budget: int = STEPS_PER_TURN
    """Steps left to this turn. A work item that finds none left goes on in the next."""
    attempts: list["Attempt"] = field(default_factory=list)
    publications: list["Publication"] = field(default_factory=list)
    lines: dict[int, dict[int, tuple[str, str]]] = field(default_factory=dict)
    """What `log` steps wrote, with its level, by work item and by place among its new facts."""

    def end_of(self, window: Window) -> float:
        return self.moved_ends().get(window.id, window.end)


class Attempt(Struct, gc=False):
    """A step to run once the turn has committed."""

    number: int
    token: int
    work_item: str
    workflow: str
    branch: str
    step: str
    key: str
    ordinal: int
    activity: Activity
    inputs: dict[str, Any]
    repeatable: bool
    runner: str
    deadline: float


class Publication(NamedTuple):
    item: WorkItem
    type: str
    id: str
    subject: str
    data: Any
    fork: bool = False
    """The work item has published this type before."""


class Run:
    __slots__ = ("around", "facts", "item", "new_wait", "now", "workflow")

    def __init__(self, item: WorkItem, around: Surroundings) -> None:
        self.item = item
        self.around = around
        self.now = around.now
        self.workflow: Workflow = around.view.catalog.workflow(item.created.workflow, item.created.revision)
        self.facts: list[WorkItemFact] = []
        self.new_wait = False

    def record(self, fact: WorkItemFact) -> None:
        FOLDS[type(fact)](self.item, fact, self.now)
        self.facts.append(fact)

    def key(self, branch: Branch) -> str:
        """Of the branch's present step. It is the same for every attempt."""
        return derive(self.item.id, branch.visit)


class Scope(Struct, gc=False):
    """The variables of expressions, made only when one asks."""

    run: Run
    branch: Branch

    def __getitem__(self, variable: str) -> Any:
        item = self.run.item
        match variable:
            case "steps":
                return self.branch.visible_outputs
            case "event":
                return item.created.event
            case "attributes":
                return item.created.attributes
            case "item":
                return self.branch.element
            case "now":
                return datetime.fromtimestamp(self.run.now, UTC)
        return {
            "id": item.id,
            "workflow": item.created.workflow,
            "revision": item.created.revision,
            "trigger": item.created.trigger,
            "started_at": rfc3339(item.started_at or item.created_at),
            "window_end": rfc3339(self.run.around.end_of(window)) if (window := self.branch.window) else None,
            "outcome": item.outcome,
            "error": item.stopping.error if item.stopping else None,
        }


def recordable(value: Any, what: str, limit: int = MAX_OUTPUT_BYTES) -> None:
    if (size := len(text := orjson.dumps(value))) > limit:
        raise StepError(f"{what} take {size:,} bytes, and the limit is {limit:,}")
    if size > 2 * MAX_DEPTH and text.count(b"[") + text.count(b"{") > MAX_DEPTH and too_deep([value]):
        raise StepError(f"{what} nest more than {MAX_DEPTH} levels deep")
