"""Times a feature at one size and at ten times that, to show what grows faster than its job."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness import MODES, Figure, cpu_seconds, emit, expect, live, running, until
from tests.support.processes import Deployment
from tidebell_contracts import api

_numbers = count()


class Trial:
    """One feature at one size. Trials share a deployment, so each has a `name` for what it defines and publishes."""

    def __init__(self, deployment: Deployment, size: int) -> None:
        self.deployment, self.client, self.size = deployment, deployment.client, size
        self.name = f"Trial{next(_numbers)}"
        self.seconds = self.cpu_seconds = 0.0

    @cached_property
    def folder(self) -> Path:
        (folder := self.deployment.folder / self.name).mkdir()
        return folder

    @contextmanager
    def timing(self) -> Iterator[None]:
        """CPU is that of the services, Kafka, PostgreSQL, this process and the commands that it runs."""
        cpu, began = self._cpu(), time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began
        self.cpu_seconds += self._cpu() - cpu

    def _cpu(self) -> float:
        return sum(cpu_seconds(self.deployment).values()) + time.process_time() + sum(os.times()[2:4])

    def define(self, *steps: Mapping[str, Any], **keys: Any) -> None:
        workflow = {"triggers": [{"event": {"type": self.name}}], "steps": steps} | keys
        self.client.apply({"workflows": {self.name: workflow}})

    def run(self, data: Sequence[Mapping[str, Any]] | None = None, starting: int | None = None) -> list[api.WorkItem]:
        """Publishes events over HTTP, `size` numbered ones by default, and sees their work items through."""
        data = [{"n": n} for n in range(self.size)] if data is None else data
        with self.timing():
            emit(self.client, self.name, data)
        return self.finish(len(data) if starting is None else starting)

    def finish(self, wanted: int) -> list[api.WorkItem]:
        items: list[api.WorkItem] = []

        def all_ended() -> bool:
            with self.timing():
                until(lambda: not any(live(self.client).values()))
            # On Kafka the work-item service can be idle while the matcher is not.
            items[:] = self.client.work_items(workflow=self.name)
            return len(items) >= wanted and all(item["ended_at"] for item in items)

        until(all_ended, 300, every=0)
        wrong = [item for item in items if item["state"] != "completed"]
        expect(len(items) == wanted and not wrong, f"{wanted} completed, of {len(items)}, and unlike {wrong[:1]}")
        return items

    def outputs(self, item: api.WorkItem) -> Any:
        """Of its last step."""
        return self.client.work_item(item["id"])["steps"][-1]["outputs"]


class Feature(NamedTuple):
    name: str
    work: Callable[[Trial], object]
    large: int
    """The larger size at scale 1."""


def figures(deployment: Deployment, features: Sequence[Feature], scale: float, where: str = "") -> Iterator[Figure]:
    for name, work, large in features:
        size = max(2, int(large * scale / 10))
        # The first pays for imports and connections.
        _, *pair = trials = [Trial(deployment, n) for n in (2, size, 10 * size)]
        for trial in trials:
            work(trial)
        small, big = (1000 * trial.cpu_seconds / trial.size for trial in pair)
        growth = f", {big / small:.2f} times the smaller size's" if small else ""
        for trial, cpu in zip(pair, (f"{small:.3g} of CPU", f"{big:.3g} of CPU{growth}"), strict=True):
            yield Figure(f"{name}{where}, {trial.size:,}", 1000 * trial.seconds / trial.size, f"ms each ({cpu})")


def in_each_mode(features: Callable[[Deployment], Sequence[Feature]], scale: float) -> Iterator[Figure]:
    """The cluster's sizes are halved, since here its six processes share one machine."""
    for mode in MODES:
        with running(mode) as deployment:
            yield from figures(deployment, features(deployment), scale / (1 + deployment.is_cluster), f", {mode}")
