"""Tidebell as its users run it, on default settings, and the measuring that the benchmarks share."""

import io
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import orjson
import psutil

from infra.stack import Stack
from tests.support.processes import Deployment
from tests.support.stack import fresh_cluster
from tidebell.client import Client

Mode = Literal["embedded", "cluster"]
MODES: tuple[Mode, ...] = ("embedded", "cluster")

servers = ExitStack()
"""Closed by whoever runs the benchmarks."""


@dataclass
class Figure:
    what: str
    value: float
    unit: str
    peer: str = ""
    peer_value: float | None = None

    @property
    def ratio(self) -> float | None:
        """How many times better than the peer."""
        if self.peer_value is None:
            return None
        return self.value / self.peer_value if self.unit.endswith("/s") else self.peer_value / self.value


@cache
def stack() -> Stack:
    return servers.enter_context(Stack())


@contextmanager
def running(mode: Mode = "embedded", replicas: int = 1) -> Iterator[Deployment]:
    with ExitStack() as held:
        folder = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="tidebell-benchmark-")))
        environment = {"TIDEBELL_DATA": str(folder / "data")}
        if mode == "cluster":
            environment |= held.enter_context(fresh_cluster(stack().environment)).environment
        deployment = Deployment(environment, folder)
        try:
            deployment.start()
            for replica in range(1, replicas):
                for service in ("schedules", "matcher", "work-items"):
                    deployment.add(service, f"{service} {replica + 1}").wait_until_healthy()
            yield deployment
        finally:
            with redirect_stdout(io.StringIO()):
                deployment.close()


def cpu_seconds(deployment: Deployment) -> dict[str, float]:
    """By process; a server's figure includes its children."""
    if not deployment.is_cluster:
        return {"tidebell up": tree_cpu(deployment.processes["console"].popen.pid)}
    own = {name: tree_cpu(process.popen.pid) for name, process in deployment.processes.items()}
    return own | {name: sum(map(tree_cpu, server_pids(name))) for name in ("java", "postgres")}


def server_pids(program: str) -> list[int]:
    return [child.pid for child in psutil.Process().children() if child.name() == program]


def tree_cpu(pid: int) -> float:
    root = psutil.Process(pid)
    total = sum(root.cpu_times()[:4])
    for child in root.children():
        try:
            total += sum(child.cpu_times()[:2])
        except psutil.NoSuchProcess:
            continue
    return total


def until(look: Callable[[], object], seconds: float = 900, every: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not look():
        if time.monotonic() > deadline:
            raise TimeoutError("the benchmark did not finish")
        time.sleep(every)


def live(client: Client) -> dict[str, int]:
    """How many work items are queued, running and waiting, or -1 of each while messages are still on their way."""
    status = client.get("status")
    return {state: -1 if _backlog(status) else count for state, count in status["work_items"].items()}


def until_live(client: Client, waiting: int = 0) -> None:
    """Until so many wait and nothing else is left. Asking costs Tidebell time, so it asks often only near the end."""
    deadline, wanted = time.monotonic() + 900, {"queued": 0, "running": 0, "waiting": waiting}
    while (backlog := _backlog(status := client.get("status"))) or status["work_items"] != wanted:
        expect(time.monotonic() < deadline, "it did not finish")
        time.sleep(min(0.02 + backlog / 20_000, 0.5))


def _backlog(status: Mapping[str, Any]) -> int:
    # On Kafka the matcher's position is committed only once a second.
    return sum(it["lag"] for it in status["services"] if (it["name"], status["mode"]) != ("matcher", "cluster"))


def emit(client: Client, kind: str, data: Sequence[Mapping[str, Any]], ids: str = "") -> None:
    """Through the HTTP API, 500 to a request."""
    lines = [
        orjson.dumps({"specversion": "1.0", "id": f"{kind}{ids}-{n}", "source": "/benchmark", "type": kind, "data": it})
        for n, it in enumerate(data)
    ]
    for at in range(0, len(lines), 500):
        client.emit(lines[at : at + 500])


def expect(condition: bool, what: str) -> None:
    if not condition:
        raise AssertionError(f"a benchmark's own result is wrong: {what}")


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def percentile(values: Sequence[float], rank: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[rank - 1]


def python_step(name: str, function: str = "counted") -> dict[str, Any]:
    return {"id": name, "do": "python", "with": {"function": f"benchmarks.activities:{function}"}}
