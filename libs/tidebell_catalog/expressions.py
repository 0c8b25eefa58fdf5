"""One CEL expression: what it reads, and its value as plain JSON."""

import math
import re
from collections import Counter
from copy import copy
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any, Protocol

import orjson

from schedule_core import did_you_mean
from tidebell_contracts.times import rfc3339

VARIABLES = ("event", "attributes", "steps", "item", "work_item", "now")
MAX_LENGTH = 4096
MAX_ITERATIONS = 10_000  # CEL's own limit
MAX_GROWTH_BYTES = 256 * 1024 * 1024

STRING = r"""(?:\"\"\".*?\"\"\"|'''.*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')"""
_STRINGS = re.compile(STRING, re.DOTALL)
_NAMES = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*\b(?!\s*\())*")
_INDEX = re.compile(r"""\[\s*(['"])([\w -]+)\1\s*\]""")
_STRETCHING = re.compile(r"\.\s*(replace|join|format)\s*\(")
_MACROS = re.compile(r"\.\s*(map|filter|all|exists|exists_one)\s*\(\s*(\w+)")


class ExpressionError(ValueError):
    pass


class Scope(Protocol):
    def __getitem__(self, variable: str, /) -> Any: ...


@cache
def _environment() -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_strings

    variables = dict.fromkeys(VARIABLES, cel.Type.DYN) | {"now": cel.Type.TIMESTAMP}
    return cel.NewEnv(variables=variables, extensions=[ext_strings.ExtStrings()])


class Expression:
    def __init__(self, source: str) -> None:
        if len(source) > MAX_LENGTH:
            raise ExpressionError(f"the expression has {len(source):,} characters, and the limit is {MAX_LENGTH:,}")
        self.source = source
        # Strings are blanked, keeping their length; `steps['a']` reads what `steps.a` does.
        code = _STRINGS.sub(lambda found: "'" * len(found[0]), source)
        macros = list(_MACROS.finditer(code))
        bound = {macro[2] for macro in macros}
        names = [
            (found.start(), (*found[0].split("."), *_indexed(source, found.end()))) for found in _NAMES.finditer(code)
        ]
        self.reads = [path for _, path in names if path[0] in VARIABLES]
        """Such as `("steps", "find", "computers")`."""
        self.bound = bound
        # Most expressions only name a value, and walking to it is much quicker than a trip through CEL.
        self._path = self.reads[0] if len(self.reads) == 1 and ".".join(self.reads[0]) == source else None
        self._program = None if self._path else _compiled(source)
        self._loops = len(macros)
        spans = [range(macro.start(), _closing(code, macro.end())) for macro in macros]
        building = [
            span for span, m in zip(spans, macros, strict=True) if m[1] == "map" or "+" in code[span.start : span.stop]
        ]
        self._reads_in_loops = [p for at, p in names if p[0] in VARIABLES and any(at in span for span in building)]
        uses = Counter(path[0] for _, path in names)
        self._copies = math.prod(max(1, uses[macro[2]] - 1) for macro in macros if macro[1] == "map")
        self._copies *= _stretch(code, source)

    def evaluate(self, scope: Scope) -> Any:
        if self._path is None:
            return self._run(scope)
        value: Any = scope
        try:
            for key in self._path:
                value = value[key]
        except (KeyError, TypeError):
            raise self._missing(scope, self._path) from None
        # `now` is no JSON yet, and `steps` goes on changing.
        return value if len(self._path) > 1 else _plain(value) if isinstance(value, datetime) else copy(value)

    def _missing(self, scope: Scope, path: tuple[str, ...]) -> ExpressionError:
        value, depth = scope[path[0]], 1
        while isinstance(value, dict) and path[depth] in value:
            value, depth = value[path[depth]], depth + 1
        hint = did_you_mean(path[depth], list(value)) if isinstance(value, dict) else ""
        return ExpressionError(f"{'.'.join(path[:depth])} has no {path[depth]!r}.{hint}")

    def _run(self, scope: Scope) -> Any:
        data = _only(scope, self.reads)
        self._refuse_what_cel_mishandles(data)
        try:
            result = self._program.eval(data=data)  # type: ignore[union-attr]
            if result.type().name() == "ERROR":
                raise RuntimeError(result.plain_value())
            return _plain(result.plain_value())
        except (RuntimeError, ValueError, OverflowError) as error:
            raise ExpressionError(f"{self.source[:200]}: {_cause(error)}") from None

    def _refuse_what_cel_mishandles(self, data: dict[str, Any]) -> None:
        text = orjson.dumps(data)
        if b"\\u0000" in text and b"\\u0000" in text.replace(b"\\\\", b""):
            raise ExpressionError(f"{self.source[:200]}: it reads text with a NUL, at which CEL would cut it short")
        # CEL bounds its iterations and not its memory, so the worst case is worked out before it runs.
        size = len(text) * len(self.reads) + len(self.source)
        if self._loops:
            rounds = min(MAX_ITERATIONS, (text.count(b",") + self.source.count(",") + 1) ** self._loops)
            each = sum(len(orjson.dumps(_only(data, [path]))) for path in self._reads_in_loops)
            size += rounds * each
        if size * self._copies > MAX_GROWTH_BYTES:
            raise ExpressionError(f"{self.source[:200]}: its value could grow past {MAX_GROWTH_BYTES >> 20} MiB")


