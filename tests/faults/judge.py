"""Judges a run by its topics and by the record that its steps wrote. Each function yields what is wrong."""

from collections import Counter, defaultdict
from itertools import groupby

import orjson

from tests.faults.workload import NAMES, WINDOW_SECONDS
from tidebell_contracts import topics
from tidebell_contracts.times import instant_of

START, END = "Start of Time Range", "End of Time Range"


class Evidence:
    def __init__(self, log, lines):
        self.lines = lines
        self.events, self.dead_letters = (_messages(log, topic) for topic in (topics.EVENTS, topics.DEAD_LETTERS))
        self.histories = {topic: _messages(log, topic) for topic in topics.HISTORIES}
        self.ids = defaultdict(set)
        """By range, kind and instant."""
        for event in (event for event in self.events if event["type"] == "Scheduler.Event"):
            data = event["data"]
            self.ids[data["time_range_name"], data["event_type"], instant_of(event["time"])].add(event["id"])
        self.items = defaultdict(list)
        """The facts of each work item."""
        for message in {it["data"]["sequence"]: it for it in self.histories[topics.WORK_ITEM_HISTORY]}.values():
            self.items[message["subject"]] += message["data"]["facts"]

    def figures(self):
        facts = [fact for facts in self.items.values() for fact in facts]
        return {
            "work_items": len(self.items),
            "steps_interrupted": sum(str(fact.get("error")).startswith("interrupted") for fact in facts),
            "events_in_the_log_twice": len(self.events) - len({event["id"] for event in self.events}),
        }


def _messages(log, topic):
    return [orjson.loads(record.value) for record in log.read(topic, {})]


def _of(facts, kind):
    return [fact for fact in facts if fact["fact"] == kind]


def each_occurrence_has_one_event_id(evidence, workload):
    wanted = {(name, START, at) for name, at in workload.windows()}
    wanted |= {(name, END, at + WINDOW_SECONDS) for name, at in workload.windows()}
    for occurrence in wanted | evidence.ids.keys():
        if len(ids := evidence.ids.get(occurrence, ())) != (occurrence in wanted):
            yield f"{occurrence} has the event ids {sorted(ids)}"


def each_event_has_one_work_item_per_workflow(evidence, workload):
    wanted = Counter({(event["id"], "Answer"): 1 for event in evidence.events if event["type"] == "Question"})
    for (name, kind, _), ids in evidence.ids.items():
        wanted.update((it, workflow) for it in ids for workflow in workload.workflows_of(name) if kind == START)
    created = [fact for facts in evidence.items.values() for fact in _of(facts, "created")]
    found = Counter((fact["cause"]["id"], fact["workflow"]) for fact in created)
    for start in (wanted - found) + (found - wanted):
        yield f"{start} has {found[start]} work items"


def each_wait_was_ended_by_its_own_event(evidence, workload):
    for item, facts in evidence.items.items():
        created, ended = facts[0], _of(facts, "ended")
        if [fact["state"] for fact in ended] != ["completed"]:
            yield f"{item} of {created['workflow']} ended as {ended}; its last fact is {facts[-1]}"
        elif created["workflow"] in ("Maintain", "Ask"):
            woken = [facts[at + 1]["outputs"] for at, fact in enumerate(facts) if fact["fact"] == "woken"]
            own = [(created["window"]["id"], END, None)] if created["workflow"] == "Maintain" else [(None, None, item)]
            if [(it.get("window_id"), it.get("event_type"), it.get("asker")) for it in woken] != own:
                yield f"{item} was woken by {woken}"


def no_unrepeatable_step_ran_twice_and_none_was_left_out(evidence, workload):
    runs = Counter((item, step) for what, item, step in evidence.lines if what == "began")
    for item, facts in evidence.items.items():
        step = None
        for fact in facts:
            step = fact["step"] if fact["fact"] == "step_reached" else step
            if fact["fact"] == "step_ended" and step in ("once", "hold", "again"):
                interrupted = step != "again" and (fact["error"] or "").startswith("interrupted")
                if (fact["error"] or not runs[item, step]) and not interrupted:
                    yield f"{step} of {item} ran {runs[item, step]} times, and ended with {fact['error']}"
    for (item, step), count in runs.items():
        if item not in evidence.items or (count > 1 and step != "again"):
            yield f"{step} of {item} ran {count} times"


def no_two_holders_overlapped(evidence, workload):
    for name in NAMES:
        holders = [item for what, item, held in evidence.lines if (what, held) == ("holding", name)]
        if not holders:
            yield f"nobody held {name}"
        for item, stretches in Counter(item for item, _ in groupby(holders)).items():
            if stretches > 1:
                yield f"{item} still held {name} after another had begun to"


def the_histories_have_no_gap_and_no_rewriting(evidence, workload):
    for topic, messages in evidence.histories.items():
        first = {}
        for message in messages:
            sequence = message["data"]["sequence"]
            if sequence > len(first) + 1 or first.setdefault(sequence, message) != message:
                yield f"{topic} has a gap before record {sequence}, or two different ones"
                break


def nothing_was_set_aside(evidence, workload):
    yield from (f"a dead letter: {letter['data']['reason']}" for letter in evidence.dead_letters)


CHECKS = (
    each_occurrence_has_one_event_id,
    each_event_has_one_work_item_per_workflow,
    each_wait_was_ended_by_its_own_event,
    no_unrepeatable_step_ran_twice_and_none_was_left_out,
    no_two_holders_overlapped,
    the_histories_have_no_gap_and_no_rewriting,
    nothing_was_set_aside,
)
