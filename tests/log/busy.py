"""A system with some of everything under way: waits, a queue, holds, a moved end, failures and answers."""

from tests.support.work import call
from tidebell_contracts import topics
from tidebell_runtime.log import Message

DEFINITIONS = f"""
resource_groups:
  A: {{computers: [a1, a2]}}
  B: {{computers: [b1]}}
timetables:
  Periods:
    ranges:
      A: {{daily: {{}}, at: "01:00", until: "03:00"}}
      B: {{daily: {{}}, at: "02:00", until: "04:00"}}
schedules:
  Maintenance: {{time_ranges: {{of: [Periods]}}}}
  Hourly: {{every: 1h, on_missed: skip}}
workflows:
  Maintain:
    triggers: [{{schedule: Maintenance, event_type: start}}]
    exclusive: [change]
    steps:
      - {{id: find, do: find_computers, with: {{resource: "${{{{ event.time_range_name }}}}"}}}}
      - {{do: set_maintenance_mode, with: {{computers: "${{{{ steps.find.computers }}}}"}}}}
      - {{id: patch, {call("patch")}}}
      - {{do: wait_for_scheduled_event, with: {{schedule_name: Maintenance, event_type: end}}}}
  Approve:
    triggers: [{{event: {{type: Asked}}}}]
    steps:
      - {{do: wait_for_event, with: {{type: Approved, all: {{n: "${{{{ event.n }}}}"}}}}}}
      - {{do: wait_for_scheduled_event, with: {{schedule_name: Hourly}}}}
      - {{do: publish_event, with: {{type: Done}}}}
  Fail:
    triggers: [{{event: {{type: Asked, all: {{n: 2}}}}}}]
    steps: [{{do: end, with: {{outcome: failed}}}}]
"""


def make_busy(system):
    """It ends at 02:30, with A in maintenance until 03:30, B queued behind it, and request 1 unapproved."""
    system.apply(DEFINITIONS)
    system.emit("Asked", {"n": 1})
    system.emit("Asked", {"n": 2})
    system.cli("cancel", system.items(workflow="Approve")[1]["id"], "--reason", "not needed")
    system.runtime.log.publish([Message(topics.EVENTS, "junk", b"junk")])
    system.advance("02:30")
    assert system.cli("window", "extend", "Maintenance", "--range", "A", "--by", "30m").exit_code == 0
    system.emit("Unheard")
    assert system.states() == ["waiting", "cancelled", "failed", "waiting", "queued"]


def assert_it_goes_on(system):
    system.settle()
    assert system.holds() == ["a1", "a2"]
    system.emit("Approved", {"n": 1})
    system.advance("03:15")
    assert system.states() == ["completed", "cancelled", "failed", "waiting", "queued"]
    system.advance("03:30")
    assert system.holds() == ["b1"]
    system.advance("04:00")
    assert system.states(workflow="Maintain") == ["completed", "completed"]
    assert system.holds() == []
