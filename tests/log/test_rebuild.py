"""`tidebell rebuild`, and the refusal to run without it."""

import json
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager

import pytest
from kafka import KafkaAdminClient, TopicPartition

from tests.log.busy import assert_it_goes_on, make_busy
from tests.log.tables import contents
from tests.support.processes import PROGRAM
from tests.support.servers import eventually
from tests.support.stack import fresh_cluster
from tests.support.system import running_system
from tests.support.work import call, called, workflow
from tidebell import wiring
from tidebell.errors import TidebellError
from tidebell.rebuilding import installation
from tidebell.rebuilding import tables as folding
from tidebell.rebuilding.history import in_sequence
from tidebell_contracts import topics
from tidebell_contracts.envelope import encode
from tidebell_contracts.history import Answered, History
from tidebell_runtime.kafka import feed, outbox
from tidebell_runtime.log import Message, Record
from tidebell_runtime.packing import pack, unpack

HALF_PAST_TWO = "2027-01-04T02:30:00Z"


def rebuild(environment):
    return subprocess.run([PROGRAM, "rebuild", "--json"], env=environment, capture_output=True, text=True)


def tables_of(environment, **options):
    with wiring.open_runtime(environment, rebuilding=True) as runtime:
        return contents(runtime.store, **options)


def busy(environment):
    with running_system(environment) as system:
        make_busy(system)
        return contents(system.runtime.store)


def change(environment, *statements):
    """They find one record in each row of the log, and can change it with `edited`."""

    def edited(packed, old, new):
        return pack([(key, value.replace(old.encode(), new.encode())) for key, value in unpack(packed)])

    with closing(sqlite3.connect(f"{environment['TIDEBELL_DATA']}/tidebell.db", isolation_level=None)) as database:
        database.create_function("edited", 3, edited)
        for _, topic, first, _, time, packed in database.execute("DELETE FROM log RETURNING *").fetchall():
            rows = [(topic, number, time, pack([entry])) for number, entry in enumerate(unpack(packed), first)]
            database.executemany("INSERT INTO log VALUES (NULL, ?, ?, 1, ?, ?)", rows)
        for statement in statements:
            database.execute(statement)


@contextmanager
def without_its_tables(environment, request):
    if wiring.is_cluster(environment):
        with fresh_cluster(request.getfixturevalue("stack").environment) as other:
            yield environment | {"TIDEBELL_DATABASE": other.environment["TIDEBELL_DATABASE"]}
    else:
        change(environment, "DELETE FROM turns", *(f"DROP TABLE {table.name}" for table in folding.FOLDED))
        yield environment


@pytest.fixture
def folder(tmp_path):
    return {"TIDEBELL_DATA": str(tmp_path / "data")}


def test_lost_tables_come_back_from_the_log_and_nothing_runs_again(environment, request):
    live = busy(environment)
    with without_its_tables(environment, request) as lost:
        with pytest.raises(TidebellError, match="run `tidebell rebuild`"), wiring.open_runtime(lost):
            pass
        done = rebuild(lost)
        assert (done.returncode, done.stderr, json.loads(done.stdout)["work_items"]) == (0, "", 5)
        with running_system(lost, start=HALF_PAST_TWO) as system:
            matched = len(system.messages(topics.WORK_ITEM_COMMANDS))
            system.settle()
            assert contents(system.runtime.store) == live
            if not wiring.is_cluster(lost):  # There the matcher's place is kept by Kafka.
                assert len(system.messages(topics.WORK_ITEM_COMMANDS)) == matched
            assert called() == ["patch"]
            assert_it_goes_on(system)
            assert called() == ["patch", "patch"]


def test_an_interrupted_rebuild_changes_nothing_and_can_be_run_again(environment, monkeypatch):
    live = busy(environment)
    monkeypatch.setattr(folding, "CHUNK_RECORDS", 2)

    def interrupt(what, done, total):
        if "work-items" in what and done > 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        installation.rebuild(environment, interrupt)
    assert tables_of(environment) == live
    installation.rebuild(environment)
    assert tables_of(environment, events=False).items() <= live.items()


def test_it_refuses_while_services_run(system):
    stopped = threading.Event()

    def take_turns():
        while not stopped.wait(0.2):
            system.settle()

    (thread := threading.Thread(target=take_turns)).start()
    refused = rebuild(system.environment)
    stopped.set()
    thread.join()
    assert refused.returncode == 1
    assert "running" in refused.stderr


def test_a_step_that_was_running_is_interrupted_and_not_repeated(folder):
    with running_system(folder) as system:
        system.apply(workflow(f"steps: [{{{call('reboot', 'gate')}}}]"))
        system.emit("Go", running=1)
    installation.rebuild(folder)
    with running_system(folder) as system:
        system.settle()
        assert "interrupted" in system.item()["reason"]
    assert called() == ["reboot"]


def test_a_work_item_that_was_pruned_and_started_again_is_there_once(folder):
    with running_system(folder | {"TIDEBELL_KEEP_WORK_ITEMS": "1h", "TIDEBELL_KEEP_EVENTS": "1h"}) as system:
        system.apply(workflow("steps: [{do: log, with: {message: hello}}]"))
        system.emit("Go", id="1")
        system.jump("3h")
        system.emit("Go", id="1")
        live = contents(system.runtime.store, events=False)
    installation.rebuild(folder)
    assert tables_of(folder, events=False) == live


HISTORY = f"topic = '{topics.WORK_ITEM_HISTORY}'"


