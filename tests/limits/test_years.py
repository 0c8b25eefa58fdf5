"""What is trimmed as time passes, and what is not."""

import time

import pytest

from tests.support.system import running_system
from tidebell_contracts.times import rfc3339

DEFINITIONS = """
workflows:
  Patient:
    triggers: [{event: {type: Ask}}]
    steps:
      - {do: wait_for_event, with: {type: First}}
      - {do: wait_for_event, with: {type: Second}}
  Quick:
    triggers: [{event: {type: Noise}}]
    steps:
      - {do: log, with: {message: heard}}
"""


@pytest.fixture
def system(environment):
    """From the present, since Kafka dates events by its own clock."""
    with running_system(environment, start=rfc3339(time.time())) as running:
        yield running


def kept(system):
    return [kind for (kind,) in system.sql("SELECT type FROM events ORDER BY type")]


def test_old_events_go_and_their_work_items_stay_and_are_not_repeated(system):
    system.apply(DEFINITIONS)
    system.emit("Noise", id="1")
    system.jump("30d")
    assert kept(system) == ["Noise"]
    system.jump("6d")
    assert kept(system) == []
    assert system.sql("SELECT * FROM event_keys") == system.sql("SELECT * FROM outbox") == []
    system.emit("Noise", id="1")
    assert system.states() == ["completed"]


def test_a_work_item_that_never_ends_spares_only_the_events_that_it_could_use(system):
    system.apply(DEFINITIONS)
    for kind in ("Ask", "Second", "Noise"):
        system.emit(kind)
    system.jump("400d")
    assert kept(system) == ["Second"]
    system.emit("First")
    assert system.states(workflow="Patient") == ["completed"]
    system.jump("36d")
    assert kept(system) == []


def test_finished_work_items_are_pruned_only_by_the_setting(system):
    system.apply(DEFINITIONS)
    system.emit("Ask")
    system.emit("Noise")
    system.jump("3650d")
    assert sorted(system.states()) == ["completed", "waiting"]
    system.restart("work-items", TIDEBELL_KEEP_WORK_ITEMS="365d")
    system.settle()
    assert system.states() == ["waiting"]
    assert len(system.sql("SELECT DISTINCT number FROM work_item_history")) == 1


def test_switching_a_schedule_off_and_on_undoes_a_clock_that_was_wrongly_ahead(embedded):
    embedded.apply("schedules: {S: {every: 1h, always_active: true, on_missed: skip}}")
    embedded.jump("2028-01-04T00:30:00Z")
    embedded.jump("2027-01-04T00:30:00Z")
    embedded.advance("01:30")
    assert embedded.raised() == []
    assert [embedded.cli(word, "S").exit_code for word in ("disable", "enable")] == [0, 0]
    embedded.advance("02:30")
    assert embedded.raised() == ["02:00:00 Recurring"]
