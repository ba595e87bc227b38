"""add or move one point and get the new 256 x 256 field (noise 0.25, C = 1, gamma = 1)"""

import os
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVC

from kvis import KernelSVC
from kvis.core.arrays import grid_points
from kvis.data.presets import Recipe
from kvis.kernels import Gaussian, Kernel, Polynomial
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
    counts: tuple[int, ...] = (1000,)
    is_busy: bool = False  # whether other processes keep all cores but one busy

    def model(self, kind, **more):
        settings = {key: value for key, _, value in self.kernel.entries()}
        return kind(kernel=self.kernel.name, C=1, **settings, **more)

    def peer(self, kind):
        return self.model(kind, decision_function_shape="ovo")


CASES = (
    Case("Moons", "moons", Gaussian(1.0), 150, 30, (1000, 5000)),
    *(
        Case(name, name.lower(), Gaussian(1.0), 150)
        for name in ("Circles", "XOR", "Spirals", "Blobs")
    ),
    Case("Circles, busy", "circles", Gaussian(1.0), 80, is_busy=True),
    Case("Blobs, busy", "blobs", Gaussian(1.0), 80, is_busy=True),
    Case(
        "Moons, polynomial", "moons", Polynomial(1.0, coef0=1.0, degree=3), 25, None, (1000, 5000)
    ),
    Case("Three classes", "three-classes", Gaussian(1.0), 50, None, (1000, 5000)),
)


@contextmanager
def busy_cores():
    command = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(command) for _ in range((os.cpu_count() or 2) - 1)]
    try:
        yield
    finally:
        for process in others:
            process.kill()
            process.wait()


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
    """Seconds for each edit, and the fields of the peers' edits."""
    model = case.model(KernelSVC, warm_start=True)

    def field(data):
        model.fit(data.X, data.y)
        if (
            len(model.classes_) > 2
        ):  # `decision_grid` takes two classes, so this is the window's call
            return model._fitted.grid_scores(XS, YS)
        return model.decision_grid(XS, YS).reshape(1, -1)

    seconds, fields = [], []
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
            for count in case.counts:
                start = Recipe(case.preset, count, noise=0.25).generate()
                datasets = list(edits(case, start))
                with busy_cores() if case.is_busy else nullcontext():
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
    print(
        f"\nMeans of {EDITS} edits; the peers', on idle cores, are medians of {len(PEERS_EDITS)}."
    )
    return print_targets(targets)
