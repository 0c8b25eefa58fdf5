"""Occurrences that were missed, and work that would start too late."""

import pytest

from tests.support.work import ONE_WINDOW, workflow
from tidebell_catalog.normalize import normalize
from tidebell_catalog.plans import plan_apply
from tidebell_console.changes.applying import apply

PAUSE = "steps: [{do: pause, with: {for: 1m}}]\n"
WINDOWS = "timetables: {T: {ranges: {A: {every: 1h, duration: 30m}, B: {daily: {}, at: '00:30', duration: 5h}}}}\n"


def missed(system):
    return [
        (e["data"]["count"], e["data"]["first"][11:19], e["data"]["last"][11:19])
        for e in system.events("Scheduler.Missed")
    ]


def test_within_the_grace_nothing_is_missed(system):
    system.apply("schedules: {S: {every: 1h, always_active: true, on_missed: skip}}")
    system.jump("01:01:00")
    system.jump("02:01:01")
    assert (system.raised(), missed(system)) == (["01:00:00 Recurring"], [(1, "02:00:00", "02:00:00")])
    assert system.why("S", "2027-01-04 02:00") == "missed: on_missed is skip"


@pytest.mark.parametrize(
    ("keys", "raised", "lost"),
    [
        ("", [("04:00:00", 4)], [(3, "01:00:00", "03:00:00")]),
        (", always_active: true", [(f"0{hour}:00:00", 1) for hour in (1, 2, 3, 4)], []),
        (", on_missed: all, catch_up_limit: 2", [("03:00:00", 1), ("04:00:00", 1)], [(2, "01:00:00", "02:00:00")]),
        (", on_missed: skip", [], [(4, "01:00:00", "04:00:00")]),
        (", on_missed: skip, grace: 2h", [("03:00:00", 0), ("04:00:00", 0)], [(2, "01:00:00", "02:00:00")]),
    ],
)
def test_each_policy(system, keys, raised, lost):
    system.apply(workflow(PAUSE, on="{schedule: S}", beside=f"schedules: {{S: {{every: 1h{keys}}}}}"))
    system.stop("schedules")
    system.advance("04:30")
    system.start("schedules")
    system.settle()
    assert [(event["time"][11:19], event["data"]["missed"]) for event in system.events()] == raised
    assert missed(system) == lost


def test_a_week_away_from_an_every_second_schedule(system):
    system.apply(
        """
        schedules:
          All: {every: 1s, always_active: true}
          Latest: {every: 1s, always_active: true, on_missed: latest}
        """
    )
    system.jump("7d")
    for name, caught_up in (("All", 1000), ("Latest", 1)):
        events = [event for event in system.events() if event["data"]["schedule_name"] == name]
        [lost] = [e["data"]["count"] for e in system.events("Scheduler.Missed") if e["data"]["schedule_name"] == name]
        assert len({event["id"] for event in events}) == len(events) == caught_up + 61
        assert lost + len(events) == 7 * 86400


def test_caught_up_occurrences_run_one_at_a_time_in_order(system):
    system.apply(
        workflow(PAUSE + "overlap: skip", on="{schedule: S}", beside="schedules: {S: {every: 1h, on_missed: all}}")
    )
    system.jump("03:30")
    assert system.states() == ["waiting", "queued", "queued"]
    system.advance("10m")
    assert [item["started_at"][11:16] for item in system.items()] == ["03:30", "03:31", "03:32"]
    assert [system.item(n)["event"]["time"][11:16] for n in range(3)] == ["01:00", "02:00", "03:00"]


def test_latest_raises_the_windows_that_are_still_open(system):
    system.apply(WINDOWS + "schedules: {S: {time_ranges: {of: [T]}, always_active: true, on_missed: latest}}")
    system.jump("03:10")
    system.advance("03:40")
    assert system.raised() == ["00:30:00 End A", "00:30:00 Start B", "03:00:00 Start A", "03:30:00 End A"]
    assert missed(system) == [(2, "01:00:00", "02:00:00")]


