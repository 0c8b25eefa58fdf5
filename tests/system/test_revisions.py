"""Applies, revisions, and the client that applications use."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.work import workflow
from tidebell.client import Client
from tidebell.errors import TidebellError
from tidebell_catalog.normalize import normalize
from tidebell_catalog.plans import plan_apply
from tidebell_console.changes.applying import apply
from tidebell_contracts.applies import Apply
from tidebell_runtime.definitions import Definitions

EXAMPLES = Path(__file__).parents[2] / "examples"


def saying(word, more=""):
    return workflow(
        f"steps: [{{do: pause, with: {{for: 1m}}}}, {{id: say, do: log, with: {{message: {word}}}}}]\n{more}"
    )


def said(system):
    system.emit("Go")
    system.advance("1m")
    return system.item()["revision"], system.outputs("say")["message"]


def test_a_work_item_ends_on_the_revision_that_it_started_on(system):
    system.apply(saying("one"))
    system.emit("Go")
    system.apply(saying("two"))
    system.restart("work-items")
    assert said(system) == (2, "two")
    assert system.outputs("say", 0) == {"message": "one"}


def test_drafts_promotion_and_retirement(system):
    system.apply(saying("one"))
    system.apply(saying("two", "status: draft"))
    assert said(system) == (1, "one")
    system.cli("promote", "W")
    assert said(system) == (2, "two")
    system.cli("promote", "W", 1)
    assert system.apply(saying("two", "status: draft"))["changes"] == []
    assert said(system) == (1, "one")
    system.cli("retire", "W")
    system.emit("Go")
    assert len(system.items()) == 3


def test_a_change_of_status_alone_makes_no_revision(embedded):
    for status in ("draft", "production", "retired", "production"):
        embedded.apply(saying("one", f"status: {status}"))
    assert said(embedded) == (1, "one")


def test_rollback_is_a_new_apply_that_restores_an_old_one(system):
    system.apply(saying("one"))
    system.apply(saying("two") + "\nschedules: {S: {every: 1h}}")
    assert "Apply 3 is in force" in system.cli("rollback", 1, "--reason", "a typo").stdout
    assert said(system) == (1, "one")
    assert list(system.client.get("definitions")) == ["workflows"]
    assert next((it["action"], it["reason"]) for it in system.client.pages("applies")) == ("rollback to 1", "a typo")


def test_a_start_that_arrives_after_retirement_is_skipped(system):
    system.apply(saying("one"))
    system.stop("work-items")
    system.emit("Go")
    system.post("workflows/retire", workflow="W")
    system.start("work-items")
    system.settle()
    assert (system.states(), system.item()["reason"]) == (
        ["skipped"],
        "the workflow was retired before the start arrived",
    )


def test_an_event_is_judged_by_the_catalog_that_it_was_raised_under(system):
    system.stop("matcher")
    system.emit("Go", id="before")
    system.apply(saying("one"))
    system.emit("Go", id="just after")
    system.apply(saying("two"))
    system.start("matcher")
    system.settle()
    assert [(item["event_id"], item["revision"]) for item in system.items()] == [("just after", 1)]


def test_two_applies_at_once_both_land(system):
    """The other console's apply reaches the log between this one's plan and its publishing."""
    other = system.runtime._replace(definitions=Definitions(system.runtime.log))
    plans = []

    def racing(view):
        plans.append(plan_apply(view, normalize({"resource_groups": {"Mine": {"computers": ["m"]}}})))
        if len(plans) == 1:
            theirs = plan_apply(other.definitions.catch_up().latest, normalize({"resource_groups": {"Theirs": {}}}))
            assert other.definitions.publish(Apply(0, "apply", "other", "", theirs.entries), system.clock())
        return plans[-1]

    assert system.call(apply, system.runtime, racing, "apply", "tester")["version"] == 2
    assert set(system.client.get("definitions")["resource_groups"]) == {"Mine", "Theirs"}


def test_many_applies_at_once_are_numbered_in_turn(system):
    def all_at_once():
        with ThreadPoolExecutor(8) as pool:
            return list(
                pool.map(lambda n: system.client.apply({"resource_groups": {f"G{n}": {}}})["version"], range(8))
            )

    assert sorted(system.call(all_at_once)) == list(range(1, 9))


def test_an_apply_larger_than_a_record(system):
    groups = {f"G{n}": {"computers": [f"host-{n}-{m}.{'x' * 180}" for m in range(60)]} for n in range(1000)}
    system.call(system.client.apply, {"resource_groups": groups})
    assert sum(len(record.value) for record in system.runtime.log.read("tidebell.definitions", {})) > 11_000_000
    assert Definitions(system.runtime.log).catch_up().latest.body("resource_groups", "G999") == groups["G999"]


def test_a_dry_run_shows_what_is_gained_and_lost_and_changes_nothing(system, tmp_path):
    system.apply("schedules: {S: {weekly: {days: [mon, tue]}, at: '09:00', always_active: true}}")
    (tmp_path / "new.yaml").write_text(
        "schedules: {S: {weekly: {days: [tue, wed, thu]}, at: '09:00', always_active: true}}"
    )
    lines = system.cli("apply", tmp_path / "new.yaml", "--dry-run").stdout.splitlines()
    assert lines[:3] == [
        "changed  schedule 'S'",
        "S: 10 gained and 5 lost in the next 35 days",
        "  + 2027-01-06T09:00:00Z",
    ]
    assert "  - 2027-01-04T09:00:00Z" in lines
    assert system.client.get("status")["version"] == 1


def test_a_wrong_definition_is_refused_whole_and_what_was_in_force_stays(system, tmp_path):
    system.apply(saying("one") + "\nschedules: {Nightly: {daily: {}}}")
    wrong = tmp_path / "wrong.yaml"
    wrong.write_text(
        "resource_groups: {Fine: {}}\n" + saying("two").replace("{event: {type: Go}}", "{schedule: Nihgtly}")
    )
    result = system.cli("apply", wrong)
    assert result.exit_code == 2
    assert result.stderr == (
        f"error: {wrong}:5: workflows.W.triggers.0.schedule: there is no schedule 'Nihgtly'. Did you mean 'Nightly'?\n"
    )
    assert said(system) == (1, "one")
    assert "resource_groups" not in system.client.get("definitions")


def test_nothing_is_deleted_without_prune(embedded):
    embedded.apply("resource_groups: {A: {}, B: {}}")
    embedded.apply("resource_groups: {A: {}}")
    assert list(embedded.client.get("definitions")["resource_groups"]) == ["A", "B"]
    assert [c["action"] for c in embedded.apply("resource_groups: {A: {}}", prune=True)["changes"]] == ["deleted"]


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_what_is_exported_applies_as_no_change(embedded, tmp_path, example):
    assert embedded.cli("apply", example).exit_code == 0
    embedded.apply("resource_groups: {'1e3': {computers: ['007', 'NO', '0o7', '22:00', 'null'], labels: {a: 'true'}}}")
    (tmp_path / "exported.yaml").write_text(embedded.cli("export").stdout)
    assert embedded.cli("apply", tmp_path / "exported.yaml", "--prune").stdout == "No changes. Apply 2 stands.\n"


def test_an_application_registers_publishes_and_follows(system):
    definitions = {
        "schedules": {"Nightly": {"daily": {}, "at": "02:00"}},
        "workflows": {
            "W": {"triggers": [{"event": {"type": "Go"}}], "steps": [{"do": "log", "with": {"message": "hi"}}]}
        },
    }
    client = system.client
    assert [len(system.call(client.apply, definitions)["changes"]) for _ in range(2)] == [2, 0]
    event_id = system.call(client.publish, "Go", {"n": 1}, source="/app")
    [item_id] = client.started_by("/app", event_id)
    assert client.wait(item_id)["state"] == "completed"


def test_the_api_needs_its_token(embedded):
    with Client(embedded.url, "another") as stranger, pytest.raises(TidebellError, match="token"):
        stranger.apply({"resource_groups": {"A": {}}})
    assert embedded.client.get("status")["version"] == 0
