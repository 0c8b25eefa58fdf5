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

# Above what registering a job takes, so that all are there before they are due.
LEAD_SECONDS_EACH = 0.0012

fired: list[float] = []


def fire() -> None:
    fired.append(time.time())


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
    began = time.time()
    due = datetime.fromtimestamp(int(began + 3 + count * LEAD_SECONDS_EACH), UTC)
    for number in range(count):
        scheduler.add_job(
            fire, CronTrigger(hour=due.hour, minute=due.minute, second=due.second, timezone=UTC), id=str(number)
        )
    registered = time.time()
    assert registered < due.timestamp(), "registering took longer than the lead"
    scheduler.resume()
    while len(fired) < count:
        time.sleep(0.1)
    scheduler.shutdown()
    return {"register_seconds": registered - began, "per_second": count / (max(fired) - due.timestamp())}


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print(json.dumps(measure(sys.argv[2], int(sys.argv[3]))))
