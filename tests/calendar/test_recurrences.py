"""Each way of saying when, with dates that a person can check on a wall calendar. 2027-01-01 is a Friday."""

import pytest

from schedule_core import ONE_TIME, RECURRING
from tests.calendar.support import at, schedule, times


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("daily: {}", "01-02 01-03 01-04"),
        ("daily: {every: 3}, starts: 2026-12-30", "01-02 01-05 01-08"),
        ("every: 2d, starts: 2026-12-31 08:00", "01-02 01-04 01-06"),
        ("every: 1w", "01-07 01-14 01-21"),
        ("weekly: {days: [monday]}", "01-04 01-11 01-18"),
        ("weekly: {days: [weekday]}", "01-04 01-05 01-06 01-07 01-08 01-11"),
        ("weekly: {days: [weekend_day]}", "01-02 01-03 01-09"),
        ("weekly: {every: 2, days: [mon, sun]}, starts: 2027-01-03", "01-03 01-11 01-17 01-25"),
        ("weekly: {every: 2, days: [mon, sun], week_starts: sun}, starts: 2027-01-03", "01-03 01-04 01-17 01-18"),
        ("monthly: {day: 15}", "01-15 02-15 03-15"),
        ("monthly: {every: 2, day: 15}, starts: 2026-12-20", "02-15 04-15 06-15"),
        ("monthly: {day: 31}", "01-31 02-28 03-31 04-30"),
        ("monthly: {day: 31, short_months: skip}", "01-31 03-31 05-31"),
        ("monthly: {every: 2, the: first, day: monday}, starts: 2027-01-01", "01-04 03-01 05-03"),
        ("monthly: {the: second, day: tuesday}", "01-12 02-09 03-09"),
        ("monthly: {the: third, day: weekday}", "01-05 02-03 03-03"),
        ("monthly: {the: fourth, day: weekend_day}", "01-10 02-14 03-14"),
        ("monthly: {the: fifth, day: friday}", "01-29 04-30 07-30"),
        ("monthly: {the: last, day: friday}", "01-29 02-26 03-26"),
        ("monthly: {the: last, day: day}", "01-31 02-28 03-31"),
        ("monthly: {the: last, day: weekday}", "01-29 02-26 03-31"),
        ("monthly: {the: second_last, day: day}", "01-30 02-27 03-30"),
        ("monthly: {the: second_last, day: sunday}", "01-24 02-21 03-21"),
        ("monthly: {the: second, day: tuesday}, offset: 2d", "01-14 02-11 03-11"),
        ("monthly: {day: 1}, offset: -1d, starts: 2027-03-01", "02-28 03-31"),
        ("monthly: {business_day: 3, except: [Holidays]}", "01-06 02-03 03-03"),
        ("monthly: {business_day: -1, except: [Holidays]}, starts: 2027-05-01", "05-28 06-30"),
        ("daily: {}, except_at: [2027-01-03, 2027-01-05 00:00]", "01-02 01-04 01-06"),
        ("cron: '0 0 13 * 5'", "01-08 01-13 01-15"),
        ("cron: '0 0 */2 * 5'", "01-15 01-29 02-05"),
        ("cron: '0 0 * * 7'", "01-03 01-10"),
        ("cron: '0 0 * * fri-sun'", "01-02 01-03 01-08"),
        ("cron: '0 0 * * 5#2,1L'", "01-08 01-25 02-12"),
        ("cron: '@monthly'", "02-01 03-01"),
        ("quartz: '0 0 0 ? * 1'", "01-03 01-10"),
        ("quartz: '0 0 0 ? * 6L'", "01-29 02-26"),
        ("quartz: '0 0 0 ? 1/2 MON#3'", "01-18 03-15"),
        ("quartz: '0 0 0 ? * FRI-MON'", "01-02 01-03 01-04 01-08"),
        ("quartz: '0 0 0 L-3 * ?'", "01-28 02-25"),
        ("quartz: '0 0 0 LW * ?'", "01-29 02-26"),
        ("quartz: '0 0 0 1W 5,8 ?'", "05-03 08-02"),
        ("quartz: '0 0 0 31W * ?'", "01-29 03-31 05-31"),
        ("rrule: FREQ=MONTHLY;BYDAY=2TU, starts: 1997-01-01", "01-12 02-09"),
        ("rrule: 'FREQ=MONTHLY;BYDAY=MO,2TU', starts: 2027-01-01", "01-04 01-11 01-12 01-18"),
        ("rrule: 'FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-2', starts: 2027-01-01", "01-28 02-25"),
    ],
)
def test_days(definition: str, expected: str) -> None:
    assert times(schedule(definition), "2027-01-01 12:00", len(expected.split()), "%m-%d") == expected.split()


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("yearly: {month: sep, day: 30}", "2027-09-30 2028-09-30"),
        ("yearly: {month: nov, the: fourth, day: thursday}", "2027-11-25 2028-11-23"),
        ("yearly: {every: 3, month: jan, day: 5}, starts: 2026-06-01", "2029-01-05 2032-01-05"),
        ("yearly: {month: feb, day: 29}", "2027-02-28 2028-02-29"),
        ("yearly: {month: feb, day: 29, short_months: skip}", "2028-02-29 2032-02-29"),
        ("quartz: '0 0 0 1 1 ? 2030/50'", "2030-01-01 2080-01-01"),
        ("quartz: '0 0 0 ? 2 2#5'", "2044-02-29 2072-02-29"),
        ("rrule: FREQ=YEARLY;BYWEEKNO=53;BYDAY=TH, starts: 2027-01-01", "2032-12-30 2037-12-31"),
    ],
)
def test_years(definition: str, expected: str) -> None:
    assert times(schedule(definition), "2027-01-01 12:00", 2, "%Y-%m-%d") == expected.split()


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("every: '01:30:15', starts: 2027-01-01 12:00", "13:30:15 15:00:30"),
        ("every: 4h", "15:00:00 19:00:00"),
        ("every: 1s, starts: 1971-01-01", "12:00:01 12:00:02"),
        ("daily: {}, at: ['18:00', '06:30']", "18:00:00 06:30:00"),
        ("daily: {}, at: {from: '10:00', to: '14:00', every: 1h}", "13:00:00 14:00:00 10:00:00"),
        ("daily: {}, at: {from: '12:00', to: '13:00', every: 25m}", "12:25:00 12:50:00 12:00:00"),
        ("daily: {}, at: {from: '12:00', to: '12:01', every: 30s}", "12:00:30 12:01:00 12:00:00"),
        ("weekly: [fri], at: {from: '23:00', to: '01:00', every: 1h}", "23:00:00 00:00:00 01:00:00 23:00:00"),
        ("quartz: '0 0/25 * * * ?'", "12:25:00 12:50:00 13:00:00"),
        ("quartz: '0 0 0/7 * * ?'", "14:00:00 21:00:00 00:00:00"),
        ("quartz: '50-10/10 0 12 * * ?'", "12:00:10 12:00:50 12:00:00"),
    ],
)
def test_times_of_day(definition: str, expected: str) -> None:
    assert times(schedule(definition), "2027-01-01 12:00", len(expected.split()), "%X") == expected.split()


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("once: 2027-07-08 00:00", ["07-08 00:00"]),
        ("once: 2026-07-08 00:00", []),
        ("daily: {}, at: '23:59', starts: 2027-02-01, ends: 2027-02-02", ["02-01 23:59", "02-02 23:59"]),
        ("every: 1h, starts: 2027-02-01 09:00, ends: 2027-02-01 10:00", ["02-01 09:00", "02-01 10:00"]),
        ("daily: {}, ends: 1995-01-01, only_during: [Business Days]", []),
        ("rrule: FREQ=DAILY;COUNT=2, starts: 2027-02-01 09:00", ["02-01 09:00", "02-02 09:00"]),
        ("rrule: FREQ=DAILY;UNTIL=20270202T140000Z, starts: 2027-02-01 09:00", ["02-01 09:00", "02-02 09:00"]),
        ("rrule: FREQ=DAILY;UNTIL=20270202, starts: 2027-02-01 09:00", ["02-01 09:00"]),
        (
            "daily: {}, at: {from: '23:00', to: '01:00', every: 1h}, starts: 2027-02-01, ends: 2027-02-01",
            ["02-01 23:00"],
        ),
    ],
)
def test_rules_that_end(definition: str, expected: list[str]) -> None:
    assert times(schedule(definition), "2027-01-01", 5, "%m-%d %H:%M") == expected


def test_event_types() -> None:
    for definition, kind in (("once: 2027-07-08", ONE_TIME), ("daily: {}", RECURRING)):
        assert next(schedule(definition).events(at("2027-01-01")))[1:] == (kind, None, None)


def test_the_last_year_ends_quietly() -> None:
    endless = schedule("yearly: {month: jun, day: 1}, ends: 9999-12-31T23:59:59Z", zone="Asia/Tokyo")
    assert times(endless, "9998-01-01", 5) == ["9998-06-01 00:00", "9999-06-01 00:00"]
