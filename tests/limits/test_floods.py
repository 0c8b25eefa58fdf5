"""A backlog of outside events: what overtakes it, and what must not."""

import time

from tests.support.processes import eventually
from tidebell_contracts import topics
from tidebell_runtime.log import Message
from tidebell_runtime.partitions import PAGE_BYTES

FLOOD = 8000
DEFINITIONS = """
schedules:
  Hourly: {every: 1h}
  Ticks: {every: 10s, always_active: true, starts: 2027-01-04 01:00:10}
workflows:
  Scheduled:
    triggers: [{schedule: Hourly}]
    steps:
      - {id: wait, do: wait_for_event, with: {type: Reply}, timeout: 90m}
"""


def flood(system, last_type="Noise"):
    kinds = ["Noise"] * FLOOD + [last_type]
    system.client.emit({"specversion": "1.0", "id": str(n), "source": "/loud", "type": t} for n, t in enumerate(kinds))


def step(system, *names):
    for name in names:
        (loop,) = system.replicas[name]
        loop.services[0].wanted = True
        loop.step()


def events_taken(system):
    return system.sql("SELECT count(*) FROM events")[0][0]


def test_a_scheduled_work_item_overtakes_a_flood(system):
    system.apply(DEFINITIONS)
    flood(system)
    system.clock.now += 3600
    eventually(lambda: step(system, "schedules") or system.events())
    eventually(lambda: time.sleep(0.1) or step(system, "matcher", "work-items") or system.items())
    assert events_taken(system) < FLOOD


def test_a_timeout_does_not_overtake_a_reply_behind_a_flood(embedded):
    embedded.apply(DEFINITIONS)
    embedded.advance("01:00")
    flood(embedded, "Reply")
    for _ in range(FLOOD // 400):
        step(embedded, "matcher")
    # These scheduled events are newer than the timeout, and are read in the same pages as the older flood.
    embedded.clock.now += 7200
    step(embedded, "schedules", "matcher")
    embedded.settle()
    assert embedded.states()[0] == "completed"


def test_a_reply_counts_though_the_clock_was_set_back_since_the_start(embedded):
    embedded.apply(DEFINITIONS)
    embedded.advance("01:00")
    embedded.jump("00:10")
    embedded.emit("Reply")
    assert embedded.states() == ["completed"]


def test_a_page_of_large_records_ends_early(embedded):
    log, size = embedded.runtime.log, 200_000
    log.publish([Message(topics.DEAD_LETTERS, "key", b"x" * size)] * 120)
    with embedded.runtime.store.reading() as transaction:
        page = log.follow(topics.DEAD_LETTERS, lambda: None).take(transaction, {}, 500)
    assert PAGE_BYTES - size < len(page) * size < PAGE_BYTES + size
    assert [record.offset for record in log.read(topics.DEAD_LETTERS, {})] == list(range(120))
