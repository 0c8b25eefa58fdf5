"""Each feature through the running system, small and at ten times that, to show what grows faster than its job."""

import random
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import orjson

from benchmarks.harness import Figure, emit, expect, live, python_step, running, timed, until
from tests.support.compose import ROOT
from tests.support.processes import PROGRAM, Deployment
from tidebell_catalog.normalize import normalize
from tidebell_catalog.plans import offline
from tidebell_matcher.decide import Matcher

GO = [{"event": {"type": "Go"}}]
SLOW_ANSWER_SECONDS = 1

Feature = Callable[[Deployment, int], float]


def _run(deployment: Deployment, workflow: dict[str, Any], data: list[dict[str, Any]], **beside: Any) -> float:
    client = deployment.client
    client.apply({"workflows": {"W": {"triggers": GO} | workflow}, **beside})

    def work() -> None:
        emit(client, "Go", data)
        until(lambda: next(client.work_items(), None) and not any(live(client).values()), every=0.02)

    seconds = timed(work)
    expect(deployment.states() == ["completed"] * len(data), f"all completed, unlike {next(client.work_items())}")
    return seconds


def _many(step: dict[str, Any], **keys: Any) -> Feature:
    return lambda deployment, size: _run(
        deployment, {"steps": [step], **keys}, [{"n": n} for n in range(size)], **_CALENDAR
    )


def _for_each(concurrency: int) -> Feature:
    def feature(deployment: Deployment, size: int) -> float:
        find = {"id": "find", "do": "find_computers", "with": {"resource": "All"}}
        hold = {"do": "set_maintenance_mode", "with": {"computers": "${{ item }}"}}
        each = {
            "for_each": "${{ steps.find.computers }}",
            "concurrency": concurrency,
            "steps": [hold, python_step("work")],
        }
        group = {"All": {"computers": [f"host-{n}.example.com" for n in range(size)]}}
        return _run(deployment, {"steps": [find, each]}, [{}], resource_groups=group)

    return feature


def _files(activity: str) -> Feature:
    def feature(deployment: Deployment, size: int) -> float:
        (folder := deployment.folder / "files").mkdir()
        for number in range(size):
            (folder / f"{number}.csv").write_text("a,b\n" * 100)
        inputs = (
            {"from": f"{folder}/*", "to": f"{folder}-copy/"} if activity == "copy_files" else {"path": f"{folder}/*"}
        )
        return _run(deployment, {"steps": [{"do": activity, "with": inputs | {"min_files": size}}]}, [{}])

    return feature


def _workflows(deployment: Deployment, size: int) -> float:
    def workflow(n: int) -> dict[str, Any]:
        return {"triggers": [{"event": {"type": "Go", "all": {"n": n}}}], "steps": [python_step("a"), python_step("b")]}

    return timed(lambda: deployment.client.apply({"workflows": {f"W{n}": workflow(n) for n in range(size)}}))


def _backfill(deployment: Deployment, size: int) -> float:
    workflow = {"triggers": [{"schedule": "S"}], "steps": [python_step("work")]}
    client = deployment.client
    client.apply(
        {
            "schedules": {
                "S": {"yearly": {"month": "jan", "day": 1}, "at": {"from": "00:00", "to": "23:59", "every": "1s"}}
            }
        }
    )
    client.apply({"workflows": {"W": workflow}})
    stretch = {"from": "2020-01-01 00:00", "to": time.strftime("2020-01-01 %H:%M:%S", time.gmtime(size - 1))}

    def work() -> None:
        expect(client.post("schedules/backfill", {"schedule": "S", **stretch})["result"]["count"] == size, "all raised")
        until(lambda: next(client.work_items(), None) and not any(live(client).values()), every=0.02)

    return timed(work)


