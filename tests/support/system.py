"""The whole system in this process, on a clock that the test moves, with the test's thread taking the turns.

`system` runs a test twice: on SQLite, and on real Kafka and PostgreSQL. `embedded` runs it on SQLite alone.
The API is served over loopback, so tests use the system as its users do.
"""

import os
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from textwrap import dedent

import orjson
import pytest
import structlog
from click.testing import CliRunner

from schedule_core import parse_duration, read_yaml
from tidebell import cli, wiring
from tidebell.client import Client
from tidebell.data_folder import DataFolder
from tidebell.listening import Listener
from tidebell_console.app import create_app
from tidebell_contracts import topics
from tidebell_contracts.times import instant_of, rfc3339
from tidebell_runtime.clock import ManualClock
from tidebell_runtime.definitions import Definitions
from tidebell_runtime.loop import Loop

MONDAY = "2027-01-04T00:00:00Z"
TOKEN = "token-for-tests"
SERVICES = ("schedules", "matcher", "work-items")


class System:
    def __init__(self, environment, start=MONDAY):
        # Away from standard output, where `cli` would take the services' lines for a command's.
        structlog.configure(logger_factory=structlog.WriteLoggerFactory(sys.__stderr__))
        self.environment = environment
        self.clock = ManualClock(instant_of(start))
        self.replicas = {}
        self._stack = ExitStack()
        self._woken = threading.Event()
        self._calls = self._stack.enter_context(ThreadPoolExecutor(4))
        if not wiring.is_cluster(environment):
            self._stack.enter_context(DataFolder(environment).locked())
        self.runtime = self._stack.enter_context(wiring.open_runtime(environment, self.clock))
        listener = Listener("127.0.0.1", 0)
        self.url = listener.url
        self._stack.enter_context(listener.serving(create_app(self.runtime, TOKEN, lambda: None)))
        self.client = self._stack.enter_context(Client(self.url, TOKEN, user="tester"))
        for name in SERVICES:
            self.start(name)

    def close(self):
        for name in list(self.replicas):
            self.stop(name)
        self._stack.close()

    # The services

    def start(self, name, **settings):
        """A replica that knows only what the tables and the log hold."""
        runtime = self.runtime._replace(definitions=Definitions(self.runtime.log))
        runtime.definitions.catch_up()
        make = wiring.makers(self.environment | settings)[name]
        loop = Loop(runtime, [lambda given, _: make(given, self._woken.set)])
        self.replicas.setdefault(name, []).append(loop)
        return loop.services[0]

    def stop(self, name):
        """As a crash would: no further turn, and running steps are abandoned."""
        for loop in self.replicas.pop(name):
            service = loop.services[0]
            service.close()
            for job in list(service.runner.jobs.values()) if name == "work-items" else []:
                job.context.stop()

    def restart(self, name, **settings):
        self.stop(name)
        return self.start(name, **settings)

    def crash_runners(self, then=lambda: None):
        """The work-item service dies with its steps running, and a new one starts once the lease has run out."""
        self.stop("work-items")
        with self.runtime.store.writing() as transaction:
            transaction.run("UPDATE leases SET expires_at = 0")
        then()
        self.start("work-items")
        self.settle()

    def settle(self, running=0):
        """Takes turns until nothing is left to do, other than so many steps that go on running."""
        loops = [loop for replicas in self.replicas.values() for loop in replicas]
        deadline = time.monotonic() + 90
        while True:
            assert time.monotonic() < deadline, "the system did not come to rest"
            self._woken.clear()
            resting = self._is_at_rest(running)
            before = self._progress()
            for loop in loops:
                loop.services[0].wanted = True
                loop.step()
            if self._progress() == before and not any(loop.services[0].wanted for loop in loops):
                if resting and self._is_at_rest(running):
                    return
                self._woken.wait(0.01)

    def _progress(self):
        with self.runtime.store.reading() as transaction:
            return transaction.run("SELECT service, sequence, catalog, positions FROM turns ORDER BY service")

    def _is_at_rest(self, running):
        services = [loop.services[0] for replicas in self.replicas.values() for loop in replicas]
        runners = [service.runner for service in services if service.NAME == "work-items"]
        if any(r.finished or not r.lease.holds(r.lease.runner) for r in runners):
            return False
        if sum(len(runner.jobs) for runner in runners) > running or self.sql("SELECT 1 FROM outbox LIMIT 1"):
            return False
        turns = {name: orjson.loads(positions) for name, _, _, positions in self._progress()}
        version = self.runtime.definitions.catch_up().version
        return all(
            service.catalog.version == version
            and not self.runtime.log.lag(service.READS, {int(p): at for p, at in turns[service.NAME].items()})
            for service in services
        )

    def call(self, function, *args, running=0, **options):
        """Takes turns while a call that waits for the services is under way."""
        future = self._calls.submit(function, *args, **options)
        while not wait([future], 0.002).done:
            for loop in [loop for replicas in self.replicas.values() for loop in replicas]:
                loop.step()
        self.settle(running)
        return future.result()

    # The clock

    def advance(self, to, running=0):
        """Moves the clock to a time or by a duration, stopping wherever a service has something due."""
        target = self._instant(to)
        self.settle(running)
        while self.clock.now < target:
            sql = {"schedules": "SELECT min(due) FROM timers", "work-items": "SELECT min(wake_at) FROM work_items"}
            dues = [self.sql(query)[0][0] for name, query in sql.items() if name in self.replicas]
            self.clock.now = min([target, *(due for due in dues if due and due > self.clock.now)])
            self.settle(running)

    def jump(self, to, running=0):
        """Moves the clock at once, as an outage of every service would."""
        self.clock.now = self._instant(to)
        self.settle(running)

    def _instant(self, text):
        """A whole time, a time of this day, or a duration from now."""
        if ":" not in text:
            return self.clock.now + parse_duration(text).total_seconds
        return instant_of(text if "T" in text else f"{rfc3339(self.clock.now)[:10]}T{text}Z")

    # What users do

    def apply(self, text, running=0, **options):
        return self.call(self.client.apply, read_yaml(dedent(text), "test").value, running=running, **options)

    def post(self, path, running=0, **body):
        return self.call(self.client.post, path, body, running=running)

    def emit(self, kind, data=None, *, id=None, running=0):
        event_id = id or uuid.uuid4().hex
        return self.call(self.client.publish, kind, data, source="/tests", id=event_id, running=running)

    def cli(self, *words, input=None, running=0):
        reaching = {"TIDEBELL_URL": self.url, "TIDEBELL_TOKEN": TOKEN}
        invoke = CliRunner(env=reaching, catch_exceptions=False).invoke
        return self.call(invoke, cli.main, [str(word) for word in words], input=input, running=running)

    # What users see

    def items(self, **query):
        return list(self.client.work_items(**query))

    def states(self, **query):
        return [item["state"] for item in self.items(**query)]

    def item(self, index=-1, **query):
        return self.client.work_item(self.items(**query)[index]["id"], steps=10**6)

    def path(self, index=-1, **query):
        return [step["step"] for step in self.item(index, **query)["steps"] if step["state"] != "skipped"]

    def outputs(self, step, index=-1, **query):
        return [record for record in self.item(index, **query)["steps"] if record["step"] == step][-1]["outputs"]

    def holds(self):
        return sorted({hold["computer"] for hold in self.client.pages("holds")})

    def messages(self, topic):
        return [orjson.loads(record.value) for record in self.runtime.log.read(topic, {})]

    def events(self, kind="Scheduler.Event"):
        """From the log, by time."""
        found = [event for event in self.messages(topics.EVENTS) if event["type"] == kind]
        return sorted(found, key=lambda event: instant_of(event["time"]))

    def raised(self):
        """Such as "01:00:00 Start A"."""
        return [
            " ".join(
                filter(None, [e["time"][11:19], e["data"]["event_type"].split()[0], e["data"].get("time_range_name")])
            )
            for e in self.events()
        ]

    def schedule(self, name):
        return self.client.get("schedules", name=name)["items"][0]

    def why(self, name, when):
        return "; ".join(self.client.get("schedules/why", schedule=name, time=when)["reasons"])

    def sql(self, query, *values):
        with self.runtime.store.reading() as transaction:
            return transaction.run(query, *values)


@contextmanager
def running_system(environment, **options):
    system = System({"PATH": os.environ["PATH"]} | environment, **options)
    try:
        yield system
    finally:
        system.close()


@pytest.fixture(params=["embedded", pytest.param("cluster", marks=pytest.mark.cluster)])
def environment(request, tmp_path):
    """The settings of an empty installation, in each mode."""
    data = {"TIDEBELL_DATA": str(tmp_path / "data")}
    return data | (request.getfixturevalue("cluster").environment if request.param == "cluster" else {})


@pytest.fixture
def system(environment):
    with running_system(environment) as running:
        yield running


@pytest.fixture
def embedded(tmp_path):
    with running_system({"TIDEBELL_DATA": str(tmp_path / "data")}) as running:
        yield running
