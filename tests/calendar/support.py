"""Short ways to build a schedule and to show its times."""

from datetime import datetime
from itertools import islice
from typing import Any

from schedule_core import Schedule, load, parse_instant, read_yaml, time_zone

NEW_YORK = "America/New_York"

TIMETABLES = """
Business Days: {ranges: {Weekday: {weekly: {days: [weekday]}, duration: 1d}}}
Holidays: {holidays: {country: US}}
Nights: {ranges: {Night: {daily: {}, at: "22:00", until: "06:00"}}}
"""


def yaml(text: str) -> Any:
    return read_yaml(text, "test.yaml").value


def schedule(definition: str, timetables: str = TIMETABLES, zone: str = NEW_YORK) -> Schedule:
    """`definition` is the inside of a YAML flow mapping."""
    file = {"time_zone": zone, "timetables": yaml(timetables), "schedules": {"S": yaml(f"{{{definition}}}")}}
    return load(file).schedule("S")


def at(text: str, zone: str = NEW_YORK) -> int:
    return int(parse_instant(text, time_zone(zone)))


def shown(of: Schedule, instant: float, layout: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(instant, of.zone).strftime(layout)


def times(of: Schedule, after: str, count: int, layout: str = "%Y-%m-%d %H:%M") -> list[str]:
    events = islice(of.events(at(after, of.zone.key)), count)
    return [shown(of, event.time.timestamp(), layout) for event in events]


def edges(of: Schedule, after: str, count: int) -> list[str]:
    """Such as `01-04 22:00 Start Night`."""
    events = islice(of.events(at(after, of.zone.key)), count)
    return [
        f"{shown(of, e.time.timestamp(), '%m-%d %H:%M')} {e.event_type.split()[0]} {e.time_range_name}" for e in events
    ]
