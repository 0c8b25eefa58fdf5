"""Decides whether an event ends a wait."""

from msgspec import Struct

from schedule_core import END, START
from tidebell_catalog import filters
from tidebell_catalog.catalog import Catalog
from tidebell_contracts import events
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.commands import HandleEvent
from tidebell_contracts.times import instant_of
from tidebell_work_items.core.branches import Branch, Phase
from tidebell_work_items.core.run import Run

# The log's clock may have been set back since a work item's event.
CLOCK_SLACK_SECONDS = 86400


class Arrival(Struct, gc=False):
    uid: str
    command: HandleEvent
    keys: set[str]


def window_opened(command: HandleEvent, catalog: Catalog) -> facts.Window | None:
    event = command.event
    if (
        event["type"] != events.SCHEDULED
        or (data := event["data"])["event_type"] != START
        or "time_range_end" not in data
    ):
        return None
    name, end = data["schedule_name"], instant_of(data["time_range_end"])
    schedule = catalog.at(command.catalog).schedule(name)
    closes = schedule is None or END in schedule.event_types
    return facts.Window(data.get("window_id", ""), name, data.get("time_range_name", ""), end, closes)


def waiting(run: Run) -> list[tuple[Branch, facts.WaitBegan]]:
    return [(b, b.wait) for b in run.item.live_branches() if b.phase is Phase.WAITING and b.wait and b.wait.key]


def looks_back_to(wait: facts.WaitBegan) -> float:
    """No event that the log took before this can end the wait."""
    return wait.since - CLOCK_SLACK_SECONDS if wait.kind == "event" else wait.since - 60


def is_spent(run: Run, wait: facts.WaitBegan, uid: str) -> bool:
    """A schedule's event serves every branch that waits for it. Any other is consumed once."""
    return wait.kind not in ("window", "schedule") and uid in run.item.consumed


def offer(run: Run, branch: Branch, wait: facts.WaitBegan, arrival: Arrival) -> bool:
    """Ends the wait if the event is for it."""
    command = arrival.command
    if wait.key not in arrival.keys or is_spent(run, wait, arrival.uid) or not _is_timely(run, branch, wait, command):
        return False
    if wait.filter and not filters.restored(wait.filter).passes(events.attributes_of(command.event)):
        return False
    run.record(
        facts.Woken(branch.path, arrival.uid, command.logged_at, window_opened(command, run.around.view.catalog))
    )
    run.record(facts.StepEnded(branch.path, "completed", events.variable_of(command.event)))
    return True


def _is_timely(run: Run, branch: Branch, wait: facts.WaitBegan, command: HandleEvent) -> bool:
    event, cause = command.event, run.item.created.cause
    scheduled = event["type"] == events.SCHEDULED
    at = instant_of(event.get("time") or "") if scheduled else command.logged_at
    if wait.deadline is not None and at > wait.deadline:
        return False
    if scheduled:
        data = event["data"]
        its_own = data["event_type"] == END and data.get("window_id") in [window.id for window in branch.windows]
        # A stale "go" starts no work, and a manual run wakes only the work items that it started.
        return its_own or (at > branch.reached_at and not data["manual"])
    if wait.kind == "new_event":
        # On one tick of the clock, an event that was here before the step is not a new one.
        return at > wait.since or (at == wait.since and not run.new_wait)
    return command.offset > cause.offset if command.partition == cause.partition else at >= wait.since
