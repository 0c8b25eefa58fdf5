import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from click.testing import CliRunner

from tests.support.processes import PROGRAM, Deployment, eventually
from tests.support.system import running_system
from tidebell import cli, wiring
from tidebell_contracts.times import rfc3339
from tidebell_contracts.topics import EVENTS

DEFINITIONS = {
    "workflows": {
        "W": {"triggers": [{"event": {"type": "Go"}}], "steps": [{"do": "wait_for_event", "with": {"type": "Stop"}}]}
    }
}


def tidebell(folder, *words):
    return CliRunner(env={"TIDEBELL_DATA": str(folder)}, catch_exceptions=False).invoke(cli.main, list(map(str, words)))


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    with wiring.open_runtime({"TIDEBELL_DATA": str(folder)}):
        return folder


def test_a_backup_taken_under_load_holds_all_that_was_acknowledged_and_goes_on(tmp_path):
    file, acknowledged = tmp_path / "copy.db", []

    def keep_publishing():
        while not file.exists() and len(acknowledged) < 5000:
            acknowledged.append(client.publish("Go", source="/tests"))

    with (
        closing(Deployment({"TIDEBELL_DATA": str(tmp_path / "data")}, tmp_path)) as running,
        ThreadPoolExecutor() as pool,
    ):
        client = running.start().client
        client.apply(DEFINITIONS)
        publishing = pool.submit(keep_publishing)
        before = eventually(lambda: len(acknowledged) > 50 and set(acknowledged))
        subprocess.run([PROGRAM, "backup", file], env=running.environment, check=True)
        publishing.result()
        assert "already running" in tidebell(tmp_path / "data", "restore", file).output
    assert file.stat().st_mode & 0o777 == 0o600

    assert tidebell(tmp_path / "restored", "restore", file).exit_code == 0
    with running_system({"TIDEBELL_DATA": str(tmp_path / "restored")}, start=rfc3339(time.time())) as system:
        system.emit("Stop")
        started = [item["event_id"] for item in system.items(state="completed")]
        assert before <= set(started)
        assert sorted(started) == sorted(event["id"] for event in system.messages(EVENTS) if event["type"] == "Go")


def test_nothing_is_overwritten(data, tmp_path):
    file = tmp_path / "copy.db"
    assert tidebell(data, "backup", file).exit_code == 0
    for command, why in [("backup", "never replaces"), ("restore", "holds data")]:
        result = tidebell(data, command, file)
        assert (result.exit_code, why in result.output) == (2, True)
    assert "holds no data" in tidebell(tmp_path / "absent", "backup", tmp_path / "other.db").output
    assert "No such file" in tidebell(data, "backup", tmp_path / "absent/copy.db").output


@pytest.mark.parametrize("damage", [lambda whole: b"", lambda whole: b"text" * 999, lambda whole: whole[:-9000]])
def test_a_damaged_backup_is_refused_and_leaves_the_folder_empty(data, tmp_path, damage):
    tidebell(data, "backup", good := tmp_path / "good.db")
    (bad := tmp_path / "bad.db").write_bytes(damage(good.read_bytes()))
    assert tidebell(tmp_path / "new", "restore", bad).exit_code in (1, 2)
    assert tidebell(tmp_path / "new", "restore", good).exit_code == 0


def test_the_empty_file_that_a_failed_restore_leaves_is_no_log_to_rebuild_from(tmp_path):
    (tmp_path / "tidebell.db").touch()
    refused = tidebell(tmp_path, "rebuild")
    assert (refused.exit_code, "there is no log" in refused.stderr) == (2, True)


def test_a_newer_versions_data_is_refused_and_left_as_it_is(data, tmp_path):
    with closing(sqlite3.connect(data / "tidebell.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (data / "tidebell.db").read_bytes()
    for words in (["up", "--port", "0"], ["rebuild"]):
        done = subprocess.run(
            [PROGRAM, *words], env={"TIDEBELL_DATA": data}, capture_output=True, text=True, timeout=60
        )
        assert (done.returncode, "newer Tidebell" in done.stderr) == (1, True)
    assert (data / "tidebell.db").read_bytes() == before
    file = tmp_path / "copy.db"
    assert tidebell(data, "backup", file).exit_code == 0
    assert "newer Tidebell" in tidebell(tmp_path / "new", "restore", file).output
