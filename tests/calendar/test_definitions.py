"""Definitions as people write them, rightly and wrongly."""

import json
import subprocess
import sys
from datetime import UTC, date, datetime
from pathlib import Path

import jsonschema
import pytest

from schedule_core import (
    DefinitionError,
    did_you_mean,
    json_schema,
    load,
    load_file,
    normalize_schedule,
    normalize_timetable,
    parse_duration,
    parse_instant,
    time_zone,
    timetables_named,
    uses_local_time,
)
from tests.calendar.support import NEW_YORK, TIMETABLES, schedule, yaml


@pytest.mark.parametrize(
    ("canonical", "others"),
    [
        ("daily: {}, at: '22:00'", ["daily: , at: 22:00", "daily: {every: 1}, at: 10 PM", "daily: true, at: [10p.m.]"]),
        ("daily: {}", ["daily: {}, at: midnight, if_blocked: next_day, offset: 0, enabled: yes, grace: 60s"]),
        ("daily: {}, always_active: true", ["daily: {}, always_active: On, on_missed: All, catch_up_limit: 1000"]),
        ("weekly: {days: [weekday]}", ["weekly: Mon-Fri", "weekly: {days: 'FRI, mon, Tues, wed, Thursday'}"]),
        ("monthly: {the: last, day: day}", ["monthly: {day: Last}", "monthly: {the: LAST, day: Day}"]),
        ("monthly: {the: second_last, day: weekend_day}", ["monthly: {the: day before last, day: Weekend Day}"]),
        ("yearly: {month: september, day: 3}", ["yearly: {day: 3rd, month: 09}", "yearly: {month: Sept, day: '3'}"]),
        ("every: 1h30m", ["every: 90 minutes", "every: 01:30:00", "every: PT1H30M", "every: 1.5h"]),
        ("once: 2027-07-08 00:00", ["once: 2027-07-08", "once: 2027-07-08T04:00:00Z", "once: 8 July 2027 12 AM"]),
        ("cron: 0 0 * * 0", ["cron: '@weekly'", "cron: 00  00 * * Sun", "cron: 0 0 * * 7"]),
        ("quartz: '0 0 2 ? 1 6L'", ["quartz: '0 0 02 ? jan FRIL *'"]),
        (
            "rrule: 'FREQ=WEEKLY;BYDAY=MO,FR', starts: 2027-01-01",
            ["rrule: 'RRULE:byday=fr,mo;interval=1;freq=weekly;', starts: 2027/1/1 00:00"],
        ),
        ("time_ranges: {of: ['2027', A]}", ["time_ranges: {of: [A, 2027, {timetable: A}], events: [End, start]}"]),
    ],
)
def test_spellings_give_one_body(canonical: str, others: list[str]) -> None:
    expected = yaml(f"{{{canonical}, time_zone: {NEW_YORK}}}")
    jsonschema.validate({"schedules": {"S": expected}}, json_schema())
    for written in (canonical, *others):
        assert json.loads(json.dumps(normalize_schedule(yaml(f"{{{written}}}"), NEW_YORK.lower()))) == expected


