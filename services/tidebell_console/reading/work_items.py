"""Work items, what each did and waits for, and the holds on computers."""

from tidebell_console.errors import BadInput, NotFound
from tidebell_console.reading.paging import Paging, Period, numbered, time_of
from tidebell_contracts import api
from tidebell_contracts import work_item_facts as facts
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Row, Transaction
from tidebell_work_items.core import keys
from tidebell_work_items.core.branches import Phase
from tidebell_work_items.core.folds import fold
from tidebell_work_items.core.state import WorkItem
from tidebell_work_items.filing import Filing
from tidebell_work_items.ledger import Dated, Ledger
from tidebell_work_items.tables import ANY_AGE

_SELECT = "SELECT * FROM work_items"


def work_items(
    transaction: Transaction,
    paging: Paging,
    state: str | None = None,
    workflow: str | None = None,
    range_name: str | None = None,
    since: float | None = None,
    until: float | None = None,
) -> api.Page[api.WorkItem]:
    tests = {"state": state, "workflow": workflow, "time_range": range_name}
    rows, cursor = numbered(transaction, _SELECT, tests, Period("created_at", since, until), paging)
    return api.Page(items=[summary(row) for row in rows], next=cursor)


def with_ids(transaction: Transaction, ids: list[str]) -> list[api.WorkItem]:
    return [summary(row) for row in transaction.run(f"{_SELECT} WHERE {ANY_AGE} AND id IN (*) ORDER BY number", ids)]


def find(transaction: Transaction, prefix: str) -> Row:
    """By its id, or by as much of the id as tells it from the others."""
    prefix = prefix.strip().lower()
    rows = transaction.run(f"{_SELECT} WHERE {ANY_AGE} AND id >= ? AND id < ? LIMIT 2", prefix, prefix + "g")
    return the_one(rows, prefix)


def the_one(rows: list[Row], prefix: str) -> Row:
    if not rows or not prefix:
        raise NotFound(f"there is no work item {prefix!r}; `tidebell items` lists them")
    if len(rows) > 1:
        raise BadInput(f"several work items begin with {prefix!r}; give more of the id")
    return rows[0]


def detail(transaction: Transaction, prefix: str, most_steps: int) -> api.WorkItemDetail:
    return described(find(transaction, prefix), Ledger(transaction), Filing(transaction), most_steps)


def described(row: Row, ledger: Ledger, filing: Filing, most_steps: int) -> api.WorkItemDetail:
    item, steps = _replayed(row[1], ledger.history_of(row[0]))
    claims = item.queued.claims if item.queued and item.state == "queued" else []
    ahead = {name: filing.ahead_of(keys.claim(name), item.ticket, 10) for name in claims}
    return api.WorkItemDetail(
        **summary(row),
        trigger=item.created.trigger,
        event_uid=item.created.cause.uid,
        event=item.created.event,
        attributes=item.created.attributes,
        waits_for=[name for name, numbers in ahead.items() if numbers] + _waits(item),
        queued_behind=ledger.ids_of([number for numbers in ahead.values() for number in numbers]),
        holds=list(item.held),
        steps=steps[-most_steps:],
        earlier_steps=max(0, len(steps) - most_steps),
    )


def holds(transaction: Transaction, paging: Paging) -> api.Page[api.Hold]:
    sql = """SELECT holder, computer, work_item, since, coalesce(m.window_end, h.window_end)
             FROM holds h LEFT JOIN moved_windows m ON m.window_id = h.window_id
             WHERE (holder, computer) > (?, ?) ORDER BY holder, computer LIMIT ?"""
    holder, _, computer = (paging.cursor or "").partition("\t")
    rows = transaction.run(sql, holder, computer, paging.limit + 1)
    items = [
        api.Hold(computer=computer, holder=holder, work_item=item, since=rfc3339(since), window_end=time_of(end))
        for holder, computer, item, since, end in rows[: paging.limit]
    ]
    return api.Page(items=items, next="\t".join(rows[paging.limit - 1][:2]) if len(rows) > paging.limit else None)


def summary(row: Row) -> api.WorkItem:
    _, item_id, workflow, revision, event_id, schedule, range_name, _, created, state, started, ended, reason = row[:13]
    return api.WorkItem(
        id=item_id,
        workflow=workflow,
        revision=revision,
        state=state,
        reason=reason,
        event_id=event_id,
        schedule=schedule,
        range=range_name,
        created_at=rfc3339(created),
        started_at=time_of(started),
        ended_at=time_of(ended),
    )


def _waits(item: WorkItem) -> list[str]:
    found = []
    for branch in item.live_branches():
        if branch.phase is Phase.WAITING and branch.wait:
            found.append(("the time " if branch.wait.kind == "pause" else "") + branch.wait.description)
        elif branch.phase is Phase.RESTING:
            found.append(f"another attempt at {branch.step.removesuffix('[]')}, at {rfc3339(branch.retry_at)}")
        elif branch.phase is Phase.QUEUED:
            found.append("a free slot to run in")
    return list(dict.fromkeys(found))


def _replayed(item_id: str, history: list[Dated]) -> tuple[WorkItem, list[api.StepRecord]]:
    (created_at, created), *rest = [(at, fact) for at, its_facts in history for fact in its_facts]
    assert isinstance(created, facts.Created)
    item, trail = WorkItem(item_id, created, created_at), _Trail()
    for at, fact in rest:
        fold(item, fact, at)
        trail.note(item, fact, rfc3339(at))
    return item, trail.steps


class _Trail:
    """One record for each visit to a step."""

    def __init__(self) -> None:
        self.steps: list[api.StepRecord] = []
        self._open: dict[str, api.StepRecord] = {}

    def note(self, item: WorkItem, fact: facts.WorkItemFact, at: str) -> None:
        if isinstance(fact, facts.Ended | facts.FinallyBegan):
            for record in self._open.values():
                record["state"], record["ended_at"] = "stopped", at
            self._open.clear()
        path = getattr(fact, "branch", None)
        if path is None or isinstance(fact, facts.BranchEnded):
            return
        branch = item.branches[path]
        if path not in self._open:
            self._open[path] = api.StepRecord(
                branch=path,
                step=branch.step.removesuffix("[]"),
                state="running",
                attempts=0,
                started_at=at,
                ended_at=None,
                inputs=None,
                outputs=None,
                error=None,
            )
            self.steps.append(self._open[path])
        record = self._open[path]
        record["attempts"] = branch.attempts
        record["state"] = "waiting" if branch.phase in (Phase.WAITING, Phase.RESTING, Phase.QUEUED) else "running"
        if isinstance(fact, facts.AttemptBegan):
            record["inputs"] = fact.inputs
        elif isinstance(fact, facts.AttemptFailed):
            record["error"] = fact.error
        elif isinstance(fact, facts.StepEnded):
            record["state"], record["ended_at"] = fact.state, at
            record["outputs"], record["error"] = fact.outputs, fact.error
            del self._open[path]
