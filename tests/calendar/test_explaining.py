"""`describe`, `quartz` and `why`."""

import pytest

from tests.calendar.support import schedule, times


@pytest.mark.parametrize(
    ("definition", "english", "quartz"),
    [
        ("once: 2027-07-08", "Once, at 2027-07-08 00:00", "0 0 0 8 7 ? 2027"),
        ("every: 15m", "Every 15 minutes", "0 0/15 * * * ?"),
        ("every: 1h", "Every hour", "0 0 * * * ?"),
        ("every: 4h", "Every 4 hours", None),
        ("every: 90m", "Every 1 hour 30 minutes", None),
        ("daily: {}, at: ['09:00', '17:00']", "Every day at 09:00 and 17:00", "0 0 9,17 * * ?"),
        ("daily: {}, at: ['09:00', '17:30']", "Every day at 09:00 and 17:30", None),
        ("daily: {}, at: {from: '01:00', to: '04:00', every: 1h}", "Every day, every hour from 01:00 to 04:00", None),
        ("weekly: [weekday], at: '07:00'", "Every weekday at 07:00", "0 0 7 ? * 2-6"),
        ("monthly: {the: last, day: fri}, at: 2 am", "The last Friday of every month at 02:00", "0 0 2 ? * 6L"),
        ("monthly: {the: second_last, day: day}", "The second last day of every month at 00:00", "0 0 0 L-1 * ?"),
        ("monthly: {the: second_last, day: fri}", "The second last Friday of every month at 00:00", None),
        ("monthly: {business_day: 1}", "The first business day of every month at 00:00", "0 0 0 1W * ?"),
        ("monthly: {day: 31}", "Day 31 (or the last day) of every month at 00:00", "0 0 0 L * ?"),
        ("monthly: {day: 30}", "Day 30 (or the last day) of every month at 00:00", None),
        (
            "monthly: {the: third, day: mon}, at: {from: 10 AM, to: 2 PM, every: 1h}",
            "The third Monday of every month, every hour from 10:00 to 14:00",
            "0 0 10-14 ? * 2#3",
        ),
        ("yearly: {month: sep, day: 30}", "Day 30 of September every year at 00:00", "0 0 0 30 9 ?"),
        ("cron: '*/5 9-17 * * 1-5'", "Every 5 minutes of hours 9 to 17, every weekday", "0 0/5 9-17 ? * 2-6"),
        ("cron: '0 0 1,15 * 5'", "At 00:00, on days 1 and 15 of the month and every Friday", None),
        (
            "quartz: '0 0 2 15W 1 ? 2027-2030'",
            "At 02:00, on the weekday nearest day 15 of the month, in January, in 2027 to 2030",
            "0 0 2 15W 1 ? 2027-2030",
        ),
    ],
)
def test_english_and_quartz(definition: str, english: str, quartz: str | None) -> None:
    original = schedule(definition)
    assert (original.describe(), original.quartz()) == (f"{english} (America/New_York)", quartz)
    if quartz:
        for after in ("2027-03-13 22:00", "2027-11-06 22:00"):
            assert times(schedule(f"quartz: '{quartz}'"), after, 40, "%c %z") == times(original, after, 40, "%c %z")


@pytest.mark.parametrize(
    ("definition", "english"),
    [
        (
            "weekly: {every: 2, days: [mon, thu]}, starts: 2027-01-01, offset: -2d, not_during: [Holidays]",
            "Monday and Thursday of every 2 weeks at 00:00 (UTC), from 2027-01-01, moved 2 days earlier, "
            "not during Holidays",
        ),
        (
            "rrule: FREQ=MONTHLY;BYDAY=2TU;COUNT=3, starts: 2027-01-01 19:00",
            "Every month, on the second Tuesday of the month, at 19:00, 3 times (UTC), from 2027-01-01 19:00",
        ),
        ("rrule: FREQ=WEEKLY, starts: 2027-01-01", "Every week, on each Friday, at 00:00 (UTC), from 2027-01-01"),
        ("time_ranges: [Nights]", "At the start and end of each window of Nights"),
    ],
)
def test_what_quartz_cannot_say(definition: str, english: str) -> None:
    described = schedule(definition, zone="UTC")
    assert (described.describe(), described.quartz()) == (english, None)


def test_an_interval_from_the_epoch_is_shifted_into_the_zone() -> None:
    assert schedule("every: 6h", zone="Asia/Kolkata").quartz() == "0 30 5/6 * * ?"


@pytest.mark.parametrize(
    ("definition", "time", "fires", "reason"),
    [
        ("daily: {}", "2027-07-04", True, "it is an occurrence of the rule"),
        ("daily: {}", "2027-07-04 09:00", False, "the rule has no occurrence then; the next event is at 2027-07-05"),
        ("daily: {}, not_during: [Holidays]", "2027-07-04", False, "blocked by Holidays: Independence Day"),
        ("daily: {}, only_during: [Business Days]", "2027-07-04", False, "outside Business Days"),
        ("weekly: [sun], not_during: [Holidays], if_blocked: next_day", "2027-07-04", False, "moved to 2027-07-06"),
        ("weekly: [sun], not_during: [Holidays], if_blocked: next_day", "2027-07-06", True, "from a blocked day"),
        ("daily: {}, starts: 2028-01-01", "2027-07-04", False, "that is before it starts"),
        ("daily: {}, ends: 2026-01-01", "2027-07-04", False, "it has no more events"),
        ("daily: {}, except_at: [2027-07-04]", "2027-07-04", False, "left out by except_at"),
        ("daily: {}, at: '02:30'", "2027-03-14 02:30", False, "02:30 does not exist that day, moved to 03:30"),
        ("cron: '30 * * * *'", "2027-03-14 02:30", False, "02:30 does not exist that day; at 03:30, it is"),
        ("daily: {}, at: '01:30'", "2027-11-07T01:30-05:00", False, "01:30 happens twice that day"),
        ("time_ranges: [Nights]", "2027-07-04 22:00", True, "the window of Nights: Night starts"),
        ("time_ranges: [Nights]", "2027-07-04 06:00", True, "the window of Nights: Night ends"),
        ("time_ranges: [Nights]", "2027-07-04 23:00", False, "no window starts or ends then (inside Nights: Night)"),
        ("time_ranges: [Nights], not_during: [Holidays]", "2027-07-04 22:00", False, "Night is blocked by Holidays"),
        ("time_ranges: [Nights], not_during: [Holidays]", "2027-07-06 06:00", False, "Night was blocked by Holidays"),
    ],
)
def test_why(definition: str, time: str, fires: bool, reason: str) -> None:
    verdict = schedule(definition).why(time)
    assert verdict.fires is fires
    assert reason in verdict.reason
