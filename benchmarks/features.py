"""The features that need no other server, through the running system."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import orjson

from benchmarks.harness import Figure, expect, python_step, timed, until
from benchmarks.trials import Feature, Trial, in_each_mode
from tests.support.compose import ROOT
from tests.support.processes import PROGRAM
from tidebell_contracts.times import instant_of


def _step(activity: str, inputs: dict[str, Any], outputs: dict[str, Any], trial: Trial) -> None:
    trial.client.apply({"timetables": {"Holidays": {"holidays": {"country": "US"}}}})
    trial.define({"do": activity, "with": inputs})
    expect(trial.outputs(trial.run()[1]).items() >= outputs.items(), f"the outputs of {activity}")


def _for_each(concurrency: int, trial: Trial) -> None:
    computers = [f"host-{n}.example.com" for n in range(trial.size)]
    trial.client.apply({"resource_groups": {trial.name: {"computers": computers}}})
    steps = [{"do": "set_maintenance_mode", "with": {"computers": "${{ item }}"}}, python_step("work")]
    trial.define(
        {"id": "find", "do": "find_computers", "with": {"resource": trial.name}},
        {"for_each": "${{ steps.find.computers }}", "concurrency": concurrency, "steps": steps},
    )
    [item] = trial.run([{}])
    done = trial.client.work_item(item["id"], steps=3 * trial.size)["steps"]
    expect(len({it["outputs"]["result"] for it in done if it["step"] == "work"}) == trial.size, "one call each")


def _queues(length: int | None, keys: dict[str, Any], trial: Trial) -> None:
    trial.define(python_step("work"), **keys)
    items = trial.run()
    for first in range(0, trial.size, length or trial.size):
        _expect_in_turn(items[first : first + (length or trial.size)])


def _expect_in_turn(items: list[Any]) -> None:
    spans = sorted((instant_of(item["started_at"]), instant_of(item["ended_at"])) for item in items)
    expect(all(one[1] <= other[0] for one, other in pairwise(spans)), "one at a time")


def _backfill(trial: Trial) -> None:
    rule = {"yearly": {"month": "jan", "day": 1}, "at": {"from": "00:00", "to": "23:59", "every": "1s"}}
    trial.client.apply({"schedules": {trial.name: rule}})
    trial.define(python_step("work"), triggers=[{"schedule": trial.name}])
    stretch = {"from": "2020-01-01 00:00", "to": time.strftime("2020-01-01 %H:%M:%S", time.gmtime(trial.size - 1))}
    with trial.timing():
        trial.client.post("schedules/backfill", {"schedule": trial.name, **stretch})
    _expect_in_turn(trial.finish(trial.size))


def _apply(trial: Trial) -> None:
    steps = [python_step("a"), python_step("b")]
    workflows = {
        f"{trial.name}-{n}": {"triggers": [{"event": {"type": trial.name, "all": {"n": n}}}], "steps": steps}
        for n in range(trial.size)
    }
    (path := trial.folder / "workflows.json").write_bytes(orjson.dumps({"workflows": workflows}))
    with trial.timing():
        trial.deployment.cli("apply", path, check=True)
    expect(sum(it["name"] in workflows for it in trial.client.pages("workflows")) == trial.size, "all applied")


def _emit_and_list(trial: Trial) -> None:
    event = {"specversion": "1.0", "source": f"/{trial.name}", "type": trial.name}
    (path := trial.folder / "events.jsonl").write_bytes(
        b"\n".join(orjson.dumps(event | {"id": str(n)}) for n in range(trial.size))
    )
    with trial.timing():
        trial.deployment.cli("emit", path, check=True)
        until(lambda: not any(service["lag"] for service in trial.client.get("status")["services"]))
        listed = trial.deployment.cli("events", "--type", trial.name, "--json", "--limit", 0).stdout
    expect(len(listed.splitlines()) == trial.size, "all listed")


_STEPS = {
    "pause": ({"for": "1ms"}, {}, 5000),
    "check_time": ({"ranges": ["Holidays"], "time": "2031-12-25 12:00"}, {"in_time_range": True}, 5000),
    "publish_event": ({"type": "Out", "data": {"n": "${{ event.n + 1 }}"}}, {}, 5000),
    "log": ({"message": "number ${{ event.n }}"}, {"message": "number 1"}, 5000),
    "command": ({"run": ["echo", "${{ event.n }}"]}, {"stdout": "1\n"}, 1000),
}
FEATURES = [
    Feature("for_each, one at a time", partial(_for_each, 1), 1500),
    Feature("for_each, 100 at a time", partial(_for_each, 100), 5000),
    Feature("exclusive queue", partial(_queues, None, {"exclusive": ["one"]}), 2000),
    Feature(
        "overlap queues of ten", partial(_queues, 10, {"overlap": "queue", "overlap_key": "${{ event.n / 10 }}"}), 5000
    ),
    *(Feature(name, partial(_step, name, inputs, outputs), large) for name, (inputs, outputs, large) in _STEPS.items()),
    Feature("backfill", _backfill, 2000),
    Feature("emit and events, by the CLI", _emit_and_list, 30_000),
    Feature("apply of workflows, by the CLI", _apply, 5000),
]


def features(scale: float) -> Iterator[Figure]:
    return in_each_mode(lambda _: FEATURES, scale)


def command_line(scale: float) -> Iterator[Figure]:
    example = str(ROOT / "examples/maintenance.yaml")
    for words in (["--help"], ["next", example, "Server Maintenance"], ["check", example]):
        runs = [timed(lambda: subprocess.check_output([PROGRAM, *words])) for _ in range(9)]  # noqa: B023
        yield Figure(f"tidebell {words[0]}", 1000 * statistics.median(runs), "ms")
