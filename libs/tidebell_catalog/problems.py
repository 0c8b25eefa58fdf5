"""Saying what is wrong with a definition, and where."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from schedule_core import DefinitionError, Problem, did_you_mean
from schedule_core.errors import KeyPath, problems_under

SINGULAR = {
    "resource_groups": "resource group",
    "timetables": "timetable",
    "schedules": "schedule",
    "named_events": "named event",
    "triggers": "trigger",
    "workflows": "workflow",
}


def unknown(what: str, name: str, names: Iterable[str]) -> str:
    return f"there is no {what} {name!r}.{did_you_mean(name, list(names))}"


def unknown_key(key: str | int, keys: Collection[str]) -> str:
    hint = did_you_mean(key, keys) or f" The keys here are: {', '.join(keys)}."
    return f"unknown key {key!r}.{hint}"


class noting:
    """Collects a refusal under `path`, so that one run reports every problem. A generator would cost twice as much."""

    def __init__(self, problems: list[Problem], *path: str | int) -> None:
        self._problems, self._path = problems, path

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if isinstance(error, ValueError):
            self._problems += problems_under(error, *self._path)
        return isinstance(error, ValueError)


def refuse_any(problems: list[Problem]) -> None:
    if problems:
        raise DefinitionError(problems)


def fields_of(model: type[BaseModel]) -> dict[str, FieldInfo]:
    """By the names that definitions use."""
    return {field.alias or name: field for name, field in model.model_fields.items()}


def explained(error: ValidationError, value: Any, keys_at: Callable[[KeyPath], Iterable[str]]) -> list[Problem]:
    """pydantic's errors in the file's own terms. `keys_at` gives the keys that a mapping may have."""
    faults = [(_path_in(value, fault["loc"]), fault) for fault in error.errors()]
    telling = [path for path, fault in faults if not fault["type"].endswith("_type")]
    misspelt = {path[:-1] for path, fault in faults if fault["type"] == "extra_forbidden"}
    problems: dict[KeyPath, Problem] = {}
    for path, fault in faults:
        message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if fault["type"] == "extra_forbidden":
            message = unknown_key(path[-1], list(keys_at(path[:-1])))
        elif fault["type"] == "missing":
            if path in misspelt:
                continue
            path, message = (*path, fault["loc"][-1]), "is required"
        elif fault["type"] in ("model_type", "dict_type"):
            message = "should be a mapping"
        elif fault["type"] == "string_pattern_mismatch":
            message = f"{fault['input']!r} has a character that is not allowed here"
        # Of a union's complaints, keep those about the form that the author meant.
        if not (fault["type"].endswith("_type") and any(other[: len(path)] == path for other in telling)):
            problems.setdefault(path, Problem(path, message))
    return list(problems.values())


def _path_in(value: Any, location: KeyPath) -> KeyPath:
    """A location also names union members and missing keys, which the file does not have."""
    path = []
    for part in location:
        if (isinstance(value, dict) and part in value) or (isinstance(value, list) and isinstance(part, int)):
            value = value[part]  # type: ignore[index]
            path.append(part)
    return tuple(path)
