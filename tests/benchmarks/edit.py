"""add one point and get the new 256 x 256 field (two moons, noise 0.25, C = 1, gamma = 1)"""

import math

import numpy as np
from sklearn.svm import SVC

from kvis import KernelSVC
from kvis.core.arrays import grid_points
from kvis.data.presets import Recipe
from kvis.kernels import Gaussian
from kvis.lab.experiment import Experiment
from kvis.lab.training import FOREVER, Training
from kvis.models.svm.settings import SvmSettings
from tests.benchmarks.report import milliseconds, print_table, timed

TARGET = 50
EDITS = 10
XS, YS = np.linspace(-2.5, 2.5, 256), np.linspace(-2, 2, 256)


def with_svc(_):
    nodes = grid_points(XS, YS)
    return lambda data: SVC(C=1, gamma=1).fit(data.X, data.y).decision_function(nodes)


def with_the_windows_run(start):
    training = Training(Experiment(start, SvmSettings(Gaussian(1.0), C=1)))

    def field(data):
        assert training.carry_on(training.experiment.with_data(data))
        training.advance(FOREVER, math.inf)
        return training.freeze().grid_scores(XS, YS)

    field(start)
    return field


def with_kernel_svc(start):
    model = KernelSVC(C=1, gamma=1, warm_start=True).fit(start.X, start.y)
    return lambda data: model.fit(data.X, data.y).decision_grid(XS, YS)


def edits(data):
    """Growing datasets. Every other new point is well inside the margin, so the model changes."""
    fresh = Recipe("moons", 500, noise=0.25, seed=1).generate()
    f = SVC(C=1, gamma=1).fit(data.X, data.y).decision_function(fresh.X)
    margins = (2 * fresh.y - 1) * f
    inside, outside = np.flatnonzero(margins < 0.5), np.flatnonzero(margins > 1.2)
    for index in range(EDITS + 2):
        row = (inside, outside)[index % 2][index // 2]
        data = data.added(fresh.X[[row]], fresh.y[row])
        yield data


def measure(method, start):
    """Seconds and the field for each edit. Two more edits come first, to warm up."""
    field = method(start)
    seconds, fields = zip(*[timed(field, data) for data in edits(start)][2:], strict=True)
    return np.array(seconds), np.reshape(fields, (EDITS, -1))


def run():
    rows, met = [], True
    for count in 1000, 5000:
        start = Recipe("moons", count, noise=0.25).generate()
        slow, expected = measure(with_svc, start)
        for name, method in ("window's run", with_the_windows_run), ("KernelSVC", with_kernel_svc):
            fast, fields = measure(method, start)
            ratio, difference = slow.mean() / fast.mean(), np.abs(fields - expected).max()
            met &= ratio >= TARGET and difference < 0.02  # both solvers stop at tol = 1e-3
            means = (milliseconds(part.mean()) for part in (slow, fast, fast[::2], fast[1::2]))
            rows.append([f"{count:,}", name, *means, f"{ratio:.0f}", f"{difference:.1e}"])
    header = "Points", "Path", "SVC", "kvis", "new support vector", "other point", "Times faster"
    print_table([*header, "Largest gap in f"], rows)
    print(f"\nMeans of {EDITS} edits. The target is {TARGET} times.")
    return met
