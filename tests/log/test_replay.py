"""`tidebell replay`."""

import json

import pytest

from tests.log.busy import DEFINITIONS, make_busy
from tests.support.work import called
from tidebell import client
from tidebell_contracts import topics


@pytest.fixture
def replay(tmp_path):
    def differences(system, text, *words):
        (path := tmp_path / "other.yaml").write_text(text)
        result = system.cli("replay", path, "--json", *words)
        assert result.exit_code == 0, result.output
        found = map(json.loads, result.stdout.splitlines())
        return [(it["change"], it["workflow"], it["cause"], it["range"] and it["time"][11:16]) for it in found]

    return differences


def test_unchanged_definitions_make_no_difference_and_changed_ones_do(system, replay, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "PAGE", 4)
    make_busy(system)
    system.emit("Asked", {"n": 3}, id="twice")
    system.emit("Asked", {"n": 3}, id="twice")
    system.post("schedules/run-now", schedule="Maintenance", range="B")
    system.post("schedules/run-now", schedule="Hourly", workflow="Fail")
    before = [system.runtime.log.lag(topic, {}) for topic in topics.ALL], called()

    assert replay(system, DEFINITIONS) == []
    assert "No difference.\n" in system.cli("replay", tmp_path / "other.yaml").stdout
    assert sorted(replay(system, DEFINITIONS.replace("{n: 2}", "{n: {not_equals: 2}}"))) == [
        ("gained", "Fail", "triggers", None),
        ("gained", "Fail", "triggers", None),
        ("lost", "Fail", "triggers", None),
    ]
    assert ([system.runtime.log.lag(topic, {}) for topic in topics.ALL], called()) == before


def test_a_changed_calendar_loses_and_gains_occurrences(embedded, replay, tmp_path):
    make_busy(embedded)
    assert replay(embedded, DEFINITIONS.replace('at: "01:00"', 'at: "00:30"')) == [
        ("gained", "Maintain", "schedule", "00:30"),
        ("lost", "Maintain", "schedule", "01:00"),
    ]
    assert (
        "These schedules differ from those in force: Maintenance."
        in embedded.cli("replay", tmp_path / "other.yaml").stdout
    )
    woken = DEFINITIONS.replace("{event: {type: Asked, all: {n: 2}}}", "{schedule: New}")
    woken = woken.replace("schedules:", "schedules:\n  New: {every: 1h}")
    assert replay(embedded, woken, "--since", "2027-01-04T00:10:00Z") == [("gained", "Fail", "schedule", None)] * 2


def test_it_reads_a_stretch_of_the_log_after_the_events_are_no_longer_kept(embedded, replay):
    embedded.apply(
        DEFINITIONS.replace("{type: Asked}", "{type: Never}").replace("Periods]}", "Periods]}, enabled: false")
    )
    for _ in range(3):
        embedded.emit("Asked", {"n": 2})
        embedded.jump("40d")
    assert embedded.sql("SELECT 1 FROM events WHERE type = 'Asked'") == []
    assert replay(embedded, "{}") == [("lost", "Fail", "triggers", None)] * 3
    assert len(replay(embedded, "{}", "--since", "2027-02-01T00:00:00Z", "--until", "2027-03-01T00:00:00Z")) == 1


def test_bad_input(embedded, tmp_path):
    (path := tmp_path / "bad.yaml").write_text(
        "workflows: {W: {triggers: [Nope], steps: [{do: log, with: {message: a}}]}}"
    )
    refused = embedded.cli("replay", path)
    assert (refused.exit_code, "bad.yaml:1" in refused.stderr) == (2, True)
    with pytest.raises(client.BadInput, match="not a cursor"):
        embedded.client.get("matches", cursor="0:x")