def test_a_queue_goes_on_when_the_log_ends_within_a_turn(folder):
    with running_system(folder) as system:
        system.apply(workflow("exclusive: [lock]\nsteps: [{do: pause, with: {for: 1m}}]"))
        system.emit("Go")
        system.emit("Go")
        system.advance("1m")
    last = f"SELECT max(position) FROM log WHERE {HISTORY}"
    change(folder, "DELETE FROM turns", f"DELETE FROM log WHERE position = ({last})")
    installation.rebuild(folder)
    with running_system(folder, start=HALF_PAST_TWO) as system:
        assert system.states() == ["completed", "queued"]
        system.advance("1m")
        assert system.states() == ["completed", "completed"]


def test_no_answer_outlives_its_effect_when_the_log_ends_within_a_turn(folder):
    with running_system(folder) as system:
        system.apply(workflow("steps: [{do: pause, with: {for: 1d}}]"))
        system.emit("Go")
        system.post(f"work-items/{system.item()['id']}/cancel")
    last = f"SELECT max(position) FROM log WHERE {HISTORY}"
    change(folder, "DELETE FROM turns", f"DELETE FROM log WHERE position = ({last})")
    installation.rebuild(folder)
    with running_system(folder, start=HALF_PAST_TWO) as system:
        system.settle()
        assert system.states() == ["cancelled"]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (f"DELETE FROM log WHERE {HISTORY} AND number = 0", "has lost its head"),
        (f"DELETE FROM log WHERE topic = '{topics.DEFINITIONS}'", "apply 1 is missing"),
        (f"DELETE FROM log WHERE topic = '{topics.SCHEDULE_COMMANDS}'", "lacks commands that were carried out"),
        (f"DELETE FROM log WHERE {HISTORY} AND number = 3", "has a gap"),
        (f"DELETE FROM log WHERE {HISTORY} AND number > 3", "ends at record 4"),
        (
            f"UPDATE log SET messages = edited(messages, '{{', 'junk') WHERE {HISTORY} AND number = 3",
            "has a gap, from record 4",
        ),
        (f"UPDATE log SET messages = edited(messages, 'began', 'begun') WHERE {HISTORY}", "makes no sense"),
        (f"UPDATE log SET messages = substr(messages, 1, 40) WHERE {HISTORY} AND number = 3", "damaged at record 3"),
    ],
)
def test_a_damaged_log_is_refused_and_the_tables_stay(folder, damage, complaint):
    live = busy(folder)
    change(folder, damage)
    with pytest.raises(TidebellError, match=complaint):
        installation.rebuild(folder)
    assert tables_of(folder) == live


def test_kafka_without_its_head_or_with_other_topics_is_refused(cluster, stack):
    live, prefix = busy(cluster.environment), cluster.environment["TIDEBELL_TOPIC_PREFIX"]
    with fresh_cluster(stack.environment) as other, pytest.raises(TidebellError, match="ends at record 0"):
        installation.rebuild(
            cluster.environment | {"TIDEBELL_TOPIC_PREFIX": other.environment["TIDEBELL_TOPIC_PREFIX"]}
        )
    with KafkaAdminClient(bootstrap_servers=cluster.environment["TIDEBELL_KAFKA"].split(",")) as admin:
        admin.delete_records({TopicPartition(prefix + topics.SCHEDULE_HISTORY, 0): 2})
    refused = rebuild(cluster.environment)
    assert (refused.returncode, "has lost its head" in refused.stderr) == (1, True)
    assert tables_of(cluster.environment) == live


def test_a_topic_that_was_made_again_stops_the_services_until_a_rebuild(cluster, monkeypatch):
    monkeypatch.setattr(feed, "SURVEY_SECONDS", 0.2)
    environment, name = cluster.environment, cluster.environment["TIDEBELL_TOPIC_PREFIX"] + topics.EVENTS
    with running_system(environment) as system:
        system.apply(workflow("steps: [{do: log, with: {message: hi}}]"))
        system.emit("Go")
        with KafkaAdminClient(bootstrap_servers=environment["TIDEBELL_KAFKA"].split(",")) as admin:
            admin.delete_topics([name])
            eventually(lambda: name not in admin.list_topics())
        system.runtime.log.prepare()
        eventually(lambda: "Stop every service" in (system.runtime.log.trouble() or ""))
    for _ in range(2):  # A refused start does not adopt the new topic.
        with pytest.raises(TidebellError, match="made again"), wiring.open_runtime(environment):
            pass
    installation.rebuild(environment)
    with running_system(environment) as system:
        system.emit("Go")
        assert system.states() == ["completed", "completed"]


def test_what_waits_in_the_outbox_is_published_first(cluster):
    record = History(1, 0, [Answered("c", "Schedule.RunNow", "", "", False, "there is no schedule 'S'")])
    value = encode("Schedule.History", "history-1", "/tidebell/schedules", "S", HALF_PAST_TWO, record)
    with wiring.open_runtime(cluster.environment) as runtime, runtime.store.writing() as transaction:
        outbox.stage(transaction, "schedules", [Message(topics.SCHEDULE_HISTORY, "S", value)])
    installation.rebuild(cluster.environment)
    assert "c" in [row[0] for row in tables_of(cluster.environment)["answers"]]


def test_repeats_and_late_records_are_put_in_order():
    def sequences(*numbers):
        values = (encode("t", "i", "s", "s", "", {"sequence": n, "at": 0, "facts": []}) for n in numbers)
        return [entry.sequence for entry in in_sequence("t", (Record("t", 0, 0, 0, None, v) for v in values))]

    assert sequences(1, 3, 1, 2, 3, 2, 4) == sequences(1, 3, 4, 2) == [1, 2, 3, 4]
    with pytest.raises(TidebellError, match="gap, from record 2"):
        sequences(1, 3, 1, 3)


def test_a_folder_with_no_log_is_bad_input(folder):
    assert rebuild(folder).returncode == 2
