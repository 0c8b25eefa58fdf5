"""No wake-up is lost, and none comes from the wrong event."""

import time

import pytest

from tests.support.system import running_system
from tests.support.work import ONE_WINDOW, workflow
from tidebell_contracts.times import rfc3339
from tidebell_matcher.service import Matching
from tidebell_work_items import batch

NAP = "{do: pause, with: {for: 10m}}"
REPLY = "do: wait_for_event, with: {type: Reply, all: {ticket: '${{ event.ticket }}'}}"


def scheduled(inputs, before="", schedules="{S: {every: 1h}}"):
    steps = f"steps: [{before}{{id: wait, do: wait_for_scheduled_event, with: {inputs}}}]"
    ranges = "{A: {daily: {}, at: ['01:00', '02:00'], duration: 1h}, B: {daily: {}, at: '01:10', duration: 10m}}"
    return workflow(steps, beside=f"timetables: {{T: {{ranges: {ranges}}}}}\nschedules: {schedules}")


def test_a_stale_go_starts_no_work(system):
    system.apply(scheduled("{schedule_name: S}", "{do: pause, with: {for: 90m}}, "))
    system.emit("Go")
    system.advance("5h")
    assert system.outputs("wait")["time"] == "2027-01-04T02:00:00Z"


def test_a_backfilled_event_is_stale_too(embedded):
    embedded.apply(scheduled("{schedule_name: S}"))
    embedded.emit("Go")
    embedded.post("schedules/backfill", schedule="S", **{"from": "2027-01-03", "to": "2027-01-03"})
    assert (len(embedded.events()), embedded.states()) == (24, ["waiting"])


def test_a_start_received_through_a_wait_is_closed_by_its_own_end(system):
    start = (
        "{do: pause, with: {for: 90m}}, {do: wait_for_scheduled_event, with: {schedule_name: S, event_type: start}}, "
    )
    system.apply(scheduled("{schedule_name: S, event_type: end}", start, "{S: {time_ranges: {of: [T]}}}"))
    system.emit("Go")
    system.advance("5h")
    assert system.outputs("wait")["time"] == "2027-01-04T03:00:00Z"


def test_without_a_window_of_its_own_it_takes_the_ranges_next_end(system):
    system.apply(
        scheduled("{schedule_name: S, event_type: end, time_range_name: A}", "", "{S: {time_ranges: {of: [T]}}}")
    )
    system.emit("Go")
    system.advance("5h")
    assert system.outputs("wait")["time"] == "2027-01-04T02:00:00Z"


def test_an_end_that_overtakes_its_start_is_kept(system):
    body = "late_start: run\nsteps: [{do: wait_for_scheduled_event, with: {schedule_name: S, event_type: end}}]"
    system.apply(workflow(body, on="{schedule: S, event_type: start}", beside=ONE_WINDOW))
    system.stop("matcher")
    system.advance("3h")
    for record in reversed(list(system.runtime.log.read("tidebell.events", {}))):
        [command] = Matching(system.runtime.definitions)([record])
        system.runtime.log.publish([command])
        system.settle()
    assert system.states() == ["completed"]


def test_a_one_time_that_is_past_ends_the_wait_at_once(system):
    system.apply(scheduled("{schedule_name: S}", f"{NAP}, ", "{S: {once: 2027-01-04 00:05}}"))
    system.emit("Go")
    system.advance("10m")
    assert (system.states(), system.outputs("wait")["time"]) == (["completed"], "2027-01-04T00:05:00Z")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ({"s": "Nope", "t": "start", "r": "A"}, "there is no schedule 'Nope'"),
        ({"s": "S", "t": "start", "r": "C"}, "'S' has no time range 'C'"),
        ({"s": "S", "t": "Recurring", "r": "A"}, "'S' raises no Recurring"),
        ({"s": "Over", "t": "start", "r": "A"}, "'A' has no more events"),
    ],
)
def test_a_wait_that_nothing_can_satisfy_fails_when_reached(embedded, data, reason):
    inputs = "{schedule_name: '${{ event.s }}', event_type: '${{ event.t }}', time_range_name: '${{ event.r }}'}"
    embedded.apply(
        scheduled(inputs, "", "{S: {time_ranges: {of: [T]}}, Over: {time_ranges: {of: [T]}, ends: 2026-01-01}}")
    )
    embedded.emit("Go", data)
    assert reason in embedded.item()["reason"]


