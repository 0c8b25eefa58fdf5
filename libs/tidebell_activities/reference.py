"""Writes the reference section of the manual: `python -m tidebell_activities.reference [docs/activities.md]`."""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from .definition import Activity
from .files.inputs import FileInputs
from .registry import built_in

MARKER = "<!-- The rest is written by `python -m tidebell_activities.reference`. -->\n"

_TYPE_NAMES = {"string": "text", "array": "list", "object": "mapping", "boolean": "true or false"}


def with_reference(manual: str) -> str:
    """The manual, with everything after its marker made anew."""
    return manual.partition(MARKER)[0] + MARKER + "".join(map(describe, built_in().values()))


def describe(activity: Activity) -> str:
    repeats = " It runs again by itself after an interruption." if activity.repeatable and activity.run else ""
    text = f"\n### `{activity.name}`\n\n{activity.summary}{repeats}\n"
    inputs = [
        [name, _type(field), _default(field, needed), _about(field)] for name, field, needed in _fields(activity.inputs)
    ]
    outputs = [[name, _type(field), _about(field)] for name, field, _ in _fields(activity.outputs)]
    return (
        text + _table(["Input", "Type", "Default", "Meaning"], inputs) + _table(["Output", "Type", "Meaning"], outputs)
    )


def _fields(model: type[BaseModel] | None) -> list[tuple[str, dict[str, Any], bool]]:
    """Each field's name, schema and whether it is required. The required ones come first, and the common ones last."""
    if model is None:
        return []
    schema = model.model_json_schema()
    required = schema.get("required", [])
    ordered = sorted(schema["properties"], key=lambda name: (name not in required, name in FileInputs.model_fields))
    return [(f"`{name}`", schema["properties"][name], name in required) for name in ordered]


def _type(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(_type(option) for option in schema["anyOf"] if option.get("type") != "null"))
    if "enum" in schema:
        return " or ".join(f"`{value}`" for value in schema["enum"])
    name: str = schema.get("format") or schema.get("type", "object" if "$ref" in schema else "any")
    return _TYPE_NAMES.get(name, name)


def _default(schema: dict[str, Any], required: bool) -> str:
    if required:
        return "required"
    default = schema.get("default")
    return "" if default in (None, "") else f"`{default if isinstance(default, str) else json.dumps(default)}`"


def _about(schema: dict[str, Any]) -> str:
    return " ".join(schema.get("description", "").split()).replace("|", "\\|")


def _table(heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) if rows else ""


if __name__ == "__main__":
    path = Path(sys.argv[1] if len(sys.argv) > 1 else "docs/activities.md")
    path.write_text(with_reference(path.read_text(encoding="utf-8")), encoding="utf-8")
