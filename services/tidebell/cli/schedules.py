"""Commands that act on a running schedule and its windows."""

import sys
from typing import Any

import click

from tidebell.cli import options
from tidebell.cli.completion import names
from tidebell.cli.output import json_lines, say
from tidebell.errors import TidebellError

schedule = click.argument("schedule", shell_complete=names("schedules"))
which_window = click.option("--window", metavar="ID", help="Which window, where several are open.")


def _changing(command: options.F) -> options.F:
    return schedule(options.reason(options.as_json(command)))


def _send(path: str, asked: dict[str, Any]) -> Any:
    as_json = asked.pop("as_json")
    if "range_name" in asked:
        asked["range"] = asked.pop("range_name")
    answer = options.connect().post(path, asked)
    options.tell(answer, as_json)
    return answer


@click.command("run-now")
@_changing
@options.time_range
@click.option("--for", "length", metavar="DURATION", help="How long the window lasts.")
@click.option(
    "--workflow", metavar="NAME", shell_complete=names("workflows"), help="Start this workflow alone, a draft too."
)
@click.option("--wait", is_flag=True, help="Follow the work items, and exit with their outcome.")
def run_now(length: str | None, wait: bool, **asked: Any) -> None:
    """Raise a schedule's event now, leaving its timetable as it is."""
    as_json = asked["as_json"]
    answer = _send("schedules/run-now", asked | {"for": length})
    if not wait:
        return
    client = options.connect()
    try:
        started = client.started_by("/tidebell/schedules", answer["result"]["event_id"])
    except TimeoutError as error:
        raise TidebellError(f"{error}; see `tidebell status`") from None
    if not started:
        raise TidebellError("the event matched no workflow in production; --workflow starts one all the same")
    if not all([_follow(client, item_id, as_json) for item_id in started]):  # noqa: C419 (follows every one)
        sys.exit(1)


def _follow(client: Any, item_id: str, as_json: bool) -> bool:
    told: dict[int, str] = {}
    for item in client.follow(item_id):
        for index, step in enumerate([] if as_json else item["steps"], item["earlier_steps"]):
            if told.get(index) != step["state"]:
                told[index] = step["state"]
                say(f"  {step['branch'] or step['step']}: {step['state']}" + f": {step['error']}" * bool(step["error"]))
    if as_json:
        json_lines([item])
    else:
        say(f"{item['workflow']} ({item['id']}) {item['state']}" + f": {item['reason']}" * bool(item["reason"]))
    return bool(item["state"] == "completed")


@click.command()
@_changing
def enable(**asked: Any) -> None:
    """Let a disabled schedule raise events again."""
    _send("schedules/enable", asked)


@click.command()
@_changing
def disable(**asked: Any) -> None:
    """Silence a schedule. The ends that it owes are held until it is enabled."""
    as_json = asked["as_json"]
    if (waiting := _send("schedules/disable", asked)["result"]["waiting"]) and not as_json:
        say("These work items wait on it, and go on waiting until it is enabled:")
        for item_id in waiting:
            say(f"  {item_id}")


@click.command()
@_changing
@click.option("--from", "first", metavar="TIME", required=True, help="Local to the schedule without an offset.")
@click.option("--to", "last", metavar="TIME", required=True, help="Inclusive.")
@options.time_range
@options.dry_run
def backfill(first: str, last: str, **asked: Any) -> None:
    """Raise past occurrences that were never raised."""
    _send("schedules/backfill", asked | {"from": first, "to": last})


@click.group()
def window() -> None:
    """Skip, extend or close one window."""


@window.command()
@_changing
@options.time_range
@click.option("--start", metavar="TIME", help="The window's start; the next one by default.")
def skip(**asked: Any) -> None:
    """Drop one coming window."""
    _send("windows/skip", asked)


@window.command()
@_changing
@options.time_range
@which_window
@click.option("--by", "--for", "by", metavar="DURATION", help="How much later it ends.")
@click.option("--until", metavar="TIME", help="When it ends.")
def extend(**asked: Any) -> None:
    """Move an open window's end. Work items that wait for it go on waiting."""
    _send("windows/extend", asked)


@window.command()
@_changing
@options.time_range
@which_window
def close(**asked: Any) -> None:
    """End an open window now."""
    _send("windows/close", asked)


COMMANDS = (run_now, enable, disable, backfill, window)
