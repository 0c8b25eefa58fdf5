"""The bases of commands and facts. pydantic checks and describes them; msgspec makes them at a quarter of the cost."""

import inspect
import re
from typing import Any

import msgspec
from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

to_json = msgspec.json.Encoder(enc_hook=str.__str__).encode
"""For anything that may hold a struct. The hook is for subclasses of `str`."""


class Struct(msgspec.Struct, gc=False):
    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        fields = {field.name: _field(field, handler) for field in msgspec.structs.fields(cls)}
        if tag := cls.__struct_config__.tag:
            fields["fact"] = core_schema.typed_dict_field(core_schema.literal_schema([tag]))
        about = {"title": cls.__name__} | ({"description": inspect.cleandoc(cls.__doc__)} if cls.__doc__ else {})
        given = core_schema.typed_dict_schema(fields, metadata={"pydantic_js_updates": about})

        def make(values: dict[str, Any]) -> Struct:
            values.pop("fact", None)
            return cls(**values)

        return core_schema.no_info_after_validator_function(make, given, ref=f"{cls.__module__}.{cls.__name__}")


class Fact(Struct, tag_field="fact", tag=lambda name: re.sub("(?<!^)(?=[A-Z])", "_", name).lower()):
    """In JSON, `fact` has the name of its class, as in `step_ended`."""


def _field(field: msgspec.structs.FieldInfo, handler: GetCoreSchemaHandler) -> core_schema.TypedDictField:
    schema = handler.generate_schema(field.type)
    if field.default is not msgspec.NODEFAULT:
        schema = core_schema.with_default_schema(schema, default=field.default)
    return core_schema.typed_dict_field(schema, required=field.required)
