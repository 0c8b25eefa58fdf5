"""Work items and holds."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from tidebell_console.access import Actor
from tidebell_console.api.common import Asking, Name, Paged, System, instant
from tidebell_console.changes.commanding import send
from tidebell_console.reading import work_items as reading
from tidebell_contracts import api, commands
from tidebell_contracts.work_item_facts import State
from tidebell_runtime.service import Runtime

router = APIRouter(tags=["work items"])


class Cancelling(Asking):
    force: bool = Field(False, description="Stop it even if it is in its `finally` steps.")


class Retrying(Asking):
    step: Name | None = Field(None, alias="from", description="A top-level step to resume at.")


@router.get("/work-items")
def list_work_items(
    system: System,
    paging: Paged,
    state: State | None = None,
    workflow: Name | None = None,
    range: Name | None = None,
    since: Name | None = None,
    until: Name | None = None,
) -> api.Page[api.WorkItem]:
    with system.store.reading() as transaction:
        return reading.work_items(transaction, paging, state, workflow, range, instant(since), instant(until))


@router.get("/work-items/{id}")
def show_work_item(id: Name, system: System, steps: Annotated[int, Query(ge=1, le=10**6)] = 1000) -> api.WorkItemDetail:
    """The beginning of an id is enough. `steps` is how many of the newest steps to give."""
    with system.store.reading() as transaction:
        return reading.detail(transaction, id, steps)


@router.post("/work-items/{id}/cancel")
def cancel(id: Name, body: Cancelling, system: System, actor: Actor) -> api.Answer:
    return send(
        system, commands.Cancel(work_item=_whole(system, id), actor=actor, reason=body.reason, force=body.force)
    )


@router.post("/work-items/{id}/retry")
def retry(id: Name, body: Retrying, system: System, actor: Actor) -> api.Answer:
    return send(system, commands.Retry(work_item=_whole(system, id), actor=actor, reason=body.reason, step=body.step))


@router.get("/holds")
def list_holds(system: System, paging: Paged) -> api.Page[api.Hold]:
    """A computer is in maintenance mode while it has any hold."""
    with system.store.reading() as transaction:
        return reading.holds(transaction, paging)


def _whole(system: Runtime, prefix: str) -> str:
    with system.store.reading() as transaction:
        return str(reading.find(transaction, prefix)[1])
