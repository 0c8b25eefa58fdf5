"""Many schedules: registering them, raising them all in one second, changing one, and doing nothing."""

import statistics
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from benchmarks import peers
from benchmarks.harness import MODES, Figure, cpu_seconds, expect, percentile, running, timed, until, until_live
from schedule_core import read_yaml
from tests.support.compose import ROOT
from tests.support.processes import Deployment
from tidebell_contracts.times import instant_of, rfc3339

IDLE_SECONDS = 20


def burst(scale: float) -> Iterator[Figure]:
    count = int(100_000 * scale)
    theirs = peers.run("apscheduler", "burst", "sqlite", count)
    with running() as deployment:
        client, due = deployment.client, datetime.fromtimestamp(int(time.time() + 5 + count * 0.0004), UTC)
        rule = f"{{quartz: '{due.second} {due.minute} {due.hour} * * ?', always_active: true}}"
        (deployment.folder / "many.yaml").write_text(
            "schedules:\n" + "".join(f"  s{n:06}: {rule}\n" for n in range(count))
        )
        seconds = timed(lambda: deployment.cli("apply", "many.yaml", check=True))
        yield Figure(
            f"Registering {count:,} schedules, by the CLI", seconds, "s", "APScheduler", theirs["register_seconds"]
        )
        expect(time.time() < due.timestamp(), "registered before they were due")
        time.sleep(due.timestamp() - time.time())
        # They are raised in the order of their names, and a cursor moves in the commit that holds its event.
        last, was = f"s{count - 1:06}", rfc3339(due.timestamp())
        until(lambda: client.get("schedules", name=last)["items"][0]["next"] != was, every=0.1)
        rate = count / (time.time() - due.timestamp())
        yield Figure(f"{count:,} schedules due in one second", rate, "events/s", "APScheduler", theirs["per_second"])
        until(lambda: not any(service["lag"] for service in client.get("status")["services"]))
        raised = [entry["event"] for entry in client.pages("events")]
        expect(len({event["id"] for event in raised}) == len(raised) == count, "each raised once")
        expect(
            max(instant_of(it["data"]["raised_at"]) for it in raised) < due.timestamp() + count / rate,
            "the last was last",
        )

        before = sum(cpu_seconds(deployment).values())
        time.sleep(IDLE_SECONDS)
        yield Figure(
            "  idle with them all", (sum(cpu_seconds(deployment).values()) - before) * 100 / IDLE_SECONDS, "% of a core"
        )
        yield Figure("  changing one of them", _changing_one(deployment), "ms")
    with running() as deployment:
        yield Figure("  changing the only one", _changing_one(deployment), "ms")


def _changing_one(deployment: Deployment) -> float:
    edits = (
        {"schedules": {"s000000": {"daily": {}, "at": f"{hour}:00", "always_active": True}}} for hour in range(10, 21)
    )
    return 1000 * statistics.median(timed(lambda: deployment.client.apply(edit)) for edit in edits)  # noqa: B023


def lateness(scale: float) -> Iterator[Figure]:
    count = max(5, int(100 * scale))
    with running() as deployment:
        deployment.client.apply({"schedules": {"Tick": {"every": "1s", "always_active": True}}})
        time.sleep(count + 2)
        entries = list(islice(deployment.client.pages("events"), count))
    late = [1000 * (instant_of(entry["logged_at"]) - instant_of(entry["event"]["time"])) for entry in entries]
    for rank in (50, 99):
        yield Figure(f"Lateness of a schedule when idle, p{rank}", percentile(late, rank), "ms")


def main_job(scale: float) -> Iterator[Figure]:
    """The maintenance example, with every customer's window opening in one second and closing in another."""
    count = int(10_000 * scale)
    for mode in MODES:
        with running(mode) as deployment:
            client, opens, length = deployment.client, int(time.time() + 6 + count * 0.0008), int(4 + count * 0.002)
            client.apply(_maintenance(count, opens, length))
            expect(time.time() < opens, "applied before the windows opened")
            time.sleep(opens - time.time())
            until_live(client, waiting=count)
            expect(time.time() < opens + length, "all waited before the windows closed")
            seconds = time.time() - opens
            time.sleep(opens + length - time.time())
            until_live(client)
            seconds += time.time() - opens - length
            expect(deployment.states() == ["completed"] * count and not client.get("holds")["items"], "all completed")
        yield Figure(f"The main job, {count:,} windows, {mode}", count / seconds, "work items/s")


def _maintenance(count: int, opens: int, length: int) -> dict[str, Any]:
    definitions: dict[str, Any] = read_yaml((ROOT / "examples/maintenance.yaml").read_text(), "example").value
    customers = [f"Customer {n}" for n in range(count)]
    definitions["resource_groups"] = {name: {"computers": [f"{name} a", f"{name} b"]} for name in customers}
    window = {"once": rfc3339(opens), "duration": f"{length}s"}
    definitions["timetables"]["Maintenance Periods"]["ranges"] = dict.fromkeys(customers, window)
    return definitions
