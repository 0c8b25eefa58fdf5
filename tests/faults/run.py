"""One fault run. The seed fixes which faults come, to what and when, but not how they land among the turns."""

import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from random import Random
from types import SimpleNamespace

from tests.faults import judge
from tests.faults.workload import StepRecord, Workload
from tests.log.tables import contents
from tests.support.processes import PROGRAM
from tidebell import wiring
from tidebell_runtime.store import Unavailable

LEAD_SECONDS = 4
SETTLE_SECONDS = 600
LEFTOVERS = ("holds", "work_item_keys", "timers", "outbox")


@dataclass
class Result:
    figures: dict
    evidence: judge.Evidence
    workload: Workload
    violations: list = field(default_factory=list)


def plan(random, kinds, weights, count):
    """Every kind at least once."""
    chosen = [*kinds, *random.choices(kinds, weights, k=max(0, count - len(kinds)))]
    random.shuffle(chosen)
    return chosen


def run(installation, seed, seconds, ranges, faults, settle_seconds=SETTLE_SECONDS):
    random = Random(seed)
    kinds = plan(random, installation.FAULTS, installation.WEIGHTS, faults) if isinstance(faults, int) else faults
    with closing(StepRecord(installation.folder)) as record, closing(installation):
        installation.start()
        workload = Workload(int(time.time()) + LEAD_SECONDS, seconds, ranges)
        with installation.client() as client:
            client.apply(workload.definitions())
        with wiring.open_runtime(installation.environment) as runtime:
            _inflict(installation, workload, kinds, random)
            (installation.folder / "calm").touch()
            calm_at = time.monotonic()
            while not _is_done(runtime.store, workload) and time.monotonic() < calm_at + settle_seconds:
                installation.supervise()
                time.sleep(0.5)
            settled_after = time.monotonic() - calm_at
        installation.wait_until_healthy()
        statuses = installation.stop()

    with wiring.open_runtime(installation.environment) as runtime:
        left = _leftovers(runtime.store)
        evidence, live = judge.Evidence(runtime.log, record.lines), _tables(runtime.store)
    figures = {
        "seed": seed,
        "windows": len(workload.windows()),
        "faults": dict(Counter(kinds)),
        **evidence.figures(),
        "exits": installation.exits,
        "settled_after_seconds": round(settled_after),
    }
    found = [violation for check in judge.CHECKS for violation in islice(check(evidence, workload), 5)]
    found += [f"rows remain in {table}" for table in left]
    found += [f"{name} exited with {status} on SIGTERM" for name, status in statuses.items() if status]
    # Only the matcher may exit by design.
    found += [f"{name} exited by itself" for name in installation.exits if not name.startswith("matcher")]
    found += [
        f"a turn failed in {output.name}"
        for output in installation.folder.glob("*.log")
        if "turn_failed" in output.read_text()
    ]
    return Result(figures, evidence, workload, found + list(_rebuild(installation.environment, live)))


def _inflict(installation, workload, kinds, random):
    """Faults begin at even odds over the workload's span, and overlap."""
    step = workload.seconds / len(kinds)
    coming = [(workload.start + (n + random.random()) * step, kind, random.random()) for n, kind in enumerate(kinds)]
    with ThreadPoolExecutor(len(kinds)) as pool:
        begun = []
        while coming or not all(fault.done() for fault in begun):
            if coming and coming[0][0] <= time.time():
                _, kind, seed = coming.pop(0)
                print(time.strftime("%H:%M:%S"), kind, flush=True)
                begun.append(pool.submit(getattr(installation, kind), Random(seed)))
            installation.supervise()
            time.sleep(0.05)
    for fault in begun:
        fault.result()


def _is_done(store, workload):
    with suppress(Unavailable):
        with store.reading() as transaction:
            ended = transaction.one("SELECT count(*) FROM work_items WHERE ended_at IS NOT NULL")
        return ended >= workload.work_items() and not _leftovers(store)
    return False


def _leftovers(store):
    """Holds, locks, waits, owed ends and unsent messages."""
    with store.reading() as transaction:
        return [table for table in LEFTOVERS if transaction.one(f"SELECT 1 FROM {table} LIMIT 1")]


def _tables(store):
    """A transaction for each query, or PostgreSQL would end it while a large table was being sorted."""

    def query(sql):
        with store.reading() as transaction:
            return transaction.run(sql)

    return contents(SimpleNamespace(reading=lambda: nullcontext(SimpleNamespace(run=query))))


def _rebuild(environment, live):
    done = subprocess.run([PROGRAM, "rebuild"], env=environment, capture_output=True, text=True)
    if done.returncode:
        yield f"the rebuild failed: {done.stderr}"
        return
    with wiring.open_runtime(environment) as runtime:
        rebuilt = _tables(runtime.store)
    for name, rows in live.items():
        if rows != rebuilt[name]:
            first = next(pair for pair in zip_longest(rows, rebuilt[name]) if pair[0] != pair[1])
            yield f"a rebuild changed {name}: {first}"
