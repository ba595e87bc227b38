"""Least squares on more and more Fourier features, past the count that fits every point."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.devices import one_blas_thread
from kvis.core.settings import Number, setting
from kvis.core.steps import Steps, within
from kvis.data.scaling import Scaler
from kvis.features.waves import Fourier
from kvis.studies.base import Finding, Study, StudyInput
from kvis.studies.grid import thaw_grid
from kvis.studies.samples import FEWEST_POINTS, TEST_POINTS, Pool, Sample, seed_after, shuffled

SEED_COUNT = 21  # odd, so that the median is one model's own error
ERRORS = "test MSE", "training MSE", "test error rate", "test MSE without the ridge"
# Features for 40 points. They crowd round the peak, which is narrow.
_COUNTS = 2, 4, 6, 10, 15, 20, 25, 30, 34, 38, 40, 42, 46, 52, 60, 80, 120, 200, 400, 1000
_NARROWNESS = 0.05, 0.1, 0.2, 0.5, 1, 2, 5  # γ times the squared distance between neighbours
_JITTER = 1e-10  # for points that coincide


def feature_counts(points: int) -> Array:
    return np.unique(np.round(np.multiply(_COUNTS, points) / 40).astype(int).clip(min=1))


def least_squares(features: Array, targets: Array, ridges: tuple[float, ...]) -> Array:
    """For each λ, the w that minimises ‖Φw − y‖² + λ‖w‖²; for λ = 0, the shortest such w.

    With Φ = USVᵀ, w = V diag(s/(s² + λ)) Uᵀy. Singular values that are mere rounding count as 0.
    Φ is (n, m), y is (n, outputs), and the result (ridges, outputs, m).
    """
    U, s, Vt = np.linalg.svd(features, full_matrices=False)
    kept = s > s[0] * max(features.shape) * np.finfo(float).eps
    along, s = targets.T @ U[:, kept], s[kept]
    return np.array([along * (s / (s**2 + ridge)) @ Vt[kept] for ridge in ridges])


def interpolating_gamma(X: Array, targets: Array) -> float:
    """The γ at which the limit of many features does best. Too small a γ has no second descent.

    That limit is the Gaussian kernel's interpolant, whose leave-one-out errors are
    (K⁻¹y)ᵢ / (K⁻¹)ᵢᵢ (Rippa, 1999). The candidates follow the distance between neighbours.
    """
    squares = np.array([np.square(X - point).sum(axis=1) for point in X])
    typical = float(np.median(np.where(squares > 0, squares, np.inf).min(axis=1)))
    if not 1e-200 < typical < np.inf:
        return 1.0

    def error(gamma: float) -> float:
        inverse = np.linalg.inv(np.exp(-gamma * squares) + _JITTER * np.eye(len(X)))
        return float(np.square(inverse @ targets / np.diag(inverse)[:, None]).mean())

    with one_blas_thread():
        return min((float(f"{factor / typical:.2g}") for factor in _NARROWNESS), key=error)


@dataclass(frozen=True)
class DoubleDescent(Study):
    """`errors` has ERRORS for each count in `features`, each a median over the seeds.

    The grid's arrays are of the model whose test MSE is that median, whose seed is in `seeds`.
    `ids` are those of the training points.
    """

    name = "double-descent"
    title = "Double descent"

    points: int = setting(
        40,
        Number(FEWEST_POINTS, 200, slider=(10, 200), log=True, whole=True),
        "Points n",
        "How many of the training points are fitted. The peak lies at as many features.",
    )
    feature_gamma: float | str = setting(
        "auto",
        Number(1e-12, 1e12, slider=(0.1, 1000), log=True, words=("auto",)),
        "Features’ γ",
        "The Gaussian kernel that the features approximate; auto takes the one that does "
        "best with very many features.",
    )
    ridge: float = setting(
        0.0,
        Number(0, 1e6, slider=(0, 10), log=True),
        "Ridge λ",
        "Adds this times ‖w‖² to the sum of squared errors. At 0, the shortest best w is taken.",
    )

    def fingerprint(self, study_input: StudyInput) -> str:
        pool = Pool.of(study_input, 4 * TEST_POINTS)
        own = study_input.scale, study_input.seed, study_input.data.ids[pool.rows]
        return self._digest(*pool.parts(study_input), *own, study_input.grid.corners)

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        data, pool = study_input.data, Pool.of(study_input, 4 * TEST_POINTS)
        rows = shuffled(data, pool.rows, np.random.default_rng(study_input.seed))[: self.points]
        Pool(rows, pool.test, pool.tested_on).check(study_input)
        fit = _Fit.of(study_input, Sample.of(data, rows), self.feature_gamma)
        counts = feature_counts(len(rows))
        arrays = {
            "ids": data.ids[rows],
            "features": counts,
            "errors": np.full((len(counts), len(ERRORS)), np.nan),
            "seeds": np.zeros(len(counts), int),
            **study_input.grid.blank(len(counts), has_classes=data.task == "classify"),
        }
        note = (
            f"Least squares on Fourier features, γ = {fit.gamma:.3g}: medians of {SEED_COUNT} "
            f"seeds, trained on {len(rows):,} points and tested on {pool.tested_on}"
        )
        work = self._fill(arrays, study_input, fit, pool.test)
        yield from self._findings(study_input, arrays, note, work)

    def _fill(
        self, arrays: dict[str, Array], study_input: StudyInput, fit: "_Fit", test: Sample
    ) -> Steps[None]:
        counts, X, wanted = arrays["features"], fit.scaler(test.X), fit.outputs_for(test.y)
        seeds = [seed_after(study_input.seed, number) for number in range(SEED_COUNT)]
        shares = (np.cumsum([0, *counts]) / counts.sum()).tolist()
        for place, count in enumerate(counts.tolist()):
            errors, weights = np.full((SEED_COUNT, len(ERRORS)), np.nan), []
            for number, seed in enumerate(seeds):
                with one_blas_thread():
                    map = fit.map(count, seed)
                    features = map(fit.X)
                    both = least_squares(features, fit.targets, (self.ridge, 0.0))
                    f, unridged = map.sums(both.reshape(-1, count), X).reshape(2, -1, len(X))
                    residuals = f - wanted.T, both[0] @ features.T - fit.targets.T
                errors[number, :2] = [np.square(residual).mean() for residual in residuals]
                if len(fit.labels):
                    errors[number, 2] = np.mean(fit.labels[f.argmax(axis=0)] != test.y)
                errors[number, 3] = np.square(unridged - wanted.T).mean()
                weights.append(both[0])
                yield shares[place] + number / SEED_COUNT * (shares[place + 1] - shares[place])
            middle = int(np.argsort(errors[:, 0])[SEED_COUNT // 2])
            decide = partial(fit.decide, fit.map(count, seeds[middle]), weights[middle])
            recording, share = study_input.grid.recording(decide, arrays, place), shares[place + 1]
            yield from within(recording, share, share)
            arrays["errors"][place] = np.median(errors, axis=0)
            arrays["seeds"][place] = seeds[middle]

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        ids, counts = stored.take("ids", int, None), stored.take("features", int, None)
        require(FEWEST_POINTS <= len(ids) <= self.points, "ids")
        require(np.array_equal(counts, feature_counts(len(ids))), "features")
        errors = stored.take("errors", float, len(counts), len(ERRORS), gaps=True)
        require(not ((errors < 0) | (errors > (1e300, 1e300, 1, 1e300))).any(), "errors")
        seeds = stored.take("seeds", int, len(counts))
        arrays = {"ids": ids, "features": counts, "errors": errors, "seeds": seeds}
        return arrays | thaw_grid(stored, len(counts))


@dataclass(frozen=True, eq=False)
class _Fit:
    """What the fits share. Each class has an output of ±1; values are fitted less their mean."""

    scaler: Scaler
    X: Array  # scaled
    y: Array
    gamma: float
    labels: Array  # none for values

    @classmethod
    def of(cls, study_input: StudyInput, training: Sample, gamma: float | str) -> "_Fit":
        scaler = Scaler.fit(study_input.scale, training.X)
        X, y = scaler(training.X), training.y
        labels = np.unique(y) if study_input.data.task == "classify" else np.zeros(0, int)
        if isinstance(gamma, str):
            gamma = interpolating_gamma(X, cls(scaler, X, y, 0, labels).targets)
        return cls(scaler, X, y, gamma, labels)

    @property
    def targets(self) -> Array:
        return self.outputs_for(self.y)

    def outputs_for(self, y: Array) -> Array:
        if len(self.labels):
            return np.where(y[:, None] == self.labels, 1.0, -1.0)
        return y[:, None] - self.y.mean()

    def map(self, count: int, seed: int) -> Fourier:
        return Fourier.make(self.X, self.gamma, count, seed)

    def decide(self, map: Fourier, weights: Array, X: Array) -> tuple[Array, Array]:
        with one_blas_thread():
            f = map.sums(weights, self.scaler(X))
        if not len(self.labels):
            return 0 * f[0], f[0] + self.y.mean()
        second, first = np.sort(f, axis=0)[-2:]
        return self.labels[f.argmax(axis=0)], (first - second) / 2
