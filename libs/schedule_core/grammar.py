"""The keys of schedules and timetables, and what each value may be when taken alone."""

import re
from calendar import monthrange
from copy import deepcopy
from typing import Any

from .bodies import DAY_KINDS, ORDINALS, Body, Ref, ref_text, weekdays_of
from .clock import DAY, time_zone
from .cron import parse_cron, parse_quartz
from .days import WEEKEND, WORKING_DAYS
from .durations import parse_duration
from .errors import refusal
from .fields import BOOLEAN, NAME, Field, choice, many, mapping_or, named, record, text, whole, word
from .public_holidays import canonical_source
from .rrule import parse_rrule
from .times import MONTHS, WEEKDAYS, Moment, format_time, parse_moment, parse_time

NEVER_FIRES = "To keep a schedule silent, give it times that can come and set enabled: false."


def _short_forms(names: tuple[str, ...]) -> dict[str, str]:
    return {name[:length]: name for name in names for length in range(3, len(name))}


def _seconds(value: object, signed: bool = False) -> str:
    duration = parse_duration(value, signed=signed)
    if duration.seconds % 1 or not (signed or duration.total_seconds):
        raise ValueError(f"This must be whole seconds{'' if signed else ', and at least 1s'}; it is {value!r}.")
    return str(duration)


def _interval(value: object) -> str:
    if all(parse_duration(value)):
        raise ValueError(f"{value!r} mixes calendar days with elapsed time. Write it all in hours, or all in days.")
    return _seconds(value)


def _step(value: object) -> str:
    if parse_duration(value).days:
        raise ValueError("A step within a day is in h, m or s.")
    return _seconds(value)


def _time(value: object) -> str:
    if parse_time(value) == DAY:
        raise ValueError("24:00 belongs to the next day. Write 00:00.")
    return format_time(parse_time(value))


def _moment(value: object) -> Moment:
    moment = parse_moment(value)
    if moment.fraction:
        raise ValueError(f"Times in a calendar are whole seconds; {value!r} is not.")
    return moment


def _until(value: object) -> Moment | str:
    has_date = re.search(r"\d{4}", str(value)) and len(str(value)) > 6
    return _moment(value) if has_date else format_time(parse_time(value) % DAY)


def _not_empty(items: list[Any]) -> list[Any]:
    if not items:
        raise ValueError("With this list empty, nothing could ever fire. Fill it, or leave the key out.")
    return items


def _times(times: list[str]) -> list[str] | str:
    return sorted(set(times)) if len(set(times)) > 1 else times[0]


def _steps(at: Body) -> Body | str:
    if at["to"] == "24:00" and at["from"] != "00:00":
        at["to"] = "00:00"
    return str(at["from"]) if at["from"] == at["to"] else at


_DAY_ALIASES = _short_forms(WEEKDAYS) | {f"{name}s": name for name in DAY_KINDS}
_DAY_ALIASES |= {"week_day": "weekday", "weekend": "weekend_day", "weekends": "weekend_day"}
_WEEKDAY = choice("day", WEEKDAYS, _short_forms(WEEKDAYS))
_DAY_KIND = choice("day", DAY_KINDS, _DAY_ALIASES)
_DAY_NUMBER = whole(1, 31)
_MONTH = choice(
    "month", MONTHS, _short_forms(MONTHS) | {f"{n:0{w}}": m for n, m in enumerate(MONTHS, 1) for w in (1, 2)}
)
_ORDINAL_ALIASES = {"1st": "first", "2nd": "second", "3rd": "third", "4th": "fourth", "5th": "fifth"}
_ORDINAL_ALIASES |= {str(nth): name for name, nth in ORDINALS.items() if nth > 0}
_ORDINAL_ALIASES |= dict.fromkeys(("2nd_last", "second_to_last", "next_to_last", "day_before_last"), "second_last")


def _some_days(value: object) -> tuple[int, ...]:
    """A day, a kind of day, or a stretch such as mon-fri."""
    edges = [_DAY_ALIASES.get(edge, edge) for edge in re.split("_to_|_|\u2013", word(value))]
    if len(edges) == 2 and set(edges) <= set(WEEKDAYS):
        first, last = map(WEEKDAYS.index, edges)
        return tuple((first + step) % 7 for step in range((last - first) % 7 + 1))
    return weekdays_of([_DAY_KIND.read(value)])


