"""The main job on real processes: `tidebell up`, and the services of docker-compose.yml with the Faust matcher."""

import json
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.processes import eventually
from tests.support.work import workflow

MAIN_JOB = Path(__file__).parents[2] / "examples/maintenance.yaml"
A, B = "Exchange Servers - Customer A", "Web Farm - Customer B"

PLAIN_CONSUMER = """
import json, sys
from kafka import KafkaConsumer
_, servers, topic, count = sys.argv
consumer = KafkaConsumer(topic, bootstrap_servers=servers, auto_offset_reset="earliest", consumer_timeout_ms=20000)
for _, record in zip(range(int(count)), consumer):
    print(json.loads(record.value)["data"]["event_type"])
assert not [name for name in sys.modules if name.startswith(("tidebell", "schedule_core"))]
"""


def test_kill_9_of_any_service_while_work_items_wait(deployment):
    deployment.start()
    assert deployment.cli("apply", MAIN_JOB).returncode == 0
    client, done = deployment.client, 0
    for name in ("schedules", "matcher", "work-items") if deployment.is_cluster else ("work-items",):
        for range_name, length in ((A, "3s"), (B, "4s")):
            client.run_now("Server Maintenance", range=range_name, length=length)
        done += 2
        eventually(lambda: len(deployment.states()) == done)  # noqa: B023
        deployment.processes[name].signal(signal.SIGKILL)
        deployment.processes[name].start()
        deployment.processes[name].wait_until_healthy()
        eventually(lambda: deployment.states() == ["completed"] * done)  # noqa: B023

    items = [json.loads(line) for line in deployment.cli("items", "--json").stdout.splitlines()]
    assert len({item["event_id"] for item in items}) == len(items) == done
    for item in items:
        steps = client.work_item(item["id"])["steps"]
        assert steps[2]["outputs"]["id"] == item["event_id"].replace("-start", "-end")
    assert client.get("holds")["items"] == []

    if deployment.is_cluster:
        settings = deployment.environment
        where = [settings["TIDEBELL_KAFKA"], settings["TIDEBELL_TOPIC_PREFIX"] + "tidebell.events", str(2 * done)]
        read = subprocess.run(
            [sys.executable, "-c", PLAIN_CONSUMER, *where], capture_output=True, text=True, check=True
        )
        assert sorted(read.stdout.splitlines()) == ["End of Time Range"] * done + ["Start of Time Range"] * done


def test_a_stop_lets_a_command_finish_and_kill_9_never_runs_it_twice(deployment, tmp_path):
    script = 'echo "$0" >> calls; while [ -e hold ]; do sleep 0.05; done'
    body = (
        f"steps: [{{do: command, retry: {{attempts: 3}}, with: {{run: [sh, -c, '{script}', '${{{{ event.id }}}}']}}}}]"
    )
    (tmp_path / "job.yaml").write_text(workflow(body))
    deployment.start().cli("apply", "job.yaml", check=True)
    service, calls, hold = deployment.processes["work-items"], tmp_path / "calls", tmp_path / "hold"
    calls.touch()
    for name, number in (("stopped", signal.SIGTERM), ("killed", signal.SIGKILL)):
        hold.touch()
        deployment.client.publish("Go", source="/tests", id=name)
        eventually(lambda: name in calls.read_text())  # noqa: B023
        service.popen.send_signal(number)
        eventually(lambda: "stopping" in service.output.read_text())
        hold.unlink()
        assert service.popen.wait(60) == (0 if name == "stopped" else -9)
        service.start()
        service.wait_until_healthy()
    eventually(lambda: deployment.states() == ["completed", "failed"])
    assert calls.read_text().split() == ["stopped", "killed"]
