"""APScheduler with its SQLAlchemy job store: many cron schedules that come due in one second."""

import json
import logging
import sys
import time
from datetime import UTC, datetime

import sqlalchemy as sa
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger

from benchmarks.peers import sync_every_commit

TRIAL_JOBS = 1000

fired: list[float] = []


def fire() -> None:
    fired.append(time.time())


def register(scheduler: BackgroundScheduler, count: int, due: datetime) -> float:
    began = time.perf_counter()
    for number in range(count):
        trigger = CronTrigger(hour=due.hour, minute=due.minute, second=due.second, timezone=UTC)
        scheduler.add_job(fire, trigger, id=str(number))
    return time.perf_counter() - began


def measure(url: str, count: int) -> dict[str, float]:
    engine = sa.create_engine(url, isolation_level="AUTOCOMMIT")
    sa.event.listen(engine, "connect", sync_every_commit)
    # By default it drops every job that is more than a second late.
    scheduler = BackgroundScheduler(
        jobstores={"default": SQLAlchemyJobStore(engine=engine)},
        job_defaults={"misfire_grace_time": None},
        timezone=UTC,
    )
    scheduler.start(paused=True)
    # A trial says how far ahead they must be due, so that all are registered by then.
    each = register(scheduler, TRIAL_JOBS, datetime.now(UTC)) / TRIAL_JOBS
    scheduler.remove_all_jobs()
    due = datetime.fromtimestamp(int(time.time() + 3 + 1.4 * count * each), UTC)
    seconds = register(scheduler, count, due)
    assert time.time() < due.timestamp(), "registering took longer than the lead"
    scheduler.resume()
    while len(fired) < count:
        time.sleep(0.1)
    scheduler.shutdown()
    return {"register_seconds": seconds, "per_second": count / (max(fired) - due.timestamp())}


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print("ready", flush=True)
    for _ in sys.stdin:
        print(json.dumps(measure(sys.argv[2], int(sys.argv[3]))), flush=True)
