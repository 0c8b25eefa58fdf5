"""Time ranges, timetables and constraints. 2027-01-01 is a Friday and a holiday."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from schedule_core import DefinitionError, Lane, Timetables
from tests.calendar.support import TIMETABLES, at, edges, schedule, times

MORE = f"""{TIMETABLES}
Office: {{ranges: {{Open: {{weekly: [mon-fri], at: "09:00", until: "17:00"}}}}}}
Freeze: {{ranges: {{January: {{once: 2027-01-02, until: 2027-02-02 12:00}}}}}}
Closed: {{ranges: {{Rebuilding: {{once: 2026-06-01, duration: 600d}}}}}}
Since: {{ranges: {{Always: {{daily: {{}}, starts: 2026-01-01, duration: 1d}}}}}}
Ticks: {{ranges: {{Tick: {{every: 1m, duration: 10s, ends: 2029-12-31}}}}}}
Far: {{ranges: {{Day: {{quartz: 0 0 0 1 1 ? 2150, duration: 1d}}}}}}
"""


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("daily: {}, at: '09:00', only_during: [Business Days]", ["2027-01-01 09:00", "2027-01-04 09:00"]),
        ("weekly: [fri], at: '09:00', not_during: [Holidays]", ["2027-01-08 09:00", "2027-01-15 09:00"]),
        ("weekly: [fri], not_during: [{timetable: Holidays, range: Labor Day}], at: noon", ["2027-01-01 12:00"]),
        ("daily: {}, at: noon, only_during: [Business Days], not_during: [Holidays]", ["2027-01-04 12:00"]),
        ("daily: {}, at: ['09:00', '17:00'], only_during: [Office]", ["2027-01-01 09:00", "2027-01-04 09:00"]),
        ("daily: {}, at: '23:00', only_during: [Office, Nights]", ["2027-01-01 23:00"]),
        ("weekly: [fri], offset: 1d, only_during: [Freeze]", ["2027-01-02 00:00"]),
        ("every: 1s, starts: 2027-01-02, not_during: [Freeze]", ["2027-02-02 12:00"]),
        ("every: 1m, not_during: [Ticks]", ["2030-01-01 00:00"]),
        ("daily: {}, only_during: [Far]", ["2150-01-01 00:00"]),
        (
            "monthly: {day: 1}, at: '09:00', only_during: [Office], not_during: [Holidays], if_blocked: next_day",
            ["2027-01-04 09:00", "2027-02-01 09:00"],
        ),
        (
            "monthly: {day: 3}, at: '09:00', only_during: [Office], if_blocked: previous_day",
            ["2027-01-01 09:00", "2027-02-03 09:00"],
        ),
        (
            "weekly: [wed], at: '08:00', not_during: [Freeze], if_blocked: next_day",
            ["2027-02-03 08:00", "2027-02-10 08:00"],
        ),
        ("once: 2026-12-31 23:00, only_during: [Freeze], if_blocked: next_day", ["2027-01-02 23:00"]),
        (
            "yearly: {every: 4, month: jul, day: 1}, starts: 2026-01-01, not_during: [Closed], if_blocked: next_day",
            ["2030-07-01 00:00"],
        ),
    ],
)
def test_constraints(definition: str, expected: list[str]) -> None:
    assert times(schedule(definition, MORE), "2027-01-01", len(expected)) == expected


def test_a_schedule_that_is_blocked_from_now_on_has_no_more_events() -> None:
    assert times(schedule("every: 1s, not_during: [Since]", MORE), "2027-01-01", 1) == []


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("time_ranges: [Nights]", ["01-02 06:00 End", "01-02 22:00 Start", "01-03 06:00 End"]),
        ("time_ranges: {of: [Nights], events: [start]}", ["01-02 22:00 Start", "01-03 22:00 Start"]),
        ("time_ranges: [Nights], only_during: [Business Days]", ["01-02 06:00 End", "01-04 22:00 Start"]),
        ("time_ranges: [Nights], not_during: [Holidays]", ["01-02 22:00 Start"]),
        ("time_ranges: {of: [Nights], events: [end]}, only_during: [Business Days]", ["01-04 06:00 End"]),
        ("time_ranges: [Nights], starts: 2027-01-03", ["01-03 22:00 Start"]),
        ("time_ranges: {of: [Nights], events: [end]}, starts: 2027-01-03", ["01-03 06:00 End"]),
        ("time_ranges: [Nights], offset: -15m", ["01-02 05:45 End", "01-02 21:45 Start"]),
    ],
)
def test_a_window_is_judged_once(keys: str, expected: list[str]) -> None:
    assert edges(schedule(keys), "2027-01-02", len(expected)) == [f"{edge} Night" for edge in expected]


def test_windows_that_touch_or_overlap_stay_apart_and_ends_come_first() -> None:
    timetable = """
    T:
      ranges:
        B: {daily: {}, at: "10:00", duration: 1d, starts: 2027-01-02}
        A: {daily: {}, at: "10:00", duration: 30h, starts: 2027-01-02, ends: 2027-01-03}
    """
    assert edges(schedule("time_ranges: [T]", timetable), "2027-01-02", 6) == [
        *("01-02 10:00 Start A", "01-02 10:00 Start B"),
        *("01-03 10:00 End B", "01-03 10:00 Start A", "01-03 10:00 Start B", "01-03 16:00 End A"),
    ]


def test_a_range_has_its_own_zone_and_constraints_and_moves_whole() -> None:
    timetable = f"""{MORE}