def _day_names(groups: list[tuple[int, ...]]) -> list[str]:
    days = tuple(sorted({day for group in groups for day in group}))
    return ["weekday"] if days == WORKING_DAYS else ["weekend_day"] if days == WEEKEND else [WEEKDAYS[d] for d in days]


def _day_of_month(value: object) -> int | str:
    if word(value) == "last":
        return "last"
    day: int | str = (_DAY_NUMBER if re.match(r"[-+]?\d", str(value)) else _DAY_KIND).read(value)
    return day


def _weekly(rule: Body) -> Body:
    return rule if "every" in rule else {"days": rule["days"]}


def _day_in_month(rule: Body) -> Body:
    """Checks how the keys of `monthly` or `yearly` go together."""
    if rule.get("day") == "last" and "the" not in rule:
        del rule["day"]
        rule |= {"the": "last", "day": "day"}
    day = rule.get("day")
    if "business_day" in rule:
        if rule["business_day"] == 0:
            raise refusal("Business days count from 1, or back from -1.", "business_day")
        if clash := rule.keys() & {"day", "the"}:
            raise refusal("This does not go with 'business_day'.", min(clash))
    elif "except" in rule:
        raise refusal("'except' goes with 'business_day'. To skip occurrences use not_during.", "except")
    elif day is None:
        raise refusal("Say which day, as in {day: 15} or {the: last, day: friday}.")
    elif "the" in rule and day not in DAY_KINDS:
        raise refusal("After 'the', the day is a day's name, day, weekday or weekend_day.", "day")
    elif "the" not in rule and day in DAY_KINDS:
        raise refusal(f"Say which {day} with 'the', as in {{the: first, day: {day}}}.", "day")
    if not isinstance(day, int) or day <= 28:
        rule.pop("short_months", None)
    elif "month" in rule and day > monthrange(2000, MONTHS.index(rule["month"]) + 1)[1]:
        raise refusal(f"{rule['month'].title()} has no day {day}, so this can never fire. {NEVER_FIRES}", "day")
    return rule


def _distinct(refs: list[Ref]) -> list[Ref]:
    plain = (ref["timetable"] if isinstance(ref, dict) and "range" not in ref else ref for ref in refs)
    return sorted({repr(ref): ref for ref in plain}.values(), key=ref_text)


def _edges(edges: list[str]) -> list[str]:
    return [edge for edge in ("start", "end") if edge in edges]


def _shorthand(full: Field, key: str, schema: Body) -> Field:
    """A mapping for which the value of its main key may stand."""
    return mapping_or(full, Field(lambda value: full.read({key: value}), schema))


def _country(value: Any) -> str:
    # A YAML 1.1 loader reads Norway's code as false.
    return "NO" if value is False else str(value).strip()


REFS = many(mapping_or(record({"timetable": NAME, "range": NAME}, ["timetable"]), NAME)).then(_distinct)
ZONE = text(lambda name: time_zone(name).key).about("An IANA time zone, such as Europe/Berlin.")

_TIME, _MOMENT = text(_time), text(_moment)
_DESCRIPTION = text().about("What this is for.", "")
_EVERY = whole(1, 10_000).about("Every how many, counted from 'starts'.", 1)
_DAYS = many(Field(_some_days, _DAY_KIND.schema), commas=True).then(_day_names)
_WEEKLY = record({"every": _EVERY, "days": _DAYS, "week_starts": _WEEKDAY.about("Its first day.", "monday")}, ["days"])
_DAY_IN_MONTH = {
    "the": choice("ordinal", ORDINALS, _ORDINAL_ALIASES),
    "day": Field(_day_of_month, {"anyOf": [_DAY_NUMBER.schema, _DAY_KIND.schema]}),
    "short_months": choice("choice", ("last_day", "skip")).about("When a month has no such day.", "last_day"),
}
_BUSINESS_DAY = {"business_day": whole(-23, 23), "except": REFS}
_STEPS = record(
    {"from": _TIME, "to": text(lambda value: format_time(parse_time(value))), "every": text(_step)},
    ["from", "to", "every"],
)

