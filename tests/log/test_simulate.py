"""`tidebell simulate`, and the helper for users' tests."""

import json
import os
import pty
import re
import runpy
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.log.busy import DEFINITIONS
from tests.support.processes import PROGRAM
from tests.support.work import call, called, workflow
from tidebell import cli
from tidebell.testing import Simulation, assert_sound
from tidebell_catalog.files import read_text

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/simulation"
MONDAY = "2027-01-04T00:00:00Z"


def block(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/simulation.md").read_text(), re.DOTALL)[1]


def simulate(*words):
    return CliRunner(catch_exceptions=False).invoke(cli.main, ["simulate", *map(str, words)])


def simulated(text, outcomes=None):
    return Simulation(read_text(text, "test"), MONDAY, outcomes)


def test_it_gives_the_work_items_that_the_real_system_does(embedded, tmp_path):
    embedded.apply(DEFINITIONS)
    embedded.advance("2027-01-06T02:30:00Z")
    (path := tmp_path / "definitions.yaml").write_text(DEFINITIONS)
    really_called = called()
    result = simulate(path, "--from", MONDAY, "--to", "2027-01-06T02:30:00Z", "--json")
    assert result.stdout == embedded.cli("items", "--json").stdout
    assert [json.loads(line)["state"] for line in result.stdout.splitlines()] == ["completed"] * 4 + [
        "waiting",
        "queued",
    ]
    assert called() == really_called


def test_the_manual_s_command_points_out_what_goes_wrong():
    path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(["sh", "-ec", block("sh")], cwd=ROOT, env={"PATH": path}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    for line in (
        r"Sat 2027-01-09 02:10:00 CET +\w+ +Patch: Customer A +patch\[1\] patch: would run",
        r"endless wait +Tue 2027-01-05 11:00:00 CET .* Change.Approved with ticket = 2",
        r"overrun +Sat 2027-01-09 03:00:00 CET .* Customer A +it was in step patch .* ended at 2027-01-09T02:20:00Z",
        r"skipped +Sat 2027-01-09 03:01:00 CET .* Customer B +its window closed",
        r"3 findings",
    ):
        assert re.search(line, done.stdout), done.stdout


def test_the_examples_for_users_tests_pass(monkeypatch, tmp_path):
    monkeypatch.chdir(EXAMPLES)
    exec(block("python"))
    examples = runpy.run_path("test_patching.py")
    examples["test_a_month_of_patching_fits_the_windows"]()
    examples["test_a_change_waits_for_its_own_approval"]()
    (outcomes := tmp_path / "outcomes.yaml").write_text(block("yaml"))
    with Simulation("patching.yaml", MONDAY, outcomes) as simulation:
        simulation.emit("Change.Requested", {"ticket": 1}).emit("Change.Approved", {"ticket": 1})
        with pytest.raises(AssertionError, match="failed: Change: step tell: connection refused"):
            assert_sound(simulation)
        assert simulation.notes() == ["outcome 1 applied to no step", "outcome 3 applied to no step"]


def test_both_ends_count():
    text = workflow("steps: [{do: log, with: {message: hi}}]", on="{schedule: S}", beside="schedules: {S: {every: 1h}}")
    with simulated(text) as simulation:
        assert [item["started_at"][11:] for item in simulation.run("2h").items()] == [
            "00:00:00Z",
            "01:00:00Z",
            "02:00:00Z",
        ]


def test_outcomes_drive_retries_branches_and_timeouts(tmp_path):
    text = workflow(f"""
    steps:
      - {{id: touch, do: command, with: {{run: [touch, {tmp_path}/ran], env: {{T: "${{{{ secrets.token }}}}"}}}}}}
      - {{id: flaky, {call()}, retry: {{attempts: 3, delay: 1m}}}}
      - {{id: slow, {call()}, timeout: 10m, if: "${{{{ steps.flaky.result == 7 && steps.touch.exit_code == 0 }}}}"}}
    """)
    outcomes = [
        {"step": "flaky", "times": 2, "fails": "no"},
        {"step": "flaky", "outputs": {"result": 7}},
        {"step": "slow", "takes": "1h"},
    ]
    with simulated(text, outcomes) as simulation:
        [item] = simulation.emit("Go").run("1d").items()
        assert (item["reason"], item["ended_at"]) == ("step slow: timed out", "2027-01-04T00:13:00Z")
        assert [step["attempts"] for step in simulation.item(item["id"])["steps"]] == [1, 3, 1]
    assert (called(), list(tmp_path.iterdir())) == ([], [])


def test_inputs_that_would_really_fail_do():
    with simulated(workflow('steps: [{do: command, with: {run: [echo], env: "${{ event.env }}"}}]')) as simulation:
        assert "Bad inputs for command" in simulation.emit("Go", {"env": 3}).items()[0]["reason"]


def test_waiting_for_the_window_s_end_is_no_overrun_and_no_endless_wait():
    with simulated(
        DEFINITIONS.replace("exclusive: [change]", f"finally: [{{id: after, {call()}}}]"),
        [{"step": "after", "takes": "5m"}],
    ) as simulation:
        assert [item["state"] for item in simulation.run("3h30m").items()] == ["completed", "waiting"]
        assert simulation.findings() == []


@pytest.mark.parametrize(
    ("option", "content", "complaint"),
    [
        ("--outcomes", "- {step: patch}\n- {step: pach}", r"file:2: .*Did you mean 'patch'"),
        ("--outcomes", "- {take: 1h}", r"file:1: .*Did you mean 'takes'"),
        ("--outcomes", "step: patch", "list"),
        ("--events", '\n{"id": 1}', "file:2: not a CloudEvent"),
        ("--to", "2020-01-01", "can't go back"),
        ("--to", "soon", "soon"),
        ("--to", "1900-01-01", "1970 to 2999"),
    ],
)
def test_bad_input_is_refused(option, content, complaint, tmp_path):
    (file := tmp_path / "file").write_text(content)
    result = simulate(EXAMPLES / "patching.yaml", "--from", MONDAY, option, content if option == "--to" else file)
    assert result.exit_code == 2
    assert re.search(complaint, result.stderr), result.stderr


def test_too_long_a_stretch_is_refused_at_once():
    result = simulate(ROOT / "examples/quickstart.yaml", "--to", "365d")
    assert (result.exit_code, "more than 200,000 occurrences" in result.stderr) == (2, True)


def test_a_terminal_sees_progress():
    ours, theirs = pty.openpty()
    command = [PROGRAM, "simulate", EXAMPLES / "patching.yaml", "--json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env={"TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", 0) as terminal, suppress(OSError):
            while more := terminal.read(4096):
                shown += more
    assert re.search(rb"simulating.*\d%", shown)


ASKING = """
workflows:
  Ask:
    triggers: [{event: {type: Ask}}]
    steps:
      - {id: tell, do: command, with: {run: [tell]}}
      - {id: hear, do: wait_for_event, timeout: 1h, with: {type: Reply, all: {n: "${{ event.n }}"}}}
"""


def event(kind, n, time):
    return {"specversion": "1.0", "id": f"{kind}{n}", "source": "/t", "type": kind, "data": {"n": n}, "time": time}


@pytest.mark.parametrize("burst", [1, 300, 2000])
def test_an_event_at_the_very_timeout_counts_however_many_come_with_it(burst):
    due = "2027-01-04T01:00:00Z"
    with simulated(ASKING) as simulation:
        simulation.expect([event("Ask", n, MONDAY) for n in (0, -1)])
        simulation.expect(event("Reply", n, due) for n in reversed(range(burst))).run("2h")
        assert [(it["state"], it["ended_at"]) for it in simulation.items()] == [("completed", due), ("failed", due)]
