"""When a schedule is active, enabled, and running on its newest definition."""

import pytest

from tests.support.work import workflow
from tidebell.errors import BadInput

HOURLY = "schedules: {S: {every: 1h}}\n"
LOG = "steps: [{do: log, with: {message: hello}}]\n"
WAIT = "steps: [{id: wait, do: wait_for_scheduled_event, with: {schedule_name: S}}]\n"


def on_hourly(more="", schedule="{every: 1h}"):
    return workflow(LOG + more, on="{schedule: S}", beside=f"schedules: {{S: {schedule}}}")


def test_a_schedule_that_nothing_uses_raises_nothing(system):
    system.apply(HOURLY)
    system.advance("3h")
    assert system.raised() == []
    assert not system.schedule("S")["active"]


def test_an_always_active_schedule_needs_no_workflow(system):
    system.apply("schedules: {S: {every: 1h, always_active: true}}")
    system.advance("2h")
    assert system.raised() == ["01:00:00 Recurring", "02:00:00 Recurring"]
    event = system.events()[0]
    assert (event["specversion"], event["source"], event["time"]) == (
        "1.0",
        "/tidebell/schedules",
        "2027-01-04T01:00:00Z",
    )
    assert event["data"] == {
        "schedule_name": "S",
        "event_type": "Recurring",
        "raised_at": "2027-01-04T01:00:00Z",
        "missed": 0,
        "manual": False,
        "backfill": False,
    }


@pytest.mark.parametrize(
    "text",
    [
        workflow(LOG, on="{schedule: S}"),
        workflow(LOG, on="T", beside="triggers: {T: {schedule: S}}"),
        workflow(
            LOG, on="{named_event: N}", beside="named_events: {N: {type: Scheduler.Event, all: {schedule_name: S}}}"
        ),
        workflow(LOG, on="{event: {type: Scheduler.Event, any: {schedule_name: {in: [S]}}}}"),
        workflow(WAIT),
    ],
)
def test_each_way_of_naming_a_schedule_activates_it(embedded, text):
    embedded.apply(HOURLY + text)
    embedded.advance("1h")
    assert embedded.raised() == ["01:00:00 Recurring"]
    assert embedded.schedule("S")["used_by"] == ["W"]


def test_a_filter_that_names_no_schedule_activates_none_and_is_pointed_out(embedded):
    result = embedded.apply(
        HOURLY + workflow(LOG, on="{event: {type: Scheduler.Event, all: {schedule_name: {starts_with: S}}}}")
    )
    embedded.advance("1h")
    assert embedded.raised() == []
    assert "no active schedule can reach" in result["warnings"][0]["message"]


def test_activation_follows_the_revision_and_idle_time_is_not_caught_up(system):
    system.apply(on_hourly("status: draft"))
    system.advance("01:30")
    system.post("workflows/promote", workflow="W")
    system.advance("02:30")
    system.post("workflows/retire", workflow="W")
    system.advance("04:30")
    system.post("workflows/promote", workflow="W")
    system.advance("05:30")
    assert system.raised() == ["02:00:00 Recurring", "05:00:00 Recurring"]
    assert system.why("S", "2027-01-04 03:00").startswith("the schedule was inactive")


def test_a_waiting_work_item_keeps_its_schedule_active(system):
    system.apply(HOURLY + workflow(WAIT))
    system.emit("Go")
    system.post("workflows/retire", workflow="W")
    assert system.schedule("S")["waiting"] == [system.item()["id"]]
    system.advance("3h")
    assert system.states() == ["completed"]
    assert system.raised() == ["01:00:00 Recurring"]


def test_it_is_active_from_the_moment_the_step_was_reached(system):
    system.apply(HOURLY + workflow(WAIT.replace("name: S", "name: '${{ event.name }}'")))
    system.stop("schedules")
    system.advance("00:59:50")
    system.emit("Go", {"name": "S"})
    system.advance("01:00:10")
    system.start("schedules")
    system.settle()
    assert system.outputs("wait")["time"] == "2027-01-04T01:00:00Z"


@pytest.mark.parametrize("away", ["matcher", "work-items"])
def test_events_wait_in_the_log_while_a_service_is_down(system, away):
    system.apply(on_hourly(schedule="{every: 1h, always_active: true}"))
    system.stop(away)
    system.advance("3h")
    assert (len(system.events()), system.items()) == (3, [])
    system.start(away)
    system.settle()
    assert system.states() == ["completed"] * 3
    assert [entry["started"] for entry in system.client.pages("events", order="oldest")] == [
        [i["id"]] for i in system.items()
    ]


def test_disabled_silences_even_an_always_active_schedule(system):
    system.apply("schedules: {S: {every: 1h, always_active: true, enabled: false}}")
    system.advance("01:30")
    system.apply("schedules: {S: {every: 1h, always_active: true}}")
    system.advance("02:30")
    system.post("schedules/disable", schedule="S")
    system.advance("03:30")
    system.post("schedules/enable", schedule="S")
    system.advance("04:30")
    assert system.raised() == ["02:00:00 Recurring", "04:00:00 Recurring"]
    assert system.why("S", "2027-01-04 03:00") == "the schedule was disabled"


def test_only_an_apply_that_changes_enabled_undoes_the_command(system):
    system.apply("schedules: {S: {every: 1h, always_active: true}}")
    system.post("schedules/disable", schedule="S")
    system.apply("schedules: {S: {every: 2h, always_active: true}}")
    assert not system.schedule("S")["enabled"]
    system.apply("schedules: {S: {every: 2h, always_active: true, enabled: false}}")
    system.apply("schedules: {S: {every: 2h, always_active: true}}")
    assert system.schedule("S")["enabled"]


