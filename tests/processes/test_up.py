"""Starting: from a data folder, with things missing, and installed outside the checkout."""

import os
import socket
import stat
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from infra.server import free_port
from tests.support.compose import ROOT
from tests.support.processes import PROGRAM, Process, eventually
from tests.support.work import workflow


def tidebell(folder, *words, program=PROGRAM, **settings):
    return subprocess.run(
        [program, *map(str, words)], cwd=folder, env=settings, capture_output=True, text=True, timeout=90
    )


@contextmanager
def started(folder, *words, program=PROGRAM, **settings):
    process = Process([program, *map(str, words)], {"TIDEBELL_PORT": str(free_port()), **settings}, folder / "out.log")
    try:
        yield process
    finally:
        process.signal()


def test_the_quickstart_says_what_happens_and_commands_find_it_by_its_folder(tmp_path):
    with started(tmp_path, "up", ROOT / "examples/quickstart.yaml") as up:
        up.wait_until_healthy()
        listening = [c.laddr.ip for c in psutil.Process(up.popen.pid).net_connections() if c.status == "LISTEN"]
        assert set(listening) == {"127.0.0.1"}
        assert httpx.get(f"{up.url}/api/work-items", trust_env=False).status_code == 401
        assert stat.S_IMODE((tmp_path / ".tidebell/token").stat().st_mode) == 0o600
        second = tidebell(tmp_path, "up", "--port", 0)
        assert (second.returncode, "already running" in second.stderr) == (1, True)
        eventually(lambda: "work_item_completed" in up.output.read_text())
        assert "completed" in tidebell(tmp_path, "items").stdout
    for line in ("event_raised", "maintenance_mode_set", "Patching", "work_item_waiting", "maintenance_mode_cleared"):
        assert line in up.output.read_text()


def test_up_puts_an_edit_in_force_at_once(tmp_path):
    for every in ("1h", "2h"):
        text = workflow("steps: [{do: end}]", on="{schedule: S}", beside=f"schedules: {{S: {{every: {every}}}}}")
        (tmp_path / "job.yaml").write_text(text)
        with started(tmp_path, "up", "job.yaml") as up:
            up.wait_until_healthy()
            assert f"every: {every}" in tidebell(tmp_path, "export").stdout


@pytest.mark.parametrize("command", ["up", "check"])
def test_a_wrong_definition_is_refused_with_no_traceback(tmp_path, command):
    (tmp_path / "job.yaml").write_text("schedules:\n  S:\n    time_ranges: {of: [Nope]}\n")
    result = tidebell(tmp_path, command, "job.yaml", TIDEBELL_PORT="0")
    assert result.returncode == 2
    assert result.stderr.startswith("error: job.yaml:3: ")
    assert ("Nope" in result.stderr, "Traceback" in result.stderr + result.stdout) == (True, False)


def test_a_command_with_nothing_running_says_what_to_do(tmp_path):
    result = tidebell(tmp_path, "items")
    assert (result.returncode, "tidebell up" in result.stderr) == (1, True)


@pytest.mark.parametrize("setting", ["TIDEBELL_KAFKA", "TIDEBELL_DATABASE"])
def test_an_unreachable_kafka_or_database_is_named_and_retried(tmp_path, cluster, setting):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        wrong = {"TIDEBELL_KAFKA": address, "TIDEBELL_DATABASE": f"postgresql://user:hidden@{address}/tidebell"}
        with started(tmp_path, "serve", "schedules", **cluster.environment | {setting: wrong[setting]}) as service:
            eventually(lambda: service.output.read_text().count("retrying") >= 2)
            status, cause = service.health()
    assert (status, address in cause) == (503, True)
    assert "hidden" not in cause + service.output.read_text()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_runs_the_main_job(tmp_path, source):
    """The dependencies come from this environment, without its link to the checkout."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    wanted = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        [wanted] = tmp_path.glob("*.whl")
    subprocess.run([*pip, "--python", tmp_path / "env/bin/python", "install", "--no-deps", wanted], check=True)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    where = [tmp_path / "env/bin/python", "-c", "import tidebell_work_items as it; print(it.__file__)"]
    assert Path(subprocess.check_output(where, cwd=tmp_path, text=True).strip()).is_relative_to(packages)

    program = str(tmp_path / "env/bin/tidebell")
    with started(tmp_path, "up", ROOT / "examples/maintenance.yaml", program=program, PATH=os.environ["PATH"]) as up:
        up.wait_until_healthy()
        words = ("run-now", "Server Maintenance", "--range", "Web Farm - Customer B", "--for", "1s", "--wait")
        result = tidebell(tmp_path, *words, program=program)
    assert (result.returncode, result.stdout.split()[-1]) == (0, "completed")
