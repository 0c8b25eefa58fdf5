import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support.compose import ROOT
from tests.support.stack import fresh_cluster, needs


@pytest.mark.cluster
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_make_stack_serves_until_make_alone_is_signalled(how):
    for program in ("java", "mvn", "psql"):
        needs(program)
    command = [needs("make"), "--no-print-directory", "stack", f"PYTHON={sys.executable}"]
    # A shell's background job ignores SIGINT, and make would inherit that.
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(how, signal.SIG_DFL)
    ) as make:
        try:
            environment = dict(make.stdout.readline().strip().split("=", 1) for _ in range(2))
            started = psutil.Process(make.pid).children(recursive=True)
            assert {"java", "postgres"} <= {process.name() for process in started}
            with fresh_cluster(environment):
                pass
            make.send_signal(how)
            make.wait(60)
        finally:
            make.terminate()
    assert psutil.wait_procs(started, timeout=10)[1] == []


def test_no_server_that_is_installed_for_the_tests_starts_at_boot(tmp_path):
    """On a pretended machine that has none of them, with `/usr` moved."""
    (tmp_path / "sbin").mkdir()
    for name, does in {"id": "echo 0", "apt-get": ":", "chmod": ":", "rm": ":", "systemctl": 'echo "$3"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{does}\n")
        (tmp_path / name).chmod(0o755)
    script = (ROOT / "infra/packages.sh").read_text().replace("/usr/", f"{tmp_path}/")
    command = ["/bin/sh", "-c", script, "packages.sh", "test"]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert sorted(done.stderr.split()) == ["postgresql", "prometheus", "prometheus-alertmanager", "ssh"]


def test_the_constraints_are_plain_pins():
    for line in (ROOT / "constraints.txt").read_text().splitlines():
        assert "==" in line and "/" not in line


@pytest.mark.parametrize(("ci", "outcome"), [("true", "1 failed, 1 skipped, 1 xfailed"), ("", "2 skipped, 1 xfailed")])
def test_in_ci_only_a_docker_test_may_be_skipped(tmp_path, ci, outcome):
    (tmp_path / "test_skips.py").write_text(
        "import pytest\n"
        "def test_plain(): pytest.skip()\n"
        "def test_known(): pytest.xfail()\n"
        "@pytest.mark.docker\n"
        "def test_docker(): pytest.skip()\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-p", "no:cacheprovider", str(tmp_path)]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | {"CI": ci}, capture_output=True, text=True)
    assert outcome in done.stdout
