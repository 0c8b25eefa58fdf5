"""The threads that steps run on."""

import threading

from tests.support.servers import eventually
from tidebell_work_items.threads import Threads


def test_jobs_that_wait_all_run_at_once():
    together, done = threading.Barrier(200, timeout=60), []
    Threads(lambda job: (together.wait(), done.append(job))).add(list(range(1, 201)))
    assert eventually(lambda: len(done) == 200)


def test_a_thread_that_cannot_be_started_loses_no_job(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    threads = Threads((done := []).append)
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", refuse)
        threads.add([1])
    threads.add([2])
    assert eventually(lambda: sorted(done) == [1, 2])
