"""Each definition on its own: from what a person wrote to the one body that the log stores."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

import schedule_core
from schedule_core import Body, DefinitionError, Problem
from schedule_core.errors import KeyPath, refusal
from tidebell_catalog import filters
from tidebell_catalog.problems import explained, fields_of, noting, refuse_any, unknown_key
from tidebell_catalog.steps import check_steps, check_trigger
from tidebell_catalog.triggers import Bodies
from tidebell_catalog.workflows import Workflow
from tidebell_contracts import definitions as models
from tidebell_contracts.applies import KINDS, Kind

Definitions = dict[Kind, dict[str, Body]]

MODELS: dict[str, type[BaseModel]] = {
    "resource_groups": models.ResourceGroup,
    "named_events": models.Filter,
    "triggers": models.Trigger,
    "workflows": models.Workflow,
}
_UNDER: dict[str | int, type[BaseModel]] = {
    "triggers": models.Trigger,
    "event": models.Filter,
    "steps": models.Step,
    "finally": models.Step,
    "next": models.Connector,
    "retry": models.RetryPolicy,
    "start_only": models.StartOnly,
}
_TOP_LEVEL = (*KINDS, "time_zone", "description")
_NAME = re.compile(r"[^\x00-\x1f]{1,200}")


def normalize(
    document: Any, base_dir: Path | None = None, standing: Bodies | None = None, only: Collection[Kind] = KINDS
) -> Definitions:
    """A whole file's worth. Without `base_dir` it can't name files. A `standing` body passes as it is."""
    problems: list[Problem] = []
    definitions: Definitions = {}
    zone = zone_of(document)
    for kind, name, value in written(document):
        if kind not in only:
            continue
        with noting(problems, kind, name):
            known = standing is not None and zone is None and value is not None and standing(kind, name) == value
            body = value if known else normalize_one(kind, name, value, zone, base_dir)
            definitions.setdefault(kind, {})[name] = body
    refuse_any(problems)
    return definitions


def zone_of(document: Any) -> str | None:
    if not isinstance(document, Mapping):
        raise refusal(f"should be a mapping with keys such as {', '.join(KINDS)}")
    try:
        return None if document.get("time_zone") is None else schedule_core.time_zone(str(document["time_zone"])).key
    except ValueError as error:
        raise refusal(str(error), "time_zone") from None


def written(document: Mapping[str, Any]) -> Iterator[tuple[Kind, str, Any]]:
    for key, section in document.items():
        if key not in _TOP_LEVEL:
            raise refusal(unknown_key(key, _TOP_LEVEL), key)
        if key in KINDS and not isinstance(section, Mapping | None):
            raise refusal("should be a mapping of names to definitions", key)
    return ((kind, name, value) for kind in KINDS for name, value in (document.get(kind) or {}).items())


def normalize_one(kind: Kind, name: str, value: Any, zone: str | None, base_dir: Path | None) -> Body:
    if not _NAME.fullmatch(name):
        raise refusal("a name has 1 to 200 characters, none of them a control character")
    if kind == "schedules":
        return schedule_core.normalize_schedule(value, zone)
    if kind == "timetables":
        return schedule_core.normalize_timetable(value, zone, base_dir)
    try:
        model = MODELS[kind].model_validate(value)
    except ValidationError as error:
        raise DefinitionError(explained(error, value, lambda path: _keys_at(kind, path))) from None
    body = model.model_dump(by_alias=True, exclude_defaults=True)
    if kind == "named_events":
        filters.parse(body)
    elif kind == "triggers":
        check_trigger(body)
    elif kind == "workflows":
        if own := zone_of(body) or zone:
            body["time_zone"] = own
        check_steps(Workflow(body), body)
    return body


def _keys_at(kind: Kind, path: KeyPath) -> list[str]:
    names = [part for part in path if isinstance(part, str)]
    model = models.Attribute if names[-2:-1] == ["attributes"] else _UNDER[names[-1]] if names else MODELS[kind]
    return list(fields_of(model))
