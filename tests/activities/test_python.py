import asyncio
import sys
import threading
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace

import orjson
import pytest

from tests.activities.steps import fail, run, secret, spliced, started, succeed, value
from tidebell_activities import MAX_OUTPUT_BYTES, StepFailed, current
from tidebell_activities.python import _import


@pytest.fixture
def calling(monkeypatch):
    """Makes a function importable, and gives the inputs of a step that calls it."""

    def inputs(function, **args):
        _import.cache_clear()
        monkeypatch.setitem(sys.modules, "jobs", SimpleNamespace(job=function))
        return {"function": "jobs:job", "args": args}

    return inputs


@dataclass
class Disk:
    free: int


class Unprintable(Exception):
    def __str__(self):
        raise ValueError


def throw(error):
    raise error


def test_arguments_arrive_as_plain_values(calling):
    inputs = calling(
        lambda n, names: [n + 1, type(names[0]).__name__, len(names[0])], n=1, names=[spliced(secret("K"))]
    )
    assert succeed("python", inputs, TIDEBELL_SECRET_K="zzz") == {"result": [2, "str", 3]}


def test_an_async_function_knows_its_step(calling):
    async def job():
        await asyncio.sleep(0)
        return current().key

    assert succeed("python", calling(job)) == {"result": "item-1.step"}
    with pytest.raises(RuntimeError, match="No step is running"):
        current()


def test_a_value_cannot_choose_the_function():
    assert "cannot come from an expression" in fail("python", {"function": spliced(value("os:getpid"))})


def test_a_missing_function_is_named():
    assert fail("python", {"function": "json:nothing"}).startswith("Could not import json:nothing.")


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (KeyError("disk"), "jobs:job raised KeyError: 'disk' ("),
        (SystemExit(2), "jobs:job raised SystemExit: 2"),
        (StepFailed("Two\nlines, zzz."), "Two lines, ***."),
        (Unprintable(), "ValueError"),
        (ValueError("x" * 100_000), "[cut: "),
    ],
    ids=range(5),
)
def test_whatever_is_raised_becomes_one_short_paragraph(calling, error, message):
    text = fail("python", calling(lambda: throw(error)), TIDEBELL_SECRET_K="zzz")
    assert message in text and len(text) <= 2000 and "\n" not in text


def test_a_failure_can_have_outputs(calling):
    assert run("python", calling(lambda: throw(StepFailed("Full.", {"free": 0})))) == ({"free": 0}, "Full.")


@pytest.mark.parametrize(
    ("result", "recorded"),
    [
        (float("nan"), None),
        (2**70, "1180591620717411303424"),
        ("a\ud800b\0", "a?b\ufffd"),
        (b"a\xff", "a\ufffd"),
        ({1: (2, {3})}, {"1": [2, [3]]}),
        (datetime(2027, 1, 2, tzinfo=UTC), "2027-01-02T00:00:00+00:00"),
        (Decimal("1.50"), "1.50"),
        (Disk(3), {"free": 3}),
        ({"my 271828": 271828}, {"my ***": "***"}),
    ],
    ids=range(9),
)
def test_results_become_plain_json(calling, result, recorded):
    outputs = succeed("python", calling(lambda: result), TIDEBELL_SECRET_PIN="271828")
    assert outputs == orjson.loads(orjson.dumps(outputs)) == {"result": recorded}


def test_a_result_that_holds_itself_is_cut(calling):
    loop = []
    loop += [loop, loop]
    assert "[cut: nested too deeply]" in succeed("python", calling(lambda: loop))["result"]


def test_a_huge_result_is_cut(calling):
    outputs = succeed("python", calling(lambda: ["x" * 1000] * 5000))
    assert "[cut: " in outputs["result"] and len(orjson.dumps(outputs)) <= MAX_OUTPUT_BYTES


def test_a_plain_function_cannot_be_interrupted(calling):
    begun, release = threading.Event(), threading.Event()
    with started("python", calling(lambda: begun.set() or release.wait(30))) as (step, outcome):
        begun.wait(30)
        assert not step.stop()
        release.set()
        assert outcome.result(30).error is None


def test_an_async_function_is_cancelled(calling):
    begun = threading.Event()

    async def job():
        begun.set()
        await asyncio.sleep(100)

    with started("python", calling(job)) as (step, outcome):
        begun.wait(30)
        assert step.stop()
        assert "CancelledError" in outcome.result(30).error
