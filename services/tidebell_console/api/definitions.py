"""Applies, rollbacks and revisions."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from tidebell_catalog import plans
from tidebell_catalog.catalog import View
from tidebell_catalog.files import Source, read_text
from tidebell_catalog.normalize import normalize
from tidebell_console.access import Actor, needs
from tidebell_console.api.common import MAX_PAGE, Asking, Latest, Name, Paged, Search, System, Written
from tidebell_console.changes.applying import apply
from tidebell_console.changes.editing import refuse_stale
from tidebell_console.errors import BadInput
from tidebell_console.reading import definitions
from tidebell_console.reading import system as reading
from tidebell_contracts import api
from tidebell_contracts.applies import Kind

router = APIRouter(tags=["definitions"])


class Planning(Asking):
    dry_run: bool = False


class Editing(Planning):
    base: int | None = Field(None, ge=0, description="Refuse if what is edited has changed since this apply.")


class Applying(Editing):
    definitions: Written = Field({}, description="As in a definitions file. iCal content must be inline.")
    yaml: str | None = Field(
        None, min_length=1, description="A file's text, instead of `definitions`. Problems then have lines."
    )
    delete: list[tuple[Kind, Name]] = Field([], description="Definitions to delete, each as its kind and name.")
    now: bool = Field(False, description="Put edits to schedules that are in use in force at once.")
    prune: bool = Field(False, description="Delete every definition that is not given here.")
    origin: Literal["files", "console"] = "files"


class RollingBack(Planning):
    version: int


class Retiring(Planning):
    workflow: Name


class Promoting(Retiring):
    revision: int | None = Field(None, description="The newest if absent.")


@router.post("/applies", openapi_extra=needs("apply"))
def apply_definitions(body: Applying, system: System, actor: Actor) -> api.Applied:
    """Adds and changes definitions, all or none, and returns once they are in force."""
    if body.yaml is None:
        source = Source(normalize(body.definitions, standing=system.definitions.catch_up().latest.body))
    elif body.definitions:
        raise BadInput("give either definitions or yaml")
    else:
        source = read_text(body.yaml, "yaml")
    wanted = source.definitions
    if body.prune and not wanted:
        raise BadInput("there are no definitions here, so pruning would delete them all")

    def plan(view: View) -> plans.Plan:
        if body.base is not None:
            refuse_stale(view, body.base, [*body.delete, *((kind, name) for kind in wanted for name in wanted[kind])])
        return plans.plan_apply(view, wanted, now=body.now, prune=body.prune, delete=body.delete, origin=body.origin)

    with source.locating():
        return apply(system, plan, "apply", actor, body.reason, dry_run=body.dry_run)


@router.get("/applies")
def list_applies(
    view: Latest,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    cursor: Annotated[int | None, Query(ge=1)] = None,
) -> api.Page[api.ApplyRecord]:
    return reading.applies(view, limit, cursor)


@router.post("/rollback", openapi_extra=needs("apply"))
def roll_back(body: RollingBack, system: System, actor: Actor) -> api.Applied:
    """A new apply that makes every definition what it was after an earlier one."""
    action = f"rollback to {body.version}"
    return apply(
        system, lambda v: plans.plan_rollback(v, body.version), action, actor, body.reason, dry_run=body.dry_run
    )


@router.get("/definitions")
def export(view: Latest) -> dict[str, Any]:
    """What is in force, in the form of a definitions file."""
    return {str(kind): bodies for kind, bodies in plans.exported(view).items()}


@router.get("/definitions/{kind}")
def list_definitions(kind: Kind, view: Latest, paging: Paged, search: Search = None) -> api.Page[api.Definition]:
    return definitions.definitions(view, kind, paging, search)


@router.get("/definitions/{kind}/revisions")
def show_definition(
    kind: Kind, name: Name, view: Latest, revision: int | None = None, against: int | None = None
) -> api.DefinitionDetail:
    """One revision, the newest by default, and how it differs from another, by default the one before it."""
    return definitions.detail(view, kind, name, revision, against)


@router.get("/workflows")
def list_workflows(view: Latest, paging: Paged, search: Search = None) -> api.Page[api.Workflow]:
    return reading.workflows(view, paging, search)


@router.post("/workflows/promote", openapi_extra=needs("apply"))
def promote(body: Promoting, system: System, actor: Actor) -> api.Applied:
    name, revision = body.workflow, body.revision
    action = f"promote {name}"
    return apply(
        system, lambda v: plans.plan_promote(v, name, revision), action, actor, body.reason, dry_run=body.dry_run
    )


@router.post("/workflows/retire", openapi_extra=needs("apply"))
def retire(body: Retiring, system: System, actor: Actor) -> api.Applied:
    name = body.workflow
    return apply(
        system, lambda v: plans.plan_retire(v, name), f"retire {name}", actor, body.reason, dry_run=body.dry_run
    )
