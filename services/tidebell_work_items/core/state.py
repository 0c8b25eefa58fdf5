"""A work item's state, as the fold of its facts. It makes no choices."""

from collections.abc import Collection

from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.work_item_facts import Outcome, State, WorkItemFact
from tidebell_work_items.core.branches import Branch, Loop, Phase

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

    def apply(self, fact: WorkItemFact, at: float) -> None:
        # By name, since a class pattern takes four times as long to try.
        match fact.fact:
            case "step_reached":
                self.branches[fact.branch].reach(fact.step)
            case "attempt_began":
                self.tokens += 1
                branch = self.branches[fact.branch]
                branch.phase, branch.runner, branch.token = Phase.RUNNING, fact.runner, self.tokens
                branch.reached_at = branch.reached_at if branch.attempts else at
                branch.attempts += 1
            case "step_ended":
                branch = self.branches[fact.branch]
                outputs = branch.loop.outputs if branch.loop else fact.outputs
                branch.outputs[branch.step] = outputs if fact.error is None else outputs | {"error": fact.error}
                branch.phase, branch.error, branch.wait = Phase.STEP_ENDED, fact.error, None
                branch.skipped = fact.state == "skipped"
            case "wait_began":
                branch = self.branches[fact.branch]
                branch.phase, branch.wait = Phase.WAITING, fact
            case "woken":
                self._woken(self.branches[fact.branch], fact)
            case "began":
                self.began, self.started_at = fact, at
            case "stopping":
                self.stopping, self.held_at_stop = fact, list(self.held)
            case "ended":
                self.ended, self.ended_at = fact, at
            case "holds_placed" if fact.holder == self.id:
                self.held.update(dict.fromkeys(fact.computers))
            case "holds_released" if fact.holder == self.id:
                for computer in list(self.held) if fact.computers is None else fact.computers:
                    self.held.pop(computer, None)
            case "step_queued":
                self.branches[fact.branch].phase = Phase.QUEUED
            case "queued":
                self.queued, self.ticket = fact, fact.ticket
            case "attempt_failed":
                branch = self.branches[fact.branch]
                branch.phase, branch.retry_at = Phase.RESTING, fact.retry_at
                branch.failures += not fact.interrupted
            case "loop_began":
                branch = self.branches[fact.branch]
                branch.phase, branch.loop = Phase.LOOPING, Loop(branch, fact.elements)
            case "element_began" if loop := self.branches[fact.branch].loop:
                element = loop.begin(fact.index)
                self.branches[element.path] = element
            case "branch_ended":
                branch = self.branches.pop(fact.branch)
                if branch.parent and branch.parent.loop:
                    branch.parent.loop.end(branch, fact.error)
            case "finally_began":
                windows = self.root.windows
                self.branches["finally"] = Branch("finally", self.root, True, -1 - self.retries, windows=windows)
            case "published":
                self.published |= {fact.type}
            case "finally_stopped":
                self.finally_stopped = fact
            case "retried":
                self._retried(fact.step)

    def _woken(self, branch: Branch, fact: facts.Woken) -> None:
        self.consumed.add(fact.uid)
        if branch.wait and branch.wait.kind == "window" and branch.wait.key:
            branch.closed_windows += (branch.wait.key,)
        if fact.window:
            branch.receive(fact.window)

    def _retried(self, step: str | None) -> None:
        self.retries += 1
        self.queued = self.began = self.finally_stopped = self.ended = self.ended_at = None
        self.branches = {path: b for path, b in self.branches.items() if not path or not (step or b.final)}
        # Where only the `finally` steps failed, only they run again.
        if step or self.outcome != "completed":
            self.stopping = None
            self.root.resume()
        if step:
            self.root.closed_windows = ()
            self.root.reach(step)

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
            if (at := branch.wake_at) is not None and (wake_at is None or at < wake_at):
                wake_at = at
        return state, wake_at

    @property
    def state(self) -> State:
        return self.progress()[0]
