"""The model f(x) = ⟨w, φ(x)⟩ − b, with φ and w written out, and its settings."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays
from kvis.core.settings import Choice, Number, setting, setting_like
from kvis.data.dataset import TaskName
from kvis.features import MAPS, FeatureMap
from kvis.features.base import Plan
from kvis.kernels import Gaussian
from kvis.models.contracts import Fact, FeatureSpace, Problem, Weight, objective_fact
from kvis.models.features.ridge import FeaturesRegressor, check_size, fitting
from kvis.models.multiclass import OneAgainstOne
from kvis.models.ridge import RidgeSettings
from kvis.models.settings import Code, ModelSettings, Run
from kvis.models.stepwise import StepwiseRun
from kvis.models.svm.settings import SvmSettings

_FIT = """
model = SVC(kernel="linear", C={C!r}).fit(features(X), y)
return lambda X: model.predict(features(X))"""
_FIT_VALUES = """
model = Ridge(alpha={penalty!r}, fit_intercept=False).fit(features(X), y - y.mean())
return lambda X: model.predict(features(X)) + y.mean()"""


@dataclass(frozen=True, eq=False)
class FeaturesModel(OneAgainstOne):
    has_margins = True
    loss_name = "hinge loss"
    support_keys = np.empty(0, dtype=np.int64)

    map: FeatureMap
    labels: Array
    weights: Array  # (pairs, features)
    biases: Array
    objectives: Array
    n_support: int
    device: str | None = None  # where it maps images

    def scores(self, X: Array) -> Array:
        return self.map.on(self.device).sums(self.weights, X) - self.biases[:, None]

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        sums = self.map.grid_sums(self.weights, xs, ys).reshape(len(self.biases), -1)
        sums -= self.biases[:, None]
        return sums

    def features(self, X: Array) -> Array:
        return np.asarray(self.map.on(self.device)(X))

    def space(self, *classes: int) -> FeatureSpace:
        pair, map = self.pair(*classes), self.map.on(self.device)
        return FeatureSpace(
            inner=lambda A, B: map.sums(np.asarray(map(B), float), A).T,
            f=lambda X: map.sums(self.weights[None, pair], X)[0] - self.biases[pair],
            norm=float(np.linalg.norm(self.weights[pair])),
            support_keys=self.support_keys,
        )

    def facts(self) -> tuple[Fact, ...]:
        counts = (
            Fact("n_components", "Features", self.map.width, "The length of φ(x) and of w."),
            Fact("n_support", "Support vectors", self.n_support, "They made w, and are not kept."),
        )
        if len(self.labels) > 2:
            return counts
        norm = float(np.linalg.norm(self.weights))
        margin = 2 / norm if norm else None
        return (
            *counts,
            Fact("margin", "Margin 2/‖w‖", margin, "The margin's width in feature space."),
            Fact("bias", "Bias b", float(self.biases[0]), "f(x) = ⟨w, φ(x)⟩ − b."),
            objective_fact(self.objective),
        )

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        sources = [*(f"feature {n + 1}" for n in range(self.map.width)), "1"]
        names = [classes[label] for label in self.labels]
        rows = np.column_stack([self.weights, -self.biases]).tolist()
        return [
            (source, f"f: {names[j]} against {names[i]}", weight)
            for (i, j), row in zip(self.pairs, rows, strict=True)
            for source, weight in zip(sources, row, strict=True)
        ]

    def arrays(self) -> dict[str, Array]:
        names = "labels", "weights", "biases", "objectives", "n_support"
        own = {name: np.asarray(getattr(self, name)) for name in names}
        return own | {f"map/{name}": array for name, array in self.map.arrays().items()}

    @property
    def objective(self) -> float:
        return float(self.objectives.sum())

    @property
    def nbytes(self) -> int:
        return self.map.nbytes + self.weights.nbytes + self.biases.nbytes


@dataclass(frozen=True)
class FeaturesSettings(ModelSettings):
    name = "features"
    title = "Random features"
    takes = ("points", "images", "values")

    map: str = setting(
        "fourier",
        Choice({name: kind.title for name, kind in MAPS.items()}),
        "Map",
        "How points become features whose dot product is near the Gaussian kernel.",
    )
    n_components: int = setting(
        512,
        Number(1, 65536, slider=(2, 2048), log=True, whole=True),
        "Features",
        "More features come closer to the exact kernel; Nyström has at most one for each point.",
    )
    gamma: float | str = setting_like(Gaussian, "gamma", "scale")
    C: float = setting(
        1.0,
        Number(1e-12, 1e12, slider=(1e-2, 1e4), log=True),
        "C",
        "The price of a point inside the margin: a larger C fits the training points more tightly.",
    )
    penalty: float = setting_like(RidgeSettings, "penalty", 1.0)

    @property
    def formula(self) -> str:
        return MAPS[self.map].mathtext

    def plan(self, problem: Problem) -> Plan:
        gamma = float(self.resolved(problem).gamma)
        return Plan(problem.X, gamma, self.n_components, problem.seed, problem.keys)

    def start(self, problem: Problem, device: str = "auto") -> Run:
        if problem.task == "regress":
            check_size(len(problem.y), self.n_components)
            work = fitting(MAPS[self.map].making(self.plan(problem)), problem, self.penalty)
            return StepwiseRun(work, problem, device)

        from kvis.models.features.run import FeaturesRun

        return FeaturesRun(problem, self, device)

    def thaw(self, stored: SavedArrays, features: int) -> FeaturesModel | FeaturesRegressor:
        inner = SavedArrays(stored.arrays, stored.prefix + "map/")
        map = MAPS[self.map].thaw(inner, features, self.n_components)
        if not stored.has("labels"):
            w, mean = stored.take("w", float, map.width), stored.take("mean", float).item()
            return FeaturesRegressor(map, w, mean)
        labels, count = stored.take("labels", int, None), stored.take("n_support", int).item()
        pairs = len(labels) * (len(labels) - 1) // 2
        weights = stored.take("weights", float, pairs, map.width)
        biases, objectives = (stored.take(name, float, pairs) for name in ("biases", "objectives"))
        return FeaturesModel(map, labels, weights, biases, objectives, count)

    def code(self, problem: Problem, steps: int) -> Code:
        imports, features = MAPS[self.map].code(self.plan(problem))
        if problem.task == "regress":
            body = features + _FIT_VALUES.format(penalty=self.penalty)
            return Code((*imports, "from sklearn.linear_model import Ridge"), body)
        body, f = features + _FIT.format(C=self.C), "lambda X: model.decision_function(features(X))"
        return Code((*imports, "from sklearn.svm import SVC"), body, f)

    @classmethod
    def for_drawing(cls) -> Self:
        return cls(n_components=256, gamma=1.0, C=10.0, penalty=0.1)

    def unused(self, task: TaskName) -> tuple[str, ...]:
        return ("C",) if task == "regress" else ("penalty",)

    def is_direct(self, task: TaskName) -> bool:
        return task == "regress"

    def resolved(self, problem: Problem) -> Self:
        return replace(self, gamma=Gaussian(self.gamma).resolved(problem.X).gamma)

    def suited_to(self, problem: Problem) -> Self:
        exact = SvmSettings(Gaussian()).suited_to(problem).kernel
        assert isinstance(exact, Gaussian)
        return replace(self, gamma=exact.gamma)
