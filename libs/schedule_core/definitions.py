"""Turns a definition as it was written into its body, checking how its keys go together."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from .bodies import CALENDAR_RULES, RECURRENCES, Body, Ref, listed
from .clock import DAY, Clock, clock_of
from .durations import parse_duration
from .errors import refusal, reported_under
from .fields import Field, as_mapping
from .grammar import NEVER_FIRES, REFS, RULE, SCHEDULE, ZONE, timetable_field
from .recurrence import bounds_of
from .times import Moment


def normalize_schedule(mapping: Any, zone: str | None) -> Body:
    """The canonical body, which is itself valid input. `zone` is the file's."""
    with reported_under():
        body: Body = SCHEDULE.read(_with_bare_daily(mapping))
    body["time_zone"] = body.get("time_zone") or _zone_name(zone)
    if body.get("on_missed") == ("all" if "always_active" in body else "latest"):
        del body["on_missed"]
    return _settle(body, clock_of(body["time_zone"]), (*RECURRENCES, "time_ranges"))


def normalize_timetable(mapping: Any, zone: str | None, base_dir: Path | None) -> Body:
    """The canonical body. An iCalendar file is read from `base_dir`, and its events become `ranges`."""
    own_zone = mapping.get("time_zone") if isinstance(mapping, Mapping) else None
    zone_name = _zone_name(own_zone or zone)
    rule = Field(lambda value: _range_rule(value, zone_name), {})
    with reported_under():
        body: Body = {"time_zone": zone_name} | timetable_field(rule).read(mapping)
    if not body.keys() & {"ranges", "holidays", "ical"}:
        raise refusal("A timetable needs 'ranges', 'holidays' or 'ical'.")
    ranges = body.get("ranges", {})
    if "ical" in body:
        with reported_under("ical"):
            imported = _import(body.pop("ical"), base_dir, zone_name)
        for name, rules in imported.items():
            ranges[name] = ranges.get(name, []) + rules
    for name, rules in ranges.items():
        if not rules:
            raise refusal("A time range needs at least one rule.", "ranges", name)
    body["ranges"] = {name: rules if len(rules) > 1 else rules[0] for name, rules in ranges.items()}
    if "holidays" in body and not ranges:
        del body["ranges"]
    return body


def normalize_refs(refs: Any) -> list[Ref]:
    with reported_under():
        return list(REFS.read(refs or []))


def uses_local_time(kind: str, mapping: Any) -> bool:
    """Whether a definition of 'schedules' or 'timetables', as written, depends on its file's time zone."""
    if not isinstance(mapping, Mapping) or mapping.get("time_zone"):
        return False
    if kind == "timetables":
        ranges = mapping.get("ranges")
        rules = [rule for each in ranges.values() for rule in listed(each)] if isinstance(ranges, Mapping) else []
        return "holidays" in mapping or "ical" in mapping or any(uses_local_time("rule", rule) for rule in rules)
    if mapping.keys() & {*CALENDAR_RULES, "cron", "quartz", "rrule"}:
        return True
    # What cannot be read is reported by normalizing, not here.
    with suppress(ValueError):
        body = (SCHEDULE if kind == "schedules" else RULE).read(mapping)
        moments = [
            each for key in ("once", "starts", "ends", "until", "except_at") for each in listed(body.get(key, []))
        ]
        return (
            any(isinstance(moment, str) or moment.utc_offset is None for moment in moments)
            or any(parse_duration(body.get(key, 0), signed=True).days for key in ("every", "offset", "duration"))
            or ("if_blocked" in body and "time_ranges" not in body)
        )
    return False


def _zone_name(zone: Any) -> str:
    with reported_under("time_zone"):
        return str(ZONE.read(zone or "UTC"))


def _with_bare_daily(value: Any) -> Mapping[str, Any]:
    """`daily:` and `daily: true` mean `daily: {}`."""
    mapping = as_mapping(value)
    return {**mapping, "daily": {}} if "daily" in mapping and mapping["daily"] in (None, True) else mapping


def _import(path: str, base_dir: Path | None, zone: str) -> dict[str, list[Body]]:
    from .ical import read_ical

    if base_dir is None:
        raise ValueError("An iCalendar file can be read only beside a definitions file. Send its events as 'ranges'.")
    if "://" in path:
        raise ValueError("This is the path of a file, not an address. Download the calendar first.")
    return read_ical(Path(base_dir, path), clock_of(zone), lambda rule: _range_rule(rule, zone))


def _range_rule(value: Any, zone: str) -> Body:
    body = RULE.read(_with_bare_daily(value))
    if body.get("time_zone") == zone:
        del body["time_zone"]
    if ("duration" in body) == ("until" in body):
        raise refusal("A time range takes exactly one of 'duration' and 'until'.")
    clock = clock_of(body.get("time_zone", zone))
    if isinstance(until := body.get("until"), Moment):
        if "once" not in body:
            raise refusal("Here 'until' is a time of day. A recurrence's last date is 'ends'.", "until")
        if until.instant(clock) <= body["once"].instant(clock):
            raise refusal("The window must end after it starts.", "until")
        body["until"] = str(until.local(clock)._replace(has_time=True))
    return _settle(body, clock, RECURRENCES)


def _settle(body: Body, clock: Clock, kinds: tuple[str, ...]) -> Body:
    """What schedules and the rules of ranges have in common."""
    given = [key for key in body if key in kinds]
    if len(given) != 1:
        found = f"; found {' and '.join(given)}" if given else ""
        raise refusal(f"Give exactly one of {', '.join(kinds)}{found}.", *given[1:2])
    (kind,) = given
    if "at" in body and kind not in CALENDAR_RULES:
        raise refusal(f"'at' goes with daily, weekly, monthly or yearly, not with {kind}.", "at")
    if "starts" not in body and (kind == "rrule" or (kind in CALENDAR_RULES and "every" in body[kind])):
        raise refusal("This rule counts from a date, so it needs 'starts'.", kind)
    if body.get("at") == "00:00":
        del body["at"]
    if "if_blocked" in body and not body.keys() & {"only_during", "not_during"}:
        del body["if_blocked"]
    _write_moments(body, clock)
    if "starts" in body and "ends" in body:
        lo, hi = bounds_of(body, clock)
        if lo >= hi:
            raise refusal(f"This ends before it starts, so it can never fire. {NEVER_FIRES}", "ends")
    return body


def _write_moments(body: Body, clock: Clock) -> None:
    if "once" in body:
        body["once"] = str(body["once"].local(clock)._replace(has_time=True))
    if "starts" in body:
        starts = body["starts"].local(clock)
        body["starts"] = str(starts._replace(has_time=bool(starts.wall % DAY) or starts.utc_offset is not None))
    if "ends" in body:
        body["ends"] = str(body["ends"].local(clock))
    if "except_at" in body:
        body["except_at"] = sorted({str(moment.local(clock)) for moment in body["except_at"]})
