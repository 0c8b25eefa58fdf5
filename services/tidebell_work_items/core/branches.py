"""One line of steps within a work item, and the loop that a `for_each` step runs over further branches."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any, Final

from tidebell_contracts.work_item_facts import WaitBegan, Window


class Phase:
    """Not an Enum, whose members take eight times as long to look up."""

    REACHED: Final = "reached"
    QUEUED: Final = "queued"  # for a slot to run in
    RUNNING: Final = "running"
    WAITING: Final = "waiting"
    RESTING: Final = "resting"  # between attempts
    LOOPING: Final = "looping"
    STEP_ENDED: Final = "step_ended"


@dataclass(slots=True, eq=False)
class Branch:
    path: str
    parent: "Branch | None" = None
    final: bool = False
    index: int = 0
    element: Any = None
    outputs: dict[str, Any] = field(default_factory=dict)
    visits: int = 0
    hops: int = 0
    """Visits since it began or was retried, which is what the loop limit counts."""
    windows: tuple[Window, ...] = ()
    """Those whose starts it, or the branch that it came from, received; the newest last."""
    closed_windows: tuple[str, ...] = ()
    step: str = ""
    phase: str = Phase.REACHED
    reached_at: float = 0.0
    attempts: int = 0
    failures: int = 0
    token: int = 0
    """Numbers the running attempt among all of the work item's, so that a late result is known for one."""
    runner: str | None = None
    retry_at: float = 0.0
    wait: WaitBegan | None = None
    loop: "Loop | None" = None
    skipped: bool = False
    error: str | None = None

    def reach(self, step: str) -> None:
        self.step, self.phase = step, Phase.REACHED
        self.loop = self.error = None
        self.visits += 1
        self.hops += 1
        self.attempts = self.failures = 0

    def resume(self) -> None:
        """Back to the step that did not finish; what finished stays done."""
        self.hops = 0
        if self.phase is Phase.STEP_ENDED and self.error is None:
            return
        self.phase, self.error = Phase.LOOPING if self.loop else Phase.REACHED, None
        self.attempts = self.failures = 0
        if self.loop:
            self.loop.reopen()

    def receive(self, window: Window) -> None:
        others = (it for it in self.windows if (it.schedule, it.range) != (window.schedule, window.range))
        self.windows = (*others, window)

    @property
    def window(self) -> Window | None:
        return self.windows[-1] if self.windows else None

    @property
    def visible_outputs(self) -> dict[str, Any]:
        return self.parent.visible_outputs | self.outputs if self.parent else self.outputs

    @property
    def visit(self) -> str:
        """Names this visit to this step, and is the same for all of its attempts."""
        return f"{self.parent.visit}/{self.index}.{self.visits}" if self.parent else str(self.visits)

    @property
    def wake_at(self) -> float | None:
        if self.phase is Phase.WAITING and self.wait:
            until, deadline = self.wait.until, self.wait.held_until or self.wait.deadline
            return deadline if until is None else until if deadline is None else min(until, deadline)
        return self.retry_at if self.phase is Phase.RESTING else 0.0 if self.phase is Phase.REACHED else None


class Loop:
    def __init__(self, owner: Branch, elements: list[Any]) -> None:
        self._owner = owner
        self._windows = owner.windows
        self.elements = elements
        self.pending = deque(range(len(elements)))
        self.running: dict[int, Branch] = {}
        self.errors: dict[int, str] = {}
        self._results: list[Any] = [None] * len(elements)
        self._failed: dict[int, Branch] = {}

    def begin(self, index: int) -> Branch:
        self.pending.popleft()
        owner = self._owner
        if branch := self._failed.pop(index, None):
            branch.resume()
        else:
            path = f"{owner.path}/{owner.step}[{index}]".removeprefix("/")
            branch = Branch(path, owner, owner.final, index, self.elements[index], windows=self._windows)
        self.running[index] = branch
        return branch

    def end(self, branch: Branch, error: str | None) -> None:
        del self.running[branch.index]
        for window in branch.windows:
            if window not in self._windows:
                self._owner.receive(window)
        self._results[branch.index] = branch.outputs.get(f"{self._owner.step}[]", branch.outputs)
        if error is not None:
            self.errors[branch.index], self._failed[branch.index] = error, branch

    def reopen(self) -> None:
        self.pending.extendleft(sorted(self.errors, reverse=True))
        self.errors = {}
        for branch in self.running.values():
            branch.resume()

    @property
    def outputs(self) -> dict[str, Any]:
        """Worked out from the elements' own facts, so the log doesn't hold them twice."""
        failed = [{"index": n, "item": self.elements[n], "error": error} for n, error in sorted(self.errors.items())]
        return {"results": self._results, "failed": failed}
