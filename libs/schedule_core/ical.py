"""Translates an iCalendar file into the rules of time ranges, so that nothing later needs the file.

icalendar splits the lines; its full parser is not used, because one malformed VTIMEZONE makes it refuse the file.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, cast

from icalendar import Timezone
from icalendar.parser import Contentline, Contentlines
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from .bodies import Body
from .clock import DAY, LAST, Clock, clock_of
from .coverage import Coverage
from .durations import Duration, parse_duration
from .fields import MAX_NAME_LENGTH
from .recurrence import compile_rule, placed
from .times import Moment, date_of, format_time, parse_moment

MAX_BYTES = 16 * 2**20
UNTITLED = "Untitled"

_split_lines: Callable[[str], list[Contentline]] = Contentlines.from_ical

# Each property's name, with the parameters and the value of every line that has it.
Component = dict[str, list[tuple[Any, str]]]


class _Time(NamedTuple):
    moment: Moment
    clock: Clock

    @property
    def instant(self) -> int:
        return self.moment.instant(self.clock)

    def on(self, clock: Clock) -> Moment:
        same = clock is self.clock or not self.moment.has_time
        return self.moment if same else Moment(self.instant, utc_offset=0).local(clock)

    def instance_of(self, start: "_Time") -> Moment:
        """The instance of a series that an EXDATE or RECURRENCE-ID means. Exchange gives all-day ones a time."""
        if start.moment.has_time:
            return self.on(start.clock)
        wall = self.moment.wall
        return Moment(wall - wall % DAY, has_time=False)


def read_ical(path: Path, clock: Clock, normalize: Callable[[Body], Body]) -> dict[str, list[Body]]:
    """The rules for each SUMMARY. All-day events are local to `clock`."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is not a file of at most {MAX_BYTES // 2**20} MiB.")
        # Lines are folded by bytes, at times in the middle of a character.
        unfolded = re.sub(rb"\n[ \t]", b"", b"\n".join(path.read_bytes().splitlines()))
        export = _Export(unfolded.decode("utf-8-sig"), clock)
    except (OSError, UnicodeDecodeError) as error:
        raise ValueError(f"Cannot read {path} as UTF-8 text: {error}.") from None
    ranges: dict[str, dict[str, Body]] = {}
    for event, moved in export.standing_events():
        name = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", _value(event, "SUMMARY")).split())
        name = name[:MAX_NAME_LENGTH].strip() or UNTITLED
        try:
            for rule in map(normalize, export.rules(event, moved)):
                # Every instance of a series may have been moved or deleted.
                if _first(rule, clock_of(rule.get("time_zone", clock.zone))) is not None:
                    ranges.setdefault(name, {})[repr(rule)] = rule
        except ValueError as error:
            raise ValueError(f"In {path.name}, the event {name!r}: {error}") from None
    # Sorted, so that a new export of the same events gives the same body.
    return {name: [rules[key] for key in sorted(rules)] for name, rules in sorted(ranges.items())}


def _value(component: Component, name: str) -> str:
    return component[name][0][1].strip() if name in component else ""


