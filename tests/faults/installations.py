"""Real processes under a supervisor, and what can be done to them. Each fault returns once it is over."""

import os
import resource
import signal
import sys
import threading
import time
from contextlib import contextmanager

from infra.server import free_port
from tests.support import compose
from tests.support.processes import Process, eventually
from tidebell.client import Client
from tidebell_work_items.leases import LEASE_SECONDS

SERVICES = ("schedules", "matcher", "work-items")


class Installation:
    def __init__(self, environment, folder):
        self.folder = folder
        self.environment = environment | {"TIDEBELL_TOKEN": compose.TOKEN, "PYTHONPATH": str(compose.ROOT)}
        self.processes = {}
        self.exits = []
        """The processes that ended by themselves."""
        self._claimed = set()
        self._changed = threading.Condition()

    def client(self):
        return Client(self.processes["console" if "console" in self.processes else "up"].url, compose.TOKEN)

    def wait_until_healthy(self):
        def healthy():
            self.supervise()
            return all(it.popen.poll() is None and it.health() == (200, "ok") for it in self.processes.values())

        eventually(healthy, 180)

    def supervise(self):
        with self._changed:
            for name, process in self.processes.items():
                if name not in self._claimed and process.popen.poll() is not None:
                    self.exits.append(name)
                    process.start()

    def stop(self):
        """The exit status of each, after SIGTERM."""
        for process in self.processes.values():
            process.popen.terminate()
        return {name: process.popen.wait(90) for name, process in self.processes.items()}

    def close(self):
        for process in self.processes.values():
            process.signal()

    @contextmanager
    def claim(self, name):
        """One fault at a time for each process or server."""
        with self._changed:
            self._changed.wait_for(lambda: name not in self._claimed)
            self._claimed.add(name)
        try:
            yield self.processes.get(name)
        finally:
            with self._changed:
                self._claimed.remove(name)
                self._changed.notify_all()

    def _kill(self, name, away_seconds):
        with self.claim(name) as process:
            process.signal()
            time.sleep(away_seconds)
            process.start()


class Cluster(Installation):
    FAULTS = ("kill", "freeze", "add_and_remove", "kill_broker", "restart_postgres", "kill_kafka")
    WEIGHTS = (50, 20, 12, 9, 8, 1)

    def __init__(self, environment, folder, stack=None, outage_seconds=60):
        super().__init__(environment, folder)
        self._stack, self._outage_seconds = stack, outage_seconds

    def start(self):
        self.add("console", "console")
        for service in SERVICES:
            for replica in (1, 2):
                self.add(service, f"{service}-{replica}")
        self.wait_until_healthy()

    def add(self, service, name):
        process = Process(*compose.service_command(service, self.environment), self.folder / f"{name}.log")
        with self._changed:
            self.processes[name] = process
        return process

    def kill(self, random):
        self._kill(self._replica(random), random.uniform(0, 3))

    def freeze(self, random):
        """Past its lease. Work-item replicas have the most to lose, and so get more than their share."""
        with self.claim(self._replica(random, "work-items", "work-items")) as process:
            process.popen.send_signal(signal.SIGSTOP)
            time.sleep(LEASE_SECONDS + random.uniform(2, 6))
            process.popen.send_signal(signal.SIGCONT)

    def add_and_remove(self, random):
        service = random.choice(SERVICES)
        with self.claim(name := f"{service}-3"):
            process = self.add(service, name)
            time.sleep(random.uniform(8, 15))
            process.signal(signal.SIGTERM) if service != "work-items" else self._drain(process)
            with self._changed:
                del self.processes[name]

    def kill_broker(self, random):
        self._crash("kafka", random.choice(self._stack.kafka.brokers), random.uniform(2, 10))

    def kill_kafka(self, random):
        self._crash("kafka", self._stack.kafka, self._outage_seconds)

    def restart_postgres(self, random):
        self._crash("postgres", self._stack.postgres, random.uniform(0, 10))

    def _drain(self, process):
        """Its steps may be waiting for Kafka, so it is killed after a grace period, as any supervisor would."""
        process.popen.terminate()
        deadline = time.monotonic() + 30
        while process.popen.poll() is None and time.monotonic() < deadline:
            time.sleep(0.1)
        process.signal()

    def _crash(self, name, server, away_seconds):
        with self.claim(name):
            server.kill()
            time.sleep(away_seconds)
            server.start()

    def _replica(self, random, *likelier):
        return f"{random.choice(SERVICES + likelier)}-{random.choice((1, 2))}"


class Embedded(Installation):
    FAULTS = ("kill", "fill_disk", "set_clock_back", "set_clock_forward")
    WEIGHTS = (50, 20, 15, 15)

    def start(self):
        self._skew(0)
        own = {"PATH": os.environ["PATH"], "TIDEBELL_PORT": str(free_port())}
        command = [sys.executable, "-m", "tests.faults.skewed", "up"]
        self.processes["up"] = Process(command, self.environment | own, self.folder / "up.log")
        self.wait_until_healthy()

    def kill(self, random):
        self._kill("up", random.uniform(0, 1))

    def fill_disk(self, random):
        """No file of the process takes another byte: neither its database nor its output."""
        with self.claim("up") as process:
            process.wait_until_healthy()
            usual = resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
            time.sleep(random.uniform(1, 4))
            resource.prlimit(process.popen.pid, resource.RLIMIT_FSIZE, usual)

    def set_clock_back(self, random):
        self._set_clock(-random.choice((5, 60, 1800)), random)

    def set_clock_forward(self, random):
        self._set_clock(random.choice((5, 20, 75)), random)

    def _set_clock(self, seconds, random):
        with self.claim("clock"):
            self._skew(seconds)
            time.sleep(random.uniform(2, 5))
            self._skew(0)

    def _skew(self, seconds):
        (self.folder / "skew.new").write_text(str(seconds))
        (self.folder / "skew.new").replace(self.folder / "skew")
