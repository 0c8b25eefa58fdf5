"""`run-now` and `backfill`."""

import json

import pytest

from tests.support.work import ONE_WINDOW, workflow

LOG = "steps: [{do: log, with: {message: hello}}]\n"
WINDOWS = """
timetables: {T: {ranges: {A: {daily: {}, at: '05:00', duration: 2h}, B: {daily: {}, at: '09:00', duration: 1h}}}}
schedules: {S: {time_ranges: {of: [T]}}}
workflows:
  Own:
    triggers: [{schedule: S, event_type: start}]
    steps: [{do: wait_for_scheduled_event, with: {schedule_name: S, event_type: end}}]
  Bystander:
    triggers: [{event: {type: Go}}]
    steps: [{do: wait_for_scheduled_event, with: {schedule_name: S}}]
"""


def test_run_now_raises_a_real_event_and_leaves_the_timetable(system):
    system.apply(workflow(LOG, on="{schedule: S}", beside="schedules: {S: {every: 1h}}"))
    system.advance("10m")
    result = system.cli("run-now", "S", "--wait", "--reason", "trial")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, f"W ({system.item()['id']}) completed")
    system.advance("1h")
    assert [(e["time"][11:16], e["data"]["manual"]) for e in system.events()] == [("00:10", True), ("01:00", False)]
    [answer] = [json.loads(text) for (text,) in system.sql("SELECT answer FROM answers")]
    assert (answer["reason"], bool(answer["actor"])) == ("trial", True)


def test_a_manual_window_has_the_ranges_length_and_wakes_only_its_own(system):
    system.apply(WINDOWS)
    system.emit("Go")
    system.cli("run-now", "S", "--range", "A")
    system.cli("run-now", "S", "--range", "A", "--for", "10m")
    system.advance("03:00")
    assert [item["ended_at"] for item in system.items()] == [None, "2027-01-04T02:00:00Z", "2027-01-04T00:10:00Z"]


def test_with_several_ranges_one_must_be_named(embedded):
    embedded.apply(WINDOWS)
    result = embedded.cli("run-now", "S")
    assert (result.exit_code, embedded.events()) == (2, [])
    assert "name one with --range: 'A', 'B'" in result.stderr
    result = embedded.cli("run-now", "s")
    assert (result.exit_code, "Did you mean 'S'" in result.stderr) == (2, True)


def test_a_trial_starts_one_workflow_alone_a_draft_too_and_reports_its_mistakes(system):
    system.apply(WINDOWS)
    draft = "status: draft\nsteps: [{id: find, do: find_computers, with: {resource: '${{ event.time_range_name }}'}}]"
    system.apply(workflow(draft, name="Draft", on="{schedule: S, event_type: start}"))
    result = system.cli("run-now", "S", "--range", "B", "--workflow", "Draft", "--wait")
    assert result.exit_code == 1
    assert "failed: step find: there is no resource group 'B'" in result.stdout
    system.advance("2h")
    assert [item["workflow"] for item in system.items()] == ["Draft"]


def test_a_disabled_schedule_can_be_run_by_hand(embedded):
    embedded.apply(WINDOWS)
    embedded.post("schedules/disable", schedule="S")
    embedded.post("schedules/run-now", schedule="S", range="B")
    embedded.advance("1h")
    assert embedded.states() == ["completed"]


def test_backfill_says_how_many_repeats_none_and_runs_one_at_a_time(system):
    system.advance("02:30")
    system.apply(
        workflow("steps: [{do: pause, with: {for: 1m}}]", on="{schedule: S}", beside="schedules: {S: {every: 1h}}")
    )
    system.advance("04:30")
    stretch = ("backfill", "S", "--from", "2027-01-04 00:00", "--to", "2027-01-04")
    assert system.cli(*stretch, "--dry-run").stdout == "Would raise 3 occurrences.\n"
    assert len(system.events()) == 2
    assert system.cli(*stretch).stdout == "Raised 3 occurrences of S.\n"
    assert system.states() == ["completed", "completed", "waiting", "queued", "queued"]
    assert system.cli(*stretch).stdout == "Raised 0 occurrences of S.\n"
    system.advance("05:30")
    assert [event["time"][11:13] for event in system.events()] == ["00", "01", "02", "03", "04", "05"]


def test_a_huge_backfill_is_refused(embedded):
    embedded.apply("schedules: {S: {every: 1s}}")
    result = embedded.cli("backfill", "S", "--from", "2020-01-01", "--to", "2027-01-01")
    assert (result.exit_code, "more than 10,000" in result.stderr, embedded.events()) == (1, True, [])


@pytest.mark.parametrize(
    "words",
    [
        ("run-now", "Nope"),
        ("disable", "Nope"),
        ("enable", "Nope"),
        ("window", "skip", "Nope"),
        ("run-now", "S", "--range", "Z"),
        ("run-now", "S", "--workflow", "Z"),
    ],
    ids=" ".join,
)
def test_a_misspelt_name_exits_2(embedded, words):
    embedded.apply(ONE_WINDOW)
    assert embedded.cli(*words).exit_code == 2