class _Export:
    def __init__(self, text: str, clock: Clock) -> None:
        self._local = clock
        self._events: list[Component] = []
        self._zone_texts: dict[str, str] = {}
        self._clocks: dict[str, Clock] = {}
        self._calendar: Component = {}
        self._parse(text)
        # Google writes times in UTC and names the calendar's own zone here.
        self._home = _named_clock(_value(self._calendar, "X-WR-TIMEZONE"))

    def _parse(self, text: str) -> None:
        lines = [line for line in _split_lines(text.strip()) if line.strip()]
        if not lines or lines[0].strip().upper() != "BEGIN:VCALENDAR":
            raise ValueError("This is not an iCalendar file: it does not begin with BEGIN:VCALENDAR.")
        nesting: list[tuple[Component, int]] = []
        for number, line in enumerate(lines):
            name, parameters, value = line.parts()
            name, kind = name.upper(), value.strip().upper()
            if name == "BEGIN":
                nesting.append((self._calendar if kind == "VCALENDAR" else {}, number))
            elif name == "END" and nesting:
                component, first = nesting.pop()
                if kind == "VEVENT":
                    self._events.append(component)
                elif kind == "VTIMEZONE":
                    self._zone_texts[_value(component, "TZID")] = "\r\n".join(lines[first : number + 1])
            elif nesting:
                nesting[-1][0].setdefault(name, []).append((parameters, value))
        if nesting:
            raise ValueError("The iCalendar file is cut short: a BEGIN has no END.")

    def standing_events(self) -> Iterator[tuple[Component, list[Component]]]:
        """The newest version of each event that is not cancelled; a series comes with its changed instances."""
        by_uid: dict[object, dict[str, Component]] = {}
        for event in sorted(self._events, key=lambda event: _value(event, "SEQUENCE").zfill(12)):
            by_uid.setdefault(_value(event, "UID") or id(event), {})[_value(event, "RECURRENCE-ID")] = event
        for versions in by_uid.values():
            series = versions.pop("", None)
            if series and _cancelled(series):
                continue
            if series:
                yield series, list(versions.values())
            yield from ((instance, []) for instance in versions.values() if not _cancelled(instance))

    def rules(self, event: Component, moved: list[Component]) -> Iterator[Body]:
        if "DTSTART" not in event:
            raise ValueError("It has no DTSTART.")
        if "EXRULE" in event or any("RANGE" in each["RECURRENCE-ID"][0][0] for each in moved):
            raise ValueError("EXRULE and RANGE=THISANDFUTURE are not supported. Split the series in two.")
        start = self._times(event, "DTSTART")[0]
        clock = start.clock
        gone = self._times(event, "EXDATE") + [self._times(each, "RECURRENCE-ID")[0] for each in moved]
        left_out = {time.instance_of(start) for time in gone}
        length = self._length(event, start)
        shared = {"time_zone": clock.zone.key, "except_at": list(map(str, left_out))}
        # DTSTART is an instance even where no rule gives it.
        dates = {start.moment: length}
        for _, written in event.get("RRULE", []) if length and "RECURRENCE-ID" not in event else []:
            # In a file, an UNTIL date includes its day.
            text = re.sub(r"(UNTIL=\d{8})(?=;|$)", r"\1T235959", written.strip().upper())
            series = {"rrule": text, "starts": str(start.moment)}
            yield series | shared | (length or {})
            if _first(series, clock) == start.instant:
                dates.pop(start.moment, None)
        for parameters, text in _items(event, "RDATE"):
            first_text, _, last_text = text.partition("/")
            extra = self._time(parameters, first_text)
            key = "DURATION" if "P" in last_text.upper() else "DTEND"
            dates[extra.on(clock)] = self._length({key: [(parameters, last_text)]}, extra) if last_text else length
        for moment, lasts in dates.items():
            if lasts and left_out.isdisjoint({moment, Moment(moment.wall - moment.wall % DAY, False)}):
                yield {"once": str(moment), "time_zone": clock.zone.key, **lasts}

    def _length(self, event: Component, start: _Time) -> Body | None:
        """None for an event of no length, which makes no window."""
        if "DTEND" in event:
            end = self._times(event, "DTEND")[0].on(start.clock)
            seconds = end.wall - start.moment.wall
            if not start.moment.has_time:
                return {"duration": f"{max(1, seconds // DAY)}d"}
            # Calendar programs show each instance of a series ending at the same wall time.
            if 0 < seconds <= DAY and end.utc_offset is None and "RRULE" in event:
                return {"until": format_time(end.wall % DAY)}
            days = max(0, seconds // DAY)
            duration = Duration(days, end.instant(start.clock) - start.clock.add(start.instant, days * DAY))
            if duration.seconds < 0:
                duration = Duration(0, end.instant(start.clock) - start.instant)
        else:
            duration = parse_duration(_value(event, "DURATION") or 0, signed=True)
        if duration.total_seconds < 0:
            raise ValueError("It ends before it starts.")
        if duration.total_seconds:
            return {"duration": str(duration)}
        return None if start.moment.has_time else {"duration": "1d"}

    def _times(self, event: Component, name: str) -> list[_Time]:
        times = [self._time(*item) for item in _items(event, name)]
        if not times and name != "EXDATE":
            raise ValueError(f"Its {name} is empty.")
        return times

    def _time(self, parameters: Any, text: str) -> _Time:
        moment = parse_moment(text)
        if not moment.has_time:
            return _Time(moment, self._local)
        if moment.utc_offset is not None:
            clock = self._home or clock_of("UTC")
            return _Time(moment.local(clock), clock)
        if not (name := parameters.get("TZID")):
            return _Time(moment, self._home or self._local)
        name = ",".join(name) if isinstance(name, list) else name
        if name not in self._clocks:
            self._clocks[name] = _named_clock(name) or self._matching_clock(name)
        return _Time(moment, self._clocks[name])

    def _matching_clock(self, name: str) -> Clock:
        """An IANA zone that keeps the same time as the file's own VTIMEZONE, in the year of its newest event."""
        if name in self._zone_texts:
            described = cast(Timezone, Timezone.from_ical(self._zone_texts[name])).to_tz(lookup_tzid=False)
            newest = max(parse_moment(_value(each, "DTSTART")).wall for each in self._events if "DTSTART" in each)
            noons = [day * DAY + DAY // 2 for day in range(newest // DAY, min(newest // DAY + 366, LAST // DAY))]
            offsets = [
                datetime.fromisoformat(f"{date_of(noon // DAY)}T12:00").replace(tzinfo=described).utcoffset()
                for noon in noons
            ]
            for clock in filter(None, (self._local, *map(_named_clock, WINDOWS_TO_OLSON.values()))):
                pairs = zip(noons, offsets, strict=True)
                if all(gap is not None and clock.instant(noon) == noon - gap.total_seconds() for noon, gap in pairs):
                    return clock
        raise ValueError(f"Its time zone {name!r} matches no known zone.")


def _items(event: Component, name: str) -> list[tuple[Any, str]]:
    return [(parameters, text) for parameters, line in event.get(name, []) for text in line.split(",") if text.strip()]


def _cancelled(event: Component) -> bool:
    return _value(event, "STATUS").upper() == "CANCELLED"


def _named_clock(name: str) -> Clock | None:
    """By its Windows or IANA name, which may follow a vendor's prefix such as /mozilla.org/20070129_1/."""
    pieces = WINDOWS_TO_OLSON.get(name, name).split("/")
    for first in range(len(pieces)):
        with suppress(ValueError):
            return clock_of("/".join(pieces[first:]))
    return None


def _first(rule: Body, clock: Clock) -> int | None:
    return placed(compile_rule(rule, clock, lambda _: Coverage([])), rule, clock).first()
