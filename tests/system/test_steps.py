"""The step keys, `finally`, `cancel`, `retry`, and steps that were interrupted."""

import re

import pytest

from tests.support.work import ONE_WINDOW, broken, call, called, calls, gates, workflow
from tidebell.errors import TidebellError


def run(system, body, data=None, running=0):
    system.apply(workflow(body))
    system.emit("Go", data, running=running)
    return system.item()


def command(system, verb, running=0, **body):
    return system.post(f"work-items/{system.item()['id']}/{verb}", running=running, **body)


def test_conditions_and_connectors(system):
    system.apply(
        workflow("""
        steps:
          - id: look
            do: log
            with: {message: x}
            next: [{if: '${{ event.n > 5 }}', to: large}, {if: event.n < 0, to: done}]
          - {id: small, do: log, with: {message: x}, next: [{to: done}]}
          - {id: large, do: log, with: {message: x}}
          - {id: huge, if: '${{ event.n > 100 }}', do: log, with: {message: x}}
          - {id: done, do: end}
          - {id: never, do: log, with: {message: x}}
        """)
    )
    for n in (1, 9, 101, -1):
        system.emit("Go", {"n": n})
    assert [" ".join(system.path(n)) for n in range(4)] == [
        "look small done",
        "look large done",
        "look large huge done",
        "look done",
    ]


def test_a_whole_expression_keeps_its_type_and_text_is_never_evaluated_again(embedded):
    data = {"n": 2, "list": [1, "a"], "text": "${{ 1 + 1 }} $(id) '\"\n"}
    body = "steps: [{do: publish_event, with: {type: Out, data: {n: '${{ event.n + 1 }}', list: '${{ event.list }}', "
    run(embedded, body + "text: '<${{ event.text }}>', both: '${{ event.n }}/${{ event.list }}'}}}]", data)
    assert embedded.events("Out")[0]["data"] == {
        "n": 3,
        "list": [1, "a"],
        "text": f"<{data['text']}>",
        "both": '2/[1,"a"]',
    }


def test_retries_double_their_delay_and_keep_their_key(system):
    broken.add("work")
    run(system, f"steps: [{{id: s, {call()}, retry: {{attempts: 5, delay: 10s, max_delay: 30s}}}}]")
    for seconds in (10, 20, 30, 30):
        before = len(calls)
        system.advance(f"{seconds - 1}s")
        assert len(calls) == before
        system.advance("1s")
        assert len(calls) == before + 1
    assert (system.item()["reason"], len(set(calls))) == ("step s: work is broken", 1)


def test_on_error(system):
    broken.update(("a", "b"))
    item = run(
        system,
        f"""
        steps:
          - {{id: a, {call("a")}, on_error: continue}}
          - {{id: b, {call("b")}, on_error: mend}}
          - {{id: c, {call("c")}}}
          - {{id: mend, do: log, with: {{message: '${{{{ steps.b.error }}}}'}}}}
        """,
    )
    assert (item["state"], called(), system.outputs("mend")) == (
        "completed",
        ["a", "b"],
        {"message": "b is broken"},
    )


def test_a_step_times_out_after_an_hour_by_default_and_delays_nothing_else(system):
    system.apply(workflow("steps: [{do: pause, with: {for: 10m}}]", name="Other"))
    system.apply(workflow(f"steps: [{{id: s, {call(gate='never')}}}]"))
    system.emit("Go", running=1)
    system.advance("59m", running=1)
    assert system.states() == ["completed", "running"]
    system.advance("1m", running=1)
    system.settle()
    assert system.item()["reason"] == "step s: timed out"


FINALLY = "finally: [{id: last, do: log, with: {message: '${{ work_item.outcome }}: ${{ work_item.error }}'}}]\n"
HOLDING = f"""
timeout: 30m
steps:
  - {{do: set_maintenance_mode, with: {{computers: [a1]}}}}
  - {{id: nap, do: pause, with: {{for: '${{{{ event.nap }}}}'}}}}
  - {{id: s, {call()}}}
{FINALLY}"""


@pytest.mark.parametrize(
    ("ending", "state", "seen"),
    [
        ("complete", "completed", "completed: null"),
        ("fail", "failed", "failed: step s: work is broken"),
        ("time out", "failed", "timed_out: timed out after 30m"),
        ("cancel", "cancelled", "cancelled: cancelled by"),
    ],
)
def test_finally_runs_and_holds_are_released_on_every_ending(system, ending, state, seen):
    broken.update(["work"] * (ending == "fail"))
    run(system, HOLDING, {"nap": "1h" if ending == "time out" else "1m"})
    assert system.holds() == ["a1"]
    if ending == "cancel":
        assert system.cli("cancel", system.item()["id"][:8]).exit_code == 0
    system.advance("2h")
    assert (system.states(), system.holds()) == ([state], [])
    assert system.outputs("last")["message"].startswith(seen)


