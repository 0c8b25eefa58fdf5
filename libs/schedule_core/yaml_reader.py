"""The one YAML reader for definitions: YAML 1.2 scalars, bounded anchors, and lines for error messages."""

import json
import math
import re
from functools import cached_property
from typing import Any

import yaml

from .errors import DefinitionError, KeyPath, Problem

MAX_CHARACTERS = 64 * 2**20
MAX_DEPTH = 64
# What aliases may add to the largest file, in rough bytes. A smaller one gets less, so that a bomb is found at once.
MAX_EXPANSION = 2**27

_WORDS: dict[str, bool | None] = {"": None, "~": None} | {
    spell(word): value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spell in (str.lower, str.title, str.upper)
}
# Leading zeros are left out on purpose: 0800 and 007 are codes, not numbers.
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,19})|0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22}")
_FLOAT = re.compile(r"[-+]?(?=.*[.eE])(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_JSON_ESCAPE = re.compile(r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_HINTS = (
    (r"^ *\t", "Indent with spaces: YAML does not allow tabs there."),
    (r"\$\{\{", 'Quote a value that holds an expression, as in "${{ x }}".'),
    (r"(^|[:,\[-])\s*\*[\s/,]|:\s+@\w", 'Quote a value that starts with * or @, as in "*/5 * * * *".'),
    (r"\{\{", 'An expression is written "${{ x }}", in quotes.'),
    (r'"[^"]*\\', "Inside double quotes a backslash starts an escape; use single quotes."),
    (r"^```", "Remove the Markdown fence."),
    (r":\s+[^\s\"'{\[][^{\[]*:(\s|$)", "Quote a value that holds a colon and a space."),
)


class Document:
    def __init__(self, value: Any, text: str, file: str) -> None:
        self.value = value
        self.file = file
        self._text = text
        self._entries: dict[yaml.Node, dict[str, tuple[yaml.Node, yaml.Node]]] = {}

    def line_of(self, path: KeyPath) -> int:
        """The line of the deepest part of `path` that exists."""
        node = marked = self._root
        for part in path:
            if isinstance(node, yaml.MappingNode) and (entry := self._entry(node, str(part))):
                marked, node = entry
            elif isinstance(node, yaml.SequenceNode) and (item := _item(node.value, part)):
                marked = node = item
            else:
                break
        return int(marked.start_mark.line) + 1 if marked else 1

    def locate(self, error: DefinitionError) -> DefinitionError:
        """The same error with this file and its lines filled in."""
        return DefinitionError(Problem(p.path, p.message, self.file, self.line_of(p.path)) for p in error.problems)

    @cached_property
    def _root(self) -> yaml.Node | None:
        # Lines are wanted only when something is wrong, so a sound file never pays for them.
        return next(yaml.compose_all(self._text, yaml.CBaseLoader), None)

    def _entry(self, mapping: yaml.Node, key: str) -> tuple[yaml.Node, yaml.Node] | None:
        """The nodes of a key and its value, in the mapping or in one that it merges."""
        places, seen = [mapping], set()
        while places:
            if (node := places.pop()) in seen or isinstance(node, yaml.ScalarNode):
                continue
            seen.add(node)
            if isinstance(node, yaml.SequenceNode):
                places += reversed(node.value)
                continue
            if node not in self._entries:
                self._entries[node] = {name.value: (name, value) for name, value in node.value}
            if key in self._entries[node]:
                return self._entries[node][key]
            if merge := self._entries[node].get("<<"):
                places.append(merge[1])
        return None


def _item(items: list[yaml.Node], part: str | int) -> yaml.Node | None:
    """A list's item by its index, or by a text that it is or has as a value."""
    if isinstance(part, int):
        return items[part] if 0 <= part < len(items) else None
    for item in items:
        values = [value for _, value in item.value] if isinstance(item, yaml.MappingNode) else [item]
        if any(value.value == part for value in values):
            return item
    return None


def read_yaml(text: str, file: str) -> Document:
    if len(text) > MAX_CHARACTERS:
        raise DefinitionError([Problem((), "The file is larger than 64 MiB. Split it into several.", file, 1)])
    text = text.removeprefix("\ufeff")
    if text.lstrip().startswith(("{", "[")):
        # JSON writes characters beyond U+FFFF as surrogate pairs, which YAML refuses.
        text = _JSON_ESCAPE.sub(lambda m: m[0] if len(m[0]) == 2 else json.loads(f'"{m[0]}"'), text)
    try:
        return Document(_Builder(text).document(), text, file)
    except yaml.MarkedYAMLError as error:
        line, message = _explain(error, text)
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        message = "The file holds a control character. Save it as plain UTF-8 text."
    except UnicodeEncodeError as error:
        line, message = text.count("\n", 0, error.start) + 1, "The file is not valid Unicode text."
    raise DefinitionError([Problem((), message, file, line)])


