"""Functions for `python` steps to call, and a short way to define one workflow."""

import threading
from collections import defaultdict
from textwrap import dedent, indent

import pytest

from tidebell_activities import StepFailed, current

ONE_WINDOW = """
timetables: {T: {ranges: {A: {daily: {}, at: '01:00', duration: 1h}}}}
schedules: {S: {time_ranges: {of: [T]}}}
"""

calls = []
gates = defaultdict(threading.Event)
broken = set()


@pytest.fixture(autouse=True)
def fresh_work():
    calls.clear()
    broken.clear()
    yield
    for gate in list(gates.values()):
        gate.set()
    gates.clear()


def work(name="work", gate=None):
    calls.append((name, current().key))
    if gate:
        gates[gate].wait(60)
    if name in broken:
        raise StepFailed(f"{name} is broken")
    return name


def called():
    return [name for name, _ in calls]


def call(name="work", gate=None):
    """The `do` and `with` of a step that calls `work`."""
    return (
        f"do: python, with: {{function: 'tests.support.work:work', args: {{name: \"{name}\", gate: {gate or 'null'}}}}}"
    )


def workflow(body, name="W", on="{event: {type: Go}}", beside=""):
    return f"{dedent(beside)}\nworkflows:\n  {name}:\n    triggers: [{on}]\n{indent(dedent(body), '    ')}"
