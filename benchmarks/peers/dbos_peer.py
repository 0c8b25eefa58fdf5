"""DBOS: two steps, a durable wait for a message, and one more step."""

import asyncio
import json
import sys
import time

import sqlalchemy as sa
import uvloop
from dbos import DBOS, SendMessage, SetWorkflowID

from benchmarks.peers import sync_every_commit

STARTERS = 8

ran: dict[str, list[float]] = {"first": [], "second": [], "third": []}


@DBOS.step()
async def step(name: str) -> None:
    ran[name].append(time.time())


@DBOS.workflow()
async def job() -> None:
    await step("first")
    await step("second")
    await DBOS.recv_async("done", timeout_seconds=3600)
    await step("third")


class Driver:
    def __init__(self, url: str) -> None:
        sqlite = url.startswith("sqlite")
        url = url.replace("postgresql://", "postgresql+psycopg://")
        if sqlite:
            sa.event.listen(sa.pool.Pool, "connect", sync_every_commit)
        self._engine, self._schema, self._started = sa.create_engine(url), "" if sqlite else "dbos.", 0
        DBOS(
            config={
                "name": "peer",
                "system_database_url": url,
                "enable_otlp": False,
                "log_level": "ERROR",
                "sys_db_pool_size": 4 if sqlite else 6,
                "max_executor_threads": 2 if sqlite else 4,
                "db_engine_kwargs": {"pool_pre_ping": False, "pool_timeout": 120},
            }
        )
        DBOS.launch()

    async def start(self, count: int) -> list[str]:
        ids = [f"job-{n}" for n in range(self._started, self._started + count)]
        self._started += count
        left = iter(ids)

        async def starter() -> None:
            for workflow_id in left:
                with SetWorkflowID(workflow_id):
                    await DBOS.start_workflow_async(job)

        await asyncio.gather(*(starter() for _ in range(STARTERS)))
        await self._until("second")
        return ids

    async def one_round(self, count: int) -> float:
        began = time.perf_counter()
        ids = await self.start(count)
        for at in range(0, count, 500):
            await DBOS.send_bulk_async([SendMessage(it, True, "done") for it in ids[at : at + 500]])
        await self._until("third")
        while await asyncio.to_thread(self._succeeded) < self._started:
            await asyncio.sleep(0.02)
        return time.perf_counter() - began

    async def wake_up(self) -> float:
        [workflow_id] = await self.start(1)
        await asyncio.sleep(0.04)
        sent = time.time()
        await DBOS.send_async(workflow_id, True, "done")
        await self._until("third")
        return 1000 * (ran["third"][-1] - sent)

    async def _until(self, name: str) -> None:
        while len(ran[name]) < self._started:
            await asyncio.sleep(0.02)

    def _succeeded(self) -> int:
        with self._engine.connect() as connection:
            sql = f"SELECT count(*) FROM {self._schema}workflow_status WHERE status = 'SUCCESS'"
            return int(connection.scalar(sa.text(sql)))


async def serve(driver: Driver, work: str, count: int) -> None:
    """Measures once for each line that it reads."""
    await driver.one_round(count // 10)
    print("ready", flush=True)
    for _ in sys.stdin:
        if work == "wake-up":
            result: dict[str, object] = {"milliseconds": [await driver.wake_up() for _ in range(count)]}
        else:
            result = {"per_second": count / await driver.one_round(count)}
        assert len({len(times) for times in ran.values()}) == 1, "a step was lost or doubled"
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    _, work, url, count = sys.argv
    uvloop.run(serve(Driver(url), work, int(count)))
    DBOS.destroy()
