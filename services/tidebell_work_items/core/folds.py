"""What each fact does to a work item. None of this makes a choice."""

from collections.abc import Callable
from typing import Any

from tidebell_contracts import work_item_facts as facts
from tidebell_work_items.core.branches import Branch, Loop, Phase
from tidebell_work_items.core.state import WorkItem


def _step_reached(item: WorkItem, fact: facts.StepReached, at: float) -> None:
    item.branches[fact.branch].reach(fact.step)


def _step_queued(item: WorkItem, fact: facts.StepQueued, at: float) -> None:
    item.branches[fact.branch].phase = Phase.QUEUED


def _attempt_began(item: WorkItem, fact: facts.AttemptBegan, at: float) -> None:
    branch = item.branches[fact.branch]
    branch.token = item.tokens = item.tokens + 1
    branch.phase, branch.runner = Phase.RUNNING, fact.runner
    if not branch.attempts:
        branch.reached_at = at
    branch.attempts += 1


def _attempt_failed(item: WorkItem, fact: facts.AttemptFailed, at: float) -> None:
    branch = item.branches[fact.branch]
    branch.phase, branch.retry_at = Phase.RESTING, fact.retry_at
    branch.failures += not fact.interrupted


def _step_ended(item: WorkItem, fact: facts.StepEnded, at: float) -> None:
    branch = item.branches[fact.branch]
    outputs = branch.loop.outputs if branch.loop else fact.outputs
    branch.outputs[branch.step] = outputs if fact.error is None else outputs | {"error": fact.error}
    branch.phase, branch.error, branch.wait = Phase.STEP_ENDED, fact.error, None
    branch.skipped = fact.state == "skipped"


def _wait_began(item: WorkItem, fact: facts.WaitBegan, at: float) -> None:
    branch = item.branches[fact.branch]
    branch.phase, branch.wait = Phase.WAITING, fact


def _woken(item: WorkItem, fact: facts.Woken, at: float) -> None:
    branch = item.branches[fact.branch]
    item.consumed.add(fact.uid)
    if branch.wait and branch.wait.kind == "window" and branch.wait.key:
        branch.closed_windows += (branch.wait.key,)
    if fact.window:
        branch.receive(fact.window)


def _loop_began(item: WorkItem, fact: facts.LoopBegan, at: float) -> None:
    branch = item.branches[fact.branch]
    branch.phase, branch.loop = Phase.LOOPING, Loop(branch, fact.elements)


def _element_began(item: WorkItem, fact: facts.ElementBegan, at: float) -> None:
    if loop := item.branches[fact.branch].loop:
        element = loop.begin(fact.index)
        item.branches[element.path] = element


def _branch_ended(item: WorkItem, fact: facts.BranchEnded, at: float) -> None:
    branch = item.branches.pop(fact.branch)
    if branch.parent and branch.parent.loop:
        branch.parent.loop.end(branch, fact.error)


def _holds_placed(item: WorkItem, fact: facts.HoldsPlaced, at: float) -> None:
    if fact.holder == item.id:
        item.held |= dict.fromkeys(fact.computers)


def _holds_released(item: WorkItem, fact: facts.HoldsReleased, at: float) -> None:
    if fact.holder == item.id:
        for computer in list(item.held) if fact.computers is None else fact.computers:
            item.held.pop(computer, None)


def _published(item: WorkItem, fact: facts.Published, at: float) -> None:
    item.published |= {fact.type}


def _queued(item: WorkItem, fact: facts.Queued, at: float) -> None:
    item.queued, item.ticket = fact, fact.ticket


def _began(item: WorkItem, fact: facts.Began, at: float) -> None:
    item.began, item.started_at = fact, at


def _stopping(item: WorkItem, fact: facts.Stopping, at: float) -> None:
    item.stopping, item.held_at_stop = fact, list(item.held)


def _finally_began(item: WorkItem, fact: facts.FinallyBegan, at: float) -> None:
    item.branches["finally"] = Branch("finally", item.root, True, -1 - item.retries, windows=item.root.windows)


def _finally_stopped(item: WorkItem, fact: facts.FinallyStopped, at: float) -> None:
    item.finally_stopped = fact


def _ended(item: WorkItem, fact: facts.Ended, at: float) -> None:
    item.ended, item.ended_at = fact, at


def _retried(item: WorkItem, fact: facts.Retried, at: float) -> None:
    item.retries += 1
    item.queued = item.began = item.finally_stopped = item.ended = item.ended_at = None
    item.branches = {path: b for path, b in item.branches.items() if not path or not (fact.step or b.final)}
    # Where only the `finally` steps failed, only they run again.
    if fact.step or item.outcome != "completed":
        item.stopping = None
        item.root.resume()
    if fact.step:
        item.root.closed_windows = ()
        item.root.reach(fact.step)


FOLDS: dict[type, Callable[[WorkItem, Any, float], None]] = {
    facts.StepReached: _step_reached,
    facts.StepQueued: _step_queued,
    facts.AttemptBegan: _attempt_began,
    facts.AttemptFailed: _attempt_failed,
    facts.StepEnded: _step_ended,
    facts.WaitBegan: _wait_began,
    facts.Woken: _woken,
    facts.LoopBegan: _loop_began,
    facts.ElementBegan: _element_began,
    facts.BranchEnded: _branch_ended,
    facts.HoldsPlaced: _holds_placed,
    facts.HoldsReleased: _holds_released,
    facts.Published: _published,
    facts.Queued: _queued,
    facts.Began: _began,
    facts.Stopping: _stopping,
    facts.FinallyBegan: _finally_began,
    facts.FinallyStopped: _finally_stopped,
    facts.Ended: _ended,
    facts.Retried: _retried,
}


def fold(item: WorkItem, fact: facts.WorkItemFact, at: float) -> None:
    FOLDS[type(fact)](item, fact, at)
