"""A simulation stores in dictionaries what the services store in tables. On random definitions they must agree."""

import math
from functools import partial
from random import Random

import orjson
import pytest
from structlog.testing import capture_logs

from tests.log.test_seeded import MIDNIGHT, SEEDS, TRIGGERS, workflow
from tests.log.unruly import MAKERS
from tidebell.migrations import add_turns, metadata
from tidebell.simulation.outcomes import Outcomes
from tidebell.testing import Simulation
from tidebell_catalog.files import read_text
from tidebell_catalog.plans import plan_apply
from tidebell_console.changes.emitting import emit
from tidebell_console.reading import work_items as reading
from tidebell_console.reading.paging import Paging
from tidebell_contracts.applies import Apply
from tidebell_contracts.times import instant_of, rfc3339
from tidebell_runtime.clock import ManualClock
from tidebell_runtime.definitions import Definitions
from tidebell_runtime.loop import Loop
from tidebell_runtime.service import Runtime
from tidebell_runtime.sqlite_log import SqliteLog
from tidebell_runtime.store import Store

END = MIDNIGHT + 4 * 3600
RULES = [{"do": "command", "attempt": 1, "times": 3, "fails": "no"}, {"do": "command", "takes": "70s"}]
NEXT_START = {"do": "wait_for_scheduled_event", "with": {"schedule_name": "Windows", "event_type": "start"}}


def made_up(seed):
    random = Random(seed)
    ranges = {
        f"R{n}": {"cron": f"*/{random.choice((15, 20))} 0-2 4 1 *", "duration": random.choice(("1m", "15m", "45m"))}
        for n in range(3)
    }
    workflows = {f"{kind} {n}": workflow(random, kind) for kind in TRIGGERS for n in range(2)}
    workflows["ask 0"]["steps"].append(NEXT_START | {"timeout": "17m"})
    document = {
        "timetables": {"Periods": {"ranges": ranges}},
        "schedules": {"Windows": {"time_ranges": {"of": ["Periods"]}}},
        "workflows": workflows,
    }
    events = [
        {"specversion": "1.0", "id": f"{kind}{n}", "source": "/t", "type": kind, "data": {"n": n}, "time": rfc3339(at)}
        for n in random.choices(range(8), k=10)
        for kind, at in (("Ask", MIDNIGHT + random.randrange(7200)), ("Reply", MIDNIGHT + random.randrange(9000)))
    ]
    return read_text(orjson.dumps(document).decode(), "made up"), sorted(events, key=lambda event: event["time"])


def on_tables(source, events):
    store, clock = Store.sqlite(None), ManualClock(MIDNIGHT - 0.001)
    metadata.create_all(store.engine)
    add_turns(store)
    runtime = Runtime(store, log := SqliteLog(store, clock), definitions := Definitions(log), clock)
    entries = plan_apply(definitions.catalog.latest, source.definitions).entries
    definitions.publish(Apply(0, "apply", "", "", entries), clock.now)
    loop = Loop(runtime, list(MAKERS.values()))
    runner, coming = loop.services[-1].runner, list(events)
    runner.clock, runner.outcome_of = clock, Outcomes(RULES, definitions.catalog.latest, lambda _: None).of
    while clock.now <= END:
        runner.finish_due()
        while coming and instant_of(coming[0]["time"]) <= clock.now:
            emit(runtime, [orjson.dumps(coming.pop(0))])
        while loop.step():
            pass
        with store.reading() as transaction:
            due = transaction.one(
                "SELECT min(at) FROM (SELECT due at FROM timers UNION SELECT wake_at FROM work_items)"
            )
        clock.now = min(runner.due, due or math.inf, instant_of(coming[0]["time"]) if coming else math.inf)
    with store.reading() as transaction:
        items = reading.work_items(transaction, Paging(1000, order="oldest"))["items"]
        held = [name for (name,) in transaction.run("SELECT DISTINCT computer FROM holds ORDER BY 1")]
        return items, list(map(partial(reading.detail, transaction, most_steps=1000), [it["id"] for it in items])), held


@pytest.mark.parametrize("seed", SEEDS)
def test_a_simulation_does_what_the_services_do(seed):
    source, events = made_up(seed)
    with capture_logs():
        items, details, held = on_tables(source, events)
    with (
        Simulation(source, rfc3339(MIDNIGHT), RULES) as whole,
        Simulation(source, rfc3339(MIDNIGHT), RULES, moments=5) as brief,
    ):
        for simulation in (whole, brief):
            simulation.expect(events).run(rfc3339(END))
            assert (simulation.items(), simulation.in_maintenance()) == (items, held)
        assert [whole.item(item["id"]) for item in items] == details
        assert brief.findings() == whole.findings()
        assert list(brief.timeline())[:5] == list(whole.timeline())[:5]
    assert len(items) > 40