def test_disabling_says_who_waits(system):
    system.apply(HOURLY + workflow(WAIT))
    system.emit("Go")
    assert system.item()["id"] in system.cli("disable", "S", "--reason", "audit").stdout
    system.advance("2h")
    assert system.states() == ["waiting"]


def test_an_edit_is_pending_until_the_schedule_is_no_longer_in_use(system, tmp_path):
    system.apply(on_hourly())
    (tmp_path / "edit.yaml").write_text(on_hourly("timeout: 1h", schedule="{every: 30m}"))
    for _ in range(2):
        result = system.cli("apply", tmp_path / "edit.yaml")
        assert (result.exit_code, "is pending" in result.stdout) == (3, True)
    assert "edit pending" in system.cli("status").stdout
    system.advance("01:10")
    system.post("workflows/retire", workflow="W")
    assert system.client.get("status")["pending"] == []
    system.post("workflows/promote", workflow="W")
    system.advance("01:40")
    assert system.raised() == ["01:00:00 Recurring", "01:30:00 Recurring"]


def test_apply_now_puts_a_pending_edit_in_force(system):
    system.apply(on_hourly())
    assert system.apply(on_hourly(schedule="{every: 30m}"))["pending"] == ["S"]
    assert system.apply(on_hourly(schedule="{every: 30m}"), now=True)["pending"] == []
    system.advance("40m")
    assert system.raised() == ["00:30:00 Recurring"]


def test_going_back_to_what_is_in_force_withdraws_a_pending_edit(embedded):
    embedded.apply(on_hourly())
    embedded.apply(on_hourly(schedule="{every: 30m}"))
    assert embedded.apply(on_hourly())["pending"] == []


def test_enabled_takes_effect_at_once_while_the_rest_of_the_edit_waits(embedded):
    embedded.apply(on_hourly())
    assert embedded.apply(on_hourly(schedule="{every: 30m, enabled: false}"))["pending"] == ["S"]
    embedded.advance("2h")
    assert embedded.raised() == []


def test_edits_to_timetables_and_always_active_schedules_are_in_force_at_once(system):
    def text(at, every):
        return workflow(
            LOG,
            on="{schedule: S, event_type: start}, {schedule: Always}",
            beside=f"""
            timetables: {{T: {{ranges: {{A: {{daily: {{}}, at: '{at}', duration: 5m}}}}}}}}
            schedules: {{S: {{time_ranges: {{of: [T]}}}}, Always: {{every: {every}, always_active: true}}}}
            """,
        )

    system.apply(text("05:00", "5h"))
    assert system.apply(text("00:10", "20m"))["pending"] == []
    system.advance("30m")
    assert system.raised() == ["00:10:00 Start A", "00:15:00 End A", "00:20:00 Recurring"]


def test_deleting_a_schedule_fails_the_waits_that_it_owes_nothing(system):
    system.apply(HOURLY + workflow(WAIT))
    system.emit("Go")
    system.apply(workflow(LOG), prune=True)
    assert system.item()["reason"] == "step wait: 'S' was deleted while the step waited on it"
    system.advance("2h")
    assert system.raised() == []


def test_deleting_what_is_still_named_is_refused(system):
    system.apply(on_hourly())
    with pytest.raises(BadInput, match=r"schedules\.S: can't be deleted, because it is named by workflow 'W'"):
        system.apply(workflow(LOG, on="{schedule: S}"), prune=True)
    assert system.schedule("S")["active"]


def test_a_failed_work_item_never_stops_its_schedule(system):
    system.apply(HOURLY + workflow("steps: [{do: end, with: {outcome: failed}}]", on="{schedule: S}"))
    system.advance("3h")
    assert system.states() == ["failed"] * 3


def test_constraints_block_occurrences_and_why_says_so(system):
    system.apply("""
        timetables:
          Business Days: {ranges: {Weekday: {weekly: {days: [weekday]}, duration: 1d}}}
          Holidays: {ranges: {Founding Day: {once: 2027-01-06, duration: 1d}}}
        schedules:
          S: {daily: {}, at: '09:00', always_active: true, only_during: [Business Days], not_during: [Holidays]}
    """)
    system.advance("8d")
    assert [event["time"][8:10] for event in system.events()] == ["04", "05", "07", "08", "11"]
    assert "Holidays: Founding Day" in system.why("S", "2027-01-06 09:00")
    assert system.why("S", "2027-01-05 09:00") == "raised Recurring; matched by nothing"
    facts = [fact for record in system.messages("tidebell.schedule.history") for fact in record["data"]["facts"]]
    assert [fact["cause"] for fact in facts if fact["fact"] == "not_raised"] == ["blocked", "blocked"]


def test_a_one_time_schedule_raises_once(system):
    system.apply(on_hourly(schedule="{once: 2027-01-04 02:00}"))
    system.advance("2d")
    system.restart("schedules")
    system.advance("2d")
    assert system.raised() == ["02:00:00 One"]
    assert system.why("S", "2027-01-04 02:00") == f"raised One Time; started W as {system.item()['id']}, completed"


def test_why_knows_a_deleted_schedules_past(embedded):
    embedded.apply("schedules: {H: {every: 1h, always_active: true}}")
    embedded.advance("2h")
    embedded.apply("resource_groups: {G: {computers: [a]}}", prune=True)
    assert embedded.cli("why", "H", "2027-01-04 01:00").exit_code == 0
