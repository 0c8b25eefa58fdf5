"""The main job, on a moved clock, in both modes."""

import base64
from pathlib import Path

import pytest

from tidebell_contracts import topics
from tidebell_runtime.log import Message

MAIN_JOB = Path(__file__).parents[2] / "examples/maintenance.yaml"
A, B = "Exchange Servers - Customer A", "Web Farm - Customer B"


def job(ranges, work="{do: log, with: {message: patching}}"):
    return f"""
    resource_groups:
      A: {{computers: [a1, shared]}}
      B: {{computers: [b1, shared]}}
    timetables:
      Periods: {{ranges: {ranges}}}
    schedules:
      Maintenance: {{time_ranges: {{of: [Periods]}}}}
    workflows:
      Maintain:
        triggers: [{{schedule: Maintenance, event_type: start}}]
        steps:
          - {{id: find, do: find_computers, with: {{resource: "${{{{ event.time_range_name }}}}"}}}}
          - {{id: enter, do: set_maintenance_mode, with: {{computers: "${{{{ steps.find.computers }}}}"}}}}
          - {work}
          - id: wait
            do: wait_for_scheduled_event
            with: {{schedule_name: Maintenance, event_type: end, time_range_name: "${{{{ event.time_range_name }}}}"}}
          - {{id: leave, do: clear_maintenance_mode, with: {{computers: "${{{{ steps.find.computers }}}}"}}}}
    """


OVERLAPPING = "{A: {daily: {}, at: '01:00', until: '03:00'}, B: {daily: {}, at: '02:00', until: '04:00'}}"


def ends(system):
    return [(item["range"], item["state"], (item["ended_at"] or "")[11:16]) for item in system.items()]


def test_it_runs_as_written(system):
    assert system.cli("apply", MAIN_JOB).exit_code == 0
    system.advance("2027-01-09T04:00:00Z")
    assert system.holds() == ["web-b-01", "web-b-02", "web-b-03"]
    assert system.item()["waits_for"] == [f"the end of its window, Server Maintenance: {B}"]
    assert system.item()["attributes"] == {"TriggeringEventTimeRange": B}

    system.advance("2027-01-30T03:00:00Z")
    assert system.holds() == ["exch-a-01", "exch-a-02"]

    system.advance("2027-01-31T00:00:00Z")
    assert system.holds() == []
    assert [(i["range"], i["state"], i["started_at"], i["ended_at"]) for i in system.items()] == [
        (B, "completed", "2027-01-09T04:00:00Z", "2027-01-09T06:30:00Z"),
        (B, "completed", "2027-01-16T04:00:00Z", "2027-01-16T06:30:00Z"),
        (B, "completed", "2027-01-23T04:00:00Z", "2027-01-23T06:30:00Z"),
        (A, "completed", "2027-01-30T03:00:00Z", "2027-01-30T07:00:00Z"),
        (B, "completed", "2027-01-30T04:00:00Z", "2027-01-30T06:30:00Z"),
    ]
    assert system.path() == ["find", "enter", "wait", "leave"]


def test_overlapping_windows_are_each_woken_by_their_own_end(system):
    system.apply(job(OVERLAPPING))
    system.advance("03:30")
    assert system.holds() == ["b1", "shared"]
    system.advance("05:00")
    assert ends(system) == [("A", "completed", "03:00"), ("B", "completed", "04:00")]
    assert system.holds() == []


def test_overlapping_windows_of_one_range_are_each_woken_by_their_own_end(system):
    system.apply(job("{A: {daily: {}, at: ['01:00', '02:00'], duration: 90m}}"))
    system.advance("05:00")
    assert ends(system) == [("A", "completed", "02:30"), ("A", "completed", "03:30")]


def test_work_that_overruns_its_window_completes(system):
    system.apply(job("{A: {daily: {}, at: '01:00', duration: 1h}}", "{do: pause, with: {for: 90m}}"))
    system.advance("05:00")
    assert ends(system) == [("A", "completed", "02:30")]
    assert system.outputs("wait")["time"] == "2027-01-04T02:00:00Z"


def test_windows_that_touch_leave_no_gap_in_maintenance_mode(system):
    system.apply(job("{A: {daily: {}, at: ['01:00', '02:00'], duration: 1h}}"))
    system.advance("02:00")
    assert system.states() == ["completed", "waiting"]
    assert system.holds() == ["a1", "shared"]
    system.advance("04:00")
    assert ends(system) == [("A", "completed", "02:00"), ("A", "completed", "03:00")]


@pytest.mark.parametrize("service", ["schedules", "matcher", "work-items"])
def test_a_service_that_is_away_at_the_end_of_a_window_catches_up(system, service):
    system.apply(job(OVERLAPPING))
    system.advance("02:30")
    system.stop(service)
    system.advance("05:00")
    system.start(service)
    system.settle()
    assert ends(system) == [("A", "completed", "05:00"), ("B", "completed", "05:00")]


def test_every_message_delivered_twice_changes_nothing(system):
    system.apply(job(OVERLAPPING))
    system.advance("03:30")
    system.post("schedules/run-now", schedule="Maintenance", range="A")
    system.post(f"work-items/{system.item()['id']}/cancel")
    system.post(f"work-items/{system.item()['id']}/retry")
    system.post("windows/extend", schedule="Maintenance", range="B", by="10m")
    histories = [system.messages(topic) for topic in sorted(topics.HISTORIES)]
    seen = system.items(), system.holds(), list(system.client.pages("events"))

    log = system.runtime.log
    for topic in (topics.DEFINITIONS, topics.SCHEDULE_COMMANDS, topics.EVENTS, topics.WORK_ITEM_COMMANDS):
        log.publish([Message(topic, record.key, record.value) for record in log.read(topic, {})])
    system.settle()

    assert [system.messages(topic) for topic in sorted(topics.HISTORIES)] == histories
    assert (system.items(), system.holds(), list(system.client.pages("events"))) == seen
    assert system.client.get("status")["version"] == 1
    system.advance("06:00")
    assert ends(system) == [("A", "completed", "03:00"), ("B", "completed", "04:10"), ("A", "completed", "05:30")]


@pytest.mark.parametrize(
    "topic", [topics.EVENTS, topics.SCHEDULE_COMMANDS, topics.WORK_ITEM_COMMANDS, topics.DEFINITIONS]
)
def test_unreadable_records_go_to_the_dead_letters_and_the_next_is_served(system, topic):
    bad = [
        "{not json",
        "[]",
        '{"specversion": "1.0", "id": "1", "source": "x"}',
        '{"specversion": "1.0", "id": "2", "source": "x", "type": "Scheduler.Event", "data": {}}',
    ]
    system.runtime.log.publish([Message(topic, "key", value.encode()) for value in bad])
    system.apply(job(OVERLAPPING))
    system.post("schedules/run-now", schedule="Maintenance", range="A")

    assert system.states() == ["waiting"]
    letters = [message["data"] for message in system.messages(topics.DEAD_LETTERS)]
    assert [(it["topic"], base64.b64decode(it["value"]).decode()) for it in letters] == [(topic, it) for it in bad]
    assert letters[0]["reason"].startswith("not JSON")
    assert "type: Field required" in letters[2]["reason"]
