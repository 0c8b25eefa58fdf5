"""Finds activities by name: the built-in ones, and those that installed packages add."""

import logging
from functools import cache
from typing import TYPE_CHECKING

from .definition import Activity

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "tidebell.activities"


def find(name: str) -> Activity | None:
    return built_in().get(name) or (_load(name) if name in _plug_ins() else None)


def names() -> list[str]:
    return sorted({*built_in(), *filter(find, _plug_ins())})


@cache
def built_in() -> dict[str, Activity]:
    # Imported here because these modules may import the package, as a plug-in does.
    from . import command, email, flow, http, python
    from .files import removal, transfer

    files = (transfer.copy_files, transfer.move_files, removal.delete_files, removal.clean_up)
    activities = (*flow.ACTIVITIES, command.command, http.http, email.email, *files, python.python)
    return {activity.name: activity for activity in activities}


@cache
def _plug_ins() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


@cache
def _load(name: str) -> Activity | None:
    entry = _plug_ins()[name]
    try:
        loaded = entry.load()
        if not (isinstance(loaded, Activity) and loaded.name == name):
            raise TypeError(f"it is not an activity named {name}")
        loaded.inputs.model_rebuild()
    except (Exception, SystemExit) as error:
        logging.getLogger(__name__).warning("activity_not_loaded: %s = %s: %r", name, entry.value, error)
        return None
    return loaded
