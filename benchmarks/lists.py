"""How soon each list page and list call answers on a large system, and what an open console costs the services.

    python -m benchmarks.lists [--mode cluster] [--work-items N] [--schedules N]

The schedules are really applied. Of the work items and events, 1,000 are really run, and the rest are copies of
those rows, made in SQL with new ids and times. The copies have ended, and have no history.
"""

import argparse
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

import httpx

from benchmarks import harness
from benchmarks.harness import Figure, Mode
from tests.support.compose import TOKEN
from tests.support.processes import Deployment
from tidebell_contracts.times import rfc3339
from tidebell_runtime.store import Store

REAL = 1000
BURST = 10_000
SPAN_SECONDS = 3 * 86400
LIVE_PAGES = ("/", "/work-items", "/events")
POLL_SECONDS = 2

DEFINITIONS = {
    "timetables": {
        "Periods": {"ranges": {f"Range {n}": {"daily": {}, "at": f"{n}:00", "duration": "3h"} for n in range(20)}}
    },
    "schedules": {"Maintenance": {"time_ranges": {"of": ["Periods"]}, "always_active": True}},
    "workflows": {
        name: {"triggers": [{"event": {"type": name}}], "steps": [{"do": "end", "with": {"outcome": outcome}}]}
        for name, outcome in (("Passing", "completed"), ("Failing", "failed"))
    },
}


def figures(mode: Mode = "embedded", work_items: int = 1_000_000, schedules: int = 100_000) -> Iterator[Figure]:
    with harness.running(mode) as deployment:
        _fill(deployment, work_items, schedules)
        browser = _signed_in(deployment)
        for address in _addresses():
            before = _cpu(deployment)
            seconds = [harness.timed(lambda at=address: browser.get(at).raise_for_status()) for _ in range(6)]
            yield Figure(f"{address}, first", 1000 * seconds[0], "ms")
            yield Figure(f"{address}, then", 1000 * statistics.median(seconds[1:]), "ms")
            yield Figure(f"{address}, CPU", 1000 * (_cpu(deployment) - before) / 6, "ms")
        runs: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
        for run, is_open in enumerate((False, True, True, False, False, True)):
            before = _cpu(deployment)
            with _tabs_open(browser) if is_open else nullcontext():
                took = harness.timed(lambda ids=run: _run(deployment, BURST, ids))
            runs[is_open].append((BURST / took, 1e6 * (_cpu(deployment) - before) / BURST))
        for is_open, what in ((False, "console closed"), (True, f"{len(LIVE_PAGES)} live pages open")):
            rates, costs = zip(*runs[is_open], strict=True)
            yield Figure(f"work items, {what}", statistics.median(rates), "items/s")
            yield Figure(f"CPU a work item, {what}", statistics.median(costs), "µs")


def _cpu(deployment: Deployment) -> float:
    return sum(harness.cpu_seconds(deployment).values())


def _addresses() -> list[str]:
    day_ago, today = time.time() - 86400, datetime.now(UTC).date()
    early, middle = rfc3339(int(day_ago - 1.9 * 86400)), rfc3339(int(day_ago))
    both = ["work-items", "work-items?state=failed", "work-items?workflow=Passing", "work-items?range=Range+7"]
    both += ["work-items?state=completed&workflow=Failing", "work-items?state=failed&workflow=Passing"]
    both += ["work-items?workflow=Passing&range=None", "work-items?cursor=5000", "events", "events?type=Failing"]
    both += ["events?type=Passing&range=None", "schedules", "schedules?search=99999", "workflows", "windows", "holds"]
    both += ["audit", "tokens"]
    calls = [f"{kind}?{query}" for kind in ("work-items", "events") for query in (f"until={early}", f"since={middle}")]
    calls += [f"work-items?since={middle}&order=oldest", f"calendar?start={today}&days=42", "status", "upcoming"]
    calls += ["applies", "definitions/schedules"]
    pages = ["", "calendar", "calendar?span=month", "work-items?until=2020-01-01", f"work-items?since={today}"]
    pages += ["timetables", "timetables/show?name=Periods", "metrics"]
    return [f"/{it}" for it in both + pages] + [f"/api/{it}" for it in both + calls]


