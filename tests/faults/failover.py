"""Kills replicas on default settings and times what follows: `python -m tests.faults.failover`."""

import argparse
import json
import random
import signal
import tempfile
import time
from contextlib import closing
from pathlib import Path

import orjson

from infra.stack import Stack
from tests.faults.installations import Cluster
from tests.support.processes import eventually
from tidebell import wiring
from tidebell_contracts import topics
from tidebell_contracts.times import instant_of

STEP = {"do": "command", "with": {"run": ["sh", "-c", "echo $PPID >> runners; sleep 100"]}, "repeatable": True}
DEFINITIONS = {
    "schedules": {"Tick": {"every": "1s", "always_active": True}},
    "workflows": {"Long": {"triggers": [{"event": {"type": "Go"}}], "steps": [STEP]}},
}


def latest(cluster, log, service, topic, rounds, watch_seconds):
    """For each kill, how late the latest tick of the next seconds reached the topic."""
    for number in range(rounds):
        process = cluster.processes[f"{service}-{1 + number % 2}"]
        time.sleep(random.random())
        killed_at = time.time()
        process.signal()
        time.sleep(watch_seconds)
        lateness = {}
        for record in log.read(topic, {}):
            message = orjson.loads(record.value)
            event = message["data"].get("event", message)
            if (due := instant_of(event["time"])) > killed_at - 1:
                lateness.setdefault(due, record.time - due)
        assert len(lateness) >= watch_seconds - 2, f"only {len(lateness)} ticks came"
        yield max(lateness.values())
        process.start()
        process.wait_until_healthy()


def takeovers(cluster, rounds):
    """From the death of a step's runner until the step runs again."""
    (runners := cluster.folder / "runners").touch()
    with cluster.client() as client:
        client.publish("Go", source="/failover")
    for number in range(1, rounds + 1):
        pid = int(eventually(lambda: runners.read_text().split())[-1])
        process = next(process for process in cluster.processes.values() if process.popen.pid == pid)
        time.sleep(random.random())
        killed_at = time.monotonic()
        process.signal()
        eventually(lambda: len(runners.read_text().split()) > number)  # noqa: B023
        yield time.monotonic() - killed_at
        process.start()
        process.wait_until_healthy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=6)
    rounds = parser.parse_args().rounds
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack() as stack,
        closing(Cluster(stack.environment, Path(folder))) as cluster,
        wiring.open_runtime(stack.environment) as runtime,
    ):
        cluster.start()
        with cluster.client() as client:
            client.apply(DEFINITIONS)
        for service, seconds in {
            "schedules": latest(cluster, runtime.log, "schedules", topics.EVENTS, rounds, 6),
            "matcher": latest(cluster, runtime.log, "matcher", topics.WORK_ITEM_COMMANDS, rounds, 14),
            "work-items": takeovers(cluster, rounds),
        }.items():
            print(json.dumps({"killed": service, "seconds": [round(it, 2) for it in seconds]}), flush=True)


if __name__ == "__main__":
    main()
