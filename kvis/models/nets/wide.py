"""The wide network: the one whose training its infinite tangent kernel predicts.

It computes F = laziness·(f − f₀), where f₀ is a frozen copy of the start. A large factor makes it
lazy, and a small one rich (Chizat, Oyallon and Bach, 2019).
"""

from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number, setting, setting_like
from kvis.kernels.networks import Ntk
from kvis.models.contracts import Fact, FeatureSpace, Model, Problem, Regressor, Weight
from kvis.models.layered import inner_products
from kvis.models.multiclass import HighestScore
from kvis.models.nets.closed_form import MOST_MODES, Race
from kvis.models.nets.model import weights_between
from kvis.models.nets.scaled import ScaledNetwork
from kvis.models.nets.tangent import DenseNetwork
from kvis.models.settings import Code, ModelSettings, Run

MOST_POINTS, MOST_WEIGHTS = 1000, 5_000_000
_MOST_KEPT_CELLS = 1 << 15


@lru_cache(maxsize=8)
def _kept_outputs(start: ScaledNetwork, content: bytes, shape: tuple[int, ...]) -> Array:
    """f₀ never changes, and each picture of a training asks for it at the same points."""
    return start(np.frombuffer(content).reshape(shape))


@dataclass(frozen=True, eq=False)
class Wide(Model):
    """F, whatever its outputs mean."""

    support_keys = np.empty(0, dtype=np.int64)

    now: ScaledNetwork
    start: ScaledNetwork
    laziness: float
    race: Race

    def outputs(self, X: Array) -> Array:
        """F, shape (len(X), outputs)."""
        X = np.ascontiguousarray(X, dtype=float)
        is_kept = X.size <= _MOST_KEPT_CELLS
        f0 = _kept_outputs(self.start, X.tobytes(), X.shape) if is_kept else self.start(X)
        return self.laziness * (self.now(X) - f0)

    def scores(self, X: Array) -> Array:
        return self.scores_from(self.outputs(X))

    def scores_from(self, F: Array) -> Array:
        return F.T

    @property
    def unit(self) -> float:
        """Of F, in the targets' own units."""
        return 1.0

    def _mix(self, *classes: int) -> Array:
        """The weight of each output in the f of these classes."""
        return np.array([self.unit])

    def features(self, X: Array) -> Array:
        """φ: the last hidden layers of f and f₀, with the mean of their two kernels."""
        both = np.hstack([self.now.last_layer(X), self.start.last_layer(X)])
        return np.multiply(both, (self.now.factors[-1] / 2) ** 0.5, out=both)

    def _f(self, classes: tuple[int, ...], X: Array) -> Array:
        return self.scores(X)[0]

    def space(self, *classes: int) -> FeatureSpace:
        w = [self._mix(*classes) @ network.weights[-1] for network in (self.now, self.start)]
        return FeatureSpace(
            inner=partial(inner_products, self.features),
            f=partial(self._f, classes),
            norm=self.laziness * float(np.linalg.norm(w)) * (2 / self.now.factors[-1]) ** 0.5,
            support_keys=self.support_keys,
        )

    def network(self, *classes: int) -> DenseNetwork:
        """Of f, with no laziness or targets' unit, so its kernel compares with the limit."""
        mix = np.sign(self._mix(*classes))
        return self.now.dense(mix / np.linalg.norm(mix))

    def facts(self) -> tuple[Fact, ...]:
        gap = (
            "The RMS difference from what the infinite network's tangent kernel predicts after "
            "the same steps, over the box round the training points."
        )
        moved = float(self.race.changes[-1])
        change = "How far the first layer's weights have moved: ‖W − W₀‖/‖W₀‖."
        return (
            Fact("n_parameters", "Parameters", self.now.size, "All weights and biases."),
            Fact("kernel_gap", "Gap to the kernel", self.unit * float(self.race.gaps[-1]), gap),
            Fact("weight_change", "Weights moved", moved, change, is_share=True),
        )

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        count = len(self.now.biases[-1])
        outputs = [f"f, output {number}" for number in range(1, count + 1)]
        return weights_between(self.now.weights, self.now.biases, inputs, outputs)

    def arrays(self) -> dict[str, Array]:
        race = {f"race/{name}": array for name, array in vars(self.race).items()}
        return self.now.arrays("") | self.start.arrays("start/") | race

    @property
    def nbytes(self) -> int:
        """Without the start and the points, which all moments of a training share."""
        return 8 * self.now.size + self.race.c.nbytes + 3 * self.race.measured.nbytes


@dataclass(frozen=True, eq=False)
class WideClassifier(Wide, HighestScore):
    """Two classes have one output with the targets ±1, and more have one such output each.

    A score is (1 + F)/2, so that for two classes the difference of the scores is F.
    """

    loss_name = "one-hot squared error"
    clear_lead = 1.3

    labels: Array = field(kw_only=True)

    def scores_from(self, F: Array) -> Array:
        return (1 + (F.T if len(self.labels) > 2 else np.vstack([-F.T, F.T]))) / 2

    def _mix(self, *classes: int) -> Array:
        return self.between(self.scores_from(np.eye(len(self.now.biases[-1]))), *classes)

    def _f(self, classes: tuple[int, ...], X: Array) -> Array:
        return self.between(self.scores(X), *classes)

    def loss(self, scores: Array, y: Array) -> float:
        return float(np.square(scores - (self.labels[:, None] == y)).sum(axis=0).mean())

    def arrays(self) -> dict[str, Array]:
        return {"labels": self.labels} | super().arrays()


