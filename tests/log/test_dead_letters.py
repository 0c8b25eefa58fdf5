"""Listing, showing and sending again."""

import json

from tests.log.test_rebuild import rebuild
from tests.support.system import MONDAY, running_system
from tests.support.work import workflow
from tidebell_console.reading import dead_letters
from tidebell_contracts import topics
from tidebell_matcher.decide import Matcher
from tidebell_runtime.log import Message, Record

EVENT = '{"specversion": "1.0", "id": "1", "source": "/t", "type": "Go"}'


def letters(system, *words):
    return [json.loads(line) for line in system.cli("dead-letters", "--json", *words).stdout.splitlines()]


def test_a_letter_is_sent_again_once_its_cause_has_gone_and_starts_one_work_item(system, monkeypatch):
    system.apply(workflow("steps: [{do: log, with: {message: hello}}]"))
    with monkeypatch.context() as broken:
        broken.setattr(Matcher, "starts", lambda *_: 1 / 0)
        system.runtime.log.publish([Message(topics.EVENTS, "k", EVENT.encode())])
        system.settle()
    [letter] = letters(system)
    assert (letter["topic"], letter["reason"], system.states()) == (topics.EVENTS, "division by zero", [])
    assert system.cli("dead-letters", "show", letter["id"], "--raw").stdout == EVENT
    assert system.cli("dead-letters", "resend", letter["id"], letter["id"]).exit_code == 0
    assert system.states() == ["completed"]
    assert system.client.get("status")["dead_letters"] == 0


def test_sending_again_is_marked_and_audited_and_that_outlasts_a_rebuild(environment):
    def check(system):
        old, new = letters(system)
        assert [(it["resent_at"], it["resent_by"]) for it in (old, new)] == [(MONDAY, "tester via root"), (None, None)]
        assert "by tester via root" in system.cli("dead-letters", "show", old["id"]).stdout
        assert "2027-01-0" in system.cli("dead-letters").stdout.splitlines()[1].partition(topics.EVENTS)[2]
        assert system.client.get("status")["dead_letters"] == 1
        audit = [(it["actor"], it["action"], it["subject"], it["reason"]) for it in system.client.pages("audit")]
        assert audit == [("tester via root", "resend dead letter", old["id"], "upgraded")]

    with running_system(environment) as system:
        log = system.runtime.log
        log.publish([Message(topics.EVENTS, "k", b"junk")])
        system.settle()
        system.call(system.client.post, f"dead-letters/{letters(system)[0]['id']}/resend", {"reason": "upgraded"})
        for record in list(log.read(topics.DEAD_LETTERS, {})):
            log.send_again(record)
        check(system)
    assert rebuild(environment).returncode == 0
    with running_system(environment) as system:
        check(system)


def test_the_count_reads_a_flood_a_piece_at_a_time(embedded, monkeypatch):
    monkeypatch.setattr(dead_letters, "BYTES_COUNTED", 1)
    log = embedded.runtime.log
    log.publish([Message(topics.EVENTS, "k", b"junk")])
    embedded.settle()
    for record in list(log.read(topics.DEAD_LETTERS, {})) * 2:
        log.send_again(record)
    assert [embedded.client.get("status")["dead_letters"] for _ in range(4)] == [3, 2, 1, 1]


def test_bytes_and_headers_go_again_unchanged(cluster):
    with running_system(cluster.environment) as system:
        sent = b"\xff\x1b[2J", [("ce_specversion", b"1.0"), ("trace", b"\xfe")]
        system.runtime.log.send_again(Record(topics.EVENTS, 0, 0, 0, "key", *sent))
        system.settle()
        [letter] = letters(system)
        assert "\x1b" not in system.cli("dead-letters", "show", letter["id"]).stdout
        system.cli("dead-letters", "resend", letter["id"])
        assert [(r.key, r.value, r.headers) for r in system.runtime.log.read(topics.EVENTS, {})] == [("key", *sent)] * 2


def test_repeats_are_one_letter_and_the_list_is_paged(embedded):
    log = embedded.runtime.log
    log.publish([Message(topics.EVENTS, "k", f"junk {n}".encode()) for n in range(5)])
    embedded.settle()
    log.send_again(next(log.read(topics.DEAD_LETTERS, {})))
    log.publish([Message(topics.DEAD_LETTERS, "k", b"not even a letter")])
    for order, offsets in (("oldest", [0, 1, 2, 3, 4]), ("newest", [4, 3, 2, 1, 0])):
        assert [it["offset"] for it in embedded.client.pages("dead-letters", limit=2, order=order)] == offsets
    assert [it["offset"] for it in letters(embedded, "--limit", "2")] == [3, 4]
    assert embedded.client.get("status")["dead_letters"] == 5
    assert embedded.cli("dead-letters", "show", "nothing").exit_code == 2


def test_a_definition_is_not_sent_again(embedded):
    embedded.runtime.log.publish([Message(topics.DEFINITIONS, "k", b"junk")])
    embedded.settle()
    refused = embedded.cli("dead-letters", "resend", letters(embedded)[0]["id"])
    assert (refused.exit_code, "tidebell apply" in refused.stderr) == (1, True)
