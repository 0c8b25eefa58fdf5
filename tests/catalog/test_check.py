"""`check`, `next` and `why`: mistakes are refused with file, line, cause and the nearest right name."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.work import ONE_WINDOW, workflow
from tidebell.cli import main

MAIN_JOB = (Path(__file__).parents[2] / "examples/maintenance.yaml").read_text()


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*words, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return CliRunner(catch_exceptions=False).invoke(main, words)

    return invoke


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("workflows:", "workflow:", "unknown key 'workflow'. Did you mean 'workflows'?"),
        ("America/New_York", "America/NewYork", "'America/New_York'"),
        ("of: [Maintenance Periods]", "of: [Maintenance Period]", "Did you mean 'Maintenance Periods'?"),
        ("type: Scheduler.Event", "type: Scheduler.event", "Did you mean 'Scheduler.Event'?"),
        ("{schedule_name: Server M", "{schedule: Server M", "Did you mean 'schedule_name'?"),
        ("{schedule_name: Server M", "{schedule_name: Servers M", "Did you mean 'Server Maintenance'?"),
        ("event_type: Start of Time Range", "event_type: Start of Range", "Did you mean 'Start of Time Range'?"),
        ("event_type: Start of Time Range", "event_type: Recurring", "raises no Recurring"),
        ("event_type: Start of Time Range", "event_type: {equal: start}", "Did you mean 'equals'?"),
        ("event_type: Start of Time Range", "time_range_name: {matches: '('}", "not an RE2 pattern"),
        ("named_event: Start of Server", "named_event: Start Server", "Did you mean 'Start of Server Maintenance'?"),
        ("named_event: Start of Server Maintenance", "schedule: Server Maintenance", "raises both starts and ends"),
        ("display_name:", "displayname:", "Did you mean 'display_name'?"),
        ("type: string", "type: words", "'string'"),
        ("event.time_range_name", "event.time_range", "Did you mean 'time_range_"),
        ("event.time_range_name", "steps.find", "steps has no value here"),
        ("[Scheduled Server Maintenance]", "[Scheduled Maintenance]", "Did you mean 'Scheduled Server Maintenance'?"),
        ("[Scheduled Server Maintenance]", "[{schedul: Server Maintenance}]", "Did you mean 'schedule'?"),
        ("do: find_computers", "do: find_computer", "Did you mean 'find_computers'?"),
        ("resource: $", "resources: $", "Did you mean 'resource'?"),
        (
            "resource: ${{ attributes.TriggeringEventTimeRange }}",
            "resource: Web Farm - Customer",
            "'Web Farm - Customer B'",
        ),
        ("attributes.TriggeringEventTimeRange", "attributes.TriggeringTimeRange", "'TriggeringEventTimeRange'"),
        ("attributes.Trig", "attribute.Trig", "Did you mean 'attributes'?"),
        ("steps.find.computers }}", "steps.fnd.computers }}", "Did you mean 'find'?"),
        ("steps.find.computers }}", "steps.find.computer }}", "Did you mean 'computers'?"),
        ("steps.find.computers }}", "steps.find.computers }", "has no }}"),
        ("steps.find.computers }}", "steps.find.computers + }}", "is not an expression"),
        ("steps.find.computers }}", "item }}", "item has no value here"),
        ("steps.find.computers }}", "secrets.KEY }}", "a secret can only be"),
        ("- id: enter", "- id: find", "already in use"),
        ("- id: leave", "- on_error: wiat", "Did you mean 'wait'?"),
        ("- id: leave", "- next: [{to: wiat}]", "Did you mean 'wait'?"),
        ("- id: leave", "- timeout: 30", "30"),
        ("- id: leave", "- retry: {attempt: 3}", "Did you mean 'attempts'?"),
        ("- id: leave", "- start_only: {not_during: [Freeze]}", "there is no timetable 'Freeze'"),
        ("- id: leave", "- concurrency: 2", "goes with for_each"),
        ("event_type: End of Time Range", "event_type: One Time", "raises no One Time"),
        ("time_range_name: ${{ attributes.TriggeringEventTimeRange }}", "time_range_name: C", "has no time range 'C'"),
        ("[exch-a-01, exch-a-02]}", "[], groups: [Exchange Servers - Customer A]}", "contains itself"),
    ],
)
def test_mistakes(run, right, wrong, cause):
    result = run("check", "job.yaml", job=MAIN_JOB.replace(right, wrong, 1))
    line = MAIN_JOB[: MAIN_JOB.index(right)].count("\n") + 1
    assert result.exit_code == 2
    assert result.stderr.startswith(f"error: job.yaml:{line}: ")
    assert cause in result.stderr


def test_a_file_as_windows_saves_it(run):
    clean = run("next", "job.yaml", "Server Maintenance", "--after", "2027-01-01", job=MAIN_JOB)
    saved = "\ufeff" + MAIN_JOB.replace("\n", "\r\n").replace('"22:00"', "10 PM").replace("friday", "FRI")
    assert run("next", "job.yaml", "Server Maintenance", "--after", "2027-01-01", job=saved).stdout == clean.stdout
    assert "save it as UTF-8" in run("check", "job.yaml", job=MAIN_JOB.encode("utf-16")).stderr


def test_a_folder_is_read_as_one(run):
    calendar, workflows = MAIN_JOB.split("named_events:")
    assert run("check", ".", a=calendar, b="named_events:" + workflows).exit_code == 0
    assert "is already defined at a.yaml:" in run("check", ".", c="schedules: {Server Maintenance: {every: 1h}}").stderr
    assert (
        "c.yaml:1: schedules.S: gives local times"
        in run("check", ".", c="schedules: {S: {daily: {}, at: '09:00'}}").stderr
    )


@pytest.mark.parametrize(
    ("step", "local"),
    [
        ("{do: pause, with: {until: '09:00'}}", True),
        ("{do: pause, with: {until: 2027-01-04 09:00}}", True),
        ("{do: pause, with: {until: 2027-01-04T09:00:00+01:00}}", False),
        ("{do: pause, with: {until: 2027-01-04 09:00 UTC}}", False),
        ("{do: check_time, with: {time: now, ranges: [Maintenance Periods]}}", False),
    ],
)
def test_only_a_step_with_a_local_time_needs_a_zone_in_its_file(run, step, local):
    result = run("check", ".", a=MAIN_JOB, b=f"workflows: {{W: {{steps: [{step}]}}}}")
    assert (result.exit_code != 0, "gives local times" in result.stderr) == (local, local)


def test_a_workflow_that_nothing_can_reach_is_pointed_out(run):
    result = run("check", "job.yaml", job=MAIN_JOB.replace("    time_ranges:", "    enabled: false\n    time_ranges:"))
    assert (result.exit_code, "no active schedule can reach" in result.stdout) == (0, True)


NIGHTLY = """
time_zone: America/New_York
timetables: {National Holidays: {holidays: {country: US}}}
schedules:
  Nightly: {daily: {}, at: 02:30}
  Report: {weekly: {days: [weekday]}, at: 09:00, not_during: [National Holidays]}
