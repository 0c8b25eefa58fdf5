"""A small kit for reading definitions. A field both validates a value and gives its JSON Schema."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from .bodies import Body
from .errors import DefinitionError, Problem, did_you_mean, problems_under

MAX_NAME_LENGTH = 200

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Field(NamedTuple):
    # Gives the canonical value, or raises ValueError.
    read: Callable[[Any], Any]
    schema: Body
    # A value that bodies leave out.
    default: Any = None

    def about(self, description: str, default: Any = None) -> "Field":
        stated = {} if default is None else {"default": default}
        return Field(self.read, self.schema | {"description": description} | stated, default)

    def then(self, finish: Callable[[Any], Any]) -> "Field":
        return self._replace(read=lambda value: finish(self.read(value)))


def shown(value: object) -> str:
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "a mapping"
    return "nothing" if value is None else repr(value)[:80]


def _scalar(value: object) -> Any:
    if value is None or isinstance(value, dict | list):
        raise ValueError(f"Expected one value, found {shown(value)}.")
    return value


def text(read: Callable[[Any], Any] = str) -> Field:
    return Field(lambda value: read(_scalar(value)), {"type": "string"})


def word(value: object) -> str:
    """Lower case, with _ between words."""
    return re.sub(r"[\s-]+", "_", str(_scalar(value)).strip().lower())


def choice(what: str, names: Iterable[str], aliases: Mapping[str, str] | None = None) -> Field:
    names = list(names)
    spellings = {name: name for name in names} | dict(aliases or {})

    def read(value: object) -> str:
        if (found := spellings.get(word(value))) is None:
            hint = did_you_mean(value, names) or f" Use one of: {', '.join(names)}."
            raise ValueError(f"Unknown {what} {shown(value)}.{hint}")
        return found

    # The enum is for completion; other spellings are read too.
    return Field(read, {"anyOf": [{"enum": names}, {"type": "string"}]})


def whole(low: int, high: int) -> Field:
    def read(value: object) -> int:
        match = re.fullmatch(r"([-+]?\d{1,12})(?:\.0+|st|nd|rd|th)?", str(value).strip())
        if not match or not low <= int(match[1]) <= high:
            raise ValueError(f"Expected a whole number from {low} to {high:,}, found {shown(value)}.")
        return int(match[1])

    return Field(read, {"type": "integer", "minimum": low, "maximum": high})


def _boolean(value: object) -> bool:
    if (found := _BOOLEANS.get(word(value))) is None:
        raise ValueError(f"Expected true or false, found {shown(value)}.")
    return found


def read_name(value: object) -> str:
    if isinstance(value, bool | float):
        raise ValueError(f"A name that reads as {shown(value)} needs quotes.")
    name = str(_scalar(value))
    if not name.strip() or len(name) > MAX_NAME_LENGTH or _UNPRINTABLE.search(name):
        raise ValueError(
            f"A name has 1 to {MAX_NAME_LENGTH} characters and no control characters; found {shown(name)}."
        )
    return name


BOOLEAN = Field(_boolean, {"anyOf": [{"type": "boolean"}, {"enum": list(_BOOLEANS)}]})
NAME = Field(read_name, {"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_NAME_LENGTH})


def read_each(items: Iterable[tuple[Any, Any]], read: Callable[[Any, Any], Any]) -> dict[Any, Any]:
    """Reads every (key, value), and reports all their problems together."""
    results = {}
    problems: list[Problem] = []
    for key, value in items:
        try:
            results[key] = read(key, value)
        except ValueError as error:
            problems += problems_under(error, key)
    if problems:
        raise DefinitionError(problems)
    return results


def many(item: Field, *, commas: bool = False) -> Field:
    """A list, for which one item may stand, or with `commas` a text such as `a, b`."""

    def read(value: Any) -> list[Any]:
        if commas and isinstance(value, str) and "," in value:
            value = value.split(",")
        if not isinstance(value, list | tuple):
            return [item.read(value)]
        return list(read_each(enumerate(value), lambda _, each: item.read(each)).values())

    return Field(read, {"anyOf": [{"type": "array", "items": item.schema}, item.schema]})


def mapping_or(mapping: Field, other: Field) -> Field:
    schema = {"anyOf": [mapping.schema, other.schema]}
    return Field(lambda value: (mapping if isinstance(value, Mapping) else other).read(value), schema)


def as_mapping(value: object) -> Mapping[Any, Any]:
    if not isinstance(value, dict | Mapping):
        raise ValueError(f"Expected a mapping of keys to values, found {shown(value)}.")
    return value


def named(item: Field) -> Field:
    """A mapping from names to items."""

    def read(value: Any) -> Body:
        entries = ((str(name), (name, each)) for name, each in as_mapping(value).items())
        return dict(read_each(entries, lambda _, entry: (read_name(entry[0]), item.read(entry[1]))).values())

    return Field(read, {"type": "object", "additionalProperties": item.schema})


def record(fields: Mapping[str, Field], required: Iterable[str] = (), hints: Mapping[str, str] | None = None) -> Field:
    """A mapping with known keys. They come out in the order of `fields`, without defaults and empty values."""
    required = list(required)
    place = {key: index for index, key in enumerate(fields)}

    def read_entry(key: Any, value: Any) -> Any:
        if key not in fields:
            hint = (hints or {}).get(key) or did_you_mean(key, fields)
            if not hint and value is None:
                hint = " Inside { }, a value that holds a comma needs quotes."
            hint = hint or f" The keys here are: {', '.join(fields)}."
            raise ValueError(f"Unknown key {key!r}.{hint}")
        return None if value is None else fields[key].read(value)

    def read(value: Any) -> Body:
        found = read_each(as_mapping(value).items(), read_entry)
        for key in required:
            if found.get(key) in (None, []):
                raise DefinitionError([Problem((key,) if key in found else (), f"{key!r} is required here.")])
        kept = [key for key, each in found.items() if each not in (None, [], fields[key].default)]
        return {key: found[key] for key in sorted(kept, key=place.__getitem__)}

    properties = {key: field.schema for key, field in fields.items()}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return Field(read, schema | ({"required": required} if required else {}))