def test_a_reply_that_beats_its_wait_counts_and_one_before_the_start_does_not(system):
    system.apply(workflow(f"steps: [{NAP}, {{id: wait, {REPLY}}}]"))
    system.emit("Reply", {"ticket": 1, "n": "too early"})
    system.emit("Go", {"ticket": 1})
    system.emit("Reply", {"ticket": 2, "n": "another's"})
    system.emit("Reply", {"ticket": 1.0, "n": "in time"})
    system.advance("10m")
    assert system.outputs("wait")["n"] == "in time"


def test_the_senders_clock_does_not_matter(system):
    system.apply(workflow(f"steps: [{{id: wait, {REPLY}}}]"))
    system.emit("Go", {"ticket": 1})
    reply = {
        "specversion": "1.0",
        "id": "r",
        "source": "/x",
        "type": "Reply",
        "time": "2001-01-01T00:00:00Z",
        "data": {"ticket": 1},
    }
    system.call(system.client.emit, [reply])
    assert system.states() == ["completed"]
    assert next(system.client.pages("events"))["woke"] == [system.item()["id"]]


def test_each_event_is_consumed_once_by_each_work_item(system):
    system.apply(workflow(f"steps: [{{id: a, {REPLY}}}, {{id: b, {REPLY}}}]"))
    system.emit("Go", {"ticket": 1})
    system.emit("Go", {"ticket": 1})
    system.emit("Reply", {"ticket": 1, "n": 1})
    assert system.states() == ["waiting"] * 2
    system.emit("Reply", {"ticket": 1, "n": 2})
    assert [(system.outputs("a", n)["n"], system.outputs("b", n)["n"]) for n in (0, 1)] == [(1, 2)] * 2


def test_since_step_counts_from_the_step(embedded):
    embedded.apply(workflow(f"steps: [{NAP}, {{id: wait, {REPLY[:-1]}, since: step}}}}]"))
    embedded.emit("Go", {"ticket": 1})
    embedded.emit("Reply", {"ticket": 1, "n": "before"})
    embedded.advance("10m")
    embedded.emit("Reply", {"ticket": 1, "n": "after"})
    assert embedded.outputs("wait")["n"] == "after"


def test_a_value_from_an_event_is_never_taken_for_an_operator(embedded):
    embedded.apply(workflow(f"steps: [{{id: wait, {REPLY}}}]"))
    embedded.emit("Go", {"ticket": {"exists": True}})
    embedded.emit("Reply", {"ticket": "someone else's"})
    assert embedded.states() == ["waiting"]
    embedded.emit("Reply", {"ticket": {"exists": True}})
    assert embedded.states() == ["completed"]


@pytest.mark.parametrize("away", ["matcher", "work-items"])
def test_a_wait_times_out_unless_its_event_came_in_time_during_an_outage(environment, away):
    # Kafka dates events by the real clock.
    with running_system(environment, start=rfc3339(int(time.time()))) as system:
        system.apply(workflow(f"steps: [{{id: wait, {REPLY}, timeout: 10m}}]"))
        system.emit("Go", {"ticket": 1})
        system.emit("Go", {"ticket": 2})
        system.stop(away)
        system.emit("Reply", {"ticket": 1})
        system.advance("20m")
        system.start(away)
        system.advance("1m")
        assert [it["reason"] for it in system.items()] == [
            None,
            "step wait: timed out waiting for Reply with ticket = 2",
        ]