def test_a_work_item_that_never_began_runs_no_finally(embedded):
    run(embedded, HOLDING + "overlap: queue", {"nap": "1m"})
    embedded.emit("Go", {"nap": "1m"})
    command(embedded, "cancel")
    assert (embedded.states(), embedded.path()) == (["waiting", "cancelled"], [])


def test_retry_resumes_at_the_failed_step_with_its_holds_back(system):
    broken.add("work")
    run(system, HOLDING.replace("gate: null", "gate: g"), {"nap": "1m"})
    gates["g"].set()
    system.advance("1m")
    assert (system.states(), system.holds()) == (["failed"], [])
    broken.clear()
    gates["g"].clear()
    assert system.cli("retry", system.item()["id"], running=1).exit_code == 0
    assert system.holds() == ["a1"]
    gates["g"].set()
    system.settle()
    assert system.path() == ["set_maintenance_mode", "nap", "s", "last", "s", "last"]
    assert (system.states(), system.holds(), len(set(calls))) == (["completed"], [], 1)


def test_retry_from_a_step(system):
    broken.add("c")
    run(system, f"steps: [{{id: a, {call('a')}}}, {{id: b, {call('b')}}}, {{id: c, {call('c')}}}]")
    broken.clear()
    with pytest.raises(TidebellError, match=r"no top-level step 'bb'\. Did you mean 'b'"):
        command(system, "retry", **{"from": "bb"})
    system.cli("retry", system.item()["id"], "--from", "b")
    assert (called(), system.states()) == (["a", "b", "c", "b", "c"], ["completed"])
    with pytest.raises(TidebellError, match="is completed"):
        command(system, "retry")


def test_when_only_finally_failed_only_it_is_retried(embedded):
    broken.add("f")
    item = run(embedded, f"steps: [{{{call('a')}}}, {{do: end}}, {{{call('b')}}}]\nfinally: [{{id: f, {call('f')}}}]")
    assert (item["state"], item["reason"]) == ("failed", "in finally, step f: f is broken")
    broken.clear()
    command(embedded, "retry")
    assert (called(), embedded.states()) == (["a", "f", "f"], ["completed"])


def test_cancel_spares_finally_unless_forced(embedded):
    run(embedded, "steps: [{do: end}]\nfinally: [{do: wait_for_event, with: {type: Never}}]")
    with pytest.raises(TidebellError, match="--force"):
        command(embedded, "cancel")
    command(embedded, "cancel", force=True)
    assert embedded.states() == ["failed"]


def test_start_only(system):
    beside = """
    timetables:
      T: {ranges: {A: {daily: {}, at: '01:00', duration: 1h}}}
      Freeze: {ranges: {Launch: {once: 2027-01-05, duration: 1d}}}
    schedules: {S: {time_ranges: {of: [T]}}}
    """
    body = f"""
    steps:
      - {{id: s, {call()},
         start_only: {{window_left: 20m, not_during: [Freeze]}}, retry: {{attempts: 9, delay: 15m, max_delay: 15m}}}}
    """
    broken.add("work")
    system.apply(workflow(body, on="{schedule: S, event_type: start}", beside=beside))
    system.advance("2d")
    assert len(calls) == 3
    assert [item["reason"] for item in system.items()] == [
        "step s: not started: the window has 15m 0s left, and the step needs 20m",
        "step s: not started: blocked by Freeze: Launch",
    ]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            "steps: [{id: s, do: check_time, with: {ranges: []}, next: [{to: s}]}]",
            "a loop passed the limit of 10,000 steps",
        ),
        (
            "steps: [{do: log, with: {message: '${{ event.l.map(a, event.l.map(b, a * b)) }}'}}]",
            "(?i)iteration|could grow",
        ),
        ("steps: [{do: log, with: {message: '${{ [event.id]" + ".map(s, s + s)" * 28 + " }}'}}]", "could grow past"),
        ("steps: [{do: log, with: {message: '${{ 1 / (size(event.l) - 500) }}'}}]", "divide by zero"),
        ("steps: [{if: '${{ event.l }}', do: end}]", "must be true or false"),
        ("steps: [{for_each: '${{ event.id }}', do: end}]", "needs a list"),
        ("steps: [{do: pause, with: {for: '${{ event.id }}'}}]", "for: "),
        ("steps: [{do: pause, with: {for: '${{ string(size(event.l)) }}000000d'}}]", "step pause"),
    ],
    ids=range(8),
)
def test_a_runaway_or_a_mistake_fails_its_own_work_item_only(embedded, body, reason):
    embedded.apply(workflow("steps: [{do: end}]", name="Other"))
    item = run(embedded, body, {"l": list(range(500))})
    assert embedded.states() == ["completed", "failed"]
    assert re.search(reason, item["reason"])


