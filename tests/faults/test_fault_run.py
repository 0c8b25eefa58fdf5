"""The short form of `python -m tests.faults`."""

from copy import deepcopy

import pytest

from tests.faults import judge
from tests.faults.installations import Cluster, Embedded
from tests.faults.run import run
from tests.support.stack import own_stack


@pytest.mark.cluster
def test_a_cluster_keeps_its_guarantees(tmp_path):
    faults = ["kill", "freeze", "add_and_remove", "kill", "restart_postgres", "kill", "kill_kafka", "kill"]
    with own_stack() as stack:
        cluster = Cluster(stack.environment, tmp_path, stack, outage_seconds=3)
        result = run(cluster, seed=1, seconds=24, ranges=15, faults=faults, settle_seconds=120)
    assert result.violations == []


@pytest.fixture(scope="module")
def embedded_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    installation = Embedded({"TIDEBELL_DATA": str(folder / "data")}, folder)
    faults = ["kill", "fill_disk", "set_clock_back", "kill", "set_clock_forward"]
    return run(installation, seed=1, seconds=12, ranges=15, faults=faults, settle_seconds=120)


def test_the_embedded_mode_keeps_its_guarantees(embedded_run):
    assert embedded_run.violations == []


def maintained(evidence):
    return next(item for item, facts in evidence.items.items() if facts[0]["workflow"] == "Maintain")


def hold_again(evidence):
    evidence.lines.append(next(line for line in evidence.lines if line[0] == "holding"))


@pytest.mark.parametrize(
    ("check", "damage"),
    [
        (judge.each_occurrence_has_one_event_id, lambda e: e.ids.popitem()),
        (judge.each_occurrence_has_one_event_id, lambda e: next(iter(e.ids.values())).add("second")),
        (judge.each_event_has_one_work_item_per_workflow, lambda e: e.items.popitem()),
        (judge.each_event_has_one_work_item_per_workflow, lambda e: e.items.update(twin=e.items[maintained(e)])),
        (judge.each_wait_was_ended_by_its_own_event, lambda e: e.items[maintained(e)].pop()),
        (judge.each_wait_was_ended_by_its_own_event, lambda e: e.items[maintained(e)][0]["window"].update(id="x")),
        (judge.no_unrepeatable_step_ran_twice_and_none_was_left_out, lambda e: e.lines.extend(e.lines[:])),
        (judge.no_unrepeatable_step_ran_twice_and_none_was_left_out, lambda e: e.lines.clear()),
        (judge.no_two_holders_overlapped, hold_again),
        (judge.the_histories_have_no_gap_and_no_rewriting, lambda e: next(iter(e.histories.values())).pop(1)),
    ],
)
def test_the_judge_notices(embedded_run, check, damage):
    damage(evidence := deepcopy(embedded_run.evidence))
    assert list(check(evidence, embedded_run.workload))
