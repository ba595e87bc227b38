"""Training the network: learn each layer's filters, encode the images, and fit a linear SVM."""

import math
from dataclasses import replace
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.compiled import compiled
from kvis.core.devices import choose_device, device_lock, memory_explained
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.core.steps import Result, Steps, relayed, within
from kvis.models.ckn.forward import Network
from kvis.models.ckn.layer import Bank, gradient_bank
from kvis.models.ckn.learning import learning, sampling
from kvis.models.ckn.model import CknModel, Encoder
from kvis.models.ckn.settings import CknSettings
from kvis.models.contracts import Problem

MOST_BYTES = 5 << 29  # of features
MOST_ROUNDS, SWEEPS = 300, 10  # a round measures all images, and sweeps over those that matter
FIRST_IMAGES = 1000  # the SVM starts on so many, and takes in three times as many after each round
_GPU_WORK = 10**10
# It stops at this duality gap, as a share of the objective, or when no t·f is off by more than TOL.
GAP, TOL = 1e-5, 5e-4
_NEAR = 0.1  # an image further outside the margin is passed over until the next measuring
_CELLS = 1 << 25  # for one step: some milliseconds


class CknRun:
    """A step is one sweep of the SVM's descent."""

    def __init__(self, problem: Problem, settings: CknSettings, device: str = "auto") -> None:
        if problem.images is None:
            raise KvisError("A Convolutional Kernel Network takes images, not points or tables.")
        self._layouts = settings.layouts(problem.images.shape)
        count, width = len(problem.y), math.prod(self._layouts[-1].gives)
        if 4 * count * width > MOST_BYTES:
            raise KvisError(
                f"{width:,} features for each of {count:,} images take too much memory. "
                "Use fewer filters in the last layer, a smaller grid or fewer images."
            )
        work = count * sum(layout.cost for layout in self._layouts)
        self.device = choose_device(device, worth_a_gpu=work >= _GPU_WORK)
        self._features = np.empty((count, width), np.float32)
        self._encoded = np.zeros(count, dtype=bool)
        self._encoder: Encoder | None = None
        self._head = Head(self._features, problem.y, settings.C, problem.seed)
        self._set_problem(problem, settings)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """The filters and the features depend on neither C nor the labels."""
        old = self._problem
        if not (
            isinstance(settings, CknSettings)
            and replace(settings, C=self._settings.C) == self._settings
            and problem.images is not None
            and (problem.images.shape, problem.seed) == (self._layouts[0].takes, old.seed)
            and np.array_equal(problem.X, old.X)
        ):
            return False
        if np.array_equal(problem.y, old.y):
            self._head.change_C(settings.C)
        else:
            self._head = Head(self._features, problem.y, settings.C, problem.seed)
        self._set_problem(problem, settings)
        return True

    def _set_problem(self, problem: Problem, settings: CknSettings) -> None:
        self._problem, self._settings, self._work = problem, settings, self._working()
        self.steps, self.phase = 0, "starting"
        self.ready = self.finished = self.converged = False

    def advance(self, until_step: int, deadline: float) -> None:
        while not self.finished and (self.steps < until_step or not self.ready):
            try:
                with memory_explained("fewer filters or smaller images"), device_lock(self.device):
                    next(self._work)
            except Exception:
                self._work = self._working()  # a generator that has raised cannot go on
                raise
            if perf_counter() > deadline:
                return

    def _working(self) -> Steps[None]:
        if self._encoder is None:
            self._encoder = Encoder((yield from self._layers()))
        network = Network(self._encoder.banks, self.device)
        order = np.random.default_rng(self._problem.seed).permutation(len(self._encoded))
        count = FIRST_IMAGES
        while count < len(order) / 1.5:
            if not self._encoded[order[count]]:  # or else it was encoded before an edit
                yield from self._encoding(network, order[:count])
                self.phase = f"fitting the SVM to {count:,} of {len(order):,} images"
                yield from self._round(np.sort(order[:count]))
            count *= 3
        yield from self._encoding(network, order)
        self.phase = "fitting the SVM"
        for _ in range(MOST_ROUNDS):
            if converged := (yield from self._round(np.arange(len(order)))):
                break
        self.finished, self.converged, self.phase = True, converged, ""
        yield None

    def _layers(self) -> Steps[tuple[Bank, ...]]:
        settings, random = self._settings, np.random.default_rng(self._problem.seed)
        sigma = None if settings.sigma == "auto" else float(settings.sigma)
        X, banks = self._problem.X, list[Bank]()
        for number, layout in enumerate(self._layouts, 1):
            if layout.method == "gradient":
                banks.append(gradient_bank(layout))
                continue
            words = f"learning layer {number}'s filters"
            drawing = sampling(X, banks, layout, settings.patches, random, self.device)
            patches = yield from self._reporting(words, within(drawing, 0, 0.2))
            fitting = within(learning(layout, patches, sigma, random), 0.2, 1)
            banks.append((yield from self._reporting(words, fitting)))
        return tuple(banks)

    def _reporting(self, words: str, steps: Steps[Result]) -> Steps[Result]:
        def say(share: float | None) -> None:
            self.phase = f"{words}, {share:.0%}"

        return relayed(steps, say)

    def _encoding(self, network: Network, rows: Array) -> Steps[None]:
        new = rows[~self._encoded[rows]]
        for some in network.pieces(len(new)):
            self._features[new[some]] = network.features(self._problem.X[new[some]])
            self._encoded[new[some]] = True
            self.phase = f"encoding images, {self._encoded.mean():.0%}"
            yield None
        self.ready = True

    def _round(self, rows: Array) -> Steps[bool]:
        """True if these rows were solved already."""
        if (yield from self._head.measuring(rows)):
            return True
        for _ in range(SWEEPS):
            yield from self._head.sweeping()
            self.steps += 1
            yield None
        return False

    @property
    def warnings(self) -> tuple[str, ...]:
        if self.finished and not self.converged:
            return (f"The solver did not converge in {self.steps:,} iterations. Lower C.",)
        return ()

    def freeze(self) -> CknModel:
        assert self._encoder
        head = self._head
        support = np.flatnonzero(head.alphas.any(axis=1))
        return CknModel(
            self._encoder,
            labels=head.labels,
            weights=head.weights.astype(np.float32),
            biases=head.biases.copy(),
            dual=head.objective,
            support_keys=self._problem.keys[support],
            supporting=(head.alphas[support] > 0).T,
        )


