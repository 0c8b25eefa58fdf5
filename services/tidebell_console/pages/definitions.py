"""Workflows, triggers and the other definitions: their lists, their revisions, and editing as YAML."""

from fastapi import APIRouter, Request, Response

from tidebell_console.access import needs
from tidebell_console.api.common import Latest, Name
from tidebell_console.pages.graph import draw
from tidebell_console.pages.rendering import Filter, Rows, render
from tidebell_console.reading import definitions, system
from tidebell_contracts.applies import KINDS, Kind

router = APIRouter()

_STARTERS: dict[Kind, str] = {
    "workflows": """\
  New Workflow:
    status: draft
    triggers:
      - event: {type: Deploy.Requested}
    steps:
      - id: greet
        do: log
        with:
          message: Started by ${{ event.type }}
""",
    "triggers": "  New Trigger:\n    event: {type: Deploy.Requested}\n",
    "named_events": "  New Named Event:\n    type: Deploy.Requested\n    all: {environment: production}\n",
    "resource_groups": "  New Group:\n    computers: [web-01, web-02]\n",
    "schedules": "  New Schedule:\n    every: 1h\n",
    "timetables": "  New Timetable:\n    holidays: {country: US}\n",
}


def _add_pages(kind: Kind) -> None:
    @router.get(f"/{kind}")
    def listing(request: Request, view: Latest, paging: Rows, search: Filter = None) -> Response:
        page = definitions.definitions(view, kind, paging, search)
        statuses = system.workflows(view, paging, search)["items"] if kind == "workflows" else []
        bodies = [view.body(kind, it["name"]) for it in page["items"]]
        return render(request, "definitions", kind=kind, page=page, bodies=bodies, statuses=statuses)

    @router.get(f"/{kind}/show")
    def showing(
        request: Request, name: Name, view: Latest, revision: int | None = None, against: int | None = None
    ) -> Response:
        found = definitions.detail(view, kind, name, revision, against)
        graph = draw(view.catalog.workflow(name, found["revision"])) if kind == "workflows" else None
        return render(request, "definition", definition=found, graph=graph)

    @router.get(f"/{kind}/yaml", openapi_extra=needs("apply"))
    def editing(request: Request, view: Latest, name: Filter = None, revision: int | None = None) -> Response:
        text = definitions.detail(view, kind, name, revision, 0)["yaml"] if name else f"{kind}:\n{_STARTERS[kind]}"
        return render(request, "editor", kind=kind, name=name, text=text, base=view.version if name else 0)


# Schedules and timetables have pages of their own at some of these paths, which are added first and so win.
for _kind in KINDS:
    _add_pages(_kind)