class _Refused(yaml.MarkedYAMLError):
    def __init__(self, message: str, event: Any) -> None:
        super().__init__(problem=message, problem_mark=event.start_mark)


def _explain(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    lines = text.split("\n")
    number = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    if isinstance(error, _Refused):
        return number + 1, str(error.problem)
    message = f"This is not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != number:
        message += f" ({error.context} from line {error.context_mark.line + 1})"
    hint = next((hint for pattern, hint in _HINTS if re.search(pattern, lines[number][:1000])), "")
    # This one is invisible, and often shows only on the next line.
    for suspect in (max(0, number - 1), number):
        if not hint and "\u00a0" in lines[suspect]:
            return suspect + 1, f"{message}. The line holds a non-breaking space; use plain spaces."
    return number + 1, f"{message}. {hint}".rstrip()


def _plain_scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "0123456789+-.":
        if _INTEGER.fullmatch(text):
            return number if -(2**63) <= (number := int(text, 0)) < 2**63 else text
        if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
            return float(text)
    return text


def _weight(value: Any, levels: int) -> int:
    """How much an alias of `value` adds; endless if it would nest deeper than `levels`."""
    if not isinstance(value, dict | list):
        return 8 + (len(value) if isinstance(value, str) else 0)
    if levels < 0:
        return MAX_EXPANSION + 1
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return 16 + sum(_weight(part, levels - 1) for part in parts)


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(part) for key, part in value.items()}
    return [_copy(part) for part in value] if isinstance(value, list) else value


class _Builder:
    def __init__(self, text: str) -> None:
        self._next: Any = yaml.CBaseLoader(text).get_event
        self._anchors: dict[str, Any] = {}
        self._room = min(2**22 + 32 * len(text), MAX_EXPANSION)

    def document(self) -> Any:
        found = None
        self._next()
        while type(start := self._next()) is yaml.DocumentStartEvent:
            value = self._value(self._next(), 0)
            if value is not None and found is not None:
                raise _Refused("A file holds one YAML document. Remove this ---, or use two files.", start)
            found = found if value is None else value
            self._next()
        return {} if found is None else found

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag:
            raise _Refused(f"Tags such as {event.tag} are not supported. Quote a value that starts with !.", event)
        if kind is yaml.ScalarEvent:
            value = event.value if event.style else _plain_scalar(event.value)
        elif depth >= MAX_DEPTH:
            raise _Refused(f"This is nested more than {MAX_DEPTH} levels deep.", event)
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        if event.anchor:
            if event.anchor in self._anchors:
                raise _Refused(f"The anchor &{event.anchor} is defined twice.", event)
            self._anchors[event.anchor] = value
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merge = None
        while type(event := self._next()) is not yaml.MappingEndEvent:
            plain = type(event) is yaml.ScalarEvent and not (event.tag or event.anchor)
            key = event.value if plain else self._unusual_key(event, depth)
            if key in mapping:
                raise _Refused(f"Duplicate key {key!r}: it is given twice in one mapping.", event)
            if key == "<<" and plain and not event.style:
                merge = event
            mapping[key] = self._value(self._next(), depth)
        if merge:
            merged = mapping.pop("<<")
            for source in merged if isinstance(merged, list) else [merged]:
                if not isinstance(source, dict):
                    raise _Refused("<< takes a mapping or a list of mappings.", merge)
                mapping = source | mapping
        return mapping

    def _unusual_key(self, event: Any, depth: int) -> str:
        value = self._value(event, depth)
        if isinstance(value, dict | list):
            raise _Refused('A key must be plain text. An expression is written "${{ x }}", in quotes.', event)
        return str(event.value if type(event) is yaml.ScalarEvent else value)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _Refused(f"No anchor &{event.anchor} is complete here. Quote a value that starts with *.", event)
        value = self._anchors[event.anchor]
        self._room -= _weight(value, MAX_DEPTH - depth)
        if self._room < 0:
            raise _Refused("Aliases expand to too much, or nest too deep.", event)
        return _copy(value)
