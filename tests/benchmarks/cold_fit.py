"""fit from nothing (50,000 points of two moons, noise 0.25, C = 1)"""

from statistics import median

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from kvis import KernelSVC
from kvis.data.presets import Recipe
from tests.benchmarks.edit import LARGEST_GAP
from tests.benchmarks.intelex import accelerated_svc
from tests.benchmarks.report import print_table, print_targets, timed

COUNT, GAMMAS = 50_000, (0.1, 1, 10)
CACHE_MEGABYTES = 256  # the peers get as much as kvis may take
TIMES, SHORTFALL = 6, 1e-6  # of the objective, relative to SVC's


def measure(model, data, repeats=1, warm_up=100):
    """The seconds of a fit, and f at some of the points."""
    model.fit(data.X[:warm_up], data.y[:warm_up])
    seconds = median(timed(model.fit, data.X, data.y)[0] for _ in range(repeats))
    return seconds, model.decision_function(data.X[:500])


def objective(model, gamma):
    """Σα − ½cᵀKc, by plain sums."""
    c, vectors = model.dual_coef_[0], model.support_vectors_
    parts = np.array_split(np.arange(len(c)), 1 + len(c) // 500)
    squared_norm = sum(c[some] @ rbf_kernel(vectors[some], vectors, gamma) @ c for some in parts)
    return np.abs(c).sum() - squared_norm / 2


def run():
    rows, targets, data = [], {}, Recipe("moons", COUNT, noise=0.25).generate()
    with accelerated_svc() as intelex:
        for gamma in GAMMAS:
            ours = KernelSVC(C=1, gamma=gamma)
            with threadpool_limits(1):
                fast, f = measure(ours, data, repeats=3, warm_up=10_000)
            svc = SVC(C=1, gamma=gamma, cache_size=CACHE_MEGABYTES)
            slow, expected = measure(svc, data)
            own, theirs = objective(ours, gamma), objective(svc, gamma)
            gap = np.abs(f - expected).max()
            row = [f"{gamma:g}", f"{fast:.2f} s", f"{slow:.1f} s", f"{slow / fast:.1f}", "", ""]
            if intelex:
                peer, _ = measure(intelex(C=1, gamma=gamma, cache_size=CACHE_MEGABYTES), data)
                row[-2:] = f"{peer:.1f} s", f"{peer / fast:.1f}"
            rows.append([*row, f"{own:,.4f}", f"{theirs:,.4f}", f"{gap:.0e}"])
            is_same = own >= theirs * (1 - SHORTFALL) and gap < LARGEST_GAP
            goal = f"gamma = {gamma:g}: {TIMES} times SVC, with its objective and its f"
            targets[goal] = is_same and slow >= TIMES * fast
    peers = "SVC", "Times", "intelex", "Times"
    print_table(["gamma", "kvis", *peers, "Objective", "SVC's", "Gap in f"], rows)
    print("\nkvis is on one thread, and its time is the median of three.")
    return print_targets(targets)
