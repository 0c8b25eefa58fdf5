"""A work item's state. Only its facts change it, through `folds.py`."""

from collections.abc import Collection

from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.work_item_facts import Outcome, State
from tidebell_work_items.core.branches import Branch, Phase

_NONE = frozenset[str]()
_AT_REST = (Phase.WAITING, Phase.RESTING, Phase.LOOPING)


class WorkItem:
    def __init__(self, item_id: str, created: facts.Created, at: float) -> None:
        self.id = item_id
        self.number = self.ticket = created.number
        self.created = created
        self.created_at = at
        self.root = Branch("")
        self.root.windows = (created.window,) if created.window else ()
        self.branches = {"": self.root}
        self.published = _NONE
        self.consumed = {created.cause.uid}
        self.held: dict[str, None] = {}
        self.held_at_stop: list[str] = []
        self.tokens = self.retries = 0
        self.queued: facts.Queued | None = None
        self.began: facts.Began | None = None
        self.started_at: float | None = None
        self.stopping: facts.Stopping | None = None
        self.finally_stopped: facts.FinallyStopped | None = None
        self.ended: facts.Ended | None = None
        self.ended_at: float | None = None

    @property
    def outcome(self) -> Outcome | None:
        return self.stopping.outcome if self.stopping else None

    def frozen(self, branch: Branch) -> bool:
        """Whether the branch may begin nothing more."""
        return (self.finally_stopped if branch.final else self.stopping) is not None

    def interrupts(self, branch: Branch) -> bool:
        """Whether the branch's running step is to be stopped, rather than left to finish."""
        return self.frozen(branch) and (branch.final or self.outcome in ("cancelled", "timed_out"))

    def live_branches(self) -> Collection[Branch]:
        if self.began is None or self.ended:
            return ()
        if self.stopping is None:
            return self.branches.values()
        return [b for b in self.branches.values() if b.phase is Phase.RUNNING or not self.frozen(b)]

    def progress(self) -> tuple[State, float | None]:
        """Its state, and when the clock alone next gives it something to do."""
        if self.ended:
            return self.ended.state, None
        if self.began is None:
            return "queued", self.queued.late_at if self.queued else None
        state: State = "waiting"
        wake_at = None if self.stopping else self.began.deadline
        for branch in self.live_branches():
            if branch.phase not in _AT_REST:
                state = "running"
            if (
                branch.phase is not Phase.RUNNING
                and (at := branch.wake_at) is not None
                and (wake_at is None or at < wake_at)
            ):
                wake_at = at
        return state, wake_at

    @property
    def state(self) -> State:
        return self.progress()[0]
