"""What the store relies on in psycopg, PostgreSQL and SQLite."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.support.servers import eventually
from tests.support.work import workflow
from tidebell_contracts.topics import DEAD_LETTERS, EVENTS
from tidebell_runtime.log import Message

FREEZES_IN_MID_TURN = """
import os, signal, socket, sys
from psycopg.waiting import Wait
from tidebell_runtime import store, tables

def freezing(steps, when):
    '''psycopg waits for RW when the socket has not taken all of a statement, and for R before its answer.'''
    try:
        wait = next(steps)
        while True:
            if wait == when:
                os.kill(os.getpid(), signal.SIGSTOP)
            wait = steps.send((yield wait))
    except StopIteration as end:
        return end.value

store.IDLE_IN_TRANSACTION_MS = 1000
large, receive = "x" * (40 << 20), "SELECT repeat('x', ?)"
with store.Store.postgres(os.environ["TIDEBELL_DATABASE"]).writing() as transaction:
    transaction.run("SELECT * FROM turns WHERE service = 'schedules' FOR UPDATE")
    transaction.run(receive, 1 << 16)  # Prepared now, so that the next answer is the large one.
    connection = transaction._cursor.connection
    with socket.socket(fileno=os.dup(connection.fileno())) as same:  # Or a quick server may never let it fill.
        same.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    wait, when = connection.wait, Wait.R if sys.argv[1] == "receive" else Wait.RW
    connection.wait = lambda steps, **options: wait(freezing(steps, when), **options)
    if sys.argv[1] == "receive":
        transaction.run(receive, len(large))
    elif sys.argv[1] == "insert":
        transaction.insert(tables.outbox, [("sender", 1, "topic", "key", large)])
    else:
        transaction.run("SELECT length(?)", large)
"""


@pytest.mark.parametrize("moment", ["insert", "send", "receive"])
def test_a_replica_frozen_in_mid_statement_loses_its_turn(site, moment):
    with subprocess.Popen(
        [sys.executable, "-c", FREEZES_IN_MID_TURN, moment], env=os.environ | site.environment
    ) as frozen:
        try:
            eventually(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
            with site.store.writing() as transaction:
                transaction.run("SET LOCAL lock_timeout = '20s'")
                assert transaction.one("SELECT service FROM turns WHERE service = 'schedules' FOR UPDATE")
        finally:
            frozen.kill()


def test_an_event_with_a_nul_or_a_lone_surrogate_is_kept_whole_or_set_aside(system):
    """PostgreSQL's text and jsonb refuse both, and SQLite's JSON functions cut a text short at a NUL."""
    wait = "{do: wait_for_event, with: {type: Reply, all: {name: '${{ event.name }}'}}}"
    system.apply(workflow(f"steps: [{wait}]"))
    odd = {"name": "a\0b", "a\0": "\0"}
    for number, (kind, fields) in enumerate(
        [
            ("Go", {"subject": "a\0b", "data": odd}),
            ("Go", {"data": {"name": "a\0c"}}),
            ("Reply", {"data": odd}),
            ("Go", {"id": "a\0b"}),
            ("Go", {"data": "\ud800"}),
        ]
    ):
        event = {"specversion": "1.0", "id": str(number), "source": "/tests", "type": kind} | fields
        system.runtime.log.publish([Message(EVENTS, "k", json.dumps(event).encode())])
        system.settle()
    assert system.states() == ["completed", "waiting"]
    assert [letter["data"]["reason"].partition(":")[0] for letter in system.messages(DEAD_LETTERS)] == [
        "not a CloudEvent",
        "not JSON",
    ]


def test_a_list_of_values_reaches_postgresql_as_it_is(site):
    texts = ["", " a ", "NULL", 'say "x","y"', "back\\slash\\", "{a,b}", "tab\tline\n", "é'%s?"]
    with site.store.reading() as transaction:
        assert [text for (text,) in transaction.run("SELECT value FROM EACH(*) e", texts)] == texts
        among = "SELECT n FROM generate_series(1, 5) n WHERE n IN (*)"
        assert (transaction.run(among, [2, 4, 9]), transaction.run(among, [])) == ([(2,), (4,)], [])
