"""Input past a limit is refused in words, by processes that have a cap on their memory and their CPU time."""

import resource
import subprocess
from contextlib import closing

import httpx
import pytest

from tests.support import compose
from tests.support.processes import PROGRAM, Deployment
from tidebell.errors import BadInput
from tidebell_contracts import envelope

MIB = 1 << 20


def cap(pid=0):
    resource.prlimit(pid, resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))
    resource.prlimit(pid, resource.RLIMIT_CPU, (30, 30))


def workflow(step):
    return f"workflows:\n  W:\n    triggers: [{{event: {{type: Go}}}}]\n    steps: [{step}]\n"


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))
FILES = {
    "nesting": ("a: " + "[" * 1_000_000, "nest"),
    "aliases": (ALIASES, "alias"),
    "expression": (workflow('{do: log, with: {message: "${{ ' + "1 + " * 500_000 + '1 }}"}}'), "4,096"),
    "parentheses": (workflow('{do: log, with: {message: "${{ ' + "(" * 2000 + "1" + ")" * 2000 + ' }}"}}'), "limit"),
    "name": (f"schedules:\n  {'n' * 1000}: {{every: 1h}}", "200 characters"),
    "count": ("schedules: {S: {rrule: 'FREQ=SECONDLY;COUNT=999999999', starts: 2027-01-01}}", "100"),
    "concurrency": (workflow("{do: log, with: {message: x}, for_each: [1], concurrency: 1001}"), "1000"),
}


def refusal_of(file):
    done = subprocess.run([PROGRAM, "check", file], capture_output=True, text=True, preexec_fn=cap, timeout=120)
    assert done.returncode == 2, done.stderr[-2000:]
    assert len(done.stderr) < 10_000
    return done.stderr.lower()


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit(tmp_path, name):
    text, words = FILES[name]
    (file := tmp_path / "file.yaml").write_text(text)
    assert words in refusal_of(file)


def test_a_file_larger_than_memory(tmp_path):
    with (file := tmp_path / "file.yaml").open("w") as sparse:
        sparse.truncate(4096 * MIB)
    assert "64 mib" in refusal_of(file)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("capped")
    with closing(Deployment({"TIDEBELL_DATA": str(folder / "data")}, folder)) as deployment:
        cap(deployment.start().processes["console"].popen.pid)
        yield deployment
        assert deployment.processes["console"].health() == (200, "ok")


def test_an_event_past_a_limit(capped):
    with pytest.raises(BadInput, match="262,144"):
        capped.client.publish("Big", "x" * 300_000, source="/tests")
    for depth in (100, 100_000):
        start = b'{"specversion": "1.0", "id": "1", "source": "s", "type": "Deep", "data": '
        with pytest.raises(BadInput, match=r"64 levels|depth"):
            capped.client.emit([start + b"[" * depth + b"]" * depth + b"}"])


def post(capped, content, kind):
    headers = {"Authorization": f"Bearer {compose.TOKEN}", "Content-Type": kind}
    return httpx.post(f"{capped.client.url}/api/events", content=content, headers=headers, trust_env=False, timeout=120)


def test_a_request_past_the_limit_that_declares_no_length(capped):
    assert post(capped, (b" " * MIB for _ in range(65)), "application/json").status_code == 413


@pytest.mark.parametrize(
    ("start", "piece", "end", "kind"),
    [(b"[", b"{},", b"{}]", "application/json"), (b"", b"{}\n", b"", "application/x-ndjson")],
)
def test_a_request_just_within_the_limit_of_millions_of_things(capped, start, piece, end, kind):
    assert post(capped, start + piece * (21 * MIB) + end, kind).status_code in (413, 422)


LIST = "event.numbers"
LOOPS = {
    "steps": ({"id": "a", "do": "check_time", "with": {"ranges": ["T"]}, "next": [{"to": "a"}]}, 1, "10,000 steps"),
    "elements": ({"for_each": "${{ " + LIST + " }}", "do": "log", "with": {"message": "x"}}, 100_001, "100,000"),
    "iterations": (
        {"do": "log", "with": {"message": "${{ " + f"{LIST}.all(a, {LIST}.all(b, a == b))" + " }}"}},
        9000,
        "Iteration budget",
    ),
}


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_past_a_limit_fails_its_work_item(capped, name):
    (step, count, words), client = LOOPS[name], capped.client
    timetables = {"T": {"ranges": {"R": {"daily": {}, "duration": "1h"}}}}
    client.apply(
        {"timetables": timetables, "workflows": {name: {"triggers": [{"event": {"type": name}}], "steps": [step]}}}
    )
    (item,) = client.started_by("/tests", client.publish(name, {"numbers": [0] * count}, source="/tests"))
    ended = client.wait(item, timeout=120)
    assert ended["state"] == "failed"
    assert words in ended["reason"]


def test_the_headers_of_a_binary_event_count_towards_its_size():
    headers = [("ce_specversion", b"1.0"), ("ce_id", b"1"), ("ce_source", b"/s"), ("ce_type", b"T")]
    assert envelope.decode_event(b"{}", headers)["type"] == "T"
    with pytest.raises(envelope.Unreadable, match="the limit is"):
        envelope.decode_event(b"{}", [*headers, ("ce_extra", bytes(envelope.MAX_EVENT_BYTES))])
