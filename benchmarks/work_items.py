"""Two activities, a durable wait, and one more: throughput and wake-up time beside DBOS, and a million waiting."""

import time
from collections import Counter
from collections.abc import Iterator
from operator import truediv
from statistics import median

import psutil

from benchmarks import peers
from benchmarks.harness import (
    MODES,
    Figure,
    Mode,
    cpu_seconds,
    emit,
    expect,
    live,
    percentile,
    python_step,
    running,
    timed,
    until,
    until_live,
)
from tests.support.processes import Deployment

WAIT = {"do": "wait_for_event", "with": {"type": "Done", "all": {"job": "${{ event.job }}"}}}
ROUNDS = 5


def define(deployment: Deployment, last: str = "counted") -> None:
    steps = [python_step("first"), python_step("second"), WAIT, python_step("third", last)]
    deployment.client.apply({"workflows": {"Job": {"triggers": [{"event": {"type": "Go"}}], "steps": steps}}})


def one_round(deployment: Deployment, first: int, count: int) -> float:
    """Seconds from the first event's publishing until every work item's end is committed."""
    client, jobs = deployment.client, [{"job": n} for n in range(first, first + count)]
    began = time.perf_counter()
    emit(client, "Go", jobs, str(first))
    until_live(client, waiting=count)
    emit(client, "Done", jobs, str(first))
    until_live(client)
    return time.perf_counter() - began


def throughput_of(name: str, mode: Mode, replicas: int, database: str, scale: float) -> Iterator[Figure]:
    """Its rounds alternate with the peer's, so that a drift in the machine's speed meets both."""
    count, ours, theirs, used = int(10_000 * scale), [], [], Counter[str]()
    with running(mode, replicas) as deployment, peers.started("dbos", "throughput", database, 1500 * scale) as peer:
        define(deployment)
        one_round(deployment, 0, warm := count // 10)
        for n in range(ROUNDS):
            theirs.append(peer()["per_second"])
            used.subtract(cpu_seconds(deployment))
            ours.append(count / one_round(deployment, warm + n * count, count))
            used.update(cpu_seconds(deployment))
        items = list(deployment.client.work_items())
        expect([item["state"] for item in items] == ["completed"] * (warm + ROUNDS * count), "all completed")
        if replicas == 1:
            newest = (deployment.client.work_item(item["id"]) for item in items[-1000:])
            expect(max(it["steps"][-1]["outputs"]["result"] for it in newest) == 3 * len(items), "three calls each")
    yield Figure(f"Work items, {name}", median(ours), "work items/s", f"DBOS on {database}", median(theirs))
    for extreme, word in ((min, "worst"), (max, "best")):
        yield Figure(f"  {word} round", extreme(map(truediv, ours, theirs)), "times")
    for process, seconds in used.items():
        yield Figure(f"  CPU of {process}", seconds * 1000 / count / ROUNDS, "ms each")


def throughput(scale: float) -> Iterator[Figure]:
    rates = {it: peers.run("dbos", "throughput", it, 300 * scale)["per_second"] for it in ("postgresql", "sqlite")}
    for database, rate in rates.items():
        yield Figure(f"DBOS on {database}, a short trial", rate, "work items/s")
    best = max(rates, key=rates.__getitem__)
    yield from throughput_of("embedded", "embedded", 1, best, scale)
    yield from throughput_of("cluster", "cluster", 1, best, scale)
    yield from throughput_of("cluster, two replicas", "cluster", 2, best, scale)


def wake_ups(mode: Mode, count: int) -> list[float]:
    """Milliseconds from just before the event is sent over HTTP until the next activity runs."""
    samples = []
    with running(mode) as deployment:
        define(deployment, "timed")
        client = deployment.client
        emit(client, "Go", [{"job": n} for n in range(count)])
        until(lambda: live(client)["waiting"] == count)
        items = {client.work_item(item["id"])["event"]["job"]: item["id"] for item in client.work_items()}
        for job in range(count):
            samples.append(time.time())
            client.publish("Done", {"job": job}, source="/benchmark")
            time.sleep(0.04 if mode == "embedded" else 0.12)
        return [
            1000 * (client.wait(items[job])["steps"][-1]["outputs"]["result"] - sent)
            for job, sent in enumerate(samples)
        ]


def wake_up(scale: float) -> Iterator[Figure]:
    count = max(20, int(200 * scale))
    theirs = peers.run("dbos", "wake-up", "postgresql", count)["milliseconds"]
    for mode in MODES:
        ours = wake_ups(mode, count)
        for rank in (50, 99):
            yield Figure(
                f"Wake-up when idle, {mode}, p{rank}", percentile(ours, rank), "ms", "DBOS", percentile(theirs, rank)
            )


def waiting(scale: float) -> Iterator[Figure]:
    count = int(1_000_000 * scale)
    with running() as deployment:
        client, process = deployment.client, deployment.processes["console"]
        client.apply(
            {"workflows": {"Job": {"triggers": [{"event": {"type": "Go"}}], "steps": [WAIT, python_step("then")]}}}
        )
        began, peak = time.perf_counter(), 0
        for first in range(0, count, 20_000):
            emit(client, "Go", [{"job": n} for n in range(first, min(count, first + 20_000))], str(first))
            peak = max(peak, psutil.Process(process.popen.pid).memory_info().rss)
        until(lambda: live(client)["waiting"] > 0, every=1)
        yield Figure(f"Starting {count:,} work items that wait", count / (time.perf_counter() - began), "work items/s")
        yield Figure("  memory, at most", max(peak, psutil.Process(process.popen.pid).memory_info().rss) / 1e6, "MB")
        process.signal()
        yield Figure("  ready after kill -9", timed(lambda: (process.start(), process.wait_until_healthy())), "s")
        client.publish("Done", {"job": count // 2}, source="/benchmark")
        until(lambda: next(client.work_items(state="completed"), None), 10)
        expect(live(client)["waiting"] == count - 1, "one woke, and the rest wait")