@pytest.mark.parametrize(("late_start", "first"), [("skip", "skipped"), ("run", "waiting")])
def test_work_does_not_start_after_its_window_has_closed(system, late_start, first):
    system.apply(
        workflow(PAUSE + f"late_start: {late_start}", on="{schedule: S, event_type: start}", beside=ONE_WINDOW)
    )
    system.stop("work-items")
    system.advance("02:01:01")
    system.start("work-items")
    system.settle()
    assert system.states() == [first]
    if first == "skipped":
        assert "its window closed at 2027-01-04T02:00:00Z" in system.events("WorkItem.Skipped")[0]["data"]["reason"]
        assert "skipped (its window closed" in system.why("S", "2027-01-04 01:00")
        system.post(f"work-items/{system.item()['id']}/retry")
    system.advance("5m")
    assert system.states() == ["completed"]


def test_work_on_a_windows_end_is_never_too_late(embedded):
    embedded.apply(workflow(PAUSE, on="{schedule: S, event_type: end}", beside=ONE_WINDOW))
    embedded.advance("01:30")
    embedded.jump("09:00")
    assert embedded.states() == ["waiting"]


def test_time_before_an_edit_is_recorded_and_never_caught_up(system):
    system.apply("schedules: {S: {every: 1h, always_active: true}}")
    system.stop("schedules")
    system.advance("02:10")
    apply_while_away(system, {"schedules": {"S": {"every": "30m", "always_active": True}}})
    system.advance("03:10")
    system.start("schedules")
    system.settle()
    assert system.raised() == ["02:30:00 Recurring", "03:00:00 Recurring"]
    assert missed(system) == [(2, "01:00:00", "02:00:00")]


def test_an_edit_to_one_range_leaves_the_others_to_catch_up(embedded):
    def definitions(at):
        ranges = {"A": {"daily": {}, "at": "01:00", "duration": "9h"}, "B": {"daily": {}, "at": at, "duration": "1h"}}
        schedule = {"time_ranges": {"of": ["T"]}, "always_active": True}
        return {"timetables": {"T": {"ranges": ranges}}, "schedules": {"S": schedule}}

    embedded.call(embedded.client.apply, definitions("20:00"))
    embedded.stop("schedules")
    embedded.advance("02:00")
    apply_while_away(embedded, definitions("21:00"))
    embedded.start("schedules")
    embedded.settle()
    assert embedded.raised() == ["01:00:00 Start A"]


def apply_while_away(system, definitions):
    apply(system.runtime, lambda view: plan_apply(view, normalize(definitions)), "apply", "tester", wait=False)


def test_a_clock_set_back_repeats_nothing(embedded):
    embedded.apply("schedules: {S: {every: 1h, always_active: true}}")
    embedded.advance("02:30")
    embedded.jump("00:30")
    embedded.advance("03:30")
    assert embedded.raised() == ["01:00:00 Recurring", "02:00:00 Recurring", "03:00:00 Recurring"]


def test_two_replicas_raise_each_occurrence_once(system):
    system.start("schedules")
    system.start("work-items")
    system.apply(workflow(PAUSE, on="{schedule: S}", beside="schedules: {S: {every: 1h}}"))
    for _ in range(4):
        system.advance("1h")
        for replicas in system.replicas.values():
            replicas.reverse()
    assert (len(system.events()), system.states()) == (4, ["completed"] * 3 + ["waiting"])


@pytest.mark.parametrize(
    ("offset", "times"), [("0s", ["01:00", "02:00"]), ("-30m", ["00:30", "01:30"]), ("2h", ["03:00", "04:00"])]
)
def test_a_gap_too_dense_for_one_search_loses_no_occurrence_at_either_edge(embedded, monkeypatch, offset, times):
    embedded.apply(f"""
timetables:
  T: {{ranges: {{Dense: {{every: 2m, starts: 2027-01-04 01:02, ends: 2027-01-04 01:58, duration: 30s}}}}}}
  W:
    ranges:
      R: {{cron: "*/2 * * * *", starts: 2027-01-04 01:00, ends: 2027-01-04 02:00, duration: 10s, not_during: [T]}}
schedules: {{S: {{time_ranges: {{of: [W], events: [start]}}, offset: {offset}, always_active: true}}}}
""")
    monkeypatch.setattr("schedule_core.constraints.MAX_BLOCKED", 15)
    embedded.advance("05:00")
    assert [event["time"][11:16] for event in embedded.events()] == times
    assert missed(embedded) == []
