"""A workflow's triggers, each reduced to one filter and the attributes that it takes from the event."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from schedule_core import Body, parse_instant, time_zone
from tidebell_catalog import filters
from tidebell_catalog.expressions import ExpressionError
from tidebell_catalog.templates import Template, as_text
from tidebell_contracts import events
from tidebell_contracts.times import rfc3339

Bodies = Callable[[Any, str], Body | None]
"""Finds a definition by kind and name."""

_AS_IT_IS = {"string": str, "list": list, "map": dict, "boolean": bool}


@dataclass
class Trigger:
    name: str | None
    type: str
    filter: filters.Group
    attributes: dict[str, tuple[str | None, Template]]

    def attributes_from(self, event: Mapping[str, Any], now: float) -> dict[str, Any]:
        scope = {"event": event, "now": _moment(now)}
        values = {}
        for name, (kind, template) in self.attributes.items():
            try:
                values[name] = typed(template.render(scope), kind)
            except ExpressionError as error:
                raise ExpressionError(f"attribute {name}: {error}") from None
        return values


@lru_cache(maxsize=1)
def _moment(instant: float) -> datetime:
    return datetime.fromtimestamp(instant, UTC)


def trigger_bodies(workflow: Body, bodies: Bodies) -> Iterator[tuple[str | None, Body]]:
    for trigger in workflow.get("triggers", []):
        if not isinstance(trigger, str):
            yield None, trigger
        elif body := bodies("triggers", trigger):
            yield trigger, body


def filter_body(trigger: Body, bodies: Bodies) -> Body | None:
    if "schedule" in trigger:
        clauses = {"schedule_name": trigger["schedule"]} | {k: trigger[k] for k in ["event_type"] if k in trigger}
        return {"type": events.SCHEDULED, "all": clauses}
    return trigger.get("event") or bodies("named_events", trigger["named_event"])


def triggers_of(workflow: Body, bodies: Bodies) -> list[Trigger]:
    return [
        Trigger(
            name,
            found["type"],
            filters.parse(found),
            {key: (a.get("type"), Template(a["value"])) for key, a in body.get("attributes", {}).items()},
        )
        for name, body in trigger_bodies(workflow, bodies)
        if (found := filter_body(body, bodies))
    ]


def typed(value: Any, kind: str | None) -> Any:
    """The value as the attribute's type, where that loses nothing."""
    if kind is None or type(value) is _AS_IT_IS.get(kind):
        return value
    try:
        match kind, value:
            case "string", str() | int() | float():
                return as_text(value)
            case "boolean", str() if value.lower() in ("true", "false"):
                return value.lower() == "true"
            case _, bool():
                pass
            case "integer", float() if not value.is_integer():
                pass
            case "integer", str() | int() | float() if abs(int(value)) < 2**63:
                return int(value)
            case "number", int() if float(value) != value:
                return value
            case "number", str() | int() | float() if math.isfinite(float(value)):
                return float(value)
            case "time", str():
                return rfc3339(parse_instant(value, time_zone("UTC")))
    except (ValueError, OverflowError):
        pass
    raise ExpressionError(f"{as_text(value)[:60]!r} is not of type {kind}")
