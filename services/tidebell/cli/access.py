"""Commands about who may use the system, and what they did."""

import csv
import sys
from typing import Any

import click

from tidebell.cli import options
from tidebell.cli.completion import names
from tidebell.cli.output import brief, json_lines, local, printable, say, table

ROLES = ("read", "emit", "operate", "apply")
_COLUMNS = ("at", "actor", "action", "subject", "reason", "accepted", "outcome")


@click.group()
def token() -> None:
    """Create, list and revoke named tokens."""


@token.command()
@click.argument("name")
@click.option("--role", "roles", type=click.Choice(ROLES), multiple=True, required=True, help="May be repeated.")
@options.reason
@options.as_json
def create(as_json: bool, **asked: Any) -> None:
    """Print a new token's secret. Only its hash is kept."""
    created = options.connect().post("tokens", asked)
    if as_json:
        return json_lines([created])
    say(f"Created {created['name']}, which may {', '.join(created['roles'])}. This is not shown again:", err=True)
    return say(created["secret"])


@token.command("list")
@options.as_json
def list_tokens(as_json: bool) -> None:
    """List the tokens that stand, apart from the root token."""
    found = options.connect().pages("tokens")
    if as_json:
        return json_lines(found)
    rows = ((it["name"], ", ".join(it["roles"]), local(it["created_at"]), it["created_by"]) for it in found)
    return table(("name", "roles", "created", "by"), rows, "No named tokens. `tidebell token create` makes one.")


@token.command()
@click.argument("name", shell_complete=names("tokens"))
@options.reason
@options.as_json
def revoke(as_json: bool, **asked: Any) -> None:
    """Stop a token working, and end its sessions."""
    options.tell(options.connect().post("tokens/revoke", asked), as_json)


@click.command("sign-in")
@options.as_json
def sign_in(as_json: bool) -> None:
    """Print a link that signs a browser in to the console, once."""
    client = options.connect()
    link = client.url.rstrip("/") + client.post("sign-in-links", {})["path"]
    return json_lines([{"link": link}]) if as_json else say(link)


@click.command()
@options.recent
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
def audit(limit: int, as_json: bool, as_csv: bool, **query: Any) -> None:
    """List who did what, when and why."""
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    found = options.newest(options.connect(), "audit", limit, **query)
    if as_json:
        return json_lines(found)
    if as_csv:
        writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)
        writer.writerow(_COLUMNS)
        return writer.writerows([_cell(it[column]) for column in _COLUMNS] for it in found)
    rows = (
        (local(it["at"]), it["actor"], it["action"], brief(it["subject"], 50), _outcome(it), it["reason"])
        for it in found
    )
    return table(("when", "who", "what", "of", "outcome", "why"), rows, "Nothing has been done.")


def _outcome(record: dict[str, Any]) -> str:
    return brief("Refused: " * (not record["accepted"]) + record["outcome"], 60)


def _cell(value: object) -> str:
    """A spreadsheet takes a cell that begins with one of these for a formula."""
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


COMMANDS = (token, sign_in, audit)
