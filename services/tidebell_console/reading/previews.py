"""What a schedule or a time range would do, in plain English and as its next times, before it is saved."""

from itertools import islice
from typing import Any

from schedule_core import Body, Lane, Schedule, Timetables, normalize_schedule, normalize_timetable, time_zone
from schedule_core.bodies import listed
from schedule_core.clock import LAST
from schedule_core.describe import describe
from tidebell_catalog.catalog import View
from tidebell_contracts import api
from tidebell_contracts.times import rfc3339

TIMES = 10


def of_schedule(schedule: Schedule, now: float) -> api.Preview:
    times = [
        api.ComingEvent(
            time=rfc3339(event.time.timestamp()), end=None, event_type=event.event_type, range=event.time_range_name
        )
        for event in islice(schedule.events(now), TIMES)
    ]
    return api.Preview(rule=schedule.describe(), time_zone=schedule.zone.key, quartz=schedule.quartz(), times=times)


def of_written_schedule(view: View, written: Any, now: float) -> api.Preview:
    schedule = Schedule(normalize_schedule(written, None), view.timetables)
    schedule.check()
    return of_schedule(schedule, now)


def of_written_range(view: View, timetable: str, written: Any, now: float) -> api.Preview:
    zone, lane = (view.body("timetables", timetable) or {}).get("time_zone", "UTC"), Lane("", "rule")
    body = normalize_timetable({"ranges": {lane.range: written}}, zone, None)
    others = {name: view.body("timetables", name) or {} for name in view.names("timetables")}
    timetables = Timetables(others | {lane.timetable: body})
    timetables.check(lane.timetable)
    time_range, rule = timetables.time_range(lane), listed(body["ranges"][lane.range])[0]
    times = [
        api.ComingEvent(time=rfc3339(start), end=rfc3339(min(end, LAST)), event_type=None, range=None)
        for start, end in islice(time_range.overlapping(int(now), LAST), TIMES)
    ]
    own_zone = time_zone(rule.get("time_zone", zone)).key
    return api.Preview(rule=describe_range(rule, zone), time_zone=own_zone, quartz=None, times=times)


def describe_range(rule: Body, zone: str) -> str:
    length = f"for {rule['duration']}" if "duration" in rule else f"until {rule['until']}"
    return f"{describe({'time_zone': zone} | rule)}, {length}"
