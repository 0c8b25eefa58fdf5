"""Performs one attempt, and turns whatever comes of it into something that is safe to record."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, is_dataclass
from datetime import date, time
from enum import Enum
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, ValidationError

from .context import Context
from .definition import Activity, Inputs, Outputs, StepFailed
from .limits import MAX_OUTPUT_BYTES, cut_mark, shorten
from .secrets import HIDDEN
from .text import map_spliced

MAX_ERROR_BYTES = 2000
MAX_DEPTH = 64

Redact = Callable[[str], str]


class Outcome(NamedTuple):
    outputs: dict[str, Any]
    error: str | None


def perform(activity: Activity, inputs: dict[str, Any], context: Context) -> Outcome:
    """Resolve secrets, validate and run. It blocks, and never raises."""
    redact = context.secrets.redact
    try:
        if activity.run is None:
            raise StepFailed(f"Only the work-item service can perform {activity.name}.")
        valid = _validate(activity, map_spliced(inputs, context.secrets.reveal))
        context.begin()
        return Outcome(_recordable(activity.run(valid, context), redact), None)
    except BaseException as error:  # A user's function may call sys.exit().
        try:
            outputs = _recordable(error.outputs, redact) if isinstance(error, StepFailed) else {}
            message = str(error) if isinstance(error, StepFailed) else f"{type(error).__name__}: {error}"
        except BaseException:  # Turning a user's objects into text runs their code.
            outputs, message = {}, type(error).__name__
        return Outcome(outputs, " ".join(shorten(_text(message, redact), MAX_ERROR_BYTES).split()) or "It failed.")


def _validate(activity: Activity, inputs: dict[str, Any]) -> Inputs:
    try:
        return activity.validate(inputs)
    except ValidationError as error:
        # Pydantic's own message quotes the input, shortened so that a secret in it would escape redaction.
        problems = [
            f"{'.'.join(map(str, problem['loc'])) or 'with'}: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()
        ]
        raise StepFailed(f"Bad inputs for {activity.name}. {'; '.join(problems)}") from None


def _recordable(outputs: Any, redact: Redact) -> dict[str, Any]:
    if outputs is None:
        return {}
    if isinstance(outputs, Outputs):
        fields = outputs.__pydantic_fields__
        named = [(fields[name].alias or name, value) for name, value in vars(outputs).items()]
    else:
        named = [(_text(name, redact), value) for name, value in outputs.items()]
    plain = {}
    for name, value in named:
        try:
            plain[name] = _plain(value, redact, MAX_DEPTH)
        except RecursionError:
            plain[name] = cut_mark("nested too deeply")
    return plain if len(orjson.dumps(plain)) <= MAX_OUTPUT_BYTES else _capped(plain)


def _capped(outputs: dict[str, Any]) -> dict[str, Any]:
    """Replace the largest outputs with excerpts of their text, until the whole fits."""
    encoded = {name: orjson.dumps(value) for name, value in outputs.items()}
    excess = len(orjson.dumps(outputs)) - MAX_OUTPUT_BYTES
    for name in sorted(encoded, key=lambda name: len(encoded[name]), reverse=True):
        outputs[name] = shorten(outputs[name] if isinstance(outputs[name], str) else encoded[name].decode())
        excess -= len(encoded[name]) - len(orjson.dumps(outputs[name]))
        if excess <= 0:
            return outputs
    return {"cut": cut_mark("too many outputs")}


def _text(value: object, redact: Redact) -> str:
    # JSON has no lone surrogates, and PostgreSQL's text has no NUL.
    return redact(str(value)).encode(errors="replace").decode().replace("\0", "\ufffd")


def _plain(value: Any, redact: Redact, depth: int) -> Any:
    if depth < 0:
        raise RecursionError
    match value:
        case None | True | False:
            return value
        case Enum():
            return _plain(value.value, redact, depth - 1)
        case str():
            return _text(value, redact)
        case int() if -(2**63) <= value < 2**63:
            return HIDDEN if value >= 1000 and redact(str(value)) == HIDDEN else int(value)
        case float():
            return float(value) if math.isfinite(value) else None
        case Mapping() | BaseModel():
            return {_text(key, redact): _plain(element, redact, depth - 1) for key, element in dict(value).items()}
        case list() | tuple() | set() | frozenset():
            return [_plain(element, redact, depth - 1) for element in value]
        case bytes():
            return _text(value.decode(errors="replace"), redact)
        case date() | time():
            return value.isoformat()
        case _ if is_dataclass(value) and not isinstance(value, type):
            return _plain(asdict(value), redact, depth)
    return _text(value, redact)