"""


def test_next_shows_local_time_utc_the_rule_and_its_quartz_form(run):
    words = ("next", "job.yaml", "Nightly", "--after", "2027-03-13", "--count", "2")
    text = run(*words, job=NIGHTLY).stdout
    assert "Quartz: 0 30 2 " in text
    assert "Sun 2027-03-14 03:30:00 EDT  2027-03-14T07:30:00Z  Recurring" in text
    assert [json.loads(line)["time"] for line in run(*words, "--json").stdout.splitlines()] == [
        "2027-03-13T07:30:00Z",
        "2027-03-14T07:30:00Z",
    ]


def test_why(run):
    assert (
        "blocked by National Holidays: Independence Day"
        in run("why", "job.yaml", "Report", "2027-07-05 09:00", job=NIGHTLY).stdout
    )
    assert "does not exist that day, moved to 03:30" in run("why", "job.yaml", "Nightly", "2027-03-14 02:30").stdout
    assert json.loads(run("why", "job.yaml", "Report", "2027-07-06 09:00", "--json").stdout)["fires"] is True
    assert run("why", "job.yaml", "Report", "03/04/2027").exit_code == 2
    assert "Did you mean 'Report'?" in run("why", "job.yaml", "report", "2027-07-06").stderr


def with_steps(steps):
    return workflow(f"steps: [{steps}]", beside=ONE_WINDOW)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("{do: wait_for_event, with: {type: Scheduler.Evnt}}", "Did you mean 'Scheduler.Event'?"),
        (
            "{do: wait_for_event, with: {type: Scheduler.Event, all: {schedule_name: S, event_type: one time}}}",
            "raises no",
        ),
        ("{id: w, do: wait_for_scheduled_event, with: {schedule_name: S}}, {if: steps.w.manul, do: end}", "'manual'?"),
        ("{if: \"steps['nope'].x\", do: end}", "there is no step 'nope'"),
        ("{for_each: [a], steps: [{id: s, do: end}]}, {if: has(steps.s), do: end}", "within a for_each"),
        ("{do: end, if: '${{ true }} && ${{ true }}'}", "within one ${{ }}"),
        ("{do: end, if: \"event.a.replace('x', event.a) == ''\"}", "must be written out"),
    ],
)
def test_steps_that_could_only_fail_or_hang(run, steps, cause):
    result = run("check", "job.yaml", job=with_steps(steps))
    assert (result.exit_code, cause in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "steps",
    [
        "{id: fail, do: end, with: {status: failed, message: x}}",
        "{do: check_time, with: {time: now, ranges: [T]}}",
        "{do: log, with: {message: \"${{ event.hosts.join(', ') }}\"}}",
    ],
)
def test_steps_as_people_write_them(run, steps):
    assert run("check", "job.yaml", job=with_steps(steps)).exit_code == 0
