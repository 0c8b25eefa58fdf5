import time
from datetime import datetime

import pytest

from tests.support.servers import Response
from tidebell_activities import StepFailed
from tidebell_activities.alertmanager import Alertmanager, Hold


def client(server, **settings):
    return Alertmanager.from_environment({"TIDEBELL_ALERTMANAGER_URL": server.url, **settings})


def hold(holder="item-1", computer="web", seconds=600):
    return Hold(holder, computer, time.time() + seconds)


def test_it_is_off_without_an_address():
    assert Alertmanager.from_environment({}) is None


def test_a_held_computer_is_silenced_and_then_live_again(alertmanager):
    client(alertmanager).reconcile([hold(), hold(computer="db.a (b|c)")])
    for instance in ("web", "web:9100", "db.a (b|c)"):
        assert alertmanager.is_silenced(instance)
    for instance in ("web2", "myweb", "web:x", "dbxa (b|c)", "db.a b"):
        assert not alertmanager.is_silenced(instance)
    client(alertmanager).reconcile([])
    assert not alertmanager.is_silenced("web")


def test_the_label_is_configurable(alertmanager):
    client(alertmanager, TIDEBELL_ALERTMANAGER_LABEL="node").reconcile([hold()])
    assert alertmanager.is_silenced("web", label="node") and not alertmanager.is_silenced("web")


def test_repeating_changes_nothing_and_a_new_end_moves_the_silence(alertmanager):
    first, later = hold(), hold(seconds=7200)
    client(alertmanager).reconcile([first])
    (silence,) = alertmanager.silences()
    client(alertmanager).reconcile([first, first])
    assert alertmanager.silences() == [silence]
    client(alertmanager).reconcile([later])
    (moved,) = alertmanager.silences()
    assert moved["id"] == silence["id"]
    assert datetime.fromisoformat(moved["endsAt"]).timestamp() == pytest.approx(later.until, abs=0.01)


def test_duplicates_and_lapsed_holds_leave_no_silence(alertmanager):
    holds = [hold(), hold(computer="db", seconds=-5)]
    client(alertmanager).reconcile(holds)
    alertmanager.api("POST", "silences", alertmanager.silences()[0] | {"id": ""})
    assert len(alertmanager.silences()) == 2
    client(alertmanager).reconcile(holds)
    assert len(alertmanager.silences()) == 1


def test_one_holder_does_not_undo_another(alertmanager):
    client(alertmanager).reconcile([hold("item-1"), hold("item-10")])
    client(alertmanager).reconcile([], holders=["item-1"])
    assert [silence["comment"] for silence in alertmanager.silences()] == ["Maintenance mode, held by item-10"]
    assert alertmanager.is_silenced("web")


def test_other_peoples_silences_are_never_touched(alertmanager):
    client(alertmanager, TIDEBELL_INSTALLATION="staging").reconcile([hold()])
    alertmanager.api("POST", "silences", alertmanager.silences()[0] | {"id": "", "createdBy": "on-call"})
    theirs = alertmanager.silences()
    client(alertmanager).reconcile([hold()])
    assert len(alertmanager.silences()) == 3
    client(alertmanager).reconcile([])
    assert sorted(map(str, alertmanager.silences())) == sorted(map(str, theirs))


def test_a_silence_lost_in_a_crash_comes_back(alertmanager):
    client(alertmanager).reconcile([hold()])
    alertmanager.crash()
    with pytest.raises(StepFailed, match=alertmanager.url):
        client(alertmanager).reconcile([hold()])
    alertmanager.start()
    assert not alertmanager.is_silenced("web")
    client(alertmanager).reconcile([hold()])
    assert alertmanager.is_silenced("web")


@pytest.mark.parametrize("response", [Response(500, b"broken"), Response(200, b"<html>"), Response(200, b'{"a": 1}')])
def test_a_wrong_answer_names_the_address(http_server, response):
    http_server.routes["/api/v2/silences"] = response
    with pytest.raises(StepFailed, match=http_server.url):
        client(http_server).reconcile([hold()])
