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
