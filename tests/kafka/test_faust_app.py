import json
import re
import signal
import time

import pytest
from kafka import OffsetAndMetadata, TopicPartition
from kafka.admin import OffsetSpec

from tests.kafka.helpers import numbered
from tests.support.servers import eventually
from tidebell_contracts.topics import EVENTS
from tidebell_runtime.kafka.faust_consumer import Ledger
from tidebell_runtime.kafka.publisher import MAX_MESSAGE_BYTES
from tidebell_runtime.log import Message, Record
from tidebell_runtime.partitions import SCHEDULED_KEY


def wait_until_committed(site):
    eventually(lambda: site.log.lag(EVENTS, site.log.matcher_positions()) == 0)


def test_the_ledger_never_passes_a_record_that_was_not_handled():
    ledger = Ledger()
    ledger.fetched(0, [0, 1, 7], position=9)
    ledger.handled([Record(EVENTS, 0, offset, 0, None, b"") for offset in (0, 7)])
    assert ledger.safe() == {0: 1}
    ledger.rewound(0, committed=2)
    ledger.fetched(0, [], position=9)
    assert ledger.safe() == {0: 9}


def test_every_kind_of_record_is_matched_and_committed(site, start_worker):
    began = time.time()
    worker = start_worker(site.environment)
    expected = site.publish_as_others_do()
    site.log.publish(
        [Message(EVENTS, "l", b"answer with too much"), Message(EVENTS, "l", b"x" * (MAX_MESSAGE_BYTES - 1))]
    )
    wait_until_committed(site)

    # Past the aborted record and the marker that end the partition.
    with site.admin() as admin:
        partition = TopicPartition(site.name(EVENTS), 0)
        end = admin.list_partition_offsets({partition: OffsetSpec.LATEST})[partition].offset
    eventually(lambda: site.log.matcher_positions()[0] == end)

    matched = site.matched()
    assert [found["bytes"] for found in matched if found["key"] == "l"] == [MAX_MESSAGE_BYTES - 1]
    others = [(found["key"], found["value"].encode()) for found in matched if found["key"] != "l"]
    assert sorted(others, key=str) == sorted(expected, key=str)
    assert [found["headers"] for found in matched if found["key"] == "\ufffd"] == [["ce_id"]]
    assert all(found["topic"] == EVENTS and found["time"] > began - 1 for found in matched)
    assert "matcher_message_dropped" in worker.said("stderr")

    worker.wait_for("healthy")
    assert not any(path.is_dir() for path in worker.folder.iterdir())
    worker.process.send_signal(signal.SIGINT)
    assert (worker.process.wait(30), worker.said("stdout")) == (0, "returned\n")


def test_a_batch_that_fails_is_not_committed(site, start_worker):
    worker = start_worker(site.environment)
    (worker.folder / "unreachable").touch()
    site.log.publish(numbered(EVENTS, 100))
    worker.wait_for("the catalog is away")
    worker.process.terminate()
    assert (worker.process.wait(30), worker.said("stdout")) == (0, "returned\n")
    assert site.log.lag(EVENTS, site.log.matcher_positions()) == 100

    worker = start_worker(site.environment)
    (worker.folder / "unreachable").touch()
    worker.wait_for("the catalog is away")
    (worker.folder / "unreachable").unlink()
    wait_until_committed(site)
    assert sorted(int(found["value"]) for found in site.matched()) == list(range(100))

    (worker.folder / "raise").touch()
    site.log.publish(numbered(EVENTS, 1))
    assert worker.process.wait(30) == 1
    assert "a fault in match" in worker.said("stderr")
    assert site.log.lag(EVENTS, site.log.matcher_positions()) == 1


def test_rebalances_and_kill_9_lose_nothing_and_keep_each_keys_order(site, start_worker):
    site.log.publish(numbered(EVENTS, 20_000))
    first = start_worker(site.environment)
    (first.folder / "hang").touch()
    eventually(lambda: first.said("hanging"))
    # It joins while the first has fetched much and committed nothing.
    second = start_worker(site.environment)
    second.wait_for("joining")
    time.sleep(1.5)
    (first.folder / "hang").unlink()
    second.wait_for("healthy")
    first.wait_for("healthy")

    (first.folder / "hanging").unlink()
    (first.folder / "hang").touch()
    site.log.publish(numbered(EVENTS, 2000, start=20_000))
    eventually(lambda: first.said("hanging"))
    first.process.kill()
    wait_until_committed(site)

    first_seen = list(dict.fromkeys(int(found["value"]) for found in site.matched()))
    for key in range(16):
        assert [n for n in first_seen if n % 16 == key] == list(range(key, 22_000, 16))


def release(worker, method, seconds):
    eventually(lambda: worker.said("held"))
    time.sleep(seconds)
    (worker.folder / method).unlink()


