import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from tests.kafka.helpers import Site, numbered
from tests.support.servers import eventually
from tidebell_contracts.topics import DEAD_LETTERS, EVENTS, MAX_RECORD_BYTES, SCHEDULE_HISTORY
from tidebell_runtime.kafka import TooLarge, clients, outbox
from tidebell_runtime.log import Message, Unreachable

FREEZES_IN_MID_BATCH = """
import os, signal
from tidebell_runtime.kafka import KafkaLog, KafkaSettings, publisher
from tidebell_runtime.store import Store
publisher.Publisher.publish_entries = lambda *_: os.kill(os.getpid(), signal.SIGSTOP)
KafkaLog(KafkaSettings.from_environment(os.environ), Store.postgres(os.environ["TIDEBELL_DATABASE"])).drain("sender")
"""


def leave_rows(site, messages):
    """As a replica does that dies straight after its commit."""
    with site.store.writing() as transaction:
        outbox.stage(transaction, "sender", messages)


def test_only_what_is_committed_is_published_and_close_sends_the_last(site):
    with closing(Site(site.environment)) as replica:
        with pytest.raises(ZeroDivisionError), replica.store.writing() as transaction:
            replica.log.stage(transaction, "sender", numbered(DEAD_LETTERS, 5, start=100))
            raise ZeroDivisionError
        with pytest.raises(TooLarge):
            replica.stage([Message(DEAD_LETTERS, "k", b"x" * MAX_RECORD_BYTES)])
        replica.stage([Message(DEAD_LETTERS, "a\0b", b"0"), *numbered(DEAD_LETTERS, 4, start=1)])
    assert (site.numbers(DEAD_LETTERS), site.unsent()) == ([0, 1, 2, 3, 4], 0)


@pytest.mark.parametrize(("limit", "value"), [("BATCH_ROWS", 3), ("BATCH_MESSAGES", 7), ("BATCH_BYTES", 15)])
def test_a_waiter_is_called_only_after_the_last_batch(site, monkeypatch, limit, value):
    monkeypatch.setattr(outbox, limit, value)
    for start in range(0, 50, 5):
        leave_rows(site, numbered(DEAD_LETTERS, 5, start))
    seen = []
    site.log.when_published("sender", lambda: 1 / 0)
    site.log.when_published("sender", lambda: seen.append(site.numbers(DEAD_LETTERS)))
    assert eventually(lambda: seen) == [list(range(50))]


def test_an_idle_relay_finds_what_a_dead_replica_left(site):
    site.log.drain("sender")
    leave_rows(site, numbered(DEAD_LETTERS, 3))
    assert eventually(lambda: site.numbers(DEAD_LETTERS) == [0, 1, 2])


def test_two_relays_publish_each_row_once_and_in_order(site):
    turn, numbers = threading.Lock(), iter(range(0, 2000, 10))

    def work(replica):
        for _ in range(100):
            with turn:
                start = next(numbers)
                replica.stage(numbered(SCHEDULE_HISTORY, 10, start))
            if start % 100 == 0:
                replica.log.drain("sender")
                assert replica.log.lag(SCHEDULE_HISTORY, {}) >= start + 10

    with closing(Site(site.environment)) as other, ThreadPoolExecutor() as pool:
        list(pool.map(work, [site, other]))
    site.log.drain("sender")
    assert site.numbers(SCHEDULE_HISTORY) == list(range(2000))


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_history_waits_for_the_events_that_it_speaks_of(site, monkeypatch, batch_rows):
    monkeypatch.setattr(outbox, "BATCH_ROWS", batch_rows)
    monkeypatch.setattr(clients, "TIMEOUT_MS", 500)
    with site.admin() as admin:
        admin.delete_topics([site.name(EVENTS)])
        eventually(lambda: site.name(EVENTS) not in admin.list_topics())
    site.stage([Message(SCHEDULE_HISTORY, "k", b"1"), Message(EVENTS, "k", b"1")])
    with pytest.raises(Unreachable, match=site.settings.address):
        site.log.drain("sender", patience_seconds=0.1)
    monkeypatch.undo()
    assert (site.numbers(SCHEDULE_HISTORY), site.unsent()) == ([], 2)
    site.log.prepare()
    site.log.drain("sender")
    assert (site.numbers(EVENTS), site.numbers(SCHEDULE_HISTORY)) == ([1], [1])


def test_a_frozen_relay_loses_its_lock(site):
    leave_rows(site, numbered(DEAD_LETTERS, 3))
    with subprocess.Popen([sys.executable, "-c", FREEZES_IN_MID_BATCH], env=site.environment) as frozen:
        try:
            eventually(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
            site.stage(numbered(DEAD_LETTERS, 3, start=3))
            time.sleep(0.5)
            assert site.unsent() == 6
            site.log.drain("sender")
        finally:
            frozen.send_signal(signal.SIGKILL)
    assert site.numbers(DEAD_LETTERS) == list(range(6))
