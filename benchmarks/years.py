"""Whether a long history costs anything: `python -m benchmarks.years`, in a cluster if TIDEBELL_TEST_KAFKA names one.

Real processes run work items that each place a hold, call a function, wait for a reply and release the hold.
After each round a line of JSON has their CPU time per work item and their memory. They run without a break until
the last round. Start-up is timed on either side of that, at one round of history and at all of it.
Last, the old installation and a new one take small rounds in turns, since a machine's speed drifts.
"""

import argparse
import json
import os
import signal
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from tests.support.processes import Deployment, eventually
from tests.support.stack import fresh_cluster

BURST = 500
ITS = {"n": "${{ event.n }}"}
STEPS = [
    {"do": "set_maintenance_mode", "with": {"computers": ["c${{ event.n }}"]}},
    {"do": "python", "with": {"function": "builtins:dict", "args": ITS}},
    {"do": "wait_for_event", "with": {"type": "Reply", "all": ITS}},
]


def processes(deployment):
    return [psutil.Process(process.popen.pid) for process in set(deployment.processes.values())]


def cpu_seconds(deployment):
    return sum(sum(process.cpu_times()[:2]) for process in processes(deployment))


def start_up(deployment):
    """The median of three."""
    seconds, cpu = [], []
    for _ in range(3):
        for process in set(deployment.processes.values()):
            process.signal(signal.SIGTERM)
        began = time.monotonic()
        deployment.start()
        seconds.append(time.monotonic() - began)
        cpu.append(cpu_seconds(deployment))
    return {
        "start_seconds": round(statistics.median(seconds), 2),
        "start_cpu_seconds": round(statistics.median(cpu), 2),
    }


def one_round(deployment, first, count):
    client, began, cpu = deployment.client, time.monotonic(), cpu_seconds(deployment)
    for start in range(first, first + count, BURST):
        numbers = range(start, min(start + BURST, first + count))
        for kind in ("Ask", "Reply"):
            common = {"specversion": "1.0", "source": "/years", "type": kind}
            client.emit(common | {"id": f"{kind}{n}", "data": {"n": n}} for n in numbers)
        (last,) = client.started_by("/years", f"Ask{numbers[-1]}")
        assert client.wait(last, timeout=120)["state"] == "completed"
    eventually(lambda: not any(client.get("status")["work_items"].values()))
    return {
        "history": first + count,
        "ms_per_work_item": round((time.monotonic() - began) / count * 1000, 2),
        "cpu_ms_per_work_item": round((cpu_seconds(deployment) - cpu) / count * 1000, 2),
        "memory_mb": sum(process.memory_info().rss for process in processes(deployment)) >> 20,
    }


def installation(stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    environment = {"TIDEBELL_DATA": str(folder / "data"), "TIDEBELL_LOG_LEVEL": "error"}
    if kafka := os.environ.get("TIDEBELL_TEST_KAFKA"):
        servers = {"TIDEBELL_KAFKA": kafka, "TIDEBELL_DATABASE": os.environ["TIDEBELL_TEST_DATABASE"]}
        environment |= stack.enter_context(fresh_cluster(servers)).environment
    deployment = stack.enter_context(closing(Deployment(environment, folder))).start()
    deployment.client.apply({"workflows": {"W": {"triggers": [{"event": {"type": "Ask"}}], "steps": STEPS}}})
    return deployment, folder


def side_by_side(old, new, first, count):
    """Milliseconds of CPU for a work item, over `count` more in each."""
    starts, costs = range(first, first + count, 2 * BURST), {"new": [], "old": []}
    for start in starts:
        for name, deployment in (("new", new), ("old", old)):
            costs[name].append(one_round(deployment, start, 2 * BURST)["cpu_ms_per_work_item"])
    return {f"cpu_ms_{name}": round(statistics.mean(its), 3) for name, its in costs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work-items", type=int, default=20_000, help="in each round")
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        (old, folder), count = installation(stack), options.work_items
        for number in range(options.rounds):
            figures = one_round(old, number * count, count)
            if number in (0, options.rounds - 1):
                figures |= start_up(old)
            figures["folder_mb"] = sum(file.stat().st_size for file in folder.glob("data/*")) >> 20
            print(json.dumps(figures), flush=True)
        new, _ = installation(stack)
        for deployment in (new, old):  # Both are then warm.
            one_round(deployment, options.rounds * count, count)
        print(json.dumps(side_by_side(old, new, (options.rounds + 1) * count, count)), flush=True)


if __name__ == "__main__":
    main()
