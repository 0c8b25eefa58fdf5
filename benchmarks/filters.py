"""Each filter operator, in the library and through the running system, and matching among many triggers."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.harness import Figure, expect, running, timed
from benchmarks.trials import Feature, Trial, figures, in_each_mode
from tidebell_catalog.normalize import normalize
from tidebell_catalog.plans import offline
from tidebell_matcher.decide import Matcher

Data = dict[str, Any]
Holds = Callable[[Data], bool]

HOSTS = [f"{role}-{n}.{site}" for role in ("db", "web", "mail") for n in range(400) for site in ("east", "west")]
LISTED = HOSTS[::5]

# Each filter, and the same in Python.
OPERATORS: dict[str, tuple[Data, Holds]] = {
    "equals": ({"all": {"level": 3}}, lambda it: it["level"] == 3),
    "not_equals": ({"all": {"level": {"not_equals": 3}}}, lambda it: it["level"] != 3),
    "in": ({"all": {"host": {"in": LISTED}}}, lambda it: it["host"] in LISTED),
    "contains": ({"all": {"host": {"contains": "-1"}}}, lambda it: "-1" in it["host"]),
    "starts_with": ({"all": {"host": {"starts_with": "db-"}}}, lambda it: it["host"].startswith("db-")),
    "ends_with": ({"all": {"host": {"ends_with": "0.east"}}}, lambda it: it["host"].endswith("0.east")),
    "matches": ({"all": {"host": {"matches": r"^(db|web)-\d+\."}}}, lambda it: not it["host"].startswith("mail")),
    "above": ({"all": {"disk.used": {"above": 90}}}, lambda it: it["disk"]["used"] > 90),
    "at_least": ({"all": {"seen": {"at_least": "2027-01-25T00:00:00Z"}}}, lambda it: it["seen"] >= "2027-01-25"),
    "below": ({"all": {"disk.used": {"below": 10}}}, lambda it: it["disk"]["used"] < 10),
    "at_most": ({"all": {"level": {"at_most": 1}}}, lambda it: it["level"] <= 1),
    "exists": ({"all": {"note": {"exists": True}}}, lambda it: "note" in it),
    "any and none": (
        {"any": [{"level": 1}, {"level": 2}], "none": {"host": {"ends_with": "west"}}},
        lambda it: it["level"] in (1, 2) and not it["host"].endswith("west"),
    ),
}


def _alerts(count: int) -> list[Data]:
    chance = random.Random(count)
    return [
        {
            "host": chance.choice(HOSTS),
            "level": chance.randrange(8),
            "disk": {"used": chance.uniform(0, 100)},
            "seen": f"2027-01-{chance.randint(1, 28):02}T12:00:00Z",
        }
        | ({"note": "flapping"} if chance.random() < 0.2 else {})
        for _ in range(count)
    ]


def _matcher(filters: list[Data]) -> Matcher:
    triggers = ({"event": {"type": "Alert"} | it} for it in filters)
    workflows = {f"W{n}": {"triggers": [trigger], "steps": [{"do": "end"}]} for n, trigger in enumerate(triggers)}
    return Matcher(offline(normalize({"workflows": workflows}))[0])


def _in_the_library(clauses: Data, holds: Holds, trial: Trial) -> None:
    matcher, alerts = _matcher([clauses]), _alerts(trial.size)
    events: list[Any] = [{"type": "Alert", "data": it} for it in alerts]
    with trial.timing():
        matched = [bool(matcher.starts(event, 1, 0)) for event in events]
    expect(matched == list(map(holds, alerts)), "the events that matched")


def _over_http(clauses: Data, holds: Holds, trial: Trial) -> None:
    trial.define({"do": "end"}, triggers=[{"event": {"type": trial.name} | clauses}])
    alerts = _alerts(trial.size)
    wanted = {f"{trial.name}-{n}" for n, it in enumerate(alerts) if holds(it)}
    expect({item["event_id"] for item in trial.run(alerts, len(wanted))} == wanted, "the events that matched")


def filters(scale: float) -> Iterator[Figure]:
    def each(work: Callable[[Data, Holds, Trial], None], large: int) -> list[Feature]:
        return [Feature(f"filter {name}", partial(work, *case), large) for name, case in OPERATORS.items()]

    with running() as idle:
        yield from figures(idle, each(_in_the_library, 30_000), scale, ", library")
    yield from in_each_mode(lambda _: each(_over_http, 3000), scale)


def matching(scale: float) -> Iterator[Figure]:
    for count in (10, int(10_000 * scale)):
        matcher = _matcher([{"all": {"host": f"host-{n}", "level": {"above": 2}}} for n in range(count)])
        chance = random.Random(1)
        events: list[Any] = [
            {"type": "Alert", "data": {"host": f"host-{chance.randrange(count)}", "level": 3}} for _ in range(20_000)
        ]

        def match(matcher: Matcher = matcher, events: list[Any] = events) -> None:
            expect(all(len(matcher.starts(event, 1, 0)) == 1 for event in events), "one start each")

        yield Figure(
            f"Matching among {count:,} triggers", min(timed(match) for _ in range(5)) * 1e6 / len(events), "µs"
        )