def test_one_event_wakes_more_work_items_than_fit_a_turn(system, monkeypatch):
    monkeypatch.setattr(batch, "WAKES_AT_ONCE", 100)
    system.apply(workflow(f"steps: [{{{REPLY}}}]"))
    starts = [
        {"specversion": "1.0", "id": str(n), "source": "/tests", "type": "Go", "data": {"ticket": 1}}
        for n in range(700)
    ]
    system.call(system.client.emit, starts)
    system.emit("Reply", {"ticket": 1})
    assert system.states() == ["completed"] * 700


def test_a_wait_and_its_event_on_two_replicas_at_once(system):
    """Each round, one replica takes the start and the other the reply, in either order."""
    system.start("work-items")
    system.apply(workflow(f"steps: [{{do: pause, with: {{for: '${{{{ event.nap }}}}'}}}}, {{{REPLY}}}]"))
    for ticket in range(6):
        system.emit("Go", {"ticket": ticket, "nap": f"{ticket % 2}m"})
        system.replicas["work-items"].reverse()
        system.emit("Reply", {"ticket": ticket})
        system.replicas["work-items"].reverse()
        system.advance("1m")
    assert system.states() == ["completed"] * 6


def test_pauses(system):
    beside = """
    time_zone: Europe/Berlin
    timetables:
      Office: {ranges: {Hours: {weekly: {days: [weekday]}, at: '09:00', until: '17:00'}}}
      Closed: {ranges: {Stocktaking: {once: 2027-01-04, duration: 1d}}}
    """
    body = """
    steps:
      - {id: until, do: pause, with: {until: 2027-01-04 03:00}}
      - {id: past, do: pause, with: {until: '2020-01-01T00:00:00Z'}}
      - {id: check, do: check_time, with: {ranges: [Office, Closed]}}
      - {id: open, do: pause, with: {only_during: [Office], not_during: [Closed]}}
    """
    system.apply(workflow(body, beside=beside))
    system.emit("Go")
    system.advance("2d")
    assert [step["ended_at"][8:16] for step in system.item()["steps"]] == ["04T02:00"] * 3 + ["05T08:00"]
    assert system.outputs("check") == {"in_time_range": True, "time_range_names": ["Stocktaking"]}


def test_a_late_release_loses_no_wake_up(embedded):
    embedded.apply(
        workflow(
            "steps: [{do: wait_for_scheduled_event, with: {schedule_name: '${{ event.s }}'}}]",
            beside="schedules: {O: {once: 2027-01-04 01:00}}",
        )
    )
    embedded.emit("Go", {"s": "O"})
    embedded.stop("schedules")
    embedded.advance("10m")
    embedded.cli("cancel", embedded.items()[0]["id"])
    embedded.advance("10m")
    embedded.emit("Go", {"s": "O"})
    embedded.advance("01:10:00")
    embedded.start("schedules")
    embedded.advance("1d")
    assert embedded.states() == ["cancelled", "completed"]


@pytest.mark.parametrize("how", ["disabled", "missed", "edited"])
def test_a_wait_for_a_one_time_that_passed_ends(embedded, how):
    embedded.apply(
        workflow(
            "steps: [{do: wait_for_scheduled_event, with: {schedule_name: O}}]",
            beside="schedules: {O: {once: 2027-01-04 01:00, on_missed: skip}}",
        )
    )
    embedded.emit("Go")
    if how == "disabled":
        embedded.cli("disable", "O")
        embedded.advance("2h")
        embedded.cli("enable", "O")
    elif how == "missed":
        embedded.jump("2h")
    else:
        embedded.advance("30m")
        embedded.apply("schedules: {O: {once: 2027-01-04 00:20}}", now=True)
    embedded.advance("2d")
    assert embedded.states() == ["completed"]


