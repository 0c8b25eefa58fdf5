import json
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import psutil
import pytest

from tests.activities.steps import HOSTILE, context, fail, run, secret, spliced, started, succeed, value
from tests.support.servers import eventually
from tidebell_activities import find, perform, process


def family(folder, first=""):
    """A shell and its child, which write down their process ids and wait."""
    return ["sh", "-c", f"{first} sleep 100 & echo $$ $! > {folder}/new; mv {folder}/new {folder}/ids; wait"]


def members(folder):
    eventually((folder / "ids").exists)
    return [psutil.Process(int(pid)) for pid in (folder / "ids").read_text().split()]


def alive(member):
    with suppress(psutil.NoSuchProcess):
        return member.status() != psutil.STATUS_ZOMBIE
    return False


def test_arguments_stay_text():
    outputs = succeed(
        "command", {"run": ["printf", "%s|", spliced(value(HOSTILE)), 7, True]}, TIDEBELL_SECRET_KEY="zzz"
    )
    assert outputs == {"exit_code": 0, "stdout": f"{HOSTILE}|7|true|", "stderr": ""}


def test_the_environment_is_minimal():
    outputs = succeed("command", {"run": ["env"], "env": {"COUNT": 3}}, TIDEBELL_SECRET_KEY="zzz", OTHER="x")
    env = dict(line.split("=", 1) for line in outputs["stdout"].splitlines())
    assert (env["COUNT"], env["TIDEBELL_STEP_KEY"], env["TIDEBELL_ATTEMPT"]) == ("3", "item-1.step", "1")
    assert not {"TIDEBELL_SECRET_KEY", "OTHER"} & set(env)


def test_a_program_is_found_from_its_working_folder(tmp_path):
    (tmp_path / "where").write_text("#!/bin/sh\npwd\n")
    (tmp_path / "where").chmod(0o700)
    assert succeed("command", {"run": ["./where"], "cwd": str(tmp_path)})["stdout"] == f"{tmp_path}\n"


def test_input_larger_than_a_pipe_arrives_and_need_not_be_read():
    assert succeed("command", {"run": ["wc", "-c"], "stdin": "x" * 500_000})["stdout"].strip() == "500000"
    assert succeed("command", {"run": ["true"], "stdin": "x" * 500_000})["exit_code"] == 0


def test_a_failure_keeps_its_outputs():
    inputs = {"run": ["sh", "-c", "echo out; echo disk full >&2; exit 3"]}
    outputs = {"exit_code": 3, "stdout": "out\n", "stderr": "disk full\n"}
    assert run("command", inputs) == (outputs, "sh exited with 3. disk full")
    assert succeed("command", inputs | {"ok_exit_codes": [0, 3]}) == outputs


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"run": "echo hello"}, "not a shell line"),
        ({"run": []}, "at least 1 item"),
        ({"run": ["no-such-program"]}, "there is no such program"),
        ({"run": ["true"], "cwd": "no/such/folder"}, "there is no folder"),
        ({"run": ["echo", "a\0b"]}, "null byte"),
        ({"run": ["sh", "-c", "kill -9 $$"]}, "was ended by signal 9"),
    ],
)
def test_failures_explain_themselves(inputs, message):
    assert message in fail("command", inputs)


def test_a_printed_secret_is_hidden():
    script = 'echo "$KEY"; printf %s "$KEY" | base64; echo "bad $KEY" >&2; exit 1'
    inputs = {"run": ["sh", "-c", script], "env": {"KEY": spliced(secret("KEY"))}}
    outputs, error = run("command", inputs, TIDEBELL_SECRET_KEY="correct horse")
    assert (outputs["stdout"], error) == ("***\n***\n", "sh exited with 1. bad ***")


def test_a_gigabyte_of_output_is_capped_without_being_held():
    find("command")
    tracemalloc.start()
    try:
        stdout = succeed("command", {"run": ["sh", "-c", "echo first; yes | head -c 1000000000; echo last"]})["stdout"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert stdout.startswith("first\n") and stdout.endswith("last\n") and "[cut: 9999" in stdout
    assert len(stdout) <= 64 * 1024 and peak < 20_000_000


def test_a_background_process_neither_holds_the_step_nor_is_ended():
    background = psutil.Process(int(succeed("command", {"run": ["sh", "-c", "sleep 100 & echo $!"]})["stdout"]))
    assert alive(background)
    background.kill()


@pytest.mark.parametrize(("first", "exit_code"), [("", -15), ("trap '' TERM;", -9)])
def test_a_stop_ends_the_whole_group(tmp_path, monkeypatch, first, exit_code):
    monkeypatch.setattr(process, "TERM_GRACE_SECONDS", 0.5)
    with started("command", {"run": family(tmp_path, first)}) as (step, outcome):
        group = members(tmp_path)
        assert step.stop()
        assert outcome.result(30) == ({"exit_code": exit_code, "stdout": "", "stderr": ""}, "sh was stopped.")
    eventually(lambda: not any(map(alive, group)))


def test_a_step_that_was_stopped_first_never_begins(tmp_path):
    step = context()
    assert step.stop()
    assert perform(find("command"), {"run": ["touch", f"{tmp_path}/ran"]}, step).error == "The step was stopped."
    assert not (tmp_path / "ran").exists()


def test_the_group_does_not_outlive_a_killed_service(tmp_path, pytestconfig):
    script = "import json, sys; from tests.activities.steps import run; run('command', json.loads(sys.argv[1]))"
    arguments = [sys.executable, "-c", script, json.dumps({"run": family(tmp_path, "trap '' TERM HUP;")})]
    with subprocess.Popen(arguments, cwd=pytestconfig.rootpath) as service:
        try:
            group = members(tmp_path)
        finally:
            service.kill()
    eventually(lambda: not any(map(alive, group)))
