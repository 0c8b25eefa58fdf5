"""Random definitions under duplicates, reordering, crashes, lost databases and clock jumps, all from one seed.

TIDEBELL_SEEDS=17 runs that seed, and TIDEBELL_SEEDS=0-999 a thousand.
"""

import os
import uuid
from collections import Counter, defaultdict
from itertools import pairwise
from random import Random

import orjson
import pytest
from structlog.testing import capture_logs

from tests.log.unruly import MAKERS, UnrulyLog, UnrulySystem
from tidebell_catalog.normalize import normalize
from tidebell_catalog.plans import plan_apply
from tidebell_contracts import commands, topics
from tidebell_contracts.applies import Apply
from tidebell_contracts.times import instant_of
from tidebell_runtime.log import Message
from tidebell_runtime.messages import command_message
from tidebell_schedules import raising
from tidebell_work_items import batch, rebuild
from tidebell_work_items.core import attempts
from tidebell_work_items.kept_events import KeptEvents
from tidebell_work_items.ledger import Ledger

FIRST, _, LAST = os.environ.get("TIDEBELL_SEEDS", "0-15").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
MIDNIGHT = instant_of("2027-01-04T00:00:00Z")
HOURS = 3

REBOOT = {"do": "command", "with": {"run": ["reboot"]}}
STEPS = [
    REBOOT,
    REBOOT | {"on_error": "continue"},
    REBOOT | {"for_each": [1, 2, 3], "concurrency": 2},
    {"do": "command", "with": {"run": ["probe"]}, "repeatable": True, "retry": {"attempts": 2}},
    {"do": "pause", "with": {"for": "3m"}},
    {"do": "set_maintenance_mode", "with": {"computers": ["a", "b"]}},
    {"do": "publish_event", "with": {"type": "Told"}},
]
WAITS = {
    "window": {"do": "wait_for_scheduled_event", "with": {"schedule_name": "Windows", "event_type": "end"}},
    "ask": {"do": "wait_for_event", "with": {"type": "Reply", "all": {"n": "${{ event.n }}"}}},
}
TRIGGERS = {"window": {"schedule": "Windows", "event_type": "start"}, "ask": {"event": {"type": "Ask"}}}


def workflow(random, kind):
    steps = [*random.choices(STEPS, k=random.randint(1, 3)), WAITS[kind]]
    random.shuffle(steps)
    return {
        "triggers": [TRIGGERS[kind]] * random.randint(1, 2),
        "steps": steps,
        "finally": random.choices(STEPS[:5], k=random.randint(0, 1)),
        "overlap": random.choice(("allow", "allow", "skip", "queue")),
        "exclusive": random.choice(([], [], ["lock"])),
    }