_RECURRENCES = {
    "once": _MOMENT.about("One date and time."),
    "every": text(_interval).about("Elapsed time such as 1h30m, or whole days."),
    "daily": record({"every": _EVERY}).about("Every day, or every n days."),
    "weekly": _shorthand(_WEEKLY.then(_weekly), "days", _DAYS.schema).about("On days of the week."),
    "monthly": record({"every": _EVERY} | _DAY_IN_MONTH | _BUSINESS_DAY).then(_day_in_month).about("A day a month."),
    "yearly": record({"every": _EVERY, "month": _MONTH} | _DAY_IN_MONTH, ["month"])
    .then(_day_in_month)
    .about("A day a year."),
    "cron": text(lambda value: parse_cron(str(value)).text).about("Five fields; 0 and 7 are Sunday."),
    "quartz": text(lambda value: parse_quartz(str(value)).text).about("Six or seven fields; 1 is Sunday."),
    "rrule": text(lambda value: parse_rrule(str(value)).text).about("RFC 5545, with 'starts' as DTSTART."),
    "at": mapping_or(_STEPS.then(_steps), many(_TIME, commas=True).then(_not_empty).then(_times)).about(
        "A time, several, or steps."
    ),
}
_LENGTHS = {
    "duration": text(_seconds).about("How long each window lasts."),
    "until": text(_until).about("The time of day at which each window ends; with 'once', also a date and time."),
}
_BESIDE = {
    "offset": text(lambda value: _seconds(value, signed=True)).about("Moves each occurrence, as in -2d.", "0s"),
    "starts": _MOMENT.about("The first date, or date and time."),
    "ends": _MOMENT.about("The last date, or date and time."),
    "except_at": many(_MOMENT).about("Dates, or dates and times, to leave out."),
    "only_during": REFS.then(_not_empty).about("Timetables or ranges; an occurrence must be inside one."),
    "not_during": REFS.about("Timetables or ranges; an occurrence must be inside none."),
    "if_blocked": choice("choice", ("skip", "next_day", "previous_day")).about("Where a blocked one goes.", "skip"),
    "time_zone": ZONE,
}
_POLICY = {
    "always_active": BOOLEAN.about("Raise events even when no workflow names the schedule.", False),
    "enabled": BOOLEAN.about("False silences the schedule.", True),
    "grace": text(lambda value: str(parse_duration(value))).about("How late an occurrence may be raised.", "1m"),
    "on_missed": choice("choice", ("latest", "all", "skip")).about("Which missed occurrences are raised."),
    "catch_up_limit": whole(1, 100_000).about("The most missed occurrences to raise.", 1000),
}
_EVENTS = (
    many(choice("event", ("start", "end")), commas=True)
    .then(_not_empty)
    .then(_edges)
    .about("Which edges.", ["start", "end"])
)
_TIME_RANGES = _shorthand(record({"of": REFS, "events": _EVENTS}, ["of"]), "of", {"type": ["array", "string"]})

SCHEDULE = record(
    {"description": _DESCRIPTION, "time_ranges": _TIME_RANGES.about("Raise events at the edges of these windows.")}
    | _RECURRENCES
    | _BESIDE
    | _POLICY,
    hints={
        "duration": " Only a time range has a length; a schedule follows one with time_ranges.",
        "until": " Only a time range has it; a schedule's last date is 'ends'.",
    },
)
RULE = record({"description": _DESCRIPTION} | _RECURRENCES | _LENGTHS | _BESIDE)
_HOLIDAYS = record({"country": text(_country), "subdivision": text(), "market": text()}).then(canonical_source)


def timetable_field(rule: Field) -> Field:
    """`rule` reads one rule of a range, which needs the timetable's zone."""
    return record(
        {
            "description": _DESCRIPTION,
            "time_zone": ZONE,
            "ranges": named(many(rule)).about("Time ranges by name, each one rule or a list of rules."),
            "holidays": _shorthand(_HOLIDAYS, "country", {"type": "string"}).about("A whole-day range per holiday."),
            "ical": text().about("The path of an iCalendar file: one range for each SUMMARY."),
        }
    )


def json_schema() -> Body:
    """For editor completion."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {
            "time_zone": ZONE.schema,
            "schedules": {"type": "object", "additionalProperties": {"$ref": "#/$defs/Schedule"}},
            "timetables": {"type": "object", "additionalProperties": {"$ref": "#/$defs/Timetable"}},
        },
        "$defs": deepcopy({"Schedule": SCHEDULE.schema, "Timetable": timetable_field(RULE).schema}),
    }
