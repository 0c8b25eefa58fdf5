"""Each example, against real servers. Only its addresses and paths are swapped for the test's own."""

import os
from pathlib import Path

import pytest

from tests.support.servers import eventually
from tests.support.work import workflow

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, **swaps):
    text = (EXAMPLES / f"{name}.yaml").read_text()
    for old, new in swaps.values():
        assert old in text
        text = text.replace(old, str(new))
    return text


@pytest.fixture
def mails(system, smtp_server):
    system.restart("work-items", TIDEBELL_SMTP_URL=smtp_server.url, TIDEBELL_SMTP_FROM="tidebell@example.com")
    return smtp_server.mails


class Programs:
    """Each notes its call, stays while a file `hold` exists, and fails if a file is named after the call."""

    def __init__(self, folder):
        self.folder = folder
        script = f"""#!/bin/sh
            cd {folder}; call="$(basename "$0") $(basename "$1")"; echo "$call" >> calls
            while [ -e hold ]; do sleep 0.02; done; [ ! -e "$call" ]"""
        for name in ("patch-server", "reboot-server", "check-server", "back-up", "calls"):
            (folder / name).write_text(script * (name != "calls"))
            (folder / name).chmod(0o755)

    def calls(self, program):
        return sorted(line.split()[1] for line in (self.folder / "calls").read_text().splitlines() if program in line)


@pytest.fixture
def programs(system, tmp_path):
    system.restart("work-items", PATH=f"{tmp_path}:{os.environ['PATH']}")
    return Programs(tmp_path)


PATCH_NIGHT = "2027-01-15T03:00:00Z"
FARM = [f"web-0{n}" for n in range(1, 6)]


def test_rolling_patch_two_at_a_time(system, programs):
    system.apply(example("rolling-patch"))
    (programs.folder / "hold").touch()
    system.advance(PATCH_NIGHT, running=2)
    eventually(lambda: len(programs.calls("patch")) == 2)
    assert programs.calls("patch") == system.holds() == FARM[:2]
    (programs.folder / "hold").unlink()
    system.settle()
    assert (system.states(), programs.calls("reboot"), system.holds()) == (["completed"], FARM, [])


def test_rolling_patch_stops_on_a_failed_health_check(system, programs):
    system.apply(example("rolling-patch"))
    for name in FARM[:2]:
        (programs.folder / f"check-server {name}").touch()
    system.advance("2027-01-16T00:00:00Z")
    assert (system.states(), programs.calls("reboot"), system.holds()) == (["failed"], FARM[:2], [])
    assert len(programs.calls("check")) == 10


def test_rolling_patch_does_not_reboot_late_or_in_a_freeze(system, programs):
    system.apply(example("rolling-patch"))
    (programs.folder / "hold").touch()
    system.advance(PATCH_NIGHT, running=2)
    system.advance("3h41m", running=2)
    (programs.folder / "hold").unlink()
    system.settle()
    assert "the window has 19m 0s left" in system.item()["reason"]
    system.jump("2027-12-17T03:00:00Z")
    assert "blocked by Change Freeze: Year End" in system.item()["reason"]
    assert (programs.calls("reboot"), system.holds()) == ([], [])


def test_fetch_report(system, mails, sftp_server, tmp_path):
    keys = "".join(f"\n          {key}: {value}" for key, value in sftp_server.inputs.items())
    remote = ("sftp://reports@files.example.com/outbox/report.csv", f"{sftp_server.url}/report.csv{keys}")
    system.apply(example("fetch-report", remote=remote, local=("/srv/reports", tmp_path / "reports")))
    system.advance("4h")
    assert (system.states(), mails) == (["failed"], [])
    (sftp_server.root / "report.csv").write_text("a,b\n")
    system.advance("4h")
    assert (system.states(), list(sftp_server.root.iterdir())) == (["failed", "completed"], [])
    assert [file.read_text() for file in (tmp_path / "reports").iterdir()] == ["a,b\n"]
    [attachment] = mails[0].message.iter_attachments()
    assert attachment.get_payload(decode=True) == b"a,b\n"


def test_holiday_alert(system, mails):
    system.apply(example("holiday-alert"))
    system.emit("Monitoring.Alert", {"summary": "ordinary day"})
    system.advance("2027-01-18T15:00:00Z")  # Martin Luther King Jr. Day
    system.emit("Monitoring.Alert", {"summary": "disk\r\nBcc: other@example.com"})
    assert system.item()["waits_for"] == ["the time 2027-01-19T14:00:00Z"]
    system.advance("1d")
    assert [mail.message["Subject"] for mail in mails] == ["Alert: ordinary day", "Alert: disk Bcc: other@example.com"]
    assert mails[1].recipients == ["operations@example.com"]


def test_nightly_clean_up(system, programs, tmp_path):
    archive = tmp_path / "archive"
    archive.mkdir()
    for name in ("old", "new"):
        (archive / name).touch()
    os.utime(archive / "old", (0, 0))
    system.apply(example("nightly-clean-up", path=("/srv/archive", archive)))
    (programs.folder / "hold").touch()
    system.advance("27h", running=1)
    assert system.states() == ["running", "queued", "skipped", "skipped"]
    assert (archive / "old").exists()
    (programs.folder / "hold").unlink()
    system.settle()
    assert (system.states()[:2], os.listdir(archive)) == (["completed"] * 2, ["new"])  # noqa: PTH208


def test_report_trouble(system, mails):
    system.apply(example("report-trouble"))
    body = "overlap: skip\nsteps: [{do: pause, with: {for: 1m}}, {do: end, with: {outcome: failed}}]"
    system.apply(workflow(body, beside="schedules: {S: {every: 1h, always_active: true, on_missed: skip}}"))
    system.emit("Go")
    system.emit("Go")
    system.advance("1m")
    system.jump("02:30")
    assert [mail.message["Subject"] for mail in mails] == ["W was skipped", "W failed", "S missed 2"]
