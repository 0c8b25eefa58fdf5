"""New York skips 02:00-03:00 on 2021-03-14 and repeats 01:00-02:00 on 2021-11-07."""

import pickle

import pytest

from schedule_core import parse_duration, time_zone
from tests.calendar.support import NEW_YORK, at, schedule, times

SPRING, AUTUMN = "2021-03-14 00:45", "2021-11-07 00:45"


@pytest.mark.parametrize(
    ("definition", "after", "expected"),
    [
        ("daily: {}, at: '02:30'", SPRING, "03:30EDT 02:30EDT"),
        ("daily: {}, at: ['02:30', '03:15', '03:30']", SPRING, "03:15EDT 03:30EDT 02:30EDT"),
        ("daily: {}, at: '01:30'", AUTUMN, "01:30EDT 01:30EST"),
        ("every: 1d, starts: 2021-01-01 02:30", SPRING, "03:30EDT 02:30EDT"),
        ("cron: '30 2 * * *'", SPRING, "03:30EDT 02:30EDT"),
        ("cron: '30 0-22 * * *'", AUTUMN, "01:30EDT 02:30EST"),
        ("cron: '30 * * * *'", AUTUMN, "01:30EDT 01:30EST 02:30EST"),
        ("quartz: '0 30 * * * ?'", SPRING, "01:30EST 03:30EDT 04:30EDT"),
        ("every: 1h", AUTUMN, "01:00EDT 01:00EST 02:00EST"),
        ("rrule: FREQ=HOURLY, starts: 2021-01-01", AUTUMN, "01:00EDT 02:00EST"),
        ("rrule: FREQ=HOURLY, starts: 2021-01-01", SPRING, "01:00EST 03:00EDT 04:00EDT"),
        ("daily: {}, at: {from: '01:00', to: '02:00', every: 1h}", AUTUMN, "01:00EDT 01:00EST 02:00EST"),
        ("weekly: [sat], at: noon, offset: 1d", SPRING, "12:00EDT"),
        ("weekly: [sat], at: noon, offset: 24h", SPRING, "13:00EDT"),
        ("once: 2021-11-07T01:30:00-05:00", AUTUMN, "01:30EST"),
    ],
)
def test_occurrences(definition: str, after: str, expected: str) -> None:
    assert times(schedule(definition), after, len(expected.split()), "%H:%M%Z") == expected.split()


def test_a_skipped_day_lands_on_the_next_and_fires_once() -> None:
    daily = schedule("daily: {}, at: '09:00'", zone="Pacific/Apia")
    assert times(daily, "2011-12-29", 3, "%d") == ["29", "31", "01"]


@pytest.mark.parametrize(
    ("rule", "zone", "day", "hours"),
    [
        ("daily: {}, duration: 1d", NEW_YORK, "2021-03-14", 23),
        ("daily: {}, duration: 1d", NEW_YORK, "2021-11-07", 25),
        ("daily: {}, duration: 24h", NEW_YORK, "2021-11-07", 24),
        ("daily: {}, duration: 1d", "America/Havana", "2021-03-14", 23),
        ("daily: {}, until: '06:00'", NEW_YORK, "2021-03-14", 5),
        ("daily: {}, until: '01:30'", NEW_YORK, "2021-11-07", 1.5),
        ("daily: {}, at: '02:00', until: '03:00'", NEW_YORK, "2021-03-14", 1),
        ("daily: {}, at: '02:30', until: '05:00'", NEW_YORK, "2021-03-14", 1.5),
        ("daily: {}, at: '03:10', until: '02:30'", NEW_YORK, "2021-03-14", 23 + 1 / 3),
    ],
)
def test_window_lengths(rule: str, zone: str, day: str, hours: float) -> None:
    windows = schedule("time_ranges: [T]", f"T: {{ranges: {{R: {{{rule}}}}}}}", zone)
    assert windows.window_length(windows.lanes()[0], at(day, zone) - 1) == pytest.approx(hours * 3600)


def test_a_duration_counts_days_on_the_calendar_and_keeps_fractions() -> None:
    noon = at("2021-03-13 12:00") + 0.25
    assert parse_duration("1d500ms").after(noon, time_zone(NEW_YORK)) == noon + 23 * 3600 + 0.5


def test_a_zone_survives_pickling() -> None:
    assert pickle.loads(pickle.dumps(time_zone(NEW_YORK))) is time_zone("america/new york")
