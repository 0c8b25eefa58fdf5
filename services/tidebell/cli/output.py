"""Printing for people and for programs. Users' text never reaches a terminal as control characters."""

import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import click


def printable(text: object) -> str:
    plain = "" if text is None else str(text)
    return plain if plain.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in plain)


def say(text: object = "", *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def json_lines(values: Iterable[Any]) -> None:
    sys.stdout.writelines(json.dumps(value) + "\n" for value in values)
    sys.stdout.flush()


def table(heads: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    if not cells:
        return say(empty) if empty else None
    widths = [max(map(len, column)) for column in zip(heads, *cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in ([head.upper() for head in heads], *cells)]
    click.secho(lines[0], bold=True)
    return click.echo("\n".join(lines[1:]))


def local(time: str | None) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M:%S %Z}" if time else ""


def brief(value: Any, length: int = 80) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= length else text[: length - 1] + "…"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
