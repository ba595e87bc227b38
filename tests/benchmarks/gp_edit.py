"""add or move one of 1,000 points and get a Gaussian process's new field, with its deviation"""

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from kvis.core.arrays import grid_points
from kvis.data.presets import Recipe
from kvis.kernels import Gaussian
from kvis.models.gp import GpSettings
from tests.benchmarks.report import milliseconds, print_table, print_targets, timed
from tests.models.training import trained
from tests.models.values import values_of

EDITS, PEERS_EDITS, TIMES, LARGEST_GAP = 20, 3, 10, 1e-5
NOISE = 0.04
XS, YS = np.linspace(-2.5, 2.5, 256), np.linspace(-2, 2, 256)
LINE = np.linspace(-2.5, 2.5, 512)[:, None]
CASES = ("saddle", 1.0), ("saddle", 0.1), ("sine", 1.0)  # a preset and γ


def edits(name):
    data, fresh = Recipe(name, 1000).generate(), Recipe(name, EDITS, seed=1).generate()
    random = np.random.default_rng(0)
    for row in range(EDITS):
        if row % 2:
            data = data.added(fresh.X[[row]], fresh.values[row])
        else:
            data = data.moved([row], data.X[row] + random.normal(0, 0.05, data.X.shape[1]))
        yield values_of(data.X, data.values)


def with_kvis(problem, gamma):
    model = trained(GpSettings(Gaussian(gamma), NOISE, 1.0), problem)
    if problem.X.shape[1] == 1:
        return model.scores(LINE)[0], model.deviations(LINE)
    return model.grid_scores(XS, YS)[0], model.grid_deviations(XS, YS)


def with_peer(problem, gamma):
    model = GaussianProcessRegressor(RBF((2 * gamma) ** -0.5), alpha=NOISE, optimizer=None)
    places, mean = LINE if problem.X.shape[1] == 1 else grid_points(XS, YS), problem.y.mean()
    f, deviations = model.fit(problem.X, problem.y - mean).predict(places, return_std=True)
    return f + mean, deviations


def run():
    rows, targets = [], {}
    for name, gamma in CASES:
        problems = list(edits(name))
        with_kvis(problems[0], gamma)  # loads the compiled code
        ours, fields = zip(*(timed(with_kvis, each, gamma) for each in problems), strict=True)
        peers = (timed(with_peer, each, gamma) for each in problems[:PEERS_EDITS])
        theirs, expected = zip(*peers, strict=True)
        ratio = np.median(theirs) / np.mean(ours)
        gap = np.abs(np.subtract(fields[:PEERS_EDITS], expected)).max()
        field = "256 x 256" if name == "saddle" else f"{len(LINE)} places"
        times = milliseconds(np.mean(ours)), milliseconds(np.median(theirs))
        rows.append([name, f"{gamma:g}", field, *times, f"{ratio:.0f}", f"{gap:.0e}"])
        goal = f"{name}, gamma = {gamma:g}: {TIMES} times scikit-learn, with the same fields"
        targets[goal] = ratio >= TIMES and gap < LARGEST_GAP
    header = "Preset", "gamma", "Field", "kvis", "GaussianProcessRegressor", "Times", "Gap"
    print_table(header, rows)
    print(f"\nMeans of {EDITS} edits; the peer's are medians of {PEERS_EDITS}.")
    return print_targets(targets)