@dataclass(frozen=True, eq=False)
class WideRegressor(Wide, Regressor):
    """F is trained on standardised values, so that the laziness means the same in any unit."""

    mean: float = field(kw_only=True)
    spread: float = field(kw_only=True)

    def scores_from(self, F: Array) -> Array:
        return self.mean + self.spread * F.T

    @property
    def unit(self) -> float:
        return self.spread

    def arrays(self) -> dict[str, Array]:
        return {"mean": np.array(self.mean), "spread": np.array(self.spread)} | super().arrays()


@dataclass(frozen=True)
class WideSettings(ModelSettings):
    """It counts as a solver: an edit starts it again, so its past plays no part."""

    name = "wide"
    title = "Wide network"
    family = "Network"
    step_name = "step"
    takes = ("points", "values")

    width: int = setting(
        256,
        Number(1, 4096, slider=(4, 4096), log=True, whole=True),
        "Width",
        "The number of units in each hidden layer. The wider, the nearer it is to its kernel.",
    )
    laziness: float = setting(
        1.0,
        Number(1e-3, 1e3, slider=(1e-2, 1e2), log=True),
        "Laziness",
        "Multiplies the output. If it is large the weights hardly move; if it is small they "
        "must move far, and the network learns features.",
    )
    layers: int = setting(
        1, Number(1, 8, slider=(1, 4), whole=True), "Layers", "How many hidden layers it has."
    )
    activation: str = setting_like(Ntk, "activation", "erf")
    steps: int = setting(
        1000,
        Number(1, 10**6, slider=(10, 20_000), log=True, whole=True),
        "Steps",
        "How many steps of plain gradient descent it takes, on the squared loss of all points.",
    )
    learning_rate: float | str = setting(
        "auto",
        Number(1e-12, 1e3, slider=(1e-3, 1), log=True, words=("auto",)),
        "Rate η",
        "auto is 1 over the mean diagonal of its tangent kernel, renewed every five steps. "
        "A rate that would be unstable is lowered.",
        rare=True,
    )

    @property
    def formula(self) -> str:
        return r"F = \mathrm{laziness} \cdot (f - f_0),\;\; \min\; \mathrm{mean}\,(F - y)^2"

    def widths(self, features: int, outputs: int) -> tuple[int, ...]:
        return features, *[self.width] * self.layers, outputs

    def check_size(self, problem: Problem, outputs: int) -> None:
        if len(problem.y) > MOST_POINTS:
            raise KvisError(
                f"The wide network takes at most {MOST_POINTS:,} training points, not "
                f"{len(problem.y):,}, as its closed form needs every eigenvector of their Gram "
                "matrix. Hold out more, or choose the multilayer perceptron (--model mlp)."
            )
        count = sum(a * b for a, b in pairwise(self.widths(problem.X.shape[1], outputs)))
        if count > MOST_WEIGHTS:
            raise KvisError(
                f"The wide network has at most {MOST_WEIGHTS:,} weights, and this one would have "
                f"{count:,}. Lower its width or its layers."
            )

    def start(self, problem: Problem, device: str = "auto") -> Run:
        from kvis.models.nets.wide_run import WideRun

        return WideRun(problem, self, device)

    def code(self, problem: Problem, steps: int) -> Code:
        from kvis.models.nets.wide_script import script

        return script(self, problem, steps)

    def thaw(self, stored: SavedArrays, features: int) -> Wide:
        labels = stored.take("labels", int, None) if stored.has("labels") else None
        outputs = 1 if labels is None or len(labels) <= 2 else len(labels)
        now, start = (
            ScaledNetwork.thaw(stored, name, self.widths(features, outputs), self.activation)
            for name in ("", "start/")
        )
        race = _saved_race(SavedArrays(stored.arrays, stored.prefix + "race/"), features, outputs)
        if labels is not None:
            return WideClassifier(now, start, self.laziness, race, labels=labels)
        mean, spread = (stored.take(name, float).item() for name in ("mean", "spread"))
        require(spread > 0, "the spread of the values")
        return WideRegressor(now, start, self.laziness, race, mean=mean, spread=spread)


def _saved_race(stored: SavedArrays, features: int, outputs: int) -> Race:
    points = stored.take("points", float, None, features)
    ranks, steps = (stored.take(name, int, None) for name in ("ranks", "steps"))
    n, modes, rows = len(points), len(ranks), len(steps)
    race = Race(
        points,
        stored.take("c", float, n, outputs),
        ranks,
        stored.take("values", float, modes),
        stored.take("vectors", float, n, modes),
        steps,
        stored.take("rates", float, rows),
        stored.take("gaps", float, rows),
        stored.take("changes", float, rows),
        stored.take("measured", float, rows, modes),
        stored.take("predicted", float, rows, modes),
    )
    is_sound = n and rows and modes <= MOST_MODES and (race.values > 0).all()
    require(is_sound and (steps >= 0).all() and (race.rates > 0).all(), "the race")
    return race
