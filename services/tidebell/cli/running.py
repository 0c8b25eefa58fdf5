"""Commands that run the services, and that say how they are doing."""

import os
from itertools import islice
from pathlib import Path

import click

from tidebell.cli import options
from tidebell.cli.output import counted, json_lines, local, say, table

CONSOLE_PORT = 8460

host = click.option("--host", default="127.0.0.1", envvar="TIDEBELL_HOST", help="The address to listen on.")
port = click.option("--port", type=click.IntRange(0, 65535), envvar="TIDEBELL_PORT", help="0 takes any free port.")


@click.command()
@click.argument("path", type=options.PATH, required=False)
@host
@port
def up(path: Path | None, host: str, port: int | None) -> None:
    """Apply PATH and run every service."""
    from tidebell_catalog.files import read_path

    source = read_path(path) if path else None
    from tidebell import serving
    from tidebell.client import current_user

    serving.up(os.environ, host, CONSOLE_PORT if port is None else port, source, current_user())


@click.command()
@click.argument("service", type=click.Choice(["schedules", "matcher", "work-items", "console"]))
@host
@port
def serve(service: str, host: str, port: int | None) -> None:
    """Run one service of a cluster."""
    from tidebell import serving

    serving.serve(os.environ, host, CONSOLE_PORT * (service == "console") if port is None else port, service)


@click.command()
@click.option("--limit", type=click.IntRange(0), default=50, help="How many of each list; 0 for all.")
@options.as_json
def status(limit: int, as_json: bool) -> None:
    """Show the services, schedules, workflows, open windows and holds."""
    client = options.connect()
    system = client.get("status")
    size = {"limit": min(limit, 2000)} if limit else {}
    lists = {
        name: list(islice(client.pages(name, **size), limit or None))
        for name in ("schedules", "workflows", "windows", "holds")
    }
    if as_json:
        return json_lines([system | lists])
    live = ", ".join(f"{count:,} {state}" for state, count in system["work_items"].items())
    say(f"Apply {system['version']}, {system['mode']}. Work items: {live}.")
    if system["dead_letters"]:
        say(f"{counted(system['dead_letters'], 'dead letter')}.")
    if system["pending"]:
        say(f"Edits are pending for: {', '.join(system['pending'])}. `apply --now` puts them in force.")
    if ahead := system["raised_ahead"]:
        say(f"The clock was once ahead, and left {counted(len(ahead), 'schedule')} raised past now.")
        say("If the clock is right now, `tidebell disable` and then `tidebell enable` each.")
    sections: dict[tuple[str, ...], list[tuple[object, ...]]] = {
        ("raised past now", "quiet until"): [(name, local(at)) for name, at in islice(ahead.items(), limit or None)],
        ("service", "state", "lag"): [
            (s["name"], "up" if s["alive"] else "down", s["lag"]) for s in system["services"]
        ],
        ("schedule", "state", "because", "next"): [
            (s["name"], _state(s), _because(s), local(s["next"])) for s in lists["schedules"]
        ],
        ("workflow", "status", "in production", "newest"): [
            (w["name"], w["status"], w["production"], w["revision"]) for w in lists["workflows"]
        ],
        ("open window", "schedule", "ends", "id"): [
            (w["range"], w["schedule"], local(w["end"]) + " (held)" * w["held"], w["id"]) for w in lists["windows"]
        ],
        ("in maintenance", "holder", "since"): [
            (h["computer"], h["holder"], local(h["since"])) for h in lists["holds"]
        ],
    }
    for heads, rows in sections.items():
        if rows:
            say()
            table(heads, rows)
        if limit and len(rows) >= limit:
            say("There may be more; --limit 0 shows all.")
    return None


def _state(schedule: dict[str, object]) -> str:
    state = "disabled" if not schedule["enabled"] else "active" if schedule["active"] else "inactive"
    return state + ", edit pending" * bool(schedule["pending"])


def _because(schedule: dict[str, list[str]]) -> str:
    waiting = ["waiting work items"] if schedule["waiting"] else []
    return ", ".join(["always active"] * bool(schedule["always_active"]) + schedule["used_by"][:3] + waiting)


COMMANDS = (up, serve, status)