def test_a_timetable_body() -> None:
    written = "{holidays: Norway, ranges: {2027: [{once: 1 Jan 2027, until: 2027-02-01, time_zone: utc}]}}"
    body = normalize_timetable(yaml(written), None, None)
    assert body == {
        "time_zone": "UTC",
        "ranges": {"2027": {"once": "2027-01-01 00:00", "until": "2027-02-01 00:00"}},
        "holidays": {"country": "NO"},
    }
    jsonschema.validate({"timetables": {"T": body}}, json_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"timetables": {"T": {"rnages": {}}}}, json_schema())


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ("at: '09:00'", "S: Give exactly one of"),
        ("daily: {}, every: 1h", "found every and daily"),
        ("dayly: {}", "S.dayly: Unknown key 'dayly'. Did you mean 'daily'?"),
        ("daily: {}, duration: 1h", "Only a time range has a length"),
        ("daily: {}, time_zone: Europe/Berln", "Did you mean 'Europe/Berlin'?"),
        ("daily: {}, time_zone: Tokyo", "Did you mean 'Asia/Tokyo'?"),
        ("daily: {}, at: 1320", "The number 1320 is not a time"),
        ("daily: {}, at: '24:00'", "Write 00:00"),
        ("daily: {}, at: 13 PM", "is not a time of day"),
        ("daily: {every: 2}", "needs 'starts'"),
        ("daily: {every: true}", "Expected a whole number"),
        ("daily: {}, starts: 2027-02-01, ends: 2027-01-01", "S.ends: This ends before it starts"),
        ("daily: {}, only_during: []", "nothing could ever fire"),
        ("daily: {}, enabled: maybe", "Expected true or false"),
        ("daily: {}, catch_up_limit: 0", "from 1 to 100,000"),
        ("daily: {}, not_during: [Holiday]", "S.not_during.Holiday: Unknown timetable 'Holiday'. Did you mean"),
        ("time_ranges: [{timetable: Nights, range: Nite}]", "has no range 'Nite'. Did you mean 'Night'?"),
        ("once: 03/04/2027", "ambiguous. Write 2027-03-04 or 2027-04-03."),
        ("once: 2027-02-30", "no such date"),
        ("once: Mon 2027-01-01", "is a Friday"),
        ("every: 90", "has no unit"),
        ("every: '1:30'", "Write 1h30m or 1m30s"),
        ("every: 500ms", "whole seconds"),
        ("every: 1d12h", "mixes calendar days"),
        ("every: 1h, at: noon", "'at' goes with"),
        ("weekly: {days: [mon, thurday]}", "S.weekly.days.1: Unknown day 'thurday'. Did you mean 'thursday'?"),
        ("weekly: {days: []}", "'days' is required"),
        ("monthly: {day: friday}", "Say which friday"),
        ("monthly: {the: last, day: 3}", "After 'the'"),
        ("monthly: {day: 3, except: [Holidays]}", "goes with 'business_day'"),
        ("yearly: {month: feb, day: 30}", "enabled: false"),
        ("cron: '0 0 30 2 *'", "enabled: false"),
        ("cron: '0 0 2 ? * 6L'", "use the key 'quartz'"),
        ("cron: '0 22-2 * * *'", "runs backwards"),
        ("quartz: '0 2 * * 5'", "use the key 'cron'"),
        ("quartz: '0 0 2 * * MON'", "needs ? in exactly one"),
        ("quartz: '0 0 2 1,L * ?'", "in a list"),
        ("quartz: '0 0 2 ? * MON-FRI/2'", "ignores a step after a name"),
        ("rrule: FREQ=WEEKLY;BYDAY=TU,SU", "a value that holds a comma needs quotes"),
        ("rrule: FREQ=DAILY", "needs 'starts'"),
        ("rrule: FREQ=DAILY;INTERVALL=2, starts: 2027-01-01", "Did you mean 'INTERVAL'?"),
        ("rrule: FREQ=SECONDLY;INTERVAL=2;BYSECOND=1, starts: 2027-01-01", "can never fire"),
        ("rrule: FREQ=MONTHLY;BYDAY=MO;BYSETPOS=6, starts: 2027-01-01", "can never fire"),
        ("weekly: [sat], only_during: [Business Days]", "blocked for ever and can never fire: outside Business Days"),
        ("yearly: {month: dec, day: 25}, not_during: [Holidays]", "blocked by Holidays: Christmas Day"),
        ("daily: {}, at: noon, only_during: [Nights], if_blocked: next_day", "blocked for ever"),
        ("monthly: {business_day: 1, except: [Business Days]}", "can never fire"),
    ],
)
def test_refused_schedules(definition: str, message: str) -> None:
    with pytest.raises(DefinitionError) as caught:
        schedule(definition)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("timetable", "message"),
    [
        ("description: Empty", "needs 'ranges', 'holidays' or 'ical'"),
        ("holidays: {country: Germny}", "Did you mean 'Germany'?"),
        ("holidays: {country: US, subdivision: ZZ}", "holidays.subdivision: No holidays are known"),
        ("ical: freeze.ics", "only beside a definitions file"),
        ("ranges: {'': {daily: {}, duration: 1h}}", "A name has 1 to 200"),
        ("ranges: {A: {daily: {}}}", "exactly one of 'duration' and 'until'"),
        ("ranges: {A: {daily: {}, duration: 0}}", "at least 1s"),
        ("ranges: {A: {daily: {}, until: 2027-01-01}}", "last date is 'ends'"),
        ("ranges: {A: {once: 2027-01-01, until: 2027-01-01}}", "must end after it starts"),
        ("ranges: {A: {cron: 0 0 31 4 *, duration: 1h}}", "T.ranges.A: This time range can never open"),
        ("ranges: {A: {daily: {}, duration: 1h, not_during: [T]}}", "cycle: T: A -> T: A"),
        ("ranges: {A: {monthly: {business_day: 1, except: [T]}, duration: 1h}}", "cycle"),
        ("ranges: {A: {every: 1s, duration: 1w}}", "would be open at once"),
        ("ranges: {A: {every: 1s, until: noon}}", "blocked for ever"),
        ("ranges: {A: {daily: {}, duration: 1000w}}", "blocked for ever"),
        (
            "ranges: {A: {every: 2s, duration: 1s}, B: {every: 2s, offset: 1s, duration: 1s}}",
            "blocked for ever",
        ),
    ],
)
def test_refused_timetables(timetable: str, message: str) -> None:
    with pytest.raises(DefinitionError) as caught:
        schedule("every: 1s, not_during: [T]", f"T: {{{timetable}}}")
    assert message in str(caught.value)


