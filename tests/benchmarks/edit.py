"""add or move one point and get the new 256 x 256 field (noise 0.25, C = 1, gamma = 1)"""

import math
from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from kvis.core.arrays import grid_points
from kvis.data.presets import Recipe
from kvis.engine.experiment import Experiment
from kvis.engine.training import FOREVER, Training
from kvis.kernels import Gaussian, Kernel, Polynomial
from kvis.models.svm.settings import SvmSettings
from tests.benchmarks.intelex import accelerated_svc
from tests.benchmarks.report import milliseconds, print_table, print_targets, timed

KINDS = "add near", "add far", "move near", "move far"  # of edits, in turn; near the boundary
EDITS = 100
PEERS_EDITS = range(0, EDITS, 33)  # one of each kind: a peer starts anew, so its time is steady
XS, YS = np.linspace(-2.5, 2.5, 256), np.linspace(-2, 2, 256)
NODES = grid_points(XS, YS)
# The solvers stop at tol = 1e-3. An error in w moves f(x) in proportion to ‖φ(x)‖, so the gap
# between two fields is given in that unit, which is 1 for the RBF kernel.
LARGEST_GAP = 0.02


@dataclass(frozen=True)
class Case:
    name: str
    preset: str
    kernel: Kernel
    times_svc: int
    times_intelex: int | None = None

    def peer(self, kind, **more):
        settings = {key: value for key, _, value in self.kernel.entries()}
        return kind(kernel=self.kernel.name, C=1, decision_function_shape="ovo", **settings, **more)


CASES = (
    Case("RBF", "moons", Gaussian(1.0), 150, 30),
    Case("Polynomial", "moons", Polynomial(1.0, coef0=1.0, degree=3), 25),
    Case("RBF, 3 classes", "three-classes", Gaussian(1.0), 50),
)


def edits(case, data):
    """The datasets after each edit. A near point is a support vector, and a far one is none."""
    random, svc = np.random.default_rng(0), case.peer(SVC).fit(data.X, data.y)
    fresh = Recipe(case.preset, 2000, noise=0.25, seed=1).generate()

    def near_and_far(points):
        f = by_pair(svc.decision_function(points.X))
        first, second = np.triu_indices(len(svc.classes_), 1)
        signs = 1.0 * (points.y == second[:, None]) - (points.y == first[:, None])
        margins = np.where(signs != 0, signs * f, np.inf).min(axis=0)
        return [iter(np.flatnonzero(chosen)) for chosen in (margins < 0.9, margins > 1.2)]

    to_add, to_move = near_and_far(fresh), near_and_far(data)
    for index in range(EDITS):
        if index % 4 < 2:
            row = next(to_add[index % 2])
            data = data.added(fresh.X[[row]], fresh.y[row])
        else:
            row = next(to_move[index % 2])
            data = data.moved([row], data.X[row] + random.normal(0, 0.05, 2))
        yield data


def by_pair(f):
    """SVC's scores as kvis has them: a row for each pair of classes, positive for the later."""
    return f[None] if f.ndim == 1 else -f.T


def with_kvis(case, start, datasets):
    """Seconds for each edit, and the fields of the peers' edits. These are the window's calls."""
    training = Training(Experiment(start, SvmSettings(case.kernel, C=1)))

    def field(data):
        assert training.carry_on(training.experiment.with_data(data))
        training.advance(FOREVER, math.inf)
        return training.freeze().grid_scores(XS, YS)

    seconds, fields = [], []
    with threadpool_limits(1):  # all that the window gives it on two cores
        field(start)
        for index, data in enumerate(datasets):
            taken, found = timed(field, data)
            seconds.append(taken)
            fields += [found] * (index in PEERS_EDITS)
    return np.array(seconds), np.array(fields)


def with_peer(model, datasets):
    def field(data):
        return by_pair(model.fit(data.X, data.y).decision_function(NODES))

    field(datasets[0].take(slice(100)))  # warms up
    seconds, fields = zip(*(timed(field, datasets[index]) for index in PEERS_EDITS), strict=True)
    return np.median(seconds), np.array(fields)


def run():
    rows, targets = [], {}
    with accelerated_svc() as intelex:
        for case in CASES:
            for count in 1000, 5000:
                start = Recipe(case.preset, count, noise=0.25).generate()
                datasets = list(edits(case, start))
                seconds, fields = with_kvis(case, start, datasets)
                means = seconds.mean(), *seconds.reshape(-1, len(KINDS)).mean(axis=0)
                row, title = [case.name, f"{count:,}"], f"{case.name}, {count:,} points"
                row += map(milliseconds, means)
                peers = ("SVC", SVC, case.times_svc), ("intelex", intelex, case.times_intelex)
                for name, kind, target in peers:
                    if not kind:
                        row += ["", "", ""]
                        continue
                    slow, expected = with_peer(case.peer(kind), datasets)
                    ratio = slow / seconds.mean()
                    gap = (np.abs(fields - expected) / case.kernel.diagonal(NODES) ** 0.5).max()
                    row += [milliseconds(slow), f"{ratio:.0f}", f"{gap:.0e}"]
                    if target:
                        goal = f"{title}: {target} times {name}, with the same field"
                        targets[goal] = ratio >= target and gap < LARGEST_GAP
                rows.append(row)
    versus = "SVC", "Times", "Gap in f", "intelex", "Times", "Gap in f"
    print_table(["Case", "Points", "kvis", *KINDS, *versus], rows)
    print(f"\nMeans of {EDITS} edits on one thread; the peers' medians of {len(PEERS_EDITS)}.")
    return print_targets(targets)