Customers:
  time_zone: Europe/Berlin
  ranges:
    A: {{monthly: {{day: 30}}, at: "20:00", until: "23:00", not_during: [Freeze], if_blocked: next_day}}
"""
    following = schedule("time_ranges: [Customers], time_zone: UTC", timetable)
    assert edges(following, "2027-01-01", 2) == ["02-02 19:00 Start A", "02-02 22:00 End A"]


def test_a_range_may_have_several_rules_and_the_longer_twin_stays() -> None:
    timetable = "T: {ranges: {R: [{daily: {}, at: noon, duration: 1h}, {once: 2027-01-01 12:00, duration: 2h}]}}"
    assert edges(schedule("time_ranges: [T]", timetable), "2027-01-01", 4) == [
        *("01-01 12:00 Start R", "01-01 14:00 End R", "01-02 12:00 Start R", "01-02 13:00 End R")
    ]


@pytest.mark.parametrize(
    ("source", "day", "names"),
    [
        ("{country: US}", "2027-07-05", ["Independence Day (observed)"]),
        ("{country: NO}", "2027-05-17", ["Constitution Day", "Pentecost Monday"]),
        ("{country: germany, subdivision: by}", "2027-01-06", ["Epiphany"]),
        ("{country: DE}", "2027-01-06", []),
        ("{market: NYSE}", "2027-03-26", ["Good Friday"]),
    ],
)
def test_holidays(source: str, day: str, names: list[str], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LANGUAGE", "uk")
    timetables = schedule("daily: {}", f"H: {{holidays: {source}}}").timetables
    assert timetables.ranges_at(["H"], at(f"{day} 23:59")) == names


@pytest.fixture
def timetables() -> Timetables:
    return schedule("daily: {}", MORE).timetables


def test_checking_a_time_against_ranges(timetables: Timetables) -> None:
    assert timetables.ranges_at(["Holidays", "Nights"], at("2027-01-01 05:00")) == ["New Year's Day", "Night"]
    assert timetables.ranges_at([{"timetable": "Nights", "range": "Night"}], at("2027-01-01 06:00")) == []
    with pytest.raises(DefinitionError, match="Did you mean 'Nights'"):
        timetables.check_refs(["Nihgts"])


def test_waiting_for_the_next_business_day(timetables: Timetables) -> None:
    assert timetables.first_passing(at("2027-01-01 10:00"), ["Business Days"], ["Holidays"]) == at("2027-01-04")
    assert timetables.first_passing(at("2027-01-04") + 0.5, ["Business Days"], None) == at("2027-01-04") + 0.5
    assert timetables.first_passing(at("2027-01-04"), ["Freeze"], ["Freeze"]) is None


def test_windows_over_a_stretch(timetables: Timetables) -> None:
    assert list(timetables.windows("Nights", at("2027-01-01 05:00"), at("2027-01-02 22:00"))) == [
        ("Night", at("2026-12-31 22:00"), at("2027-01-01 06:00")),
        ("Night", at("2027-01-01 22:00"), at("2027-01-02 06:00")),
    ]


def test_threads_share_timetables(timetables: Timetables) -> None:
    days = range(at("2027-01-01 12:00"), at("2032-01-01"), 5 * 86400)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda day: timetables.first_passing(day, ["Office"], ["Holidays"]), days))
    fresh = schedule("daily: {}", MORE).timetables
    assert found == [fresh.first_passing(day, ["Office"], ["Holidays"]) for day in days]


def rarely(month):
    """Odd minutes are blocked, each by a stretch of its own, but for one hour a year."""
    rare = f"{{yearly: {{month: {month}, day: 2}}, duration: 1h}}"
    return f"T: {{ranges: {{Even: {{every: 2m, duration: 30s}}, Rare: {rare}}}}}"


@pytest.mark.parametrize("month", ["jan", "dec"])
def test_a_gap_too_dense_to_search_is_refused_by_its_limit_and_not_as_never_firing(month):
    with pytest.raises(DefinitionError, match="limit of 50,000 blocked stretches") as caught:
        schedule("every: 2m, offset: 1m, ends: 2040-01-01, only_during: [T]", rarely(month))
    assert "never" not in str(caught.value)


def test_such_a_gap_before_the_last_date_involved_is_refused_when_it_is_met():
    later = "Later: {ranges: {Day: {daily: {}, duration: 1d, starts: 2040-01-01}}}"
    ending = schedule("every: 2m, offset: 1m, only_during: [T, Later]", f"{rarely('jan')}\n{later}")
    assert times(ending, "2027-11-20", 1) == ["2028-01-02 00:01"]
    with pytest.raises(DefinitionError, match=r"from 2027-02-01 to 2027-04-\d\d, where the search reached its limit"):
        times(ending, "2027-02-01", 1)


def test_rules_that_drift_into_step_are_searched_until_they_do():
    drifting = schedule("every: 20001s, only_during: [T]", "T: {ranges: {A: {every: 10000s, duration: 1s}}}")
    assert next(drifting.events(0)).time.timestamp() == 20_001 * 10_000


@pytest.mark.parametrize("seed", range(40))
def test_leaping_over_a_blocked_cycle_skips_nothing(seed):
    chance = random.Random(seed)
    step, rules = chance.choice([2, 3, 4, 6, 12]), []
    for _ in range(3):
        starts = chance.randrange(1500)
        rules.append(
            (chance.choice([1, 2, 3, 4, 6]), chance.choice([1, 1, 2, 50]), starts, chance.randrange(starts, 3599))
        )
    ranges = ", ".join(
        f"R{n}: {{every: {every}s, duration: {length}s, starts: 2027-01-01 00:{lo // 60:02}:{lo % 60:02}, "
        f"ends: 2027-01-01 00:{hi // 60:02}:{hi % 60:02}}}"
        for n, (every, length, lo, hi) in enumerate(rules)
    )
    blocked = {t + n for every, length, lo, hi in rules for t in range(lo, hi + 1, every) for n in range(length)}
    wanted, origin = [t for t in range(0, 4000, step) if t not in blocked], at("2027-01-01")
    events = schedule(f"every: {step}s, not_during: [T]", f"T: {{ranges: {{{ranges}}}}}").events(origin - 1)
    assert [event.time.timestamp() - origin for event in islice(events, len(wanted))] == wanted


def windows_of(rules, events="[start, end]"):
    return schedule(f"time_ranges: {{of: [T], events: {events}}}", f"T: {{ranges: {{R: [{', '.join(rules)}]}}}}")


@pytest.mark.parametrize("order", [1, -1])
def test_the_longer_window_stays_at_each_start_that_two_rules_share(order):
    rules = ["{cron: '15 22,23 * * *', until: '00:00'}", "{cron: '15 22,23 * * *', duration: 1h}"][::order]
    ends = ["01-05 00:00 End R", "01-05 00:15 End R"]
    assert edges(windows_of(rules), "2027-01-04 12:00", 4) == ["01-04 22:15 Start R", "01-04 23:15 Start R", *ends]
    assert edges(windows_of(rules, "end"), "2027-01-04 12:00", 2) == ends


@pytest.mark.parametrize("seed", range(40))
def test_a_range_of_several_rules_has_the_longest_of_their_windows_at_each_start(seed):
    pick = random.Random(seed).choice
    starts = ("cron: '0 * * * *'", "cron: '0 */2 * * *'", "cron: '0 0-3,22,23 * * *'", "every: 1h", "daily: {}")
    lengths = ("duration: 1h", "duration: 24h", "duration: 1d", "duration: 5h", "until: '00:00'", "until: '03:00'")
    rules = [f"{{{pick(starts)}, {pick(lengths)}}}" for _ in range(pick((2, 3)))]
    after = at(pick(("2027-03-12", "2027-11-05")))
    until, lane, longest = after + 4 * 86400, Lane("T", "R"), {}
    for rule in rules:
        for _, start, end in windows_of([rule]).occurrences(lane, after - 2 * 86400, until):
            longest[start] = max(end, longest.get(start, end))
    found = [(start, end) for _, start, end in windows_of(rules).occurrences(lane, after, until)]
    assert found == sorted(window for window in longest.items() if window[0] > after), rules
    ends = [it.time for it in windows_of(rules, "end").occurrences(lane, after, until)]
    assert ends == sorted({end for end in longest.values() if after < end <= until}), rules