def test_a_long_chain_of_constraints_is_refused() -> None:
    chain = "".join(f"T{n}: {{ranges: {{R: {{daily: , duration: 1h, only_during: T{n + 1}}}}}}}\n" for n in range(20))
    with pytest.raises(DefinitionError, match="more than 16 deep"):
        schedule("daily: {}", chain + "T20: {ranges: {R: {daily: , duration: 1h}}}")


def test_a_file_reports_every_problem_with_its_line(tmp_path: Path) -> None:
    file = tmp_path / "ops.yaml"
    file.write_text(
        "schedules:\n  A:\n    daily: {}\n    not_during:\n      - Zulu\n      - Alpha\n  B: {cron: 0 0 30 2 *}\n"
    )
    with pytest.raises(DefinitionError) as caught:
        load_file(file)
    assert sorted(problem.line or 0 for problem in caught.value.problems) == [5, 6, 7]
    assert f"{file}:5: schedules.A.not_during.Zulu: Unknown timetable 'Zulu'." in str(caught.value)


def test_load_takes_other_loaders_values_and_other_parts_keys() -> None:
    file = {"workflows": {"W": 1}, "schedules": {2027: {"daily": {}, "starts": date(2027, 1, 1)}}}
    assert next(load(file).events("2027", after=datetime(2020, 1, 1, tzinfo=UTC))).time.date() == date(2027, 1, 1)
    with pytest.raises(DefinitionError, match="Did you mean 'schedules'"):
        load({"shedules": {}})


@pytest.mark.parametrize(
    ("kind", "definition", "local"),
    [
        ("schedules", "daily: {}", True),
        ("schedules", "daily: {}, time_zone: UTC", False),
        ("schedules", "every: 1h", False),
        ("schedules", "every: 1d", True),
        ("schedules", "every: 1h, starts: 2027-01-01", True),
        ("schedules", "once: 2027-01-01T00:00Z", False),
        ("schedules", "time_ranges: [T]", False),
        ("timetables", "holidays: US", True),
        ("timetables", "ranges: {A: {every: 1h, until: '10:00'}}", True),
        ("timetables", "ranges: {A: {daily: {}, duration: 1h, time_zone: UTC}}", False),
    ],
)
def test_uses_local_time(kind: str, definition: str, local: bool) -> None:
    assert uses_local_time(kind, yaml(f"{{{definition}}}")) is local


def test_timetables_named() -> None:
    rule = "monthly: {business_day: 1, except: A}, not_during: [{timetable: B, range: R}]"
    assert timetables_named("schedules", normalize_schedule(yaml(f"{{{rule}}}"), None)) == {"A", "B"}
    timetable = normalize_timetable(yaml(f"ranges: {{R: {{{rule}, duration: 1h}}}}"), None, None)
    assert timetables_named("timetables", timetable) == {"A", "B"}
    assert timetables_named("timetables", normalize_timetable(yaml(TIMETABLES)["Nights"], None, None)) == set()


@pytest.mark.parametrize(
    "text",
    [
        "2027-07-28T22:00:00-04:00",
        "2027-07-29 02:00 UTC",
        "Wed, July 28th, 2027 at 10 pm",
        "28.07.2027 22.00",
        "7/28/2027 22:00",
    ],
)
def test_instants(text: str) -> None:
    assert parse_instant(text, time_zone(NEW_YORK)) == datetime(2027, 7, 29, 2, tzinfo=UTC).timestamp()


def test_durations() -> None:
    assert [parse_duration(text).total_seconds for text in (0, "500ms", "1 week, 2 hours")] == [0, 0.5, 612_000]
    for text in ("-1h", "1.5d", "1 month", True, "99999w"):
        with pytest.raises(ValueError, match=r"duration|whole number"):
            parse_duration(text)


def test_the_nearest_of_many_names() -> None:
    names = [f"Customer {number}" for number in range(5000)]
    assert (
        did_you_mean("Kustomer 4321", names)
        == did_you_mean("customer 4321x", names)
        == " Did you mean 'Customer 4321'?"
    )
    assert did_you_mean("Payroll", names) == ""


def test_importing_loads_no_heavy_library_and_nothing_else_of_tidebell() -> None:
    code = "import sys, schedule_core; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in modules if name.startswith(("holidays", "icalendar", "dateutil", "tidebell"))] == []
