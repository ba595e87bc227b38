"""fit from nothing (two moons, noise 0.25, C = 1, gamma = 1)"""

import tracemalloc
from statistics import median

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from kvis import KernelSVC
from kvis.data.presets import Recipe
from tests.benchmarks.edit import LARGEST_GAP
from tests.benchmarks.intelex import accelerated_svc
from tests.benchmarks.report import milliseconds, print_table, print_targets, timed

REPEATS = {20_000: 3, 50_000: 1}  # by the number of points
CACHE_MEGABYTES = 256  # the peers get as much as kvis takes


def measure(model, data):
    """The seconds of a fit, and f at some of the points."""
    model.fit(data.X[:100], data.y[:100])  # warms up
    seconds = median(timed(model.fit, data.X, data.y)[0] for _ in range(REPEATS[len(data)]))
    return seconds, model.decision_function(data.X[:500])


def peak_bytes(model, data):
    tracemalloc.start()
    model.fit(data.X, data.y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def run():
    rows, targets, ours = [], {}, KernelSVC(C=1, gamma=1)
    with accelerated_svc() as intelex:
        for count in REPEATS:
            data = Recipe("moons", count, noise=0.25).generate()
            with threadpool_limits(1):
                fast, f = measure(ours, data)
                row = [f"{count:,}", milliseconds(fast), f"{peak_bytes(ours, data) / 1e6:.0f} MB"]
            for kind in SVC, intelex:
                if not kind:
                    row += ["", "", ""]
                    continue
                slow, expected = measure(kind(C=1, gamma=1, cache_size=CACHE_MEGABYTES), data)
                gap = np.abs(f - expected).max()
                row += [milliseconds(slow), f"{slow / fast:.2f}", f"{gap:.0e}"]
                if kind is SVC:
                    goal = f"{count:,} points: no slower than SVC, with the same f"
                    targets[goal] = fast <= slow and gap < LARGEST_GAP
            rows.append(row)
    versus = "SVC", "Times", "Gap in f", "intelex", "Times", "Gap in f"
    print_table(["Points", "kvis", "Allocated", *versus], rows)
    print("\nkvis is on one thread. The smaller fit is the median of three.")
    return print_targets(targets)
