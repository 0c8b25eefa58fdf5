"""Commands that list, show, cancel and retry work items."""

from typing import Any

import click

from tidebell.cli import options
from tidebell.cli.completion import names
from tidebell.cli.output import brief, json_lines, local, say, table

STATES = ("queued", "running", "waiting", "completed", "failed", "cancelled", "skipped")

work_item = click.argument("item_id", metavar="ID", shell_complete=names("work-items", "id"))


@click.command()
@options.listing
@click.option("--state", type=click.Choice(STATES, case_sensitive=False))
@click.option("--workflow", metavar="NAME", shell_complete=names("workflows"), help="Only this workflow's.")
def items(limit: int, range_name: str | None, as_json: bool, **query: Any) -> None:
    """List work items."""
    found = options.newest(options.connect(), "work-items", limit, range=range_name, **query)
    if as_json:
        return json_lines(found)
    rows = (
        (it["id"], it["workflow"], it["range"], it["state"], local(it["created_at"]), brief(it["reason"] or ""))
        for it in found
    )
    return table(("id", "workflow", "time range", "state", "created", "reason"), rows, "No work items.")


@click.command()
@work_item
@options.as_json
def show(item_id: str, as_json: bool) -> None:
    """Show a work item: its steps, and what it waits for or is queued behind."""
    item = options.connect().work_item(item_id, steps=10**6 if as_json else 200)
    if as_json:
        return json_lines([item])
    facts = {
        "Work item": item["id"],
        "Workflow": f"{item['workflow']}, revision {item['revision']}",
        "State": item["state"] + f": {item['reason']}" * bool(item["reason"]),
        "Event": ": ".join(filter(None, (item["schedule"], item["range"], item["event_id"]))),
        "Attributes": item["attributes"] and brief(item["attributes"], 200),
        "Started": local(item["started_at"]),
        "Ended": local(item["ended_at"]),
        "Waits for": "; ".join(item["waits_for"]),
        "Queued behind": ", ".join(item["queued_behind"]),
        "Holds": brief(", ".join(item["holds"]), 200),
    }
    for label, value in facts.items():
        if value:
            say(f"{label:<15}{value}")
    say(f"({item['earlier_steps']:,} earlier steps; --json has them all)" if item["earlier_steps"] else "")
    rows = (
        (
            f"{step['branch']} {step['step']}".strip(),
            step["state"] + f" ({step['attempts']} attempts)" * (step["attempts"] > 1),
            local(step["started_at"]),
            brief(step["error"] or step["outputs"] or ""),
        )
        for step in item["steps"]
    )
    return table(("step", "state", "began", "result"), rows)


@click.command()
@work_item
@click.option("--force", is_flag=True, help="Stop it even if it is in its finally steps.")
@options.reason
@options.as_json
def cancel(item_id: str, as_json: bool, **asked: Any) -> None:
    """Stop a work item. Its finally steps still run."""
    _send(item_id, "cancel", asked, as_json)


@click.command()
@work_item
@click.option("--from", "step", metavar="STEP", help="Resume at this step instead.")
@options.reason
@options.as_json
def retry(item_id: str, step: str | None, reason: str, as_json: bool) -> None:
    """Resume a failed, cancelled or skipped work item where it stopped."""
    _send(item_id, "retry", {"from": step, "reason": reason}, as_json)


def _send(item_id: str, verb: str, body: dict[str, Any], as_json: bool) -> None:
    from tidebell.client import path_part

    options.tell(options.connect().post(f"work-items/{path_part(item_id)}/{verb}", body), as_json)


COMMANDS = (items, show, cancel, retry)