def _by_the_cli(deployment: Deployment, size: int) -> float:
    events = [{"specversion": "1.0", "id": str(n), "source": "/benchmark", "type": "Go"} for n in range(size)]
    (deployment.folder / "events.jsonl").write_bytes(b"\n".join(map(orjson.dumps, events)))

    def work() -> None:
        deployment.cli("emit", "events.jsonl", check=True)
        until(lambda: not any(service["lag"] for service in deployment.client.get("status")["services"]))
        expect(len(deployment.cli("events", "--json", "--limit", 0).stdout.splitlines()) == size, "all listed")

    return timed(work)


_CALENDAR = {"timetables": {"Holidays": {"holidays": {"country": "US"}}}}
FEATURES: dict[str, tuple[Feature, int]] = {
    "for_each, one at a time": (_for_each(1), 5000),
    "for_each, 100 at a time": (_for_each(100), 5000),
    "exclusive queue": (_many(python_step("work"), exclusive=["one"]), 5000),
    "overlap queues of ten": (_many(python_step("work"), overlap="queue", overlap_key="${{ event.n / 10 }}"), 10_000),
    "pause": (_many({"do": "pause", "with": {"for": "1ms"}}), 10_000),
    "check_time": (_many({"do": "check_time", "with": {"ranges": ["Holidays"]}}), 10_000),
    "publish_event": (
        _many({"do": "publish_event", "with": {"type": "Out", "data": {"n": "${{ event.n + 1 }}"}}}),
        10_000,
    ),
    "log": (_many({"do": "log", "with": {"message": "${{ event.n }}"}}), 10_000),
    "command": (_many({"do": "command", "with": {"run": ["true"]}}), 1000),
    "copy_files": (_files("copy_files"), 5000),
    "delete_files": (_files("delete_files"), 5000),
    "apply of workflows": (_workflows, 10_000),
    "backfill": (_backfill, 5000),
    "emit and events, by the CLI": (_by_the_cli, 50_000),
}


def features(scale: float) -> Iterator[Figure]:
    for name, (feature, large) in FEATURES.items():
        for size in (max(2, int(large * scale / 10)), max(20, int(large * scale))):
            with running() as deployment:
                yield Figure(f"{name}, {size:,}", feature(deployment, size) * 1000 / size, "ms each")


def overlapping_http(scale: float) -> Iterator[Figure]:
    class Slow(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            time.sleep(SLOW_ANSWER_SECONDS)
            self.send_response(204)
            self.end_headers()

        def log_message(self, format: str, *args: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 1024

    with Server(("127.0.0.1", 0), Slow) as server, running() as deployment:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        step = {"do": "http", "with": {"url": f"http://127.0.0.1:{server.server_port}/"}}
        yield Figure(f"200 http steps that each take {SLOW_ANSWER_SECONDS} s", _many(step)(deployment, 200), "s")
        server.shutdown()


def matching(scale: float) -> Iterator[Figure]:
    for count in (10, int(10_000 * scale)):
        triggers = [
            {"event": {"type": "Alert", "all": {"host": f"host-{n}", "level": {"above": 2}}}} for n in range(count)
        ]
        workflows = {f"W{n}": {"triggers": [trigger], "steps": [{"do": "end"}]} for n, trigger in enumerate(triggers)}
        matcher, chance = Matcher(offline(normalize({"workflows": workflows}))[0]), random.Random(1)
        events: list[Any] = [
            {"type": "Alert", "data": {"host": f"host-{chance.randrange(count)}", "level": 3}} for _ in range(20_000)
        ]

        def match(matcher: Matcher = matcher, events: list[Any] = events) -> None:
            expect(all(len(matcher.starts(event, 1, 0)) == 1 for event in events), "one start each")

        yield Figure(
            f"Matching among {count:,} triggers", min(timed(match) for _ in range(5)) * 1e6 / len(events), "µs"
        )


def command_line(scale: float) -> Iterator[Figure]:
    example = str(ROOT / "examples/maintenance.yaml")
    for words in (["--help"], ["next", example, "Server Maintenance"], ["check", example]):
        runs = [timed(lambda: subprocess.check_output([PROGRAM, *words])) for _ in range(9)]  # noqa: B023
        yield Figure(f"tidebell {words[0]}", 1000 * statistics.median(runs), "ms")