def _fill(deployment: Deployment, work_items: int, schedules: int) -> None:
    client = deployment.client
    client.apply(DEFINITIONS)
    rules = ({"daily": {}, "at": f"{n % 24}:{n % 60:02}", "always_active": True} for n in range(schedules))
    client.apply({"schedules": {f"Schedule {n:06}": rule for n, rule in enumerate(rules)}})
    harness.until(lambda: client.apply({})["in_force"])
    harness.emit(client, "Failing", [{}] * (REAL // 10))
    _run(deployment, REAL - REAL // 10, "real")
    processes = set(deployment.processes.values())
    for process in processes:
        process.signal()
    with closing(_store(deployment)) as store:
        _copy_rows(store, work_items // REAL - 1)
        with store.reading() as transaction:
            harness.expect(transaction.one("SELECT count(*) FROM work_items") == work_items, "the number of work items")
    for process in processes:
        process.start()
    for process in processes:
        process.wait_until_healthy()


def _store(deployment: Deployment) -> Store:
    if deployment.is_cluster:
        return Store.postgres(deployment.environment["TIDEBELL_DATABASE"])
    return Store.sqlite(Path(deployment.environment["TIDEBELL_DATA"], "tidebell.db"))


def _copy_rows(store: Store, copies: int) -> None:
    """Half of the copies get a time range, as if a window had started them."""
    series = f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {copies})"
    at = f"{time.time() - SPAN_SECONDS} + n * {SPAN_SECONDS / copies}"
    ranged = "CASE WHEN n / 2 * 2 = n THEN 'Range ' || ((n - n / 40 * 40) / 2) END"
    with store.writing() as transaction:
        items, events = (transaction.one(f"SELECT max(number) FROM {table}") for table in ("work_items", "events"))
        transaction.run(f"""{series} INSERT INTO work_items
            SELECT number + n * {items}, id || n, workflow, revision, event_id, schedule,
                   {ranged}, {at}, {at}, state, {at}, {at}, reason, wake_at, 1 FROM copies, work_items ORDER BY 1""")
        # New work items take their numbers from here.
        transaction.run("UPDATE turns SET sequence = sequence + ? WHERE service = 'work-items'", copies * items)
        transaction.run(f"""{series} INSERT INTO events
            SELECT number + n * {events}, uid || n, {at}, {at}, type, schedule, {ranged},
                   command, 1 FROM copies, (SELECT * FROM events WHERE schedule IS NULL) e ORDER BY 1""")


def _run(deployment: Deployment, count: int, ids: object) -> None:
    client = deployment.client
    harness.emit(client, "Passing", [{}] * count, str(ids))
    (last,) = client.started_by("/benchmark", f"Passing{ids}-{count - 1}", timeout=600)
    harness.expect(client.wait(last)["state"] == "completed", "the last work item's state")
    harness.until(lambda: not any(harness.live(client).values()), every=0.1)


def _signed_in(deployment: Deployment) -> httpx.Client:
    browser = httpx.Client(base_url=deployment.client.url, trust_env=False, timeout=60)
    browser.post("/sign-in", data={"token": TOKEN})
    return browser


@contextmanager
def _tabs_open(browser: httpx.Client) -> Iterator[None]:
    """Asks as often as the pages' script ever does."""
    closed = threading.Event()

    def poll(address: str) -> None:
        while browser.get(address).raise_for_status() and not closed.wait(POLL_SECONDS):
            pass

    tabs = [threading.Thread(target=poll, args=(address,)) for address in LIVE_PAGES]
    for tab in tabs:
        tab.start()
    try:
        yield
    finally:
        closed.set()
        for tab in tabs:
            tab.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mode", choices=["embedded", "cluster"], default="embedded")
    parser.add_argument("--work-items", type=int, default=1_000_000)
    parser.add_argument("--schedules", type=int, default=100_000)
    print(__doc__.partition("]\n\n")[2])
    with harness.servers:
        for figure in figures(**vars(parser.parse_args())):
            print(f"{figure.value:10,.1f} {figure.unit:8}{figure.what}", flush=True)


if __name__ == "__main__":
    main()
