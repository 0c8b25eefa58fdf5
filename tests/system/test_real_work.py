"""Steps on real systems, through the whole of Tidebell."""

import time

import psutil
import pytest

from tests.support.servers import eventually
from tests.support.system import running_system
from tests.support.work import workflow
from tidebell_contracts import topics
from tidebell_contracts.times import instant_of, rfc3339
from tidebell_work_items import silences

SECRET = "correct-horse-battery"


def test_a_secret_that_a_command_prints_is_in_no_table_topic_or_log(system, capfd):
    system.restart("work-items", TIDEBELL_SECRET_KEY=SECRET)
    body = """
    steps:
      - id: s
        do: command
        with: {run: [sh, -c, 'echo "$K"; echo "$K" >&2; exit 1'], env: {K: '${{ secrets.KEY }}'}}
        on_error: continue
      - {do: log, with: {message: '${{ steps.s }}'}}
      - {id: t, do: command, with: {run: [echo, '${{ event.text }}']}}
    """
    system.apply(workflow(body))
    system.emit("Go", {"text": "${{ secrets.KEY }}"})
    assert (system.outputs("s")["stdout"], system.outputs("t")["stdout"]) == ("***\n", "${{ secrets.KEY }}\n")
    stored = [system.messages(topic) for topic in topics.ALL] + [system.sql("SELECT * FROM work_item_history")]
    assert SECRET not in str([stored, system.item(), capfd.readouterr()])


@pytest.mark.parametrize("how", ["timeout", "cancel", "cancel on another replica"])
def test_stopping_ends_the_whole_process_group_before_finally_begins(system, tmp_path, how):
    body = f"""
    steps:
      - {{do: command, timeout: 1m, with: {{run: [sh, -c, 'sleep 100 & echo $! > pid; wait'], cwd: {tmp_path}}}}}
    finally: [{{id: last, do: log, with: {{message: done}}}}]
    """
    system.apply(workflow(body))
    system.emit("Go", running=1)
    child = psutil.Process(int(eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())))
    if how == "cancel on another replica" and system.runtime.store.shared:
        system.start("work-items")
        system.replicas["work-items"].reverse()
    if how == "timeout":
        system.jump("1m")
    else:
        system.post(f"work-items/{system.item()['id']}/cancel")
    assert (system.states(), system.path()) == (["failed" if how == "timeout" else "cancelled"], ["command", "last"])
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


def test_maintenance_mode_silences_alerts_for_the_window(environment, alertmanager, monkeypatch):
    monkeypatch.setattr(silences, "CHECK_SECONDS", 0.2)
    beside = """
    timetables: {T: {ranges: {A: {once: 2020-01-01, duration: 1h}}}}
    schedules: {S: {time_ranges: {of: [T]}}}
    """
    body = """
    steps:
      - {do: set_maintenance_mode, with: {computers: [web-01]}, retry: {attempts: 3, delay: 1s}}
      - {do: wait_for_scheduled_event, with: {schedule_name: S, event_type: end}}
    """
    settings = environment | {"TIDEBELL_ALERTMANAGER_URL": alertmanager.url}
    with running_system(settings, start=rfc3339(int(time.time()))) as system:
        system.apply(workflow(body, on="{schedule: S, event_type: start}", beside=beside))
        system.post("schedules/run-now", schedule="S")
        assert (alertmanager.is_silenced("web-01:9100"), alertmanager.is_silenced("web-02:9100")) == (True, False)

        def lapses_in():
            return [round(instant_of(silence["endsAt"]) - system.clock()) for silence in alertmanager.silences()]

        assert lapses_in() == [3900]
        system.post("windows/extend", schedule="S", by="1h")
        eventually(lambda: lapses_in() == [7500])
        alertmanager.crash()
        alertmanager.start()
        eventually(lambda: lapses_in() == [7500])
        system.post("windows/close", schedule="S")
        eventually(lambda: not alertmanager.is_silenced("web-01:9100"))


def test_work_does_not_go_on_unsilenced_and_retries_make_one_silence(tmp_path, alertmanager):
    body = (
        "steps: [{do: set_maintenance_mode, with: {computers: [db]}, retry: {delay: 1s}}, {do: pause, with: {for: 1h}}]"
    )
    settings = {"TIDEBELL_DATA": str(tmp_path), "TIDEBELL_ALERTMANAGER_URL": alertmanager.url}
    with running_system(settings, start=rfc3339(int(time.time()))) as system:
        system.apply(workflow(body))
        alertmanager.crash()
        system.emit("Go")
        assert system.path() == ["set_maintenance_mode"]
        alertmanager.start()
        system.advance("1s")
        assert (system.path()[-1], len(alertmanager.silences())) == ("pause", 1)


def test_a_named_hold_outlasts_its_work_item(system):
    system.apply(workflow("steps: [{do: set_maintenance_mode, with: {computers: [a, b], holder: migration}}]"))
    system.apply(
        workflow("steps: [{do: clear_maintenance_mode, with: {holder: migration}}]", "Undo", "{event: {type: Undo}}")
    )
    system.emit("Go")
    assert (system.states(), system.holds()) == (["completed"], ["a", "b"])
    system.emit("Undo")
    assert system.holds() == []


def test_a_business_service_has_each_computer_of_its_groups_once(embedded):
    beside = """
    resource_groups:
      Shop: {groups: [Web, Data], labels: {tier: gold}}
      Web: {computers: [w1, both], labels: {tier: web, zone: dmz}}
      Data: {computers: [both, d1], groups: [Web]}
    """
    embedded.apply(workflow("steps: [{id: f, do: find_computers, with: {resource: Shop}}]", beside=beside))
    embedded.emit("Go")
    assert embedded.outputs("f") == {"computers": ["w1", "both", "d1"], "labels": {"tier": "gold", "zone": "dmz"}}