class Head:
    """A linear SVM of each class against the rest, by dual coordinate descent (Hsieh et al., 2008).

    Each minimises ½‖w‖² + ½b² + C Σ max(0, 1 − t·f)², with t = ±1, as scikit-learn's LinearSVC.
    Its α have no upper bound, so they are a sound start for any other C, or for more images.
    """

    def __init__(self, features: Array, y: Array, C: float, seed: int) -> None:
        """Rows of `features` are read only once `measuring` has been given them."""
        self.labels, self._features, self._C = np.unique(y), features, C
        self._signs = np.where(y[:, None] == self.labels, 1.0, -1.0)
        self._random = np.random.default_rng(seed)
        self.alphas = np.zeros(self._signs.shape)
        self.weights = np.zeros((len(self.labels), features.shape[1]))
        self.biases = np.zeros(len(self.labels))  # f = ⟨w, φ⟩ − b
        self._working = np.zeros(self._signs.shape, dtype=bool)

    def change_C(self, C: float) -> None:
        for part in self.alphas, self.weights, self.biases:
            part *= min(1, C / self._C)
        self._C = C

    @property
    def objective(self) -> float:
        """The dual, as a value to lower."""
        norms = np.square(self.weights).sum() + np.square(self.biases).sum()
        return float(norms / 2 + (self.alphas * (self.alphas / (4 * self._C) - 1)).sum())

    def measuring(self, rows: Array) -> Steps[bool]:
        """Choose from these rows what to sweep over. True if they are solved."""
        weights, gap, worst = self.weights.astype(np.float32), 0.0, 0.0
        for some in blocks(len(rows), self.weights.shape[1] * max(16, len(weights)), 4 * _CELLS):
            part = rows[some]
            short = 1 - self._signs[part] * (self._features[part] @ weights.T - self.biases)
            alphas = self.alphas[part]
            pulls = short - alphas / (2 * self._C)
            gap += (self._C * short.clip(min=0) ** 2 - alphas * (short + pulls) / 2).sum()
            worst = max(worst, np.where(alphas > 0, np.abs(pulls), pulls).max())
            self._working[part] = (alphas > 0) | (short > -_NEAR)
            yield None
        return bool(gap <= GAP * -self.objective or worst <= TOL)

    def sweeping(self) -> Steps[None]:
        order = self._random.permutation(np.flatnonzero(self._working.any(axis=1)))
        for some in blocks(len(order), self.weights.size, _CELLS):
            _sweep(
                *(self._features, order[some], self._signs, self._working, 1 / (2 * self._C)),
                *(self.alphas, self.weights, self.biases),
            )
            yield None


@compiled(fastmath={"reassoc", "contract"})
def _sweep(
    features: Array,
    order: Array,
    signs: Array,
    working: Array,
    softness: float,
    alphas: Array,
    weights: Array,
    biases: Array,
) -> None:
    for i in order:
        z, curvature = features[i], 1 + softness
        for k in range(len(z)):
            curvature += z[k] * z[k]
        for label in range(len(biases)):
            if not working[i, label]:
                continue
            w, f, alpha = weights[label], -biases[label], alphas[i, label]
            for k in range(len(z)):
                f += w[k] * z[k]
            short = 1 - signs[i, label] * f
            alphas[i, label] = max(alpha + (short - softness * alpha) / curvature, 0.0)
            working[i, label] = alphas[i, label] > 0 or short > -_NEAR
            change = signs[i, label] * (alphas[i, label] - alpha)
            if change != 0:
                biases[label] -= change
                for k in range(len(z)):
                    w[k] += change * z[k]
