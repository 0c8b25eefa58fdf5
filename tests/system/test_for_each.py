"""`for_each`, over an activity and over nested steps."""

from tests.support.work import broken, call, called, calls, gates, workflow
from tidebell_contracts import topics

EACH = call("${{ item }}")


def run(system, body, elements, running=0):
    system.apply(workflow(body))
    system.emit("Go", {"l": elements}, running=running)


def test_one_at_a_time_by_default_with_results_in_order(system):
    body = f"""
    steps:
      - {{id: each, for_each: '${{{{ event.l }}}}', {EACH}}}
      - {{id: say, do: log, with: {{message: '${{{{ steps.each.results.map(r, r.result) }}}}'}}}}
    """
    run(system, body, ["a", "b", "c"])
    assert (called(), len({key for _, key in calls})) == (["a", "b", "c"], 3)
    assert system.outputs("say") == {"message": '["a","b","c"]'}
    system.emit("Go", {"l": []})
    assert system.outputs("say") == {"message": "[]"}


def test_past_max_failures_no_more_start_and_running_ones_finish(system):
    broken.add("b")
    step = call("${{ item }}", gate="'${{ item }}'")
    gates["b"].set()
    run(
        system,
        f"steps: [{{id: each, for_each: '${{{{ event.l }}}}', concurrency: 2, {step}}}]",
        list("abcd"),
        running=1,
    )
    assert system.states() == ["running"]
    for name in "acd":
        gates[name].set()
    system.settle()
    assert sorted(called()) == ["a", "b"]
    assert system.item()["reason"] == "step each: 1 of 4 failed, first b: b is broken"

    broken.clear()
    system.restart("work-items")
    system.post(f"work-items/{system.item()['id']}/retry")
    assert (sorted(called()), system.states()) == (["a", "b", "b", "c", "d"], ["completed"])


def test_failures_within_the_allowance_are_listed(embedded):
    broken.add("b")
    body = f"""
    steps:
      - {{id: each, for_each: '${{{{ event.l }}}}', max_failures: 1, {EACH}}}
      - {{id: say, do: log, with: {{message: '${{{{ steps.each.failed.map(f, f.item) }}}}'}}}}
    """
    run(embedded, body, list("abc"))
    assert (embedded.states(), embedded.outputs("say")) == (["completed"], {"message": '["b"]'})


def test_nested_steps_wait_see_outer_outputs_and_resume_where_they_failed(system):
    broken.add("check b")
    body = f"""
    steps:
      - {{id: outer, do: log, with: {{message: patch}}}}
      - id: each
        for_each: ${{{{ event.l }}}}
        concurrency: 2
        steps:
          - {{id: patch, {call("${{ steps.outer.message }} ${{ item }}")}}}
          - {{do: pause, with: {{for: 10m}}}}
          - {{id: check, {call("check ${{ item }}")}}}
    """
    run(system, body, list("ab"))
    assert (system.states(), sorted(called())) == (["waiting"], ["patch a", "patch b"])
    system.restart("work-items")
    system.advance("10m")
    broken.clear()
    system.post(f"work-items/{system.item()['id']}/retry")
    assert (system.states(), sorted(called())[:3]) == (["completed"], ["check a", "check b", "check b"])
    assert len(calls) == 5


def test_loops_nest(embedded):
    run(embedded, f"steps: [{{for_each: event.l, steps: [{{for_each: item, {EACH}}}]}}]", [["a", "b"], [], ["c"]])
    assert (called(), len(set(calls)), embedded.states()) == (["a", "b", "c"], 3, ["completed"])


def test_cancel_and_retry_in_the_middle_repeat_nothing_that_finished(embedded):
    run(embedded, f"steps: [{{for_each: event.l, steps: [{{{EACH}}}, {{do: pause, with: {{for: 1m}}}}]}}]", list("abc"))
    embedded.advance("1m")
    embedded.post(f"work-items/{embedded.item()['id']}/cancel")
    embedded.advance("1h")
    embedded.post(f"work-items/{embedded.item()['id']}/retry")
    embedded.advance("1h")
    assert (called(), embedded.states()) == (["a", "b", "c"], ["completed"])


def test_the_log_grows_in_proportion(embedded):
    def logged():
        return sum(len(record.value) for record in embedded.runtime.log.read(topics.WORK_ITEM_HISTORY, {}))

    run(embedded, f"steps: [{{for_each: event.l, concurrency: 4, {EACH}}}]", [f"host-{n}" for n in range(100)])
    small = logged()
    embedded.emit("Go", {"l": [f"host-{n}" for n in range(1000)]})
    assert embedded.states() == ["completed"] * 2
    assert logged() - small < 15 * small


def test_window_left_is_judged_by_the_elements_own_window(embedded):
    embedded.apply(
        workflow(
            f"""
        steps:
          - for_each: [A, B]
            concurrency: 2
            steps:
              - {{do: wait_for_scheduled_event,
                 with: {{schedule_name: S, event_type: start, time_range_name: '${{{{ item }}}}'}}}}
              - {{do: pause, with: {{for: 90m}}}}
              - {{{call("${{ item }}")}, start_only: {{window_left: 20m}}}}""",
            beside="""
        timetables:
          T: {ranges: {A: {daily: {}, at: '01:00', duration: 1h}, B: {daily: {}, at: '01:30', duration: 8h}}}
        schedules: {S: {time_ranges: {of: [T]}}}""",
        )
    )
    embedded.emit("Go")
    embedded.advance("02:31:00")
    assert called() == []  # A's window closed at 02:00.


def test_a_loops_start_only_survives_a_skipped_first_step(embedded):
    embedded.apply(
        workflow(
            f"steps: [{{for_each: [a], start_only: {{not_during: [F]}}, steps: "
            f"[{{if: 'false', do: end}}, {{{call('reboot')}}}]}}]",
            beside="timetables: {F: {ranges: {A: {once: 2027-01-01, duration: 20d}}}}",
        )
    )
    embedded.emit("Go")
    assert called() == []


def test_end_does_not_hide_a_failed_element(embedded):
    broken.add("a")
    embedded.apply(
        workflow(f"""
        steps:
          - for_each: [a, b]
            concurrency: 2
            steps: [{{if: "item == 'b'", do: pause, with: {{for: 1m}}}}, {{{call("${{ item }}")}}}, {{do: end}}]""")
    )
    embedded.emit("Go")
    embedded.advance("5m")
    assert embedded.states() == ["failed"]


def test_an_if_that_reads_the_item_is_judged_for_each(embedded):
    run(embedded, f"steps: [{{for_each: event.l, if: \"item.upperAscii() != 'B'\", {EACH}}}]", list("abc"))
    assert called() == ["a", "c"]
