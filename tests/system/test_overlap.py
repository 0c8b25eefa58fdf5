"""`overlap` and `exclusive`, with two replicas taking turns."""

import pytest

from tests.support.work import call, called, workflow

PAUSE = "steps: [{do: pause, with: {for: 90m}}]\n"
HOURLY = "schedules: {S: {every: 1h, ends: 2027-01-04 03:00}}"


@pytest.fixture
def replicated(system):
    if system.runtime.store.shared:
        system.start("work-items")
    return system


def starts(system):
    return [(item["started_at"] or "           skipped")[11:].removesuffix(":00Z") for item in system.items()]


@pytest.mark.parametrize(
    ("overlap", "expected"),
    [
        ("allow", ["01:00", "02:00", "03:00"]),
        ("skip", ["01:00", "skipped", "03:00"]),
        ("queue", ["01:00", "02:30", "04:00"]),
    ],
)
def test_each_policy(replicated, overlap, expected):
    replicated.apply(workflow(PAUSE + f"overlap: {overlap}", on="{schedule: S}", beside=HOURLY))
    for _ in range(12):
        replicated.advance("30m")
        replicated.replicas["work-items"].reverse()
    assert starts(replicated) == expected
    assert replicated.sql("SELECT * FROM work_item_keys") == []
    if overlap == "skip":
        assert f"skipped (it would overlap work item {replicated.item(0)['id']})" in replicated.why(
            "S", "2027-01-04 02:00"
        )


def test_the_overlap_key_parts_work_items(replicated):
    replicated.apply(workflow(PAUSE + "overlap: skip\noverlap_key: ${{ event.host }}"))
    for host in "aba":
        replicated.emit("Go", {"host": host})
    assert replicated.states() == ["waiting", "waiting", "skipped"]


def test_a_burst_leaves_one_running(embedded):
    embedded.apply(workflow(PAUSE + "overlap: skip"))
    embedded.call(
        embedded.client.emit, [{"specversion": "1.0", "id": str(n), "source": "/", "type": "Go"} for n in range(200)]
    )
    assert embedded.states() == ["waiting"] + ["skipped"] * 199


def windows(ranges, keys):
    beside = f"timetables: {{T: {{ranges: {ranges}}}}}\nschedules: {{S: {{time_ranges: {{of: [T]}}}}}}"
    return workflow(PAUSE + keys, on="{schedule: S, event_type: start}", beside=beside)


def test_ranges_do_not_overlap_each_other_and_skip_queues_behind_a_window_that_ended(replicated):
    ranges = "{A: {daily: {}, at: ['01:00', '02:00'], duration: 1h}, B: {daily: {}, at: '01:30', duration: 1h}}"
    replicated.apply(windows(ranges, "overlap: skip"))
    replicated.advance("06:00")
    assert starts(replicated) == ["01:00", "01:30", "02:30"]


@pytest.mark.parametrize(("extended", "expected"), [(False, "skipped"), (True, "02:30")])
def test_a_queued_work_item_is_skipped_when_its_window_closes(replicated, extended, expected):
    ranges = "{A: {daily: {}, at: '01:00', duration: 2h}, B: {daily: {}, at: '01:10', duration: 20m}}"
    replicated.apply(windows(ranges, "exclusive: [network]"))
    replicated.advance("01:20")
    if extended:
        replicated.post("windows/extend", schedule="S", range="B", until="2027-01-04 04:00")
    replicated.advance("01:32")
    assert replicated.states() == ["waiting", "queued" if extended else "skipped"]
    replicated.advance("06:00")
    assert starts(replicated) == ["01:00", expected]


SHARING = """
workflows:
  Both: {triggers: [{event: {type: Both}}], exclusive: [disk, network], steps: [{do: pause, with: {for: 1h}}]}
  Disk: {triggers: [{event: {type: Disk}}], exclusive: [disk], steps: [{do: pause, with: {for: 1h}}]}
  Network: {triggers: [{event: {type: Network}}], exclusive: network, steps: [{do: pause, with: {for: 1h}}]}
"""


def test_work_items_that_share_a_name_run_in_order_of_arrival(replicated):
    replicated.apply(SHARING)
    for kind in ("Disk", "Both", "Network", "Disk"):
        replicated.emit(kind)
        replicated.replicas["work-items"].reverse()
    behind = replicated.item(2)
    assert (behind["waits_for"], behind["queued_behind"]) == (["exclusive 'network'"], [replicated.item(1)["id"]])
    replicated.advance("5h")
    assert starts(replicated) == ["00:00", "01:00", "02:00", "02:00"]


def test_a_cancelled_holder_frees_the_name_and_a_retry_goes_to_the_back(replicated):
    replicated.apply(SHARING)
    for _ in range(3):
        replicated.emit("Disk")
    first = replicated.item(0)["id"]
    replicated.post(f"work-items/{first}/cancel")
    replicated.post(f"work-items/{first}/retry")
    assert replicated.states() == ["queued", "waiting", "queued"]
    replicated.advance("5h")
    assert starts(replicated) == ["02:00", "00:00", "01:00"]


def test_a_killed_holder_frees_the_name(system):
    system.apply(workflow(f"exclusive: [disk]\nsteps: [{{if: event.slow, {call('slow', 'never')}}}]"))
    system.emit("Go", {"slow": True}, running=1)
    system.emit("Go", {"slow": False}, running=1)
    assert system.states() == ["running", "queued"]
    system.crash_runners()
    assert (system.states(), called()) == (["failed", "completed"], ["slow"])


def test_a_long_queue_drains(embedded):
    embedded.apply(workflow("exclusive: [one]\nsteps: [{do: log, with: {message: '${{ event.id }}', level: debug}}]"))
    embedded.call(
        embedded.client.emit, [{"specversion": "1.0", "id": str(n), "source": "/", "type": "Go"} for n in range(700)]
    )
    assert embedded.states() == ["completed"] * 700
