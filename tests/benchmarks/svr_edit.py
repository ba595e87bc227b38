"""add or move one of 1,000 points and get a regression's new 256 x 256 field (C = 1, gamma = 1)"""

import numpy as np
from sklearn.svm import SVR, NuSVR, OneClassSVM

from kvis import KernelOneClassSVM, KernelSVR
from kvis.data.presets import Recipe
from tests.benchmarks.edit import EDITS, KINDS, LARGEST_GAP, NODES, PEERS_EDITS, XS, YS
from tests.benchmarks.report import milliseconds, print_table, print_targets, timed

# A preset, our estimator, its peer, their parameters, and how many times faster ours must be.
CASES = (
    ("saddle", KernelSVR, SVR, {"epsilon": 0.1}, 50),
    ("saddle", KernelSVR, NuSVR, {"nu": 0.5}, 50),
    ("cloud", KernelOneClassSVM, OneClassSVM, {"nu": 0.1}, None),
)


def f(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def edits(name, peer):
    """The datasets, from the first. A near point is a support vector, and a far one is none."""
    data, fresh = Recipe(name, 1000).generate(), Recipe(name, 1000, seed=1).generate()

    def near_and_far(points):
        is_near = np.isin(np.arange(len(points)), peer.fit(points.X, points.targets).support_)
        return [iter(np.flatnonzero(chosen)) for chosen in (is_near, ~is_near)]

    random, to_add, to_move = np.random.default_rng(0), near_and_far(fresh), near_and_far(data)
    yield data
    for index in range(EDITS):
        if index % 4 < 2:
            row = next(to_add[index % 2])
            data = data.added(fresh.X[[row]], fresh.targets[row])
        else:
            row = next(to_move[index % 2])
            data = data.moved([row], data.X[row] + random.normal(0, 0.05, 2))
        yield data


def with_kvis(model, data):
    return model.fit(data.X, data.targets).decision_grid(XS, YS).ravel()


def with_peer(model, data):
    return f(model.fit(data.X, data.targets), NODES)


def run():
    rows, targets = [], {}
    for name, ours, theirs, parameters, target in CASES:
        model, peer = ours(gamma=1, warm_start=True, **parameters), theirs(gamma=1, **parameters)
        start, *datasets = edits(name, peer)
        with_kvis(model, start)
        seconds, fields = [], []
        for index, data in enumerate(datasets):
            taken, field = timed(with_kvis, model, data)
            seconds.append(taken)
            fields += [field] * (index in PEERS_EDITS)
        peers = (timed(with_peer, peer, datasets[index]) for index in PEERS_EDITS)
        slow, expected = zip(*peers, strict=True)
        ratio, gap = np.median(slow) / np.mean(seconds), np.abs(np.subtract(fields, expected)).max()
        means = np.mean(seconds), *np.reshape(seconds, (-1, len(KINDS))).mean(axis=0)
        times = map(milliseconds, (*means, np.median(slow)))
        rows.append([theirs.__name__, name, *times, f"{ratio:.0f}", f"{gap:.0e}"])
        if target:
            goal = f"{name}: {target} times {theirs.__name__}, with the same field"
            targets[goal] = ratio >= target and gap < LARGEST_GAP
    print_table(["Peer", "Preset", "kvis", *KINDS, "scikit-learn", "Times", "Gap in f"], rows)
    print(f"\nMeans of {EDITS} edits; the peers' are medians of {len(PEERS_EDITS)}.")
    return print_targets(targets)
