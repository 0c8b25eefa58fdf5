"""Replicas that are stopped, frozen or cut off."""

import signal
import subprocess
import time
from contextlib import closing

from tests.support.processes import Deployment, eventually
from tidebell import wiring
from tidebell_runtime import loop
from tidebell_runtime.clock import ManualClock
from tidebell_runtime.store import Unavailable
from tidebell_work_items.sentry import Sentry

WAITS = {"do": "command", "with": {"run": ["sh", "-c", "echo >> began; until [ -e go ]; do sleep 0.05; done"]}}


def test_a_rolling_restart_interrupts_no_step(cluster, tmp_path):
    with closing(Deployment(cluster.environment, tmp_path)) as deployment:
        client = deployment.start().client
        client.apply({"workflows": {"W": {"triggers": [{"event": {"type": "Go"}}], "steps": [WAITS, WAITS]}}})
        for _ in range(3):
            client.publish("Go", source="/tests")
        (began := tmp_path / "began").touch()
        eventually(lambda: began.read_text() == "\n" * 3)

        old = dict(deployment.processes)
        for name in ("schedules", "matcher", "work-items"):
            deployment.add(name, f"new {name}")
            old[name].popen.terminate()
        assert [old[name].popen.wait(30) for name in ("schedules", "matcher")] == [0, 0]
        eventually(lambda: "stopping" in old["work-items"].output.read_text())
        assert old["work-items"].popen.poll() is None

        (tmp_path / "go").touch()
        assert old["work-items"].popen.wait(30) == 0
        eventually(lambda: deployment.states() == ["completed"] * 3)
        assert began.read_text() == "\n" * 6


def test_the_sentry_kills_only_the_commands_whose_lease_ran_out():
    renewed, lapsed, released = (subprocess.Popen(["sleep", "30"], start_new_session=True) for _ in range(3))
    with closing(Sentry()) as sentry:
        sentry.renew("old", time.monotonic() + 1)
        with sentry.watching("old", released.pid):
            pass
        with sentry.watching("old", lapsed.pid):
            sentry.renew("new", time.monotonic() + 1)
            with sentry.watching("new", renewed.pid):
                sentry.renew("new", time.monotonic() + 30)
                assert lapsed.wait(20) == -signal.SIGKILL
                time.sleep(0.3)
    for process in (renewed, released):
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def test_a_stop_gives_up_on_results_that_the_database_never_takes(tmp_path, monkeypatch):
    def refuse():
        raise Unavailable("the database is away")

    monkeypatch.setattr(loop, "GIVE_UP_SECONDS", 0.5)
    environment = {"TIDEBELL_DATA": str(tmp_path)}
    with wiring.open_runtime(environment) as runtime:
        turns = loop.Loop(runtime, [wiring.makers(environment)["work-items"]])
        turns.services[0].runner.jobs[1, 1] = "a step's result"
        monkeypatch.setattr(runtime.store, "writing", refuse)
        turns.start()
        eventually(lambda: turns.trouble() == "work-items: the database is away")
        turns.stop()
        assert turns.services[0].busy


def test_services_keep_their_heartbeat_when_the_clock_is_set_back(tmp_path):
    def seen_at():
        with runtime.store.reading() as transaction:
            return transaction.one("SELECT taken_at FROM turns WHERE service = 'schedules'")

    environment, clock = {"TIDEBELL_DATA": str(tmp_path)}, ManualClock(2e9)
    with wiring.open_runtime(environment, clock) as runtime:
        turns = loop.Loop(runtime, [wiring.makers(environment)["schedules"]])
        turns.start()
        eventually(lambda: seen_at() == 2e9)
        clock.now -= 3600
        eventually(lambda: seen_at() == clock.now, 10)
        turns.stop()
