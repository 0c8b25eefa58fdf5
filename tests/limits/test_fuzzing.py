"""The parsers that Tidebell has of its own give a result or a clear refusal, whatever they are given.

TIDEBELL_TEST_FUZZ sets how many inputs each gets.
"""

import os
from collections import Counter
from itertools import islice
from random import Random

import orjson
import pytest

import schedule_core
from schedule_core import NO_RANGE, DefinitionError, parse_duration, read_yaml
from tidebell_catalog import filters
from tidebell_contracts import commands, envelope, events, topics
from tidebell_contracts.envelope import Unreadable

ROUNDS = int(os.environ.get("TIDEBELL_TEST_FUZZ", "1500"))
PIECES = [
    *"*?/-,#LWC@:.+= \t\n\0'\"[]{}&!|>%\\0179",
    "²",
    "٣",
    "İ",
    "ß",
    "-1",
    "31",
    "60",
    "LW",
    "MON",
    "dec",
    "9" * 5000,
]
PIECES += ["1e999", "nan", "inf", "9" * 20, "h", "d", "w", "ms", "P", "T", "*a", "&a ", "<<: ", ": ", "- "]
ODD = [
    None,
    True,
    0,
    -1,
    1.5,
    2**63,
    1e308,
    "",
    "x",
    "(",
    "\0",
    "9999-12-31T23:59:59-23:59",
    "0001-01-01T00:00:00+23:59",
]
ODD += [[], [[]], [None], {}, {"": {}}, {"in": 1}, {"matches": "(a"}, {"above": []}, {"all": []}, "x" * 600]


def mutated_text(random, text):
    for _ in range(random.choice((0, 1, 1, 1, 2, 4))):
        at = random.randrange(len(text) + 1)
        text = text[:at] + random.choice(["", random.choice(PIECES)]) + text[at + random.randrange(3) :]
    return text


def mutated(random, value):
    """One part of a JSON value replaced, dropped or renamed."""
    if not value or not isinstance(value, dict | list) or random.random() < 0.1:
        return mutated_text(random, value) if isinstance(value, str) and random.random() < 0.5 else random.choice(ODD)
    if isinstance(value, list):
        at = random.randrange(len(value))
        return [*value[:at], mutated(random, value[at]), *value[at + 1 :]]
    key, rest = random.choice(list(value)), dict(value)
    part = rest.pop(key)
    return rest | random.choice([{}, {mutated_text(random, key): part}, *[{key: mutated(random, part)}] * 4])


def schedule(key, *examples):
    def attempt(random):
        body = {key: mutated_text(random, random.choice(examples)), "starts": "2027-01-01"}
        made = schedule_core.load({"time_zone": "Europe/Berlin", "schedules": {"S": body}}).schedule("S")
        times = [occurrence.time for occurrence in islice(made.occurrences(NO_RANGE, 1.8e9), 3)]
        assert times == sorted(set(times))

    return attempt


def duration(random):
    text = mutated_text(random, random.choice(["1h30m", "90 minutes", "01:30:00", "2w 3d", "PT1H", "1.5h"]))
    assert parse_duration(random.choice([text] * 9 + [random.choice(ODD)])).total_seconds >= 0


def yaml(random):
    read_yaml(mutated_text(random, "a: &a {b: [1, 0x1f, 2.5e3, '22:00']}\nc:\n  <<: *a\n  d: |\n    text\n"), "fuzz")


def event_filter(random):
    clauses = {"a.b": {"above": 3}, "c": {"matches": "^x+$"}, "d": {"in": [1, "two"]}, "e": {"contains": "x"}}
    body = {"all": clauses, "any": [{"t": {"at_most": "2027-01-01T00:00:00Z"}}, {"none": {"f": {"exists": True}}}]}
    data = {"a": {"b": 4}, "c": "xx", "d": 1, "e": ["x"], "t": "2026-01-01T00:00:00Z"}
    changed = mutated(random, body)
    parsed = filters.parse({**(changed if isinstance(changed, dict) else {"all": changed}), "type": "T"})
    for given in (data, {key: mutated(random, value) for key, value in data.items()}):
        assert parsed.passes(given) is filters.parse(parsed.dump()).passes(given)


EVENT = {"specversion": "1.0", "id": "1", "source": "/s", "type": events.SCHEDULED, "time": "2027-01-01T00:00:00Z"}
EVENT["tidebellversion"] = 1
EVENT["data"] = {"schedule_name": "S", "event_type": "Recurring", "raised_at": EVENT["time"], "missed": 0}
EVENT["data"] |= {"manual": False, "backfill": False}


def as_bytes(random, message):
    if random.random() < 0.7:
        return orjson.dumps(mutated(random, message))
    return mutated_text(random, orjson.dumps(message).decode()).encode(random.choice(["utf-8", "latin-1"]), "replace")


def event(random):
    events.check_data(envelope.decode_event(as_bytes(random, EVENT)))


def binary_event(random):
    headers = {f"ce_{name}": str(value) for name, value in EVENT.items() if name != "data"}
    chosen = random.choice([*headers, "content-type"])
    headers[chosen] = mutated_text(random, headers.get(chosen, "text/json"))
    encoded = [(name, value.encode()) for name, value in headers.items()]
    events.check_data(envelope.decode_event(as_bytes(random, EVENT["data"]), encoded))


def command(random):
    starts = [{"workflow": "W", "revision": 1, "attributes": {"a": 1}}]
    data = {"event": EVENT, "logged_at": 1.8e9, "partition": 0, "offset": 0, "catalog": 1, "starts": starts}
    message = EVENT | {"type": commands.HandleEvent.TYPE, "data": data}
    commands.read_command(as_bytes(random, message), topics.WORK_ITEM_COMMANDS)


PARSERS = {
    "cron": (schedule("cron", "30 2 * * 1-5", "*/7 0-6/2 L,15 jan-mar 5#2", "@daily", "0 0 LW * *"), DefinitionError),
    "quartz": (schedule("quartz", "0 0 2 ? * 6L", "0/5 1,2 3-5 L-3 * ? 2027-2030", "0 0 0 15W * ?"), DefinitionError),
    "rrule": (schedule("rrule", "FREQ=MONTHLY;BYDAY=2TU;COUNT=9", "FREQ=DAILY;INTERVAL=2;BYHOUR=1,2"), DefinitionError),
    "duration": (duration, ValueError),
    "yaml": (yaml, DefinitionError),
    "filter": (event_filter, DefinitionError),
    "event": (event, Unreadable),
    "binary event": (binary_event, Unreadable),
    "command": (command, Unreadable),
}
PYTHONS_WORDS = (
    "invalid literal for",
    "could not convert",
    "set_int_max_str_digits",
    "values to unpack",
    "cannot convert",
)


@pytest.mark.parametrize("name", PARSERS)
def test_a_result_or_a_clear_refusal(name):
    (attempt, refusal), outcomes = PARSERS[name], Counter()
    for seed in range(ROUNDS):
        try:
            attempt(Random(seed))
            outcomes["result"] += 1
        except refusal as error:
            assert 10 < len(str(error)) < 12_000, seed
            assert not any(words in str(error) for words in PYTHONS_WORDS), (seed, str(error)[:300])
            outcomes["refusal"] += 1
    assert min(outcomes["result"], outcomes["refusal"]) > ROUNDS / 20
