"""Values with `${{ … }}` in their strings. They are taken apart once, so a result is never evaluated again."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson

from schedule_core import Problem
from schedule_core.errors import KeyPath
from tidebell_activities import Part, Spliced
from tidebell_catalog.expressions import STRING, Expression, ExpressionError, Scope, expression
from tidebell_catalog.problems import noting, refuse_any

_TOKENS = re.compile(STRING + r"|[{}]", re.DOTALL)
_SECRET = re.compile(r"\s*secrets\.(\w+)\s*")

Render = Callable[[Scope], Any]


class Template:
    """With `marked`, the strings that it gives are Spliced, so that an activity can tell values from syntax."""

    def __init__(self, value: Any, *, marked: bool = False) -> None:
        self._marked = marked
        self._problems: list[Problem] = []
        self.expressions: list[tuple[KeyPath, Expression]] = []
        self.render: Render = self._compile(value, ())
        refuse_any(self._problems)

    @classmethod
    def bare(cls, value: Any) -> "Template":
        """For `if` and `for_each`, where a string can only be an expression and may go without its braces."""
        template = cls("${{" + value + " }}" if isinstance(value, str) and is_literal(value) else value)
        if isinstance(value, str) and not is_literal(value) and len(_pieces(value.strip())) > 1:
            raise ExpressionError("this would be text; write all of it within one ${{ }}")
        return template

    def holds(self, scope: Scope) -> bool:
        result = self.render(scope)
        if not isinstance(result, bool):
            raise ExpressionError(f"a condition must be true or false, and this gave {as_text(result)[:60]!r}")
        return result

    def _compile(self, value: Any, path: KeyPath) -> Render:
        if not is_literal(value):
            if isinstance(value, dict | list):
                parts = value.items() if isinstance(value, dict) else enumerate(value)
                computed = [(key, self._compile(part, (*path, key))) for key, part in parts if not is_literal(part)]
                return partial(_filled, value, computed)
            with noting(self._problems, *path):
                return self._text(value, path)
        return lambda _: value

    def _text(self, text: str, path: KeyPath) -> Render:
        pieces = _pieces(text)
        self.expressions += [(path, piece) for piece in pieces if isinstance(piece, Expression)]
        if not self._marked and any(isinstance(piece, Part) and piece.kind == "secret" for piece in pieces):
            raise ExpressionError("a secret can only be an input of an activity that runs outside Tidebell's records")
        # A folded YAML scalar ends in a line break, which should not turn the value into text.
        whole = pieces[:-1] if pieces[-1] == Part("literal", "\n") else pieces
        if len(whole) == 1 and isinstance(only := whole[0], Expression):
            return (lambda scope: _marked(only.evaluate(scope))) if self._marked else only.evaluate

        def render(scope: Scope) -> str:
            parts = [p if isinstance(p, Part) else Part("value", as_text(p.evaluate(scope))) for p in pieces]
            return Spliced(parts) if self._marked else "".join(part.text for part in parts)

        return render


def is_literal(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(is_literal, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, str) or "${{" not in value


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _filled(value: Any, computed: list[tuple[Any, Render]], scope: Scope) -> Any:
    filled = value.copy()
    for place, render in computed:
        filled[place] = render(scope)
    return filled


def _pieces(text: str) -> list[Part | Expression]:
    pieces: list[Part | Expression] = []
    at = 0
    while (opening := text.find("${{", at)) >= 0:
        if opening > at:
            pieces.append(Part("literal", text[at:opening]))
        closing = _closing(text, opening + 3)
        source, at = text[opening + 3 : closing], closing + 2
        pieces.append(Part("secret", secret[1]) if (secret := _SECRET.fullmatch(source)) else expression(source))
    return [*pieces, Part("literal", text[at:])] if text[at:] else pieces


def _closing(text: str, start: int) -> int:
    depth = 0
    for token in _TOKENS.finditer(text, start):
        if depth == 0 and text.startswith("}}", token.start()):
            return token.start()
        depth += {"{": 1, "}": -1}.get(token[0], 0)
    raise ExpressionError("a ${{ has no }} to close it")


def _marked(value: Any) -> Any:
    if isinstance(value, str):
        return Spliced((Part("value", value),))
    if isinstance(value, dict):
        return {key: _marked(inner) for key, inner in value.items()}
    return [_marked(inner) for inner in value] if isinstance(value, list) else value
