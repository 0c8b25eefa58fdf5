"""The filter language, and the index that must find exactly what trying every trigger would."""

import random

import pytest

from schedule_core import read_yaml
from tidebell_catalog import filters
from tidebell_catalog.normalize import normalize
from tidebell_catalog.plans import offline
from tidebell_matcher.decide import Matcher

DATA = {
    "host": "db-01",
    "load": 1,
    "up": True,
    "none_given": None,
    "tags": ["prod", 7],
    "at": "2027-01-04T10:00:00+01:00",
    "labels": {"app.kubernetes.io/name": "shop", "disk": {"used": 90.5}},
}


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("all: {host: db-01, load: 1.0, up: true}", True),
        ("all: {load: true}", False),
        ("all: {up: 1}", False),
        ("all: {load: '1'}", False),
        ("all: {none_given: null}", True),
        ("all: {absent: null}", False),
        ("all: {host: {not_equals: web}}", True),
        ("all: {host: {not_equals: 5}}", False),
        ("all: {absent: {not_equals: web}}", False),
        ("all: {host: {in: [db-01, db-02]}}", True),
        ("all: {up: {in: [1]}}", False),
        ("all: {host: {contains: b-0}, tags: {contains: 7}}", True),
        ("all: {tags: {contains: pro}}", False),
        ("all: {host: {starts_with: db, ends_with: '01'}}", True),
        ("all: {load: {starts_with: 1}}", False),
        (r"all: {host: {matches: '^db-\d+$'}}", True),
        ("all: {load: {at_least: 1, at_most: 1}}", True),
        ("any: {load: {above: 1}, labels.disk.used: {below: 90.5}}", False),
        ("all: {up: {above: 0}}", False),
        ("all: {at: {below: '2027-01-04T09:30:00Z'}}", True),
        ("all: {host: {below: '2027-01-04T09:30:00Z'}}", False),
        ("all: {none_given: {exists: true}, absent.deeper: {exists: false}, host.deeper: {exists: false}}", True),
        ("all: {labels.app.kubernetes.io/name: shop}", True),
        ("any: [{host: db-01, load: 2}, {host: web}]", False),
        ("any: {host: db-01, load: 2}", True),
        ("none: {absent: 1, host: web}", True),
        ("all: [{up: true}, {any: [{load: 2}, {none: {host: web}}]}]", True),
    ],
)
def test_operators(text, passes):
    wanted = filters.parse(read_yaml(text, "test").value)
    assert wanted.passes(DATA) is passes
    assert filters.parse(wanted.dump()).passes(DATA) is passes


def test_a_pattern_that_would_backtrack_for_ever_answers():
    assert not filters.parse({"all": {"text": {"matches": "^(a+)+$"}}}).passes({"text": "a" * 50_000 + "b"})


@pytest.mark.parametrize("seed", range(5))
def test_the_index_agrees_with_trying_every_trigger(seed):
    chance = random.Random(seed)
    values = [0, 1, 1.0, True, "1", "a", None]

    def clauses(depth):
        tests = [*values, {"in": chance.sample(values, 2)}, {"not_equals": 1}, {"exists": False}, {"equals": [1]}]
        found = {name: chance.choice(tests) for name in chance.sample(["a", "b", "c.d"], chance.randint(1, 2))}
        if depth and chance.random() < 0.5:
            found[chance.choice(filters.GROUPS)] = [clauses(depth - 1) for _ in range(chance.randint(1, 3))]
        return found

    wanted = {f"W{n}": {"type": "Go", chance.choice(filters.GROUPS): clauses(2)} for n in range(60)}
    workflows = {name: {"triggers": [{"event": it}], "steps": [{"do": "end"}]} for name, it in wanted.items()}
    matcher = Matcher(offline(normalize({"workflows": workflows}))[0])
    parsed = {name: filters.parse(it) for name, it in wanted.items()}
    for _ in range(300):
        data = {
            name: chance.choice([*values, [1], {"d": 1}])
            for name in chance.sample(["a", "b", "c", "c.d"], chance.randint(0, 3))
        }
        started = [start.workflow for start in matcher.starts({"type": "Go", "data": data}, 1, 0)]
        assert started == sorted(name for name, it in parsed.items() if it.passes(data))
