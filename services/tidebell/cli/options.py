"""Options and helpers that several commands share."""

from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from tidebell.cli.output import json_lines, say

if TYPE_CHECKING:
    from tidebell.client import Client

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(exists=True, path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
reason = click.option("--reason", default="", help="Why, for the record.")
dry_run = click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
limit = click.option("--limit", type=click.IntRange(0), default=50, help="How many of the newest; 0 for all.")
time_range = click.option("--range", "range_name", metavar="NAME", help="One time range.")


def connect() -> "Client":
    from tidebell.client import Client

    return Client()


def moment(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    """A time, local to this computer without an offset, or a length of time ago."""
    if text is None:
        return None
    from datetime import UTC, datetime, timedelta

    from schedule_core import parse_duration, parse_instant, time_zone

    try:
        return (datetime.now(UTC) - timedelta(seconds=abs(parse_duration(text).total_seconds))).isoformat()
    except (ValueError, OverflowError):
        pass
    try:
        as_utc, elsewhere = (parse_instant(text, time_zone(zone)) for zone in ("UTC", "Asia/Tokyo"))
        time = datetime.fromtimestamp(as_utc, UTC)
        # Only a time with an offset of its own is the same instant in both zones.
        return (time if as_utc == elsewhere else time.replace(tzinfo=None).astimezone()).isoformat()
    except (ValueError, OverflowError) as error:
        raise click.BadParameter(str(error)) from None


def listing(command: F) -> F:
    return recent(time_range(command))


def recent(command: F) -> F:
    for option in (
        as_json,
        click.option("--until", callback=moment, metavar="TIME", help="No later than this."),
        click.option("--since", callback=moment, metavar="TIME", help="No earlier than this time, or this long ago."),
        limit,
    ):
        command = option(command)
    return command


def newest(client: "Client", path: str, limit: int, **query: Any) -> Iterable[Any]:
    """The newest `limit` entries, the oldest of them first."""
    if not limit:
        return client.pages(path, order="oldest", **query)
    found = list(islice(client.pages(path, limit=min(limit + 1, 2000), **query), limit + 1))
    if len(found) > limit:
        say(f"Showing the newest {limit:,}; --limit 0 shows all.", err=True)
    return found[:limit][::-1]


def tell(answer: Any, as_json: bool) -> None:
    if as_json:
        json_lines([{"message": answer["message"], **answer["result"]}])
    else:
        say(answer["message"])
