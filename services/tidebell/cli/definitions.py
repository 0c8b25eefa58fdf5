"""Commands that check and change definitions."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tidebell.cli import options
from tidebell.cli.completion import names
from tidebell.cli.output import counted, json_lines, say
from tidebell.errors import BadInput

if TYPE_CHECKING:
    from tidebell_contracts import api

PENDING = 3
SHOWN = 50


@click.command()
@click.argument("path", type=options.PATH)
@options.as_json
def check(path: Path, as_json: bool) -> None:
    """Check definitions, with no server."""
    from tidebell_catalog.files import read_path
    from tidebell_catalog.plans import offline

    source = read_path(path)
    with source.locating():
        _, plan = offline(source.definitions)
    warnings = [str(source.locate(warning)) for warning in plan.warnings]
    counts = {kind: len(bodies) for kind, bodies in source.definitions.items()}
    if as_json:
        return json_lines([{"ok": True, "counts": counts, "warnings": warnings}])
    for warning in warnings:
        say(f"warning: {warning}")
    found = ", ".join(counted(count, kind.replace("_", " ")[:-1]) for kind, count in counts.items())
    return say(f"{path} is sound: {found or 'it defines nothing'}.")


@click.command()
@click.argument("path", type=options.PATH)
@options.dry_run
@click.option("--now", is_flag=True, help="Put edits to schedules that are in use in force at once.")
@click.option("--prune", is_flag=True, help="Delete every definition that PATH does not have.")
@options.reason
@options.as_json
def apply(path: Path, dry_run: bool, now: bool, prune: bool, reason: str, as_json: bool) -> None:
    """Put definitions in force, all or none."""
    from schedule_core import DefinitionError, Problem
    from tidebell_catalog.files import read_path

    source = read_path(path)
    with source.locating():
        try:
            definitions = {str(kind): bodies for kind, bodies in source.definitions.items()}
            result = options.connect().apply(definitions, now=now, prune=prune, dry_run=dry_run, reason=reason)
        except BadInput as error:
            if not error.problems:
                raise
            raise DefinitionError([Problem(tuple(p["path"]), p["message"]) for p in error.problems]) from None
    _report(result, as_json)


@click.command()
@click.argument("number", type=int)
@options.dry_run
@options.reason
@options.as_json
def rollback(number: int, as_json: bool, **asked: Any) -> None:
    """Make every definition what it was after apply NUMBER."""
    _report(options.connect().post("rollback", {"version": number, **asked}), as_json)


@click.command()
@click.argument("workflow", shell_complete=names("workflows"))
@click.argument("number", metavar="[REVISION]", type=int, required=False)
@click.option("--revision", type=int, hidden=True)
@options.dry_run
@options.reason
@options.as_json
def promote(number: int | None, revision: int | None, as_json: bool, **asked: Any) -> None:
    """Put a workflow's revision in production; the newest by default."""
    asked["revision"] = revision if number is None else number
    _report(options.connect().post("workflows/promote", asked), as_json)


@click.command()
@click.argument("workflow", shell_complete=names("workflows"))
@options.dry_run
@options.reason
@options.as_json
def retire(as_json: bool, **asked: Any) -> None:
    """Take a workflow out of production. Its work items finish."""
    _report(options.connect().post("workflows/retire", asked), as_json)


@click.command()
@options.as_json
def export(as_json: bool) -> None:
    """Print the definitions in force, as a file that `apply` takes."""
    definitions = options.connect().get("definitions")
    if as_json:
        return json_lines([definitions])
    from tidebell_catalog.files import as_yaml

    return click.echo(as_yaml(definitions), nl=False)


def _report(result: "api.Applied", as_json: bool) -> None:
    if as_json:
        json_lines([result])
    else:
        _describe(result)
    if result["pending"] and not result["dry_run"]:
        sys.exit(PENDING)


def _describe(result: "api.Applied") -> None:
    changes = result["changes"]
    for index, change in enumerate(changes):
        if index < SHOWN or change["overwrites_console_edit"] or change["action"] == "deleted":
            notes = f", revision {change['revision']}" * bool(change["revision"])
            notes += ", overwriting an edit made in the console" * change["overwrites_console_edit"]
            say(f"{change['action']:<9}{change['kind'].replace('_', ' ')[:-1]} {change['name']!r}{notes}")
    if len(changes) > SHOWN:
        say(f"… {len(changes):,} changes in all")
    for found in result["occurrences"][:SHOWN]:
        notes = " (net)" * (not found["exact"]) + " (it is not active)" * (not found["active"])
        say(f"{found['schedule']}: {found['gained']:,} gained and {found['lost']:,} lost in the next 35 days{notes}")
        for line in [*(f"+ {it}" for it in found["first_gained"]), *(f"- {it}" for it in found["first_lost"])]:
            say(f"  {line}")
    if unshown := result["not_compared"] + max(0, len(result["occurrences"]) - SHOWN):
        say(f"… and {counted(unshown, 'more schedule')}")
    for warning in result["warnings"]:
        say(f"warning: {warning['path'][-1]}: {warning['message']}")
    for name in result["pending"]:
        say(f"The edit to {name!r} is pending until no workflow in production uses it. `apply --now` puts it in force.")
    if result["dry_run"]:
        say(f"Dry run: {counted(len(changes), 'change')}, none made.")
    elif not changes:
        say(f"No changes. Apply {result['version']} stands.")
    elif result["in_force"]:
        say(f"Apply {result['version']} is in force.")
    else:
        say(f"Apply {result['version']} is in the log, but the schedule service is away. See `tidebell status`.")


COMMANDS = (check, apply, rollback, promote, retire, export)
