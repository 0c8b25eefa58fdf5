"""The commands for tokens, the audit and completion, and the link that `up` prints."""

import csv
import io
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.console.support import ESTATE, web
from tests.support.processes import PROGRAM, eventually
from tests.support.system import TOKEN
from tidebell import cli
from tidebell.data_folder import DataFolder
from tidebell_console.reading import events


def test_a_token_is_created_listed_and_revoked(embedded):
    secret = embedded.cli("token", "create", "ci", "--role", "emit", "--role", "read").stdout.strip()
    assert web(embedded.url, secret).get("/api/status").status_code == 200
    assert re.search(r"ci +read, emit", embedded.cli("token", "list").stdout)
    wrong = embedded.cli("token", "revoke", "cii")
    assert (wrong.exit_code, "Did you mean 'ci'?" in wrong.stderr) == (2, True)
    assert embedded.cli("token", "revoke", "ci").exit_code == 0
    assert web(embedded.url, secret).get("/api/status").status_code == 401


def test_the_audit_has_commands_applies_and_tokens_in_order(system):
    system.apply("schedules: {S: {every: 1h}}", reason="first")
    system.jump("1m")
    system.post("schedules/disable", schedule="S", reason='=HYPERLINK("x")')
    system.post("tokens", name="ci", roles=["read"], reason="for the build")
    system.jump("1m")
    assert system.cli("window", "close", "S").exit_code == 1

    records = [json.loads(line) for line in system.cli("audit", "--json").stdout.splitlines()]
    assert sorted((it["at"][14:16], it["action"], it["subject"], it["reason"], it["accepted"]) for it in records) == [
        ("00", "apply", "schedule S", "first", True),
        ("01", "create token", "ci", "for the build", True),
        ("01", "enable or disable", "S", '=HYPERLINK("x")', True),
        ("02", "move window end", "S", "", False),
    ]
    assert records[0]["actor"] == "tester via root"
    assert list(system.client.pages("audit", limit=1, order="oldest")) == records
    assert list(system.client.pages("audit", limit=1)) == records[::-1]
    assert system.client.get("audit", since=records[1]["at"], until=records[1]["at"])["items"] == records[2:0:-1]
    assert """'=HYPERLINK("x")""" in [
        row["reason"] for row in csv.DictReader(io.StringIO(system.cli("audit", "--csv").stdout))
    ]
    assert "Refused: " in system.cli("audit").stdout


def test_an_unknown_schedule_is_bad_input_and_a_date_includes_its_day(embedded):
    embedded.apply("schedules: {Hourly: {every: 1h}}")
    wrong = embedded.cli("run-now", "Hourli")
    assert (wrong.exit_code, "Did you mean 'Hourly'?" in wrong.stderr) == (2, True)
    assert (
        "24 occurrences"
        in embedded.cli("backfill", "Hourly", "--from", "2027-01-01", "--to", "1 Jan 2027", "--dry-run").stdout
    )


def test_an_empty_address_or_token_counts_as_unset(embedded):
    folder = DataFolder(embedded.environment)
    folder.write("address", embedded.url)
    folder.write("token", TOKEN)
    for url in ("", embedded.url):
        reaching = {"TIDEBELL_DATA": str(folder.path), "TIDEBELL_URL": url, "TIDEBELL_TOKEN": ""}
        assert CliRunner(env=reaching).invoke(cli.main, ["status"]).stdout.startswith("Apply 0, embedded.")


def test_a_malformed_address_or_an_impossible_time_is_bad_input(embedded):
    wrong = CliRunner(env={"TIDEBELL_URL": "http://127.0.0.1:x", "TIDEBELL_TOKEN": TOKEN}).invoke(cli.main, ["status"])
    assert (wrong.exit_code, "is not an address" in wrong.stderr) == (2, True)
    wrong = embedded.cli("items", "--since", "0001-01-01")
    assert (wrong.exit_code, "--since" in wrong.stderr) == (2, True)


def test_promoting_revision_0_does_not_promote_the_newest(embedded):
    embedded.apply("workflows: {W: {status: draft, triggers: [{event: {type: Go}}], steps: [{do: end}]}}")
    wrong = embedded.cli("promote", "W", 0)
    assert (wrong.exit_code, "has no revision 0" in wrong.stderr) == (2, True)


def test_each_event_lists_the_first_work_items_that_it_woke(system, monkeypatch):
    monkeypatch.setattr(events, "MAX_WOKEN", 2)
    wait = "{do: wait_for_event, with: {type: Reply, all: {n: '${{ event.n }}'}}}"
    system.apply(f"workflows: {{W: {{triggers: [{{event: {{type: Go}}}}], steps: [{wait}]}}}}")
    for n in (1, 2, 1, 1):
        system.emit("Go", {"n": n})
    for n in (1, 2, 3):
        system.emit("Reply", {"n": n})
    ids = [item["id"] for item in system.items()]
    replies = system.client.pages("events", type="Reply", order="oldest")
    assert [it["woke"] for it in replies] == [[ids[0], ids[2]], [ids[1]], []]


def test_why_answers_about_the_past_of_a_deleted_schedule(embedded):
    embedded.apply("schedules: {Gone: {every: 1h, always_active: true}}")
    embedded.advance("01:30")
    embedded.post("applies", delete=[["schedules", "Gone"]])
    assert embedded.cli("why", "Gone", "2027-01-04 01:00").stdout.startswith("Yes: raised")
    assert embedded.cli("why", "Gone", "2027-01-04 02:00").stdout.startswith("No: the schedule is not defined")


def test_next_and_why_say_that_a_schedule_is_disabled(embedded, tmp_path):
    (file := tmp_path / "off.yaml").write_text("schedules: {S: {every: 1h, enabled: false}}")
    assert "enabled: false" in embedded.cli("next", file, "S").stdout
    assert embedded.cli("why", file, "S", "2999-01-01 01:00").stdout.startswith("No: the schedule is disabled")


def test_tables_line_up_with_wide_letters(embedded):
    embedded.apply("schedules: {夜間: {every: 1h}, Night: {every: 1h}}")
    assert {"夜間      inactive", "Night     inactive"} <= set(embedded.cli("status").stdout.splitlines())


def test_bash_completes_commands_and_names(embedded):
    embedded.apply(ESTATE)
    script = """
    eval "$(tidebell completion bash)"
    offer() {
      COMP_WORDS=(tidebell "$@"); COMP_CWORD=$#; COMPREPLY=()
      _tidebell_completion tidebell; echo "${COMPREPLY[@]}"
    }
    offer aud; offer run-now Ser
    """
    path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
    reaching = {"PATH": path, "TIDEBELL_URL": embedded.url, "TIDEBELL_TOKEN": TOKEN}
    done = subprocess.run(["bash", "-c", script], env=reaching, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["audit", r"Server\ Maintenance"], done.stderr


@pytest.mark.parametrize("environment", ["embedded"], indirect=True)
def test_up_prints_a_link_that_works_once(deployment):
    process = deployment.start().processes["console"]
    link = eventually(lambda: re.search(r"http://\S+/sign-in\?code=[\w.-]+", process.output.read_text()))[0]
    assert deployment.environment["TIDEBELL_TOKEN"] not in process.output.read_text()
    assert "Overview" in web(process.url).get(link, follow_redirects=True).text
    assert web(process.url).get(link).status_code == 401
    assert web(process.url).get(deployment.cli("sign-in").stdout.strip()).status_code == 303
