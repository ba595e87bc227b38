"""fit from nothing (two moons, noise 0.25, C = 1, gamma = 1)"""

from statistics import median

import numpy as np
from sklearn.svm import SVC

from kvis import KernelSVC
from kvis.data.presets import Recipe
from tests.benchmarks.report import milliseconds, print_table, timed

REPEATS = 3


def run():
    data = Recipe("moons", 20_000, noise=0.25).generate()
    svc, ours = SVC(C=1, gamma=1), KernelSVC(C=1, gamma=1)
    ours.fit(data.X[:100], data.y[:100])  # loads the compiled solver
    turns = [[timed(model.fit, data.X, data.y)[0] for model in (svc, ours)] for _ in range(REPEATS)]
    slow, fast = map(median, zip(*turns, strict=True))
    gap = np.abs(svc.decision_function(data.X[:500]) - ours.decision_function(data.X[:500])).max()
    row = f"{len(data):,}", milliseconds(slow), milliseconds(fast), f"{slow / fast:.2f}"
    print_table(
        ["Points", "SVC", "kvis", "Times faster", "Largest gap in f"], [[*row, f"{gap:.1e}"]]
    )
    print(f"\nMedians of {REPEATS} fits.")
    return True
