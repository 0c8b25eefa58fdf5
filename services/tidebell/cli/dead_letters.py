"""Commands for the messages that could not be read or acted on."""

import sys
from base64 import b64decode

import click

from tidebell.cli import options
from tidebell.cli.output import brief, json_lines, local, say, table


@click.group("dead-letters", invoke_without_command=True)
@options.limit
@options.as_json
@click.pass_context
def dead_letters(context: click.Context, limit: int, as_json: bool) -> None:
    """List, show and send again the messages that were set aside."""
    if context.invoked_subcommand is None:
        context.forward(list_letters)


@dead_letters.command("list")
@options.limit
@options.as_json
def list_letters(limit: int, as_json: bool) -> None:
    """List them, with the reason for each."""
    found = options.newest(options.connect(), "dead-letters", limit)
    if as_json:
        return json_lines(found)
    rows = (
        (it["id"], local(it["time"]), it["topic"], local(it["resent_at"]), brief(it["reason"], 120)) for it in found
    )
    return table(("id", "time", "topic", "sent again", "reason"), rows, "No dead letters.")


@dead_letters.command()
@click.argument("letter_id", metavar="ID")
@click.option("--raw", is_flag=True, help="Write only the message's own bytes, for a file or a pipe.")
@options.as_json
def show(letter_id: str, raw: bool, as_json: bool) -> None:
    """Show one, with its key, headers and content."""
    letter = options.connect().get(_path(letter_id))
    value = b64decode(letter["value"])
    if as_json:
        json_lines([letter])
    elif raw and not sys.stdout.isatty():
        click.echo(value, nl=False)
    else:
        for label, text in (
            ("Time", local(letter["time"])),
            ("From", f"{letter['topic']}, partition {letter['partition']}, offset {letter['offset']}"),
            ("Reason", letter["reason"]),
            ("Resent", f"{local(letter['resent_at'])} by {letter['resent_by']}" if letter["resent_at"] else "no"),
            ("Key", letter["key"] or ""),
            *(("Header", f"{name}: {b64decode(it).decode(errors='replace')}") for name, it in letter["headers"]),
            ("Content", brief(value.decode(errors="backslashreplace"), 4000)),
        ):
            say(f"{label:<9}{text}")


@dead_letters.command()
@click.argument("letter_ids", metavar="ID...", nargs=-1, required=True)
@options.reason
@options.as_json
def resend(letter_ids: tuple[str, ...], reason: str, as_json: bool) -> None:
    """Publish them again, unchanged."""
    client = options.connect()
    for letter_id in letter_ids:
        options.tell(client.post(f"{_path(letter_id)}/resend", {"reason": reason}), as_json)


def _path(letter_id: str) -> str:
    from tidebell.client import path_part

    return f"dead-letters/{path_part(letter_id)}"
