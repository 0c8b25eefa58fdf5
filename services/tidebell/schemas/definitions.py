"""A JSON Schema of definitions files, for editors. `check` is the judge; this only completes and warns."""

from typing import Any

from pydantic.json_schema import models_json_schema

import schedule_core
from tidebell.schemas.messages import DRAFT, Draft7, Schema
from tidebell_activities.registry import built_in
from tidebell_catalog.normalize import MODELS
from tidebell_contracts import definitions

_EXPRESSION = {"type": "string", "pattern": r"\$\{\{"}


class _AsWritten(Draft7):
    """People write more loosely than the models store: one value for a list, a number for a text, any letter case."""

    def function_before_schema(self, schema: Any) -> Schema:
        made, loosened = super().function_before_schema(schema), schema["function"]["function"]
        if loosened is definitions.OneOrMany.func:
            return {"anyOf": [made, made["items"]]}
        if loosened is definitions.event_type:
            made = {"enum": [schedule_core.ONE_TIME, schedule_core.RECURRING, schedule_core.START, schedule_core.END]}
        if loosened in (definitions.AnyCase.func, definitions.event_type):
            return {"anyOf": [made, {"type": "string"}]}
        return made

    def str_schema(self, schema: Any) -> Schema:
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def get_flattened_anyof(self, schemas: list[Schema]) -> Schema:
        return {"anyOf": schemas}


def definitions_schema() -> Schema:
    activities, calendar = built_in(), schedule_core.json_schema()
    models = [*MODELS.values(), *(activity.inputs for activity in activities.values())]
    references, made = models_json_schema([(model, "validation") for model in models], schema_generator=_AsWritten)
    shared = made["$defs"] | calendar["$defs"]
    for inputs in {references[it.inputs, "validation"]["$ref"].rpartition("/")[2] for it in activities.values()}:
        fields = shared[inputs].get("properties", {})
        fields |= {name: _or_expression(field) for name, field in fields.items()}
    step = shared["Step"]
    step["properties"]["do"] = {"anyOf": [{"enum": list(activities)}, {"type": "string"}]}
    step["allOf"] = [
        {
            "if": {"properties": {"do": {"const": name}}, "required": ["do"]},
            "then": {
                "description": activity.summary,
                "properties": {"with": references[activity.inputs, "validation"]},
            },
        }
        for name, activity in activities.items()
    ]
    named = {
        kind: {"type": ["object", "null"], "additionalProperties": references[model, "validation"]}
        for kind, model in MODELS.items()
    }
    return {
        "$schema": DRAFT,
        "title": "Tidebell definitions",
        "type": "object",
        "properties": {"description": {"type": "string"}} | calendar["properties"] | named,
        "additionalProperties": False,
        "$defs": shared,
    }


def _or_expression(field: Schema) -> Schema:
    about = {"description": field.pop("description")} if "description" in field else {}
    return {**about, "anyOf": [field, _EXPRESSION]}
