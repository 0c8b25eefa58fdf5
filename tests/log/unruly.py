"""The real services on a log that does all that Kafka may: it lags, repeats, and reorders across partitions."""

from collections import defaultdict
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import orjson

from tests.log.tables import contents
from tidebell.migrations import add_turns, metadata
from tidebell.rebuilding.tables import rebuild_tables
from tidebell.simulation.services import VirtualRunner
from tidebell_activities import Outcome
from tidebell_contracts import topics
from tidebell_matcher.service import MatcherService
from tidebell_runtime.clock import ManualClock
from tidebell_runtime.definitions import Definitions
from tidebell_runtime.log import Record
from tidebell_runtime.partitions import partition_of
from tidebell_runtime.service import Runtime
from tidebell_runtime.store import Store, Unavailable
from tidebell_schedules.service import ScheduleService
from tidebell_work_items.service import WorkItemService
from tidebell_work_items.settings import Settings

MAKERS = {
    "schedules": ScheduleService,
    "matcher": MatcherService,
    "work-items": partial(WorkItemService, settings=Settings.from_environment({}), runner=VirtualRunner),
}


class UnrulyLog:
    def __init__(self, random, clock):
        self.random, self.clock = random, clock
        self.partitions = {topic: [[] for _ in range(1 if topic in topics.ORDERED else 4)] for topic in topics.ALL}
        self.outboxes = defaultdict(list)
        self.callbacks = defaultdict(list)
        self.calm = False
        self.time = 0

    def publish(self, messages):
        self.time = max(self.time, self.clock())
        for message in messages:
            topic, key = message.topic, message.key
            records = self.partitions[topic][number := partition_of(key, len(self.partitions[topic]))]
            records.append(Record(topic, number, len(records), self.time, key, message.value))

    def stage(self, transaction, sender, messages):
        if not self.calm and self.random.random() < 0.05:
            raise Unavailable("the commit failed")
        transaction.after_commit.append(partial(self.outboxes[sender].extend, messages))

    def when_published(self, sender, then):
        self.callbacks[sender].append(then)

    def relay(self, sender):
        """A relay that fails has published some of its batch, and the next starts again."""
        batch = sorted(self.outboxes[sender], key=lambda message: message.topic in topics.HISTORIES)
        if not self.calm and self.random.random() < 0.25:
            return self.publish(batch[: self.random.randint(0, len(batch))])
        self.publish(batch)
        self.outboxes[sender].clear()
        for then in self.callbacks.pop(sender, []):
            then()
        return None

    def follow(self, topic, wake):
        return SimpleNamespace(take=partial(self._take, topic))

    def _take(self, topic, transaction, positions, limit):
        queues = [records[positions.get(n, 0) :] for n, records in enumerate(self.partitions[topic])]
        if not self.calm and topic != topics.DEFINITIONS:
            queues = [queue[: self.random.choice((0, 1, 3, limit))] for queue in queues]
            self.random.shuffle(queues)
        return [record for queue in queues for record in queue][:limit]

    def read(self, topic, positions):
        return iter([r for n, records in enumerate(self.partitions[topic]) for r in records[positions.get(n, 0) :]])

    def heads(self, topic):
        return dict.fromkeys(range(len(self.partitions[topic])), 0)

    def lag(self, topic, positions):
        return sum(len(records) - positions.get(n, 0) for n, records in enumerate(self.partitions[topic]))


class UnrulySystem:
    def __init__(self, random, start):
        self.random = random
        self.clock = ManualClock(start)
        self.log = UnrulyLog(random, self.clock)
        self.definitions = Definitions(self.log)
        self.store = Store.sqlite(None)
        metadata.create_all(self.store.engine)
        add_turns(self.store)
        self.launched = []
        self.services = {}
        for name in MAKERS:
            self.restart(name)

    def restart(self, name):
        self.log.callbacks.pop(name, None)
        service = self.services[name] = MAKERS[name](self._runtime(self.store), lambda: None)
        if name == "work-items":
            service.runner.clock, service.runner.outcome_of = self.clock, self._launch

    def turn(self, name):
        self.services["work-items"].runner.finish_due()
        try:
            self.services[name].take_turn()
        except Unavailable:
            if self.random.random() < 0.5:
                self.restart(name)

    def rewind_matcher(self):
        """As a rebalance does."""
        with self.store.writing() as transaction:
            positions = orjson.loads(transaction.one("SELECT positions FROM turns WHERE service = 'matcher'"))
            earlier = {number: max(0, at - self.random.randrange(4)) for number, at in positions.items()}
            transaction.run("UPDATE turns SET positions = ? WHERE service = 'matcher'", orjson.dumps(earlier).decode())

    def lose_the_database(self, *, with_its_outbox=False):
        """Gives the tables as they were, and as they are once rebuilt. The services go on with the new ones."""
        if with_its_outbox:
            self.log.callbacks.clear()
            self.log.outboxes["schedules"].clear()
            self.log.outboxes["work-items"].clear()
        while any(self.log.outboxes.values()):
            for name in MAKERS:
                self.log.relay(name)
        with closing(self.store) as old:
            self.store = Store.sqlite(None)
            rebuild_tables(self._runtime(self.store))
            for name in MAKERS:
                self.restart(name)
            return contents(old, events=False), contents(self.store, events=False)

    def settle(self):
        self.log.calm, before = True, None
        while before != (before := self.sql("SELECT sequence, catalog, positions FROM turns")):
            for name in [*MAKERS] * 2:
                self.turn(name)
                self.log.relay(name)

    def sql(self, query):
        with self.store.reading() as transaction:
            return transaction.run(query)

    def _runtime(self, store):
        return Runtime(store, self.log, Definitions(self.log), self.clock)

    def _launch(self, attempt, context):
        history = self.log.partitions[topics.WORK_ITEM_HISTORY][0]
        mark = attempt.runner.encode()
        logged = any(record.key == attempt.work_item and mark in record.value for record in reversed(history))
        self.launched.append((attempt, logged))
        return self.random.choice((0, 5, 400)), Outcome({}, "it broke" if self.random.random() < 0.1 else None)
