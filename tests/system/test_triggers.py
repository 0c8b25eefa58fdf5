"""Events, triggers, custom attributes, and the events that say what went wrong."""

import json

from tests.support.work import call, called, workflow

LOG = "steps: [{id: say, do: log, with: {message: '${{ attributes }}'}}]\n"


def event(event_id, **more):
    return json.dumps({"specversion": "1.0", "id": event_id, "source": "/s", "type": "Go", **more})


def test_one_event_starts_one_work_item_for_each_workflow(system):
    system.apply(workflow(LOG, name="A", on="{event: {type: Go}}, {event: {type: Go, all: {n: 1}}}"))
    system.apply(workflow(LOG, name="B"))
    system.emit("Go", {"n": 1})
    assert [item["workflow"] for item in system.items()] == ["A", "B"]


def test_a_repeated_source_and_id_is_one_event_even_under_a_later_catalog(system):
    system.apply(workflow(LOG, name="A"))
    system.emit("Go", id="once")
    system.apply(workflow(LOG, name="B"))
    system.emit("Go", id="once")
    assert (len(system.items()), len(list(system.client.pages("events")))) == (1, 1)


def test_missing_attributes_and_other_types_match_nothing_and_harm_nothing(system):
    system.apply(workflow(LOG, on="{event: {type: Go, all: {disk.used: {above: 90}, host: {starts_with: db}}}}"))
    for data in (None, "text", [1], {}, {"disk": 95, "host": "db"}, {"disk": {"used": "95"}, "host": "db"}):
        system.emit("Go", data)
    system.emit("Go", {"disk": {"used": 95}, "host": "db1"}, id="this")
    assert [item["event_id"] for item in system.items()] == ["this"]
    assert system.messages("tidebell.dead-letters") == []


def test_custom_attributes_have_their_types_or_fail_the_work_item(system):
    attributes = "{Count: {type: Integer, value: '${{ event.n }}'}, Name: {type: string, value: '${{ event.name }}'}}"
    system.apply(workflow(LOG, on=f"{{event: {{type: Go}}, attributes: {attributes}}}"))
    system.emit("Go", {"n": "12", "name": 7})
    assert system.item()["attributes"] == {"Count": 12, "Name": "7"}
    system.emit("Go", {"n": 1.5, "name": "x"})
    system.emit("Go", {"n": 1, "nme": "x"})
    assert [item["reason"] for item in system.items(state="failed")] == [
        "attribute Count: '1.5' is not of type integer",
        "attribute Name: event has no 'name'. Did you mean 'nme'?",
    ]


def test_chains_of_events_are_bounded(system):
    system.apply(workflow("steps: [{do: publish_event, with: {type: Go}}]"))
    system.emit("Go")
    assert system.states() == ["completed"] * 16 + ["skipped"]


def test_a_reporter_that_fails_does_not_report_on_itself_for_ever(system):
    fail = "steps: [{id: stop, do: end, with: {outcome: failed, reason: no disk}}]"
    system.apply(workflow(fail, name="Job"))
    system.apply(workflow(fail, name="Reporter", on="{event: {type: WorkItem.Failed}}"))
    system.emit("Go")
    assert system.states() == ["failed", "failed", "skipped"]
    told = system.item(1)["event"]
    assert (told["workflow"], told["step"], told["reason"], told["work_item_id"]) == (
        "Job",
        "stop",
        "no disk",
        system.item(0)["id"],
    )


def test_emit_takes_files_as_people_save_them(embedded, tmp_path):
    embedded.apply(workflow(LOG))
    (tmp_path / "events.jsonl").write_bytes(f"\ufeff{event('1')}\r\n\r\n{event('2')}".encode())
    assert embedded.cli("emit", tmp_path / "events.jsonl").stdout == "Published 2 events.\n"
    assert embedded.cli("emit", "-", input=event("3") + "\n").exit_code == 0
    assert [json.loads(line)["id"] for line in embedded.cli("events", "--json").stdout.splitlines()] == ["1", "2", "3"]


def test_a_file_with_a_bad_line_publishes_nothing(embedded, tmp_path):
    for good in (2, 20_000):
        file = tmp_path / "events.jsonl"
        file.write_text("\n".join([*(event(str(n)) for n in range(good)), event("x", time="yesterday")]))
        result = embedded.cli("emit", file)
        assert (result.exit_code, embedded.events("Go")) == (2, [])
        assert f"{file}:{good + 1}: not a CloudEvent: time" in result.stderr


def test_tidebells_own_events_can_be_repeated_and_not_forged(embedded, tmp_path):
    embedded.apply("schedules: {S: {every: 1h, always_active: true}}")
    embedded.advance("1h")
    real = embedded.cli("events", "--json").stdout
    assert embedded.cli("emit", "-", input=real).exit_code == 0
    (tmp_path / "forged").write_text(json.dumps(json.loads(real) | {"id": "other"}))
    forged = embedded.cli("emit", tmp_path / "forged")
    assert (forged.exit_code, len(embedded.events())) == (2, 1)


def test_lists_take_limits_times_and_ranges(system):
    beside = """
    timetables: {T: {ranges: {A: {every: 1h, duration: 1m}, B: {every: 2h, duration: 1m}}}}
    schedules: {S: {time_ranges: {of: [T], events: [start]}}}
    """
    system.apply(workflow(LOG, on="{schedule: S}", beside=beside))
    system.advance("4h")

    def hours(command, *words):
        lines = system.cli(command, "--json", *words).stdout.splitlines()
        return [int(json.loads(line)["time" if command == "events" else "started_at"][11:13]) for line in lines]

    for command in ("events", "items"):
        assert hours(command, "--limit", 0) == [1, 2, 2, 3, 4, 4]
        assert hours(command, "--limit", 3) == [3, 4, 4]
        assert hours(command, "--range", "B") == [2, 4]
        assert hours(command, "--since", "2027-01-04T02:00:00Z", "--until", "2027-01-04T03:00:00Z") == [2, 2, 3]


def test_retry_runs_no_step_without_the_attributes(embedded):
    embedded.apply(
        workflow(
            f"steps: [{{{call('reboot')}}}, {{do: log, with: {{message: '${{{{ attributes.N }}}}'}}}}]",
            on="{event: {type: Go}, attributes: {N: {type: integer, value: '${{ event.n }}'}}}",
        )
    )
    embedded.emit("Go", {"n": "x"})
    embedded.cli("retry", embedded.items()[0]["id"])
    assert called() == []


def test_contains_reads_a_number_as_starts_with_does(embedded):
    embedded.apply(
        workflow("steps: [{do: log, with: {message: x}}]", on="{event: {type: Go, all: {m: {contains: 503}}}}")
    )
    embedded.emit("Go", {"m": "HTTP 503"})
    assert embedded.states() == ["completed"]


def test_a_chain_that_branches_is_bounded_too(embedded):
    embedded.apply(workflow("steps: [{for_each: [1, 2], do: publish_event, with: {type: Go}}]"))
    embedded.emit("Go")
    assert 16 < len(embedded.items()) < 300