def test_a_reply_after_the_timeout_does_not_count(embedded):
    embedded.apply(workflow("steps: [{do: wait_for_event, with: {type: Ok}, timeout: 10m}]"))
    embedded.emit("Go")
    embedded.stop("work-items")
    embedded.advance("50m")
    embedded.emit("Ok")
    embedded.start("work-items")
    embedded.settle()
    assert embedded.states() == ["failed"]


def test_a_manual_end_wakes_wait_for_event_in_the_work_item_it_started(embedded):
    wait = "{type: Scheduler.Event, all: {event_type: End of Time Range, window_id: '${{ event.window_id }}'}}"
    embedded.apply(
        workflow(
            f"steps: [{{do: wait_for_event, with: {wait}}}]", on="{schedule: S, event_type: start}", beside=ONE_WINDOW
        )
    )
    embedded.cli("run-now", "S", "--for", "5m")
    embedded.advance("10m")
    assert embedded.states() == ["completed"]


def test_a_stale_go_starts_no_work_through_wait_for_event(embedded):
    wait = "{do: wait_for_event, with: {type: Scheduler.Event, all: {schedule_name: H}}}"
    embedded.apply(
        workflow(f"steps: [{{do: pause, with: {{for: 90m}}}}, {wait}]", beside="schedules: {H: {every: 1h}}")
    )
    embedded.emit("Go")
    embedded.advance("91m")
    assert embedded.states() == ["waiting"]


def test_deleting_a_schedule_spares_a_wait_for_an_end_that_it_owes(embedded):
    wait = "{schedule_name: S, event_type: end, time_range_name: A}"
    embedded.apply(workflow(f"steps: [{{do: wait_for_scheduled_event, with: {wait}}}]", beside=ONE_WINDOW))
    embedded.advance("01:10:00")
    embedded.emit("Go")
    embedded.apply(workflow("steps: [{do: log, with: {message: x}}]"), prune=True)
    embedded.advance("2h")
    assert embedded.raised() == ["01:00:00 Start A", "02:00:00 End A"]
    assert embedded.states() == ["completed"]


def test_a_wait_sees_an_extended_end(embedded):
    embedded.apply(
        workflow(
            "steps: [{do: wait_for_scheduled_event, with: {schedule_name: S, event_type: end}}]",
            beside=ONE_WINDOW.replace("daily: {}, at: '01:00'", "once: 2027-01-04 01:00"),
        )
    )
    embedded.advance("01:30:00")
    embedded.cli("window", "extend", "S", "--by", "2h")
    embedded.advance("02:30:00")
    embedded.emit("Go")
    embedded.advance("3h")
    assert embedded.states() == ["completed"]


def test_a_pause_ends_when_the_freeze_is_lifted(embedded):
    freeze = "timetables: {F: {ranges: {A: {once: 2027-01-01, duration: %s}}}}"
    embedded.apply(workflow("steps: [{do: pause, with: {not_during: [F]}}]", beside=freeze % "25d"))
    embedded.emit("Go")
    embedded.apply(freeze % "4d")
    embedded.advance("5d")
    assert embedded.states() == ["completed"]


def test_a_wait_with_retry_keeps_an_event_between_attempts(embedded):
    embedded.apply(
        workflow(
            "steps: [{do: wait_for_scheduled_event, with: {schedule_name: H},"
            " timeout: 55m, retry: {attempts: 2, delay: 10m}}]",
            beside="schedules: {H: {daily: {}, at: '01:00'}}",
        )
    )
    embedded.emit("Go")
    embedded.advance("3h")
    assert embedded.states() == ["completed"]


def test_a_pause_until_a_time_of_day(embedded):
    embedded.apply(workflow("time_zone: Europe/Berlin\nsteps: [{do: pause, with: {until: '00:30'}}]"))
    embedded.emit("Go")
    assert embedded.item()["waits_for"] == ["the time 2027-01-04T23:30:00Z"]
