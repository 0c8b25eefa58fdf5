"""Commands that work on the log, or on a simulated one."""

import os
from collections import Counter
from datetime import UTC, datetime
from functools import partial
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tidebell.cli import options
from tidebell.cli.dead_letters import dead_letters
from tidebell.cli.output import brief, counted, json_lines, local, say, table
from tidebell.collector import collect_rarely
from tidebell.errors import BadInput
from tidebell.progress import on_terminal

if TYPE_CHECKING:
    from tidebell.simulation.world import Simulation

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

shown = click.option("--limit", type=click.IntRange(0), default=200, help="How many lines to show; 0 for all.")


@click.command()
@click.argument("path", type=options.PATH)
@click.option("--from", "start", metavar="TIME", help="Now by default; local to the definitions without an offset.")
@click.option("--to", "end", metavar="TIME", default="35d", help="A time, or a length of time; 35d by default.")
@click.option("--events", type=click.File("rb"), help="Outside CloudEvents, one a line, each arriving at its time.")
@click.option("--outcomes", type=FILE, help="YAML rules for the durations, outputs and failures of steps.")
@shown
@options.as_json
def simulate(
    path: Path,
    start: str | None,
    end: str,
    events: BufferedReader | None,
    outcomes: Path | None,
    limit: int,
    as_json: bool,
) -> None:
    """Run definitions on a virtual clock, with no server and no side effects."""
    from tidebell.simulation.world import Simulation
    from tidebell_contracts.envelope import MAX_EVENT_BYTES

    collect_rarely()
    moments = 0 if as_json else limit + 1 if limit else None
    with Simulation(path, start or f"{datetime.now(UTC):%FT%TZ}", outcomes, moments=moments) as simulation:
        if events:
            simulation.expect(iter(partial(events.readline, 4 * MAX_EVENT_BYTES), b""), events.name)
        with on_terminal() as progress:
            simulation.run(end, progress)
        if as_json:
            json_lines(simulation.items())
        else:
            _tell_the_story(simulation, limit or None)
        for note in simulation.notes():
            say(f"note: {note}", err=True)


def _tell_the_story(simulation: "Simulation", limit: int | None) -> None:
    def when(at: float) -> str:
        return f"{datetime.fromtimestamp(at, simulation.zone):%a %Y-%m-%d %H:%M:%S %Z}"

    moments, found = simulation.timeline(), simulation.findings()
    rows = ((when(it.at), (it.work_item or "")[:8], it.subject, brief(it.what, 120)) for it in islice(moments, limit))
    table(("time", "work item", "of", "what"), rows, "Nothing happened.")
    if next(moments, None):
        say("The timeline goes on; --limit 0 shows all.")
    if found:
        say()
        faults = ((it.kind, when(it.at), it.work_item[:8], it.subject, brief(it.why, 160)) for it in found[:limit])
        table(("finding", "time", "work item", "of", "why"), faults)
    states = Counter(item["state"] for item in simulation.items())
    say()
    say(f"{counted(states.total(), 'work item')}{_by_kind(states)}.")
    kinds = Counter[str](it.kind for it in found)
    say(f"{counted(len(found), 'finding')}{_by_kind(kinds)}." if found else "No findings.")


def _by_kind(counts: Counter[str]) -> str:
    return ": " + ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common()) if counts else ""


@click.command()
@click.argument("path", type=options.PATH)
@click.option("--since", "--from", callback=options.moment, metavar="TIME", help="From this time, or this long ago.")
@click.option("--until", "--to", callback=options.moment, metavar="TIME", help="No later than this.")
@shown
@options.as_json
def replay(path: Path, since: str | None, until: str | None, limit: int, as_json: bool) -> None:
    """Say which work items would have started, or not, had PATH been the definitions.

    It reads the running system's log and changes nothing. --json prints one line for each difference.
    """
    from tidebell.replay import replay
    from tidebell_catalog.files import read_path

    source = read_path(path)
    with on_terminal() as progress:
        result = replay(options.connect(), source, since, until, progress)
    if as_json:
        return json_lines(result.differences)
    verbs = {"gained": "would have started", "lost": "would not have started"}
    rows = (
        (
            local(it["time"]),
            it["workflow"],
            verbs[it["change"]],
            ": ".join(filter(None, (it["schedule"], it["range"], it["event_type"]))),
            it["cause"],
            it["event_id"],
        )
        for it in result.differences[: limit or None]
    )
    table(("time", "workflow", "change", "event", "because of", "event id"), rows, "No difference.")
    counts = Counter({"the same": result.same, **Counter(verbs[it["change"]] for it in result.differences)})
    say(f"{counted(result.events, 'event')} replayed. Work items{_by_kind(counts)}.")
    if names := result.changed_schedules:
        say(
            f"These schedules differ from those in force: {brief(', '.join(names), 200)}. "
            "Occurrences that they gain count as raised on time, and those that they lose as never raised."
        )
    return None


@click.command()
@options.as_json
def rebuild(as_json: bool) -> None:
    """Make the tables again from the log. Stop every service first.

    No activity runs. A refusal or an interruption leaves the tables as they were.
    """
    from tidebell import logs
    from tidebell.rebuilding.installation import rebuild

    logs.configure({**os.environ, "TIDEBELL_LOG_LEVEL": "error"})
    with on_terminal() as progress:
        folded = rebuild(os.environ, progress)
    if as_json:
        return json_lines([folded])
    things = (counted(folded[f"{name}s"], name.replace("_", " ")) for name in ("history_record", "event", "work_item"))
    return say(f"Rebuilt the tables: {', '.join(things)}.")


@click.command()
@click.argument("name", default="definitions")
@click.option("--write", "folder", type=click.Path(file_okay=False, path_type=Path), help="Write all to this folder.")
def schema(name: str, folder: Path | None) -> None:
    """Print the JSON Schema of definitions, or of the message type NAME; or `asyncapi`."""
    from tidebell.schemas.documents import documents

    texts = documents()
    if folder:
        try:
            for path, text in texts.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text)
        except OSError as error:
            raise BadInput(f"can't write to {folder}: {error.strerror}") from None
        return say(f"Wrote {counted(len(texts), 'file')} to {folder}.")
    by_name = {path.stem: text for path, text in texts.items()}
    if name not in by_name:
        raise BadInput(f"there is no schema {name!r}. They are: {', '.join(by_name)}")
    return click.echo(by_name[name], nl=False)


COMMANDS = (simulate, replay, rebuild, dead_letters, schema)
