from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import joblib
import numpy as np
from joblib.parallel import ThreadingBackend

from kvis.core.arrays import SavedArrays
from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.models.svm.settings import SvmSettings
from kvis.studies.base import StudyInput

MOONS = Recipe("moons", 80, noise=0.3).generate()


def study_input(data=MOONS, model=None, scale="none", holdout=0.0, seed=0):
    return StudyInput(data, data.held_out(holdout), scale, seed, model or SvmSettings())


def found(study, given):
    """The arrays of the last finding, after the checks that every study has to pass."""
    first, *_, last = findings = list(study.run(given))
    shares = [finding.share for finding in findings]
    assert (first.share, last.share) == (0, 1)
    assert shares == sorted(shares)
    for finding in findings:
        assert finding.fingerprint == study.fingerprint(given)
        np.testing.assert_equal(study.thaw(SavedArrays(finding.arrays)), dict(finding.arrays))
    return last.arrays


def table(count=90, blanks=0.0):
    """Columns of very different sizes, and a rare second class."""
    random = np.random.default_rng(0)
    X = random.normal(size=(count, 4))
    y = X[:, 0] + X[:, 1] ** 2 + random.normal(0, 0.7, count) > 1.8
    data = Dataset.of(X * [1, 100, 0.01, 5], y, features="abcd", source="t.csv", equal_axes=False)
    return replace(data, blanks=random.random(X.shape) < blanks)


@contextmanager
def recording_back_end(n_jobs, streams=True):
    """A back end of joblib's, as Dask registers one, that notes what it is asked for."""
    record = SimpleNamespace(n_jobs=[], calls=0)

    class Recording(ThreadingBackend):
        supports_return_generator = streams

        def configure(self, n_jobs=1, parallel=None, **more):
            record.n_jobs.append(n_jobs)
            return super().configure(n_jobs, parallel, **more)

        def submit(self, calls, callback=None):
            record.calls += len(calls)
            return super().submit(calls, callback)

    joblib.register_parallel_backend("recording", Recording)
    with joblib.parallel_config(backend="recording", n_jobs=n_jobs):
        yield record