@pytest.mark.parametrize(("repeatable", "state", "runs"), [("false", "failed", 1), ("true", "completed", 2)])
def test_after_a_crash_only_a_repeatable_step_runs_again(system, repeatable, state, runs):
    run(system, f"steps: [{{{call(gate='g')}, repeatable: {repeatable}, retry: {{attempts: 3}}}}]", running=1)
    system.crash_runners(then=gates["g"].set)
    system.advance("1h")
    assert (system.states(), len(calls), len(set(calls))) == ([state], runs, 1)
    assert state == "completed" or "interrupted" in system.item()["reason"]


def test_running_steps_are_bounded_and_one_that_had_not_begun_simply_runs(system):
    system.restart("work-items", TIDEBELL_MAX_RUNNING_STEPS="2")
    system.apply(workflow(f"steps: [{{{call(gate='g')}}}]"))
    for _ in range(4):
        system.emit("Go", running=2)
    assert (len(calls), system.item()["waits_for"]) == (2, ["a free slot to run in"])
    system.crash_runners(then=gates["g"].set)
    assert (system.states(), len(calls)) == (["failed", "failed", "completed", "completed"], 4)


def test_one_workflow_that_hangs_leaves_slots_for_the_others(embedded):
    embedded.restart("work-items", TIDEBELL_MAX_RUNNING_STEPS="16")
    run(
        embedded,
        f"steps: [{{for_each: '${{{{ event.l }}}}', concurrency: 50, {call(gate='never')}}}]",
        {"l": [0] * 50},
        running=14,
    )
    embedded.apply(workflow(f"steps: [{{{call()}}}]", name="Other", on="{event: {type: Other}}"), running=14)
    embedded.emit("Other", running=14)
    assert embedded.states() == ["running", "completed"]


def test_a_fault_in_the_service_fails_one_work_item_and_the_rest_go_on(embedded, monkeypatch):
    from tidebell_work_items.core import flow

    def faulty(run, branch, step, inputs):
        return {"message": 1 / int(inputs.message)}

    monkeypatch.setitem(flow._ACTIVITIES, "log", faulty)
    embedded.apply(
        workflow("steps: [{do: pause, with: {for: '${{ event.nap }}'}}, {do: log, with: {message: '${{ event.n }}'}}]")
    )
    for nap, n in (("1m", 1), ("1m", 0), ("1m", 2), ("0s", 0), ("0s", 3)):
        embedded.emit("Go", {"nap": nap, "n": n})
    embedded.advance("1m")
    assert embedded.states() == ["completed", "failed", "completed", "completed"]
    assert "ZeroDivisionError" in embedded.messages("tidebell.dead-letters")[0]["data"]["reason"]


def test_retry_from_is_woken_by_its_own_windows_end(embedded):
    broken.add("x")
    embedded.apply(
        workflow(
            f"""
        steps:
          - {{id: enter, do: set_maintenance_mode, with: {{computers: [a]}}}}
          - {{do: wait_for_scheduled_event, with: {{schedule_name: S, event_type: end}}}}
          - {{{call("x")}}}""",
            on="{schedule: S, event_type: start}",
            beside=ONE_WINDOW,
        )
    )
    embedded.advance("03:00:00")
    broken.clear()
    embedded.cli("retry", embedded.items()[0]["id"], "--from", "enter")
    assert (embedded.states(), embedded.holds()) == (["completed"], [])


def test_a_harmless_expression_over_5000_computers(embedded):
    embedded.apply(
        workflow("steps: [{do: log, with: {message: \"${{ size(event.c.filter(c, c > 'a')) == size(event.c) }}\"}}]")
    )
    embedded.emit("Go", {"c": [f"web-{n:05}.example.com" for n in range(5000)]})
    assert embedded.states() == ["completed"], embedded.items()[0]["reason"]
