"""scikit-learn's t-SNE as `Steps`, so that it can be watched and stopped."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from types import FrameType
from typing import Any

from kvis.core.arrays import Array
from kvis.core.steps import Cancelled, Steps
from kvis.studies.parallel import joblib_choices

_POLL = 0.05  # seconds
_GRADIENT = "_kl_divergence_bh"  # scikit-learn calls it once in each step, with the places so far


def tsne(
    X: Array, perplexity: float, seed: int, n_jobs: int | None, show: Callable[[Array], object]
) -> Steps[Array]:
    """The places (n, 2) that `TSNE` finds. Meanwhile `show` gets them as they are so far.

    `TSNE` has no callback. So it runs on a thread of its own, where Python's profiling hook
    sees each of its steps begin, and raises an exception there to stop it.
    """
    from joblib import effective_n_jobs
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    estimator = TSNE(perplexity=perplexity, random_state=seed, n_jobs=n_jobs)
    stopped, choices, threads = Event(), joblib_choices(), effective_n_jobs(n_jobs)
    steps, places = 0, None

    def watch(frame: FrameType, event: str, _: Any) -> None:
        nonlocal steps, places
        if event == "call" and frame.f_code.co_name == _GRADIENT:
            if stopped.is_set():
                raise Cancelled
            steps, places = steps + 1, frame.f_locals["params"].reshape(-1, 2).astype(float)

    def fit() -> Array:
        # Its steps ignore n_jobs, and would take every core that OpenMP offers.
        with choices(), threadpool_limits(threads, user_api="openmp"):
            sys.setprofile(watch)
            try:
                return estimator.fit_transform(X).astype(float)
            finally:
                sys.setprofile(None)

    with ThreadPoolExecutor(1, thread_name_prefix="kvis t-SNE") as pool:
        try:
            fitting = pool.submit(fit)
            while not wait([fitting], _POLL).done:
                if places is not None:
                    show(places)
                yield steps / (estimator.max_iter + 1)
            return fitting.result()
        finally:
            stopped.set()