@pytest.mark.parametrize(("method", "seconds"), [("start", 2.5), ("committed", 7)])
def test_a_matcher_joins_however_slowly_kafka_connects_or_gives_its_offsets(site, start_worker, method, seconds):
    """The first outlasts a round of the health check, and the second a request's timeout and the group's session."""
    worker = start_worker(site.environment | {"REQUEST_SECONDS": "6"})
    (worker.folder / method).touch()
    release(worker, method, seconds)
    worker.wait_for("healthy")
    site.log.publish(numbered(EVENTS, 10))
    wait_until_committed(site)
    assert "UnknownMemberId" not in worker.said("stderr") and "not recognized" not in worker.said("stderr")


def test_a_matcher_that_was_frozen_does_not_take_the_groups_offsets_back(site, start_worker):
    frozen = start_worker(site.environment)
    frozen.wait_for("healthy")
    (frozen.folder / "hang").touch()
    site.log.publish(numbered(EVENTS, 5000))
    eventually(lambda: frozen.said("hanging"))
    frozen.process.send_signal(signal.SIGSTOP)
    other = start_worker(site.environment)
    site.log.publish(numbered(EVENTS, 16, start=5000))
    wait_until_committed(site)
    other.process.terminate()

    (frozen.folder / "committed").touch()
    frozen.process.send_signal(signal.SIGCONT)
    time.sleep(2)  # It learns that it is out, and drops the records that it has not begun.
    (frozen.folder / "hang").unlink()
    eventually(lambda: frozen.said("held"))
    time.sleep(3)  # Its next commits are due.
    assert sum(site.log.matcher_positions().values()) == 5016


def test_a_matcher_that_has_long_had_nothing_to_fetch_stays_in_the_group(site, start_worker):
    idle = start_worker(site.environment | {"IDLE_FOR_A_DAY": "yes"})
    idle.wait_for("healthy")
    start_worker(site.environment).wait_for("healthy")
    with site.admin() as admin:
        group = site.settings.matcher_group
        assert len(admin.describe_groups([group])[group]["members"]) == 2


def test_a_parked_group_coordinator_ends_the_process(site, start_worker):
    worker = start_worker(site.environment)
    worker.wait_for("healthy")
    worker.process.send_signal(signal.SIGUSR1)
    assert worker.process.wait(30) == 1
    assert "matcher_stalled" in worker.said("stderr")
    assert "GroupAuthorizationFailedError" in worker.said("stderr")
    assert "Crashed" not in worker.said("stderr")


def test_waiting_events_with_no_progress_are_reported_and_then_end_the_process(site, start_worker):
    worker = start_worker(site.environment | {"STALL_SECONDS": "5"})
    worker.wait_for("healthy")
    (worker.folder / "hang").touch()
    site.log.publish(numbered(EVENTS, 1))
    worker.wait_for("no progress")
    assert worker.process.wait(30) == 1
    assert "matcher_stalled" in worker.said("stderr")


def test_a_fault_in_the_survey_ends_the_process(site, start_worker):
    """Or the watch for stalls would go on by the last ends that it was told."""
    worker = start_worker(site.environment)
    worker.wait_for("healthy")
    with site.store.writing() as transaction:
        transaction.run("DROP TABLE turns")
    assert worker.process.wait(30) == 1
    assert "matcher_failed" in worker.said("stderr")


def test_offsets_that_kafka_has_forgotten_come_back_from_the_database(site, start_worker):
    def saved():
        with site.store.reading() as transaction:
            return sum(json.loads(transaction.one("SELECT positions FROM turns WHERE service = 'matcher'")).values())

    site.log.publish(numbered(EVENTS, 50))
    worker = start_worker(site.environment)
    eventually(lambda: saved() == 50)
    worker.process.terminate()
    worker.process.wait(30)
    with site.admin() as admin:
        admin.delete_groups([site.settings.matcher_group])
        site.log.publish(numbered(EVENTS, 10, start=50))
    assert site.log.matcher_positions() == {}

    worker = start_worker(site.environment)
    wait_until_committed(site)
    assert sorted(int(found["value"]) for found in site.matched()) == list(range(60))
    assert "matcher_offsets_restored" in worker.said("stderr")


def test_events_deleted_before_they_were_matched_are_reported(site, start_worker):
    site.log.publish([Message(EVENTS, f"{SCHEDULED_KEY}S", str(n).encode()) for n in range(10)])
    with site.admin() as admin:
        partition = TopicPartition(site.name(EVENTS), 0)
        site.log.matcher_positions()
        admin.alter_group_offsets(site.settings.matcher_group, {partition: OffsetAndMetadata(2, "", -1)})
        admin.delete_records({partition: 7})
    worker = start_worker(site.environment)
    assert eventually(lambda: len(found := site.matched()) == 3 and found)[0]["value"] == "7"
    assert re.search("matcher_events_lost.*count=5", worker.said("stderr"))
