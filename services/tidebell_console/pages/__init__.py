"""The console's pages. They only read: their forms are sent by `static/` to the API, as any other client's are."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from tidebell_console.access import authorized
from tidebell_console.pages import access, activity, calendar, definitions, schedules
from tidebell_console.pages.rendering import failure

__all__ = ["add_to", "failure"]


def add_to(app: FastAPI) -> None:
    for module in (activity, calendar, schedules, definitions, access):
        app.include_router(module.router, dependencies=[authorized], include_in_schema=False)
    app.include_router(access.open_router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
