"""What the schedule service asks of a schedule."""

from schedule_core import END, NO_RANGE, START, Lane, Occurrence
from tests.calendar.support import TIMETABLES, at, schedule

NIGHT = Lane("Nights", "Night")
CUSTOMERS = """
Freeze: {ranges: {F: {once: 2027-01-10, duration: 1d}}}
Customers:
  ranges:
    A: {daily: {}, at: "01:00", duration: 1h, not_during: [Freeze]}
    B: {daily: {}, at: "02:00", duration: 1h}
"""
A, B = Lane("Customers", "A"), Lane("Customers", "B")


def test_lanes_and_event_types() -> None:
    plain, both = (
        schedule("daily: {}"),
        schedule("time_ranges: [Customers, {timetable: Customers, range: A}]", CUSTOMERS),
    )
    one = schedule("time_ranges: {of: [{timetable: Customers, range: B}], events: [end]}", CUSTOMERS)
    assert (plain.lanes(), both.lanes(), one.lanes()) == ([NO_RANGE], [A, B], [B])
    assert (both.event_types, one.event_types) == ((START, END), (END,))
    assert [list(each.lanes_of("A")) for each in (plain, both, one)] == [[], [A], []]
    assert [each.lanes_of(None) for each in (plain, both, one)] == [[NO_RANGE], [A, B], [B]]


def test_counting_and_the_newest_of_a_dense_rule() -> None:
    dense = schedule("quartz: '* * * * * ?', only_during: [Business Days]")
    after, until = at("2027-01-03 12:00") + 0.5, at("2027-01-10 12:00")
    assert dense.count(NO_RANGE, after, until) == 5 * 86400
    assert dense.last(NO_RANGE, after, until, 2) == [Occurrence(at("2027-01-09") - n) for n in (2, 1)]
    assert dense.last(NO_RANGE, after, after + 60, 2) == []


def test_open_windows_include_their_start_and_not_their_end() -> None:
    start, end = at("2027-01-01 22:00"), at("2027-01-02 06:00")
    for events, time in (("start", start), ("end", end)):
        nights = schedule(f"time_ranges: {{of: [Nights], events: {events}}}")
        found = [nights.open_windows(NIGHT, instant) for instant in (start - 0.5, start, end - 0.5, end)]
        assert found == [[], [Occurrence(time, start, end)], [Occurrence(time, start, end)], []]


def test_window_length_falls_back_on_the_past() -> None:
    timetable = "T: {ranges: {R: [{once: 2020-01-01, duration: 1h}, {once: 2021-01-01, duration: 2h}]}}"
    past = schedule("time_ranges: [T]", timetable)
    assert [past.window_length(Lane("T", "R"), at(day)) for day in ("2019-01-01", "2027-01-01")] == [3600, 7200]
    assert schedule("daily: {}").window_length(NO_RANGE, 0) is None


def test_first_blocked() -> None:
    report = schedule("weekly: [fri], at: '09:00', not_during: [Holidays]")
    new_year = at("2027-01-01 09:00")
    assert report.first_blocked(NO_RANGE, new_year - 1, new_year + 1) == (
        new_year,
        "blocked by Holidays: New Year's Day",
    )
    assert report.first_blocked(NO_RANGE, new_year, at("2027-06-01")) is None
    assert report.first_blocked(NO_RANGE, new_year - 86400, new_year) is None

    moved = schedule("weekly: [fri], at: '09:00', not_during: [Holidays], if_blocked: next_day")
    assert moved.first_blocked(NO_RANGE, new_year - 1, new_year + 1) is None

    customers = schedule("time_ranges: [Customers]", CUSTOMERS)
    assert customers.first_blocked(A, new_year, at("2027-02-01")) == (at("2027-01-10 01:00"), "blocked by Freeze: F")
    assert customers.first_blocked(B, new_year, at("2027-02-01")) is None


def test_only_lanes_whose_timing_may_differ_have_changed() -> None:
    before = schedule("time_ranges: [Customers]", CUSTOMERS)

    def changed(keys: str = "", old: str = "", new: str = "") -> set[Lane]:
        return schedule(f"time_ranges: [Customers], {keys}", CUSTOMERS.replace(old, new)).changed_lanes(before)

    assert changed("description: New, grace: 5m, enabled: no", "B: {", "B: {description: New, ") == set()
    assert changed(old='"02:00"', new='"03:00"') == {B}
    assert changed(old="2027-01-10", new="2027-01-11") == {A}
    assert changed(old="B:", new="C:") == {B, Lane("Customers", "C")}
    assert changed("not_during: [Freeze]") == {A, B}
    assert schedule("daily: {}").changed_lanes(before) == {A, B, NO_RANGE}


def test_a_constraining_timetable_changes_a_plain_schedule() -> None:
    keys = "monthly: {business_day: 1, except: [Holidays]}"
    assert schedule(keys).changed_lanes(schedule(keys, TIMETABLES.replace("US", "FR"))) == {NO_RANGE}
    assert schedule(keys).changed_lanes(schedule(keys, TIMETABLES.replace("22:00", "21:00"))) == set()