class Trial:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.system = UnrulySystem(random, MIDNIGHT - 1)
        self.minutes = {f"R{n}": random.choice((15, 20, 30)) for n in range(random.randint(1, 3))}
        self.kinds = {f"{kind} {n}": kind for kind in TRIGGERS for n in range(random.randint(1, 2))}
        self.asked = self.junk = 0
        self.unanswered = []
        ranges = {
            name: {"cron": f"*/{every} 0-{HOURS - 1} 4 1 *", "duration": random.choice(("1m", f"{every}m", "45m"))}
            for name, every in self.minutes.items()
        }
        self.apply(
            timetables={"Periods": {"ranges": ranges}},
            schedules={"Windows": {"time_ranges": {"of": ["Periods"]}, "on_missed": "all"}},
            workflows={name: workflow(random, kind) for name, kind in self.kinds.items()},
        )

    def run(self):
        system, random, names = self.system, self.random, list(MAKERS)
        happenings = {
            lambda: system.turn(random.choice(names)): 40,
            lambda: system.log.relay(random.choice(names)): 30,
            lambda: self.move(random.choice((1, 10, 60, 300))): 10,
            lambda: self.move(random.choice((-600, -5, 1800))): 1,
            lambda: system.restart(random.choice(names)): 2,
            system.rewind_matcher: 1,
            self.ask: 2,
            self.reply: 2,
            self.send_junk: 0.5,
            self.cancel: 0.5,
            self.revise: 0.5,
            self.rebuild: 0.4,
            lambda: system.lose_the_database(with_its_outbox=True): 0.4,
        }
        while system.clock.now < MIDNIGHT + HOURS * 3600:
            random.choices(list(happenings), list(happenings.values()))[0]()
        while self.unanswered:
            self.reply()
        for _ in range(300):
            system.settle()
            if not system.sql(
                "SELECT 1 FROM work_items WHERE ended_at IS NULL UNION SELECT 1 FROM timers WHERE is_cursor = 0"
            ):
                break
            self.move(1200)
        self.rebuild()

    def apply(self, **document):
        definitions = self.system.definitions
        plan = plan_apply(definitions.catch_up().latest, normalize(document))
        definitions.publish(Apply(definitions.catalog.version, "apply", "", "", plan.entries), self.system.clock())

    def move(self, seconds):
        self.system.clock.now += seconds

    def emit(self, kind, n):
        event = {"specversion": "1.0", "id": f"{kind} {n}", "source": "/t", "type": kind, "data": {"n": n}}
        message = Message(topics.EVENTS, event["id"], orjson.dumps(event))
        self.system.log.publish([message] * self.random.randint(1, 2))

    def ask(self):
        self.asked += 1
        self.unanswered.append(self.asked)
        self.emit("Ask", self.asked)

    def reply(self):
        if self.unanswered:
            self.emit("Reply", self.unanswered.pop(self.random.randrange(len(self.unanswered))))

    def send_junk(self):
        self.junk += 1
        topic = self.random.choice((topics.EVENTS, topics.WORK_ITEM_COMMANDS, topics.SCHEDULE_COMMANDS))
        self.system.log.publish([Message(topic, "junk", b"{junk")])

    def cancel(self):
        if live := self.system.sql("SELECT id FROM work_items WHERE ended_at IS NULL ORDER BY number"):
            (item,) = self.random.choice(live)
            message = command_message(commands.Cancel(work_item=item), f"c-{item}", "/t", item, self.system.clock())
            self.system.log.publish([message] * 2)

    def revise(self):
        name = self.random.choice(list(self.kinds))
        self.apply(workflows={name: workflow(self.random, self.kinds[name])})

    def rebuild(self):
        live, rebuilt = self.system.lose_the_database()
        for table, rows in live.items():
            assert rebuilt[table] == rows, f"the rebuilt {table} differs"

    def messages(self, topic):
        return [orjson.loads(record.value) for record in self.system.log.read(topic, {}) if record.key != "junk"]

    def check(self):
        sql, ids = self.system.sql, defaultdict(set)
        for event in (event for event in self.messages(topics.EVENTS) if event["type"] == "Scheduler.Event"):
            data = event["data"]
            ids[data["time_range_name"], instant_of(data["time_range_start"]), data["event_type"][0]].add(event["id"])
        windows = [
            (name, MIDNIGHT + 60 * at) for name, every in self.minutes.items() for at in range(0, 60 * HOURS, every)
        ]
        once = {(*window, edge): 1 for window in windows for edge in "SE"}
        assert {occurrence: len(found) for occurrence, found in ids.items()} == once, "not one id for each occurrence"

        causes = {"window": [min(ids[*w, "S"]) for w in windows], "ask": [f"Ask {n + 1}" for n in range(self.asked)]}
        expected = Counter((name, event) for name, kind in self.kinds.items() for event in causes[kind])
        assert Counter(sql("SELECT workflow, event_id FROM work_items")) == expected, "not one work item for each match"

        assert not sql("SELECT * FROM work_items WHERE ended_at IS NULL"), "a wake-up was lost"
        assert not sql("SELECT key FROM work_item_keys UNION SELECT holder FROM holds"), (
            "a lock or a hold outlived its work item"
        )

        reboots = [(it.key, logged) for it, logged in self.system.launched if it.inputs["run"] == ["reboot"]]
        assert len(dict(reboots)) == len(reboots), "a step that is not repeatable ran twice"
        assert all(logged for _, logged in reboots), "a step began before the log had its start"

        assert len({it["id"] for it in self.messages(topics.DEAD_LETTERS)}) == self.junk, "the dead letters are wrong"
        self.check_histories()

    def check_histories(self):
        facts, turn = defaultdict(list), 0
        records = {it["data"]["sequence"]: it for it in self.messages(topics.WORK_ITEM_HISTORY)}
        for _, record in sorted(records.items()):
            facts[record["subject"]] += [
                it | {"turn": turn} for it in record["data"]["facts"] if it["fact"] != "answered"
            ]
            turn += "positions" in record["data"]
        holders = []
        for created, *rest in filter(None, facts.values()):
            for fact, following in pairwise(rest):
                if fact["fact"] == "woken":
                    ours = "window_id" if created["window"] else "n"
                    assert following["outputs"][ours] == created["event"][ours], "woken by another's event"
            last = {fact["fact"]: fact for fact in rest}
            if "began" in last and "exclusive 'lock'" in last.get("queued", {}).get("claims", ()):
                holders.append((last["queued"]["ticket"], last["began"]["turn"], last["ended"]["turn"]))
        assert all(a[2] <= b[1] for a, b in pairwise(sorted(holders))), "a lock was shared, or taken out of turn"


def run(seed):
    try:
        with capture_logs() as lines:
            trial = Trial(seed)
            trial.run()
        trial.check()
        assert [line for line in lines if line["log_level"] == "error"] == [], "a turn failed"
    except Exception as error:
        error.add_note(f"Run this again with TIDEBELL_SEEDS={seed}")
        raise


@pytest.mark.parametrize("seed", SEEDS)
def test_the_guarantees_hold(seed):
    run(seed)


def forgetful(keep):
    def keep_without_looking(self, *arguments):
        self._transaction.run("UPDATE events SET uid = 'forgotten ' || number")
        return keep(self, *arguments)

    return keep_without_looking


def close_silently(self, window, marks=None):
    self.record(raising.EndSettled(window.timetable, window.range, window.window_id))


BREAKS = {
    "a wake-up was lost": [(KeptEvents, "arrivals", lambda *_: [])],
    "not repeatable ran twice": [
        (attempts, "interrupt", lambda run, branch, began, real=attempts.interrupt: real(run, branch, began=False))
    ],
    "before the log had its start": [(UnrulyLog, "when_published", lambda log, sender, then: then())],
    "not one id for each occurrence": [(raising.Raising, "close", close_silently)],
    "not one work item for each match": [
        (KeptEvents, "keep", forgetful(KeptEvents.keep)),
        (batch, "work_item_id", lambda *_: uuid.uuid4().hex),
    ],
    "the rebuilt work_item_keys differs": [(rebuild.Folding, "_write", lambda self, t, it: Ledger(t).write(it))],
}


@pytest.mark.parametrize("complaint", BREAKS)
def test_a_broken_guarantee_is_caught(complaint, monkeypatch):
    for patch in BREAKS[complaint]:
        monkeypatch.setattr(*patch)
    with pytest.raises(AssertionError, match=f"(?s){complaint}.*TIDEBELL_SEEDS="):
        for seed in range(25):
            run(seed)