@lru_cache(maxsize=4096)
def expression(source: str) -> Expression:
    return Expression(source.strip())


def _indexed(source: str, at: int) -> list[str]:
    return [found[2]] if (found := _INDEX.match(source, at)) else []


def _closing(code: str, start: int) -> int:
    depths = accumulate(({"(": 1, ")": -1}.get(character, 0) for character in code[start:]), initial=1)
    return next((start + at for at, depth in enumerate(depths) if depth == 0), len(code))


def _stretch(code: str, source: str) -> int:
    """How many times longer the string functions can make their text."""
    factor = 1
    for call in _STRETCHING.finditer(code):
        arguments = code[call.end() : _closing(code, call.end()) - 1]
        if call[1] == "format" or re.search(r"[^\s,'\d]", arguments):
            advice = (
                "write the text around ${{ }} instead" if call[1] == "format" else "its arguments must be written out"
            )
            raise ExpressionError(f"{call[1]} in {source[:200]!r} could give a value of any size; {advice}")
        factor *= max(1, len(arguments.split(",")[call[1] == "replace" and "," in arguments].strip()) - 1)
    return factor


def _compiled(source: str) -> Any:
    try:
        return _environment().compile(source)
    except RuntimeError as error:
        if found := re.search(r"undeclared reference to '(\w+)", str(error)):
            name = found[1]
            hint = did_you_mean(name, VARIABLES) or f" The names are: {', '.join(VARIABLES)}."
            if name == "secrets":
                hint = " A secret stands alone, as ${{ secrets.NAME }}."
            elif f"-{name}" in source:
                hint = " A name with a hyphen is written as steps['my-step']."
            raise ExpressionError(f"{name!r} is not known in the expression {source[:200]!r}.{hint}") from None
        raise ExpressionError(f"{source[:200]!r} is not an expression: {_cause(error)}") from None


def _only(scope: Scope, paths: list[tuple[str, ...]]) -> dict[str, Any]:
    """The parts of the scope that the paths lead to. CEL converts all that it is given, read or not."""
    data: dict[str, Any] = {}
    for path in sorted(paths, key=len, reverse=True):
        source, target, key = scope[path[0]], data, path[0]
        for deeper in path[1:]:
            if not isinstance(source, dict):
                break
            target = target.setdefault(key, {})
            if deeper not in source:
                key = ""
                break
            source, key = source[deeper], deeper
        if key:
            target[key] = source
    return data


def _cause(error: Exception) -> str:
    return re.sub(r"^(?:[A-Z_]+: )+(?:<input>:[-\d:]+ )?| \[[A-Z_]+\]$", "", str(error).partition("\n")[0])[:300]


def _plain(value: Any) -> Any:
    match value:
        case str() | int() | None:
            return value
        case float() if math.isfinite(value):
            return value
        case list():
            return [_plain(element) for element in value]
        case dict():
            return {str(key): _plain(value[key]) for key in sorted(value, key=str)}
        case datetime():
            return rfc3339(value.timestamp())
        case timedelta():
            seconds = value.total_seconds()
            return f"{int(seconds)}s" if seconds.is_integer() else f"{round(seconds * 1000)}ms"
    raise ValueError(f"its value, {value!r:.60}, is not one that JSON can hold")
