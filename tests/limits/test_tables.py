"""What keeps the cost of the embedded tables from growing with them."""

import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.work import workflow
from tidebell.migrations import metadata
from tidebell_runtime import store as storing
from tidebell_runtime import tables
from tidebell_runtime.store import Store
from tidebell_work_items import trimming


def test_ids_are_found_whatever_their_age(embedded, monkeypatch):
    monkeypatch.setattr(trimming, "RECORDS_TO_AN_AGE", 1)
    wait = "{do: wait_for_event, with: {type: %s, all: {n: '${{ event.n }}'}}}"
    embedded.apply(workflow(f"steps: [{wait % 'First'}, {wait % 'Second'}]"))
    embedded.emit("Go", {"n": 1}, id="go")
    embedded.emit("Second", {"n": 1})
    embedded.emit("Go", {"n": 2})
    assert embedded.sql("SELECT DISTINCT age FROM events") == [(1,)]
    monkeypatch.setattr(trimming, "age", lambda *_: 0)
    embedded.emit("Go", {"n": 1}, id="go")
    embedded.emit("First", {"n": 1})
    embedded.emit("Go", {"n": 3})
    first, second, third = (item["id"] for item in embedded.items())
    assert embedded.sql("SELECT age FROM work_items ORDER BY number") == [(1,), (1,), (0,)]
    assert [embedded.cli("cancel", it[:12]).exit_code for it in (second, third)] == [0, 0]
    assert embedded.states() == ["completed", "cancelled", "cancelled"]
    assert [event["woke"] for event in embedded.client.pages("events") if event["woke"]] == [[first], [first]]
    embedded.jump("40d")
    assert embedded.sql("SELECT 1 FROM events UNION SELECT 1 FROM event_keys UNION SELECT 1 FROM wakes") == []


@pytest.mark.parametrize("name", ["work_item_keys", "event_keys", "holds", "timers"])
def test_a_row_is_deleted_by_its_whole_key(name):
    table, statements = metadata.tables[name], []
    with closing(Store.sqlite(None)) as store:
        metadata.create_all(store.engine)
        with store.writing() as transaction:
            transaction._cursor.connection.set_trace_callback(statements.append)
            transaction.delete(table, [[1] * len(table.primary_key)])
            plan = transaction.run(f"EXPLAIN QUERY PLAN {statements[0]}")[0][3]
    assert plan.count("=?") == len(table.primary_key), plan


def test_readers_that_always_overlap_do_not_keep_the_wal_growing(tmp_path, monkeypatch):
    monkeypatch.setattr(storing, "WAL_BYTES", 1 << 20)
    path, done, reading = tmp_path / "db", threading.Event(), threading.Semaphore(0)

    def read():
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            while not done.is_set():
                database.execute("BEGIN").execute("SELECT count(*) FROM log").fetchall()
                reading.release()
                done.wait(0.02)
                database.execute("COMMIT")

    with closing(Store.sqlite(path)) as store:
        tables.log.create(store.engine)
        readers, sizes = [threading.Thread(target=read) for _ in range(3)], []
        for reader in readers:
            reader.start()
            reading.acquire()
        for number in range(100):
            with store.writing() as transaction:
                transaction.insert(tables.log, [(None, "t", number, 1, 0.0, bytes(200_000))])
            sizes.append((tmp_path / "db-wal").stat().st_size)
        done.set()
        for reader in readers:
            reader.join()
    assert max(sizes) < 10 << 20
