import time

import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import at_once, finish
from kvis.engine.jobs import Job, JobQueue
from tests.engine.support import wait_for


@pytest.fixture
def heard():
    return []


@pytest.fixture
def jobs(heard):
    jobs = JobQueue(lambda job: heard.append((job.share, job.done)))
    yield jobs
    jobs.close()


def in_halves():
    yield 0.5
    yield 1.0
    return "result"


def unending(log):
    try:
        while True:
            time.sleep(0.001)
            yield 0.1
    finally:
        log.append("cleaned up")


def test_a_job_reports_its_progress_and_its_result(jobs, heard):
    jobs.start(job := Job("Halves", in_halves()))
    wait_for(lambda: len(heard) == 3)
    assert heard == [(0.5, False), (1.0, False), (1.0, True)]
    assert job.result == finish(in_halves()) == "result"


@pytest.mark.parametrize("how", ["cancel", "close"])
def test_a_stopped_job_cleans_up_and_has_no_result(jobs, how):
    log = []
    jobs.start(job := Job("Unending", unending(log)))
    wait_for(lambda: job.share)
    if how == "cancel":
        job.cancelled = True
    else:
        jobs.close()
    wait_for(lambda: job.done)
    assert (job.cancelled, job.result, job.failure, log) == (True, None, "", ["cleaned up"])


@pytest.mark.parametrize(
    ("error", "words"),
    [(KvisError("Try another."), "Try another."), (RuntimeError("a\nb"), "RuntimeError: a b")],
)
def test_a_failure_is_one_line_and_the_next_job_still_runs(jobs, error, words):
    def fail():
        raise error

    jobs.start(failing := Job("Failing", at_once(fail)))
    jobs.start(following := Job("Following", at_once(lambda: 7)))
    wait_for(lambda: following.done)
    assert failing.done
    assert words in failing.failure
    assert (following.result, following.failure) == (7, "")
