"""How fast `simulate` and `rebuild` are: python benchmarks/log.py [simulate|rebuild]

Both run the commands themselves on examples/maintenance.yaml's workflow, with a weekly window for each customer.
`rebuild` uses the cluster mode if TIDEBELL_KAFKA and TIDEBELL_DATABASE name an empty installation.
"""

import argparse
import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import orjson
import structlog

from schedule_core import read_yaml
from tidebell import wiring
from tidebell.data_folder import DataFolder
from tidebell_catalog.files import read_path
from tidebell_catalog.plans import plan_apply
from tidebell_contracts import topics
from tidebell_contracts.applies import Apply
from tidebell_contracts.times import instant_of
from tidebell_runtime.clock import ManualClock
from tidebell_runtime.loop import Loop
from tidebell_runtime.service import Runtime

MAIN_JOB = Path(__file__).parents[1] / "examples/maintenance.yaml"
START = "2027-01-04T00:00:00Z"
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
WEEK = 7 * 86400
MORE_STEPS = {
    "check_time": {"id": "open", "do": "check_time", "with": {"ranges": ["Maintenance Periods"]}},
    "command": {"id": "patch", "do": "command", "with": {"run": ["patch", "${{ event.time_range_name }}"]}},
}
AS_A_TEST = """
import sys
from tidebell.testing import Simulation
with Simulation(sys.argv[1], sys.argv[2]) as simulation:
    print(len(simulation.run(sys.argv[3]).items(state="completed")))
"""


def definitions(folder: Path, customers: int, slots: int, duration: str = "4h", step: str | None = None) -> Path:
    """The customers share so many start times a week. The fewer there are, the larger the batches."""
    document = read_yaml(MAIN_JOB.read_text(), MAIN_JOB.name).value
    minutes = {f"Customer {n}": n % slots * (7 * 1440 // slots) for n in range(customers)}
    document["resource_groups"] = {name: {"computers": [f"{name} a", f"{name} b"]} for name in minutes}
    document["timetables"]["Maintenance Periods"]["ranges"] = {
        name: {"weekly": {"days": [DAYS[at // 1440]]}, "at": f"{at // 60 % 24:02}:{at % 60:02}", "duration": duration}
        for name, at in minutes.items()
    }
    if step:
        document["workflows"]["Maintain Servers"]["steps"].insert(2, MORE_STEPS[step])
    path = folder / "definitions.yaml"
    path.write_text(json.dumps(document))
    return path


def python(environment: dict[str, str], *words: object) -> tuple[bytes, float, str]:
    """Its output, the seconds that it took, and what it cost."""
    began = time.perf_counter()
    line = [sys.executable, *map(str, words)]
    with subprocess.Popen(line, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - began
    if status:
        sys.exit(f"{line} failed")
    cpu = usage.ru_utime + usage.ru_stime
    return output, seconds, f"{seconds:.1f} s ({cpu:.1f} s of CPU), at most {usage.ru_maxrss / 1024:.0f} MB"


def simulate(folder: Path, customers: int, weeks: int, slots: list[int]) -> None:
    """At each number of start times; and at the greatest, as a user's test and with more to do."""
    environment, length, most = dict(os.environ), f"{7 * weeks}d", max(slots)

    def from_the_command_line(label: str, path: Path) -> None:
        words = ("simulate", path, "--from", START, "--to", length, "--json")
        output, _, cost = python(environment, "-m", "tidebell", *words)
        completed = sum(orjson.loads(line)["state"] == "completed" for line in output.splitlines())
        print(f"  {label}: {completed:,} completed in {cost}")

    print(f"simulate: {weeks} weeks, {customers:,} customers")
    for count in sorted(slots):
        from_the_command_line(f"{count:,} start times", definitions(folder, customers, count))
    output, _, cost = python(environment, "-c", AS_A_TEST, definitions(folder, customers, most), START, length)
    print(f"  the same through tidebell.testing: {int(output):,} completed in {cost}")
    from_the_command_line("the same with windows of 3h55m", definitions(folder, customers, most, "3h55m"))
    for step in MORE_STEPS:
        from_the_command_line(f"the same with a {step} step", definitions(folder, customers, most, step=step))


def live(environment: dict[str, str], path: Path, weeks: int) -> tuple[int, int]:
    """Runs the real services up to that week. Gives the records and the facts that their histories then hold."""
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    clock = ManualClock(instant_of(START))
    with DataFolder(environment).locked(), wiring.open_runtime(environment, clock) as runtime:
        if entries := plan_apply(runtime.definitions.catalog.latest, read_path(path).definitions).entries:
            runtime.definitions.publish(Apply(0, "apply", "", "", entries), clock.now)
        loop = Loop(runtime, list(wiring.makers(environment).values()))
        while clock.now < instant_of(START) + weeks * WEEK:
            while loop.step() or _in_flight(runtime, loop):
                pass
            with runtime.store.reading() as transaction:
                clock.now = transaction.one("SELECT min(due) FROM timers")
        loop.stop()
        sizes = [len(orjson.loads(r.value)["data"]["facts"]) for t in topics.HISTORIES for r in runtime.log.read(t, {})]
    return len(sizes), sum(sizes)


def _in_flight(runtime: Runtime, loop: Loop) -> bool:
    with runtime.store.reading() as transaction:
        if transaction.one("SELECT 1 FROM outbox LIMIT 1"):
            return True
        turns = {name: orjson.loads(text) for name, text in transaction.run("SELECT service, positions FROM turns")}
    return any(runtime.log.lag(s.READS, {int(p): at for p, at in turns[s.NAME].items()}) for s in loop.services)


def rebuild(folder: Path, customers: int, weeks: int) -> None:
    """At a quarter of the length and at all of it, to show whether memory grows with the log."""
    environment, path = {**os.environ, "TIDEBELL_DATA": str(folder / "data")}, definitions(folder, customers, 7)
    for length in (max(1, weeks // 4), weeks):
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            records, facts = pool.submit(live, environment, path, length).result()
        _, seconds, cost = python(environment, "-m", "tidebell", "rebuild")
        rates = f"{facts / seconds:,.0f} facts/s, {records / seconds:,.0f} records/s"
        print(f"rebuild: {facts:,} facts in {records:,} history records in {cost}: {rates}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=("simulate", "rebuild"))
    parser.add_argument("--customers", type=int, default=1000)
    parser.add_argument("--weeks", type=int, default=52)
    parser.add_argument("--slots", type=int, nargs="+", default=[7, 168, 1000], help="start times a week, to simulate")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.only != "rebuild":
            simulate(Path(folder), given.customers, given.weeks, given.slots)
        if given.only != "simulate":
            rebuild(Path(folder), given.customers, given.weeks)


if __name__ == "__main__":
    main()
