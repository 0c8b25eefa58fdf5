"""Commands that ask the calendar, with no server."""

import os
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tidebell.cli import options
from tidebell.cli.output import json_lines, say, table
from tidebell.data_folder import DataFolder
from tidebell.errors import BadInput, TidebellError
from tidebell_contracts.times import rfc3339

if TYPE_CHECKING:
    from schedule_core import Schedule


@click.command("next")
@click.argument("path", type=options.PATH)
@click.argument("name", metavar="SCHEDULE")
@click.option("--after", metavar="TIME", help="Now by default; local to the schedule without an offset.")
@click.option("--count", type=click.IntRange(1, 1_000_000), default=10, help="How many events.")
@options.as_json
def next_events(path: Path, name: str, after: str | None, count: int, as_json: bool) -> None:
    """List a schedule's coming events."""
    schedule = _schedule(path, name)
    events = list(islice(schedule.events(time.time() if after is None else _instant(after, schedule)), count))
    if as_json:
        return json_lines(
            {
                "time": rfc3339(event.time.timestamp()),
                "local_time": event.time.astimezone(schedule.zone).isoformat(),
                "event_type": event.event_type,
                "time_range_name": event.time_range_name,
            }
            for event in events
        )
    say(f"{name}: {schedule.describe()}")
    if not schedule.body.get("enabled", True):
        say("It has `enabled: false`, so it raises none of these until it is enabled.")
    if quartz := schedule.quartz():
        say(f"Quartz: {quartz}")
    say()
    columns = 4 if any(event.time_range_name for event in events) else 3
    rows = (
        (
            f"{e.time.astimezone(schedule.zone):%a %Y-%m-%d %H:%M:%S %Z}",
            rfc3339(e.time.timestamp()),
            e.event_type,
            e.time_range_name,
        )
        for e in events
    )
    return table(
        ("local time", "UTC", "event", "time range")[:columns], (row[:columns] for row in rows), "No more events."
    )


@click.command()
@click.argument("words", metavar="[PATH] SCHEDULE TIME", nargs=-1)
@options.as_json
def why(words: tuple[str, ...], as_json: bool) -> None:
    """Say whether a schedule fires at a time, and if not, why.

    About the past, a running system answers from the schedule's history. Without PATH it answers about any time.
    """
    if len(words) not in (2, 3):
        raise click.UsageError("Give [PATH] SCHEDULE TIME, with quotes around any that has spaces.")
    *path, name, when = words
    answer = _from_files(Path(path[0]), name, when) if path else _from_history(name, when)
    if as_json:
        return json_lines([answer | {"reason": "; ".join(answer["reasons"])}])
    say(f"{'Yes' if answer['fires'] else 'No'}: {answer['reasons'][0]}")
    for reason in answer["reasons"][1:]:
        say(f"  {reason}")
    return None


def _from_files(path: Path, name: str, when: str) -> dict[str, Any]:
    schedule = _schedule(path, name)
    at = _instant(when, schedule)
    if at < time.time() and _may_be_running():
        with suppress(TidebellError):
            answer = _from_history(name, when)
            if answer["defined"]:
                return answer
    fires, reason = schedule.why(when)
    if fires and not schedule.body.get("enabled", True):
        fires, reason = False, f"the schedule is disabled, by `enabled: false`; otherwise {reason}"
    return {"schedule": name, "time": rfc3339(at), "fires": fires, "reasons": [reason]}


def _may_be_running() -> bool:
    return bool(os.environ.get("TIDEBELL_URL") or DataFolder(os.environ).read("address"))


def _from_history(name: str, when: str) -> dict[str, Any]:
    return dict(options.connect().get("schedules/why", schedule=name, time=when))


def _schedule(path: Path, name: str) -> "Schedule":
    from tidebell_catalog.files import read_path
    from tidebell_catalog.plans import offline
    from tidebell_catalog.problems import unknown

    source = read_path(path, only=("timetables", "schedules"))
    with source.locating():
        view = offline(source.definitions)[0].latest
    schedule: Schedule | None = view.schedule(name)
    if schedule is None:
        raise BadInput(unknown("schedule", name, view.names("schedules")))
    return schedule


def _instant(text: str, schedule: "Schedule") -> float:
    from schedule_core import parse_instant

    try:
        return parse_instant(text, schedule.zone)
    except ValueError as error:
        raise BadInput(str(error)) from None


COMMANDS = (next_events, why)
