"""A window that was opened is closed, and only a person moves its end."""

import pytest

from tests.support.work import workflow
from tidebell.errors import TidebellError

STEPS = """
steps:
  - {do: set_maintenance_mode, with: {computers: [a1]}}
  - {id: wait, do: wait_for_scheduled_event, with: {schedule_name: S, event_type: end}}
"""


def job(window="at: '01:00', duration: 2h", steps=STEPS, events="[start, end]", on="start"):
    beside = f"""
    timetables: {{T: {{ranges: {{A: {{daily: {{}}, {window}}}}}}}}}
    schedules: {{S: {{time_ranges: {{of: [T], events: {events}}}}}}}
    """
    return workflow(steps, on=f"{{schedule: S, event_type: {on}}}", beside=beside)


@pytest.fixture
def opened(system):
    system.apply(job())
    system.advance("02:00")
    assert system.states() == ["waiting"]
    return system


def ended_at(system):
    [item] = system.items()
    return item["state"], item["ended_at"][11:16]


def test_a_start_and_its_end_describe_one_window(opened):
    opened.advance("04:00")
    start, end = (event["data"] for event in opened.events())
    assert start | {"event_type": "End of Time Range", "raised_at": "2027-01-04T03:00:00Z"} == end
    assert (end["timetable_name"], end["time_range_name"]) == ("T", "A")
    assert (end["time_range_start"], end["time_range_end"]) == ("2027-01-04T01:00:00Z", "2027-01-04T03:00:00Z")


@pytest.mark.parametrize("edit", ["at: '01:00', duration: 30m", "at: '01:30', duration: 5h"])
def test_an_edit_in_the_middle_leaves_the_end_as_promised(opened, edit):
    opened.apply(job(edit))
    opened.advance("12:00")
    assert opened.raised() == ["01:00:00 Start A", "03:00:00 End A"]
    assert ended_at(opened) == ("completed", "03:00")


def test_a_retirement_in_the_middle_leaves_the_end_as_promised(opened):
    opened.post("workflows/retire", workflow="W")
    opened.advance("2d")
    assert opened.raised() == ["01:00:00 Start A", "03:00:00 End A"]
    assert ended_at(opened) == ("completed", "03:00")


def test_deleting_everything_in_the_middle_leaves_the_end_as_promised(opened):
    opened.apply("resource_groups: {G: {computers: [x]}}", prune=True)
    opened.restart("schedules")
    opened.restart("work-items")
    opened.advance("2d")
    assert ended_at(opened) == ("completed", "03:00")


@pytest.mark.parametrize("release", ["enable", "delete"])
def test_a_disabled_schedule_holds_its_end(opened, release):
    opened.post("schedules/disable", schedule="S")
    opened.advance("05:00")
    assert (opened.states(), opened.holds()) == (["waiting"], ["a1"])
    if release == "enable":
        opened.post("schedules/enable", schedule="S")
    else:
        opened.apply("resource_groups: {G: {computers: [x]}}", prune=True)
    assert opened.raised() == ["01:00:00 Start A", "03:00:00 End A"]
    assert ended_at(opened) == ("completed", "05:00")


def test_extend_takes_the_work_item_along_and_outlasts_an_apply(opened):
    assert opened.cli("window", "extend", "S", "--by", "1h").exit_code == 0
    opened.apply(job("at: '01:00', duration: 90m"))
    opened.advance("03:30")
    assert opened.client.get("holds")["items"][0]["window_end"] == "2027-01-04T04:00:00Z"
    opened.advance("12:00")
    assert opened.raised() == ["01:00:00 Start A", "04:00:00 End A"]
    assert ended_at(opened) == ("completed", "04:00")


def test_close_ends_it_now_and_only_once(opened):
    assert opened.cli("window", "close", "S", "--range", "A").exit_code == 0
    opened.post("schedules/disable", schedule="S")
    opened.post("schedules/enable", schedule="S")
    opened.advance("12:00")
    assert opened.raised() == ["01:00:00 Start A", "02:00:00 End A"]
    assert ended_at(opened) == ("completed", "02:00")


def test_skip_drops_one_coming_window_and_outlasts_an_apply(system):
    system.apply(job())
    assert system.cli("window", "skip", "S", "--reason", "release day").exit_code == 0
    system.post("windows/skip", schedule="S", start="2027-01-06 01:00")
    system.apply(job("at: '01:00', duration: 1h"))
    system.advance("4d")
    assert [event["time"][8:13] for event in system.events()] == ["05T01", "05T02", "07T01", "07T02"]
    assert "release day" in system.why("S", "2027-01-04 01:00")


def test_commands_on_windows_that_are_not_there_are_refused(embedded):
    embedded.apply(job())
    for path, body, cause in [
        ("windows/close", {}, "no open window"),
        ("windows/skip", {"start": "2027-01-05 01:01"}, "no coming window that starts at"),
        ("windows/skip", {"range": "a"}, "Did you mean 'A'"),
    ]:
        with pytest.raises(TidebellError, match=cause):
            embedded.post(path, schedule="S", **body)


def test_a_window_open_at_activation_raises_no_start_and_its_end_as_usual(system):
    system.advance("02:00")
    system.apply(job())
    system.advance("12:00")
    assert (system.raised(), system.items()) == (["03:00:00 End A"], [])


def test_starts_alone_and_ends_alone(embedded):
    log = "steps: [{do: log, with: {message: hello}}]"
    embedded.apply(job(steps=log, events="[start]"))
    embedded.advance("12:00")
    embedded.apply(job(steps=log, events="[end]", on="end"), now=True)
    embedded.advance("1d")
    assert embedded.raised() == ["01:00:00 Start A", "03:00:00 End A"]
    assert embedded.states() == ["completed"] * 2


def test_at_one_instant_ends_come_before_starts(embedded):
    embedded.apply(job("at: ['01:00', '02:00'], duration: 1h"))
    embedded.advance("02:00")
    kinds = [event["data"]["event_type"][0] for event in embedded.messages("tidebell.events")]
    assert kinds == ["S", "E", "S"]
