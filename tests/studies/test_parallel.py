"""Work that joblib spreads: results, the choice of back end, and stopping."""

import os
import time
from functools import partial
from threading import Event

import joblib
import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.core.steps import Cancelled, check_cancelled, finish
from kvis.engine.jobs import Job, JobQueue
from kvis.studies.bias_variance import BiasVariance
from kvis.studies.cross_validation import out_of_fold
from kvis.studies.more_data import MoreData
from kvis.studies.parallel import Workers, spread
from kvis.studies.tuning import Tuning
from tests.studies.support import MOONS, found, recording_back_end, study_input

SQUARES = [partial(pow, number, 2) for number in range(6)]


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_results_keep_their_order_and_progress_only_rises(n_jobs):
    heard = {}
    with joblib.parallel_config(backend="threading"):
        shares = list(spread(SQUARES, n_jobs, heard.__setitem__))
        assert finish(spread(SQUARES, n_jobs)) == [0, 1, 4, 9, 16, 25]
    assert heard == {number: number**2 for number in range(6)}
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)


@pytest.mark.parametrize("streams", [True, False])
def test_a_job_uses_the_back_end_that_was_chosen_where_it_was_started(streams):
    job, ended = Job("", spread(SQUARES)), Event()
    queue = JobQueue(lambda job: job.done and ended.set())
    with recording_back_end(3, streams) as record:
        queue.start(job)
    assert ended.wait(30)
    queue.close()
    assert job.result == [0, 1, 4, 9, 16, 25]
    assert (record.n_jobs, record.calls) == ([3], 6)


def test_the_setting_overrides_the_count_of_the_configuration():
    with recording_back_end(3) as record:
        finish(spread(SQUARES, 2))
        finish(spread(SQUARES, 1))
    assert (record.n_jobs, record.calls) == ([2], 6)


def test_no_workers_are_refused():
    with pytest.raises(KvisError, match="or -1 for every core, not 0"):
        Workers(0)


def test_an_error_in_a_call_reaches_the_caller():
    with joblib.parallel_config(backend="threading"), pytest.raises(KvisError, match="n_jobs"):
        finish(spread([*SQUARES, partial(Workers, 0)], 2))


def test_stopping_cancels_the_calls_on_threads_and_starts_no_more():
    started, cancelled = [], Event()

    def endless():
        started.append(1)
        try:
            while True:
                check_cancelled()
                time.sleep(0.001)
        except Cancelled:
            cancelled.set()
            raise

    with joblib.parallel_config(backend="threading"):
        steps = spread([endless] * 9, 2)
        while len(started) < 2:
            next(steps)
        steps.close()
    assert cancelled.wait(30)
    assert len(started) == 2


@pytest.mark.slow
def test_processes_give_the_same_answers_and_stopping_ends_them():
    rows = np.arange(len(MOONS))
    here, there = (finish(out_of_fold(study_input(), rows, 3, n_jobs)) for n_jobs in (1, 2))
    np.testing.assert_allclose(here.scores, there.scores)

    heard = {}
    steps = spread([os.getpid, *[partial(time.sleep, 3600)] * 3], 2, heard.__setitem__)
    while not heard:
        next(steps)
    steps.close()
    assert heard[0] != os.getpid()
    assert finish(spread(SQUARES, 2))[-1] == 25  # which would wait for the sleepers
    with pytest.raises(ProcessLookupError):
        os.kill(heard[0], 0)


@pytest.mark.parametrize(
    ("study", "calls"), [(Tuning(2), 2 * 19), (MoreData(2), 2 * 8), (BiasVariance(3), 3)]
)
def test_a_study_finds_the_same_with_workers_and_has_the_same_fingerprint(study, calls):
    given, shared = study_input(MOONS.take(slice(60))), study.with_workers(3)
    with recording_back_end(2) as record:
        together = found(shared, given)
    assert (record.n_jobs, record.calls) == ([3], calls)
    np.testing.assert_equal(together, found(study, given))
    assert shared.fingerprint(given) == study.fingerprint(given)
