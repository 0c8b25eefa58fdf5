"""The system as real processes on the real clock: `tidebell up`, or the services of docker-compose.yml."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from infra.server import free_port
from tests.support import compose
from tests.support.servers import eventually
from tidebell.client import Client

PROGRAM = str(Path(sys.executable).parent / "tidebell")
SERVICES = ("schedules", "matcher", "work-items", "console")


class Process:
    def __init__(self, command, environment, output):
        self.command, self.environment, self.output = command, environment, output
        self.url = f"http://127.0.0.1:{environment['TIDEBELL_PORT']}"
        self.start()

    def start(self):
        with self.output.open("a") as output:
            self.popen = subprocess.Popen(
                self.command, env=self.environment, cwd=self.output.parent, stdout=output, stderr=output
            )

    def health(self):
        """The status and text of its health check, or None if it does not answer."""
        assert self.popen.poll() is None, self.output.read_text()
        with suppress(httpx.TransportError):
            answer = httpx.get(f"{self.url}/healthz", verify=False, trust_env=False)
            return answer.status_code, answer.text
        return None

    def wait_until_healthy(self):
        eventually(lambda: self.health() == (200, "ok"), 90)

    def signal(self, number=signal.SIGKILL):
        self.popen.send_signal(number)
        return self.popen.wait(60)


class Deployment:
    """In the embedded mode every service's name leads to the one process."""

    def __init__(self, environment, folder, program=PROGRAM):
        self.environment = environment | {"TIDEBELL_TOKEN": compose.TOKEN, "PYTHONPATH": str(compose.ROOT)}
        self.folder, self.program = folder, program
        self.is_cluster = "TIDEBELL_KAFKA" in environment
        self.processes = {}

    def start(self, **settings):
        self.environment |= settings
        if self.is_cluster:
            for name in SERVICES:
                self.add(name)
        else:
            own = {"PATH": os.environ["PATH"], "TIDEBELL_PORT": str(free_port())}
            process = Process([self.program, "up"], self.environment | own, self.folder / "up.log")
            self.processes = dict.fromkeys(SERVICES, process)
        for process in self.processes.values():
            process.wait_until_healthy()
        self.client = Client(self.processes["console"].url, compose.TOKEN)
        return self

    def add(self, service, name=None):
        name = name or service
        self.processes[name] = Process(*compose.service_command(service, self.environment), self.folder / f"{name}.log")
        return self.processes[name]

    def cli(self, *words, **options):
        reaching = {"TIDEBELL_URL": self.processes["console"].url, "TIDEBELL_TOKEN": compose.TOKEN}
        command = [self.program, *map(str, words)]
        return subprocess.run(command, env=reaching, cwd=self.folder, capture_output=True, text=True, **options)

    def states(self, **query):
        return [item["state"] for item in self.client.work_items(**query)]

    def close(self):
        for process in self.processes.values():
            process.signal()
        for output in sorted({process.output for process in self.processes.values()}):
            print(f"--- {output.name}\n{output.read_text()[-6000:]}")


@pytest.fixture
def deployment(environment, tmp_path):
    """Not yet started, in each mode."""
    made = Deployment(environment, tmp_path)
    yield made
    made.close()
