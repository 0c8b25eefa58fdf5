"""Printing for people and for programs. Users' text never reaches a terminal as control characters."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from unicodedata import combining, east_asian_width

import click

_UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
_COLOURS = (
    dict.fromkeys(("completed", "active", "up", "production"), "green")
    | dict.fromkeys(("failed", "down"), "red")
    | dict.fromkeys(("queued", "skipped", "cancelled", "disabled"), "yellow")
    | dict.fromkeys(("running", "waiting", "draft"), "cyan")
)


def printable(text: object) -> str:
    plain = "" if text is None else str(text)
    return plain if plain.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in plain)


def say(text: object = "", *, err: bool = False) -> None:
    """At a terminal, the times in the server's messages become local too."""
    line = printable(text)
    click.echo(_UTC_TIME.sub(lambda time: local(time[0]), line) if sys.stdout.isatty() else line, err=err)


def json_lines(values: Iterable[Any]) -> None:
    sys.stdout.writelines(json.dumps(value) + "\n" for value in values)
    sys.stdout.flush()


def table(heads: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    if not cells:
        return say(empty) if empty else None
    widths = [max(map(_width, column)) for column in zip(heads, *cells, strict=True)]
    click.secho("  ".join(map(str.ljust, map(str.upper, heads), widths)).rstrip(), bold=True)
    return click.echo("\n".join("  ".join(map(_cell, row, heads, widths)).rstrip() for row in cells))


def _cell(text: str, head: str, width: int) -> str:
    colour = _COLOURS.get(text) if head in ("state", "status") else None
    return (click.style(text, colour) if colour else text) + " " * (width - _width(text))


def _width(text: str) -> int:
    """In a terminal's columns."""
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text if not combining(c))


def local(time: str | None) -> str:
    try:
        return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M:%S %Z}" if time else ""
    except (ValueError, OverflowError):  # An outside event may give a time at the very edge of the calendar.
        return time or ""


def brief(value: Any, length: int = 80) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= length else text[: length - 1] + "…"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
