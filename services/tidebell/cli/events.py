"""Commands that publish and list events."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BufferedReader
from typing import Any

import click

from tidebell.cli import options
from tidebell.cli.completion import names
from tidebell.cli.output import brief, counted, json_lines, local, say, table
from tidebell.errors import BadInput

CHUNK_BYTES = 1 << 20
FOLLOW_SECONDS = 0.25


@click.command()
@click.argument("file", type=click.File("rb"))
@options.as_json
def emit(file: BufferedReader, as_json: bool) -> None:
    """Publish CloudEvents, one a line; - is standard input.

    A file with a bad line publishes nothing. A pipe is published as it arrives, up to such a line.
    """
    client, count = options.connect(), 0
    if file.seekable() and len(file.read(CHUNK_BYTES + 1)) > CHUNK_BYTES:
        file.seek(0)
        _check_all(file)
    if file.seekable():
        file.seek(0)
    for first, lines in _batches(file):
        try:
            count += client.emit(lines)
        except BadInput as error:
            faults = [f"{file.name}:{first + fault['line'] - 1}: {fault['message']}" for fault in error.problems]
            sent = f"{counted(count, 'event')} before line {first} went out" if count else "nothing was published"
            raise BadInput("\n".join([*(faults or [str(error)]), sent])) from None
    if as_json:
        json_lines([{"count": count}])
    else:
        say(f"Published {counted(count, 'event')}.")


def _check_all(file: BufferedReader) -> None:
    """The server checks one request at a time, and this file takes several."""
    from tidebell_contracts.envelope import Unreadable, decode_event

    for first, lines in _batches(file):
        for number, line in enumerate(lines, first):
            try:
                if line.strip():
                    decode_event(line)
            except Unreadable as error:
                raise BadInput(f"{file.name}:{number}: {error}\nnothing was published") from None


def _batches(file: BufferedReader) -> Iterator[tuple[int, list[bytes]]]:
    """Whatever whole lines have arrived, with the number of the first."""
    number = 1
    while chunk := file.read1(CHUNK_BYTES):
        if not chunk.endswith(b"\n"):
            chunk += file.readline(CHUNK_BYTES)
        lines = chunk.removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n").split(b"\n")
        yield number, lines
        number += len(lines)


@click.command()
@options.listing
@click.option("--type", metavar="TYPE", help="Only this type.")
@click.option("--schedule", metavar="NAME", shell_complete=names("schedules"), help="Only this schedule's.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing new events.")
def events(limit: int, range_name: str | None, follow: bool, as_json: bool, **query: Any) -> None:
    """List events, and the work items that they started or woke."""
    client, query["range"] = options.connect(), range_name
    found = options.newest(client, "events", limit, **query)
    if not follow:
        return _print(found, as_json)
    found, cursor = list(found), "0"
    _print(found, as_json)
    with suppress(KeyboardInterrupt):
        while True:
            cursor = found[-1]["cursor"] if found else cursor
            time.sleep(FOLLOW_SECONDS)
            for entry in (found := list(client.pages("events", order="oldest", cursor=cursor, **query))):
                json_lines([entry["event"]]) if as_json else say("  ".join(_row(entry)))


def _print(entries: Iterable[Any], as_json: bool) -> None:
    if as_json:
        json_lines(entry["event"] for entry in entries)
    else:
        table(("time", "type", "about", "work items"), map(_row, entries), "No events.")


def _row(entry: Any) -> tuple[str, str, str, str]:
    event = entry["event"]
    data = event.get("data")
    about = brief(data) if data is not None else event["source"]
    if event["type"] == "Scheduler.Event":
        about = ": ".join(filter(None, (data["schedule_name"], data.get("time_range_name"), data["event_type"])))
    effects = [f"{verb} {brief(', '.join(entry[verb]), 60)}" for verb in ("started", "woke") if entry[verb]]
    return local(event.get("time") or entry["logged_at"]), event["type"], about, "; ".join(effects)


COMMANDS = (emit, events)
