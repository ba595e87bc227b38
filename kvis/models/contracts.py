"""What a model is trained on, and what the rest of kvis may ask of it once it is trained."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import prod
from typing import ClassVar, Self

import numpy as np

from kvis.core.arrays import Array, grid_points
from kvis.data.dataset import TaskName
from kvis.data.games import Game
from kvis.data.images.batch import ImageBatch
from kvis.kernels import Kernel
from kvis.models.nets.tangent import DenseNetwork

_MINUS_DUAL = "Minus the dual objective"


@dataclass(frozen=True, eq=False)
class Problem:
    """Scaled training points, or a game. To classify, they are of at least two classes."""

    X: Array
    y: Array  # indices into `classes`, of which some may have no points; to regress, the values
    keys: Array  # unique; a point that an earlier problem had comes with the same key
    classes: tuple[str, ...]
    seed: int = 0
    images: ImageBatch | None = None  # if the rows are images; X is then float32
    game: type[Game] | None = None
    task: TaskName = "classify"
    weights: Array | None = None  # positive, for each point; only the SVM takes them

    @classmethod
    def of_game(cls, game: type[Game], seed: int = 0) -> Self:
        """It has no points, as the learner makes its own by playing. The classes are actions."""
        X, none = np.empty((0, prod(game.shape())), np.float32), np.empty(0, np.int64)
        return cls(X, none, none, game.actions, seed, game=game)


@dataclass(frozen=True)
class Fact:
    """One figure of a fitted model, for the result panel and the command line."""

    key: str
    label: str
    value: float | None
    help: str
    is_share: bool = False  # then it is shown as a percentage
    text: str = ""  # shown in place of the value

    def as_shown(self) -> "Fact":
        """The dual is shown as textbooks have it, as a value to maximise."""
        if self.label != _MINUS_DUAL:
            return self
        help = f"What training maximises. LIBSVM prints minus this, which is {self.help}"
        return Fact("dual", "Dual objective", self.value and -self.value, help)


def objective_fact(objective: float | None, formula: str = "½‖w‖² − Σα") -> Fact:
    """With LIBSVM's sign, which `--json` and saved tasks rely on."""
    return Fact("objective", _MINUS_DUAL, objective, f"{formula}.")


@dataclass(frozen=True)
class FeatureSpace:
    """Where a model lifts its input, and how it cuts two classes apart there."""

    inner: Callable[[Array, Array], Array]  # ⟨φ(a), φ(b)⟩ for all rows of both
    f: Callable[[Array], Array]  # positive for the second class
    norm: float  # ‖w‖; 0 if there is no plane
    support_keys: Array
    definite: bool = True
    # weights @ inner(A, B) from A, weights and B, if it has a faster way for many points.
    sums: Callable[[Array, Array, Array], Array] | None = None


@dataclass(frozen=True, eq=False)
class Expansion:
    """f(x) = Σ cᵢ k(xᵢ, x) − b for one pair of classes, with c = yα."""

    kernel: Kernel
    vectors: Array
    keys: Array
    c: Array
    bias: float


Weight = tuple[str, str, float]  # from, to, and its value


class Model(ABC):
    """A frozen model: outputs for inputs. Its scores have a row per output and a column per point.

    All that is not abstract is optional. A classifier has an f for each two `classes`, given in
    order. The other models have one f, and are given none.
    """

    task: ClassVar[TaskName]
    # The keys of the training points that it rests on, if it keeps any.
    support_keys: Array
    keeps_every_point: ClassVar[bool] = False  # then none stands out, and none gets a ring
    has_margins: ClassVar[bool] = False
    is_given: ClassVar[bool] = False  # as in its settings
    images_at_once: ClassVar[int] = 128  # that it reads and scores within a moment
    loss_name: ClassVar[str] = "loss"
    # What its mathematics calls the c of its `expansion`: as text, and as mathtext.
    coefficient: ClassVar[tuple[str, str]] = "α", r"\alpha_i"

    @abstractmethod
    def scores(self, X: Array) -> Array: ...

    @abstractmethod
    def predict(self, scores: Array) -> Array:
        """For each point a class's index, a value, or else 1 for usual and −1 for odd."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """What its settings' `thaw` makes it from again. The names are part of the file format."""

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        """`scores` of a grid's nodes. Some models have a faster way."""
        return self.scores(grid_points(xs, ys))

    def loss(self, scores: Array, y: Array) -> float | None:
        """The mean loss of points whose targets it `knows`, if it has a loss."""
        return None

    def knows(self, y: Array) -> Array:
        """Which of these targets it could predict."""
        return np.ones(len(y), dtype=bool)

    def facts(self) -> tuple[Fact, ...]:
        return ()

    def method_notes(self) -> tuple[str, ...]:
        """Sentences on how it differs from the exact solution of its problem, if it does."""
        return ()

    @property
    def is_iterated(self) -> bool:
        """Whether it was found in steps, although its kind of model is usually solved in one go."""
        return False

    def space(self, *classes: int) -> FeatureSpace | None:
        """If f is a plane in a feature space."""
        return None

    def features(self, X: Array) -> Array:
        """A row for each point: φ(x) if the model computes it, and else x, as a kernel takes it."""
        return X

    def expansion(self, *classes: int) -> Expansion | None:
        """If f is a sum over training points."""
        return None

    def terms(self, *classes: int) -> Expansion | None:
        """Likewise, but it may have points that are not among the data. Their key is −1."""
        return self.expansion(*classes)

    def distances(self, X: Array, x: Array) -> Array | None:
        """From each row of X to the one row of x, if it predicts by its nearest neighbours."""
        return None

    def network(self, *classes: int) -> DenseNetwork | None:
        """If f is a network of dense layers, which has a tangent kernel."""
        return None

    def hidden_layers(self) -> tuple[Callable[[Array], Array], ...]:
        """If it has any: for each a function from X to its units, of shape (len(X), units)."""
        return ()

    def dense_weights(self) -> tuple[Array, ...]:
        """If it is a plain chain of dense layers: (outputs, inputs) for each, the last included."""
        return ()

    def learned_metric(self) -> Array | None:
        """(features, features): M, if it has learned to measure distances by (s − t)ᵀM(s − t)."""
        return None

    def moved(self, *classes: int) -> Array:
        """The keys of the points whose coefficients the last step changed."""
        return self.support_keys[:0]

    def read(self, batch: ImageBatch) -> Array:
        """The rows that its scaler and then its `scores` take for these images."""
        return batch.pixels

    def read_unsaved(self, batch: ImageBatch) -> Array:
        """The same for made-up images, such as partly covered ones, of which it saves nothing."""
        return self.read(batch)

    def use_device(self, device: str) -> None:
        """Compute there from now on, if it can. Its results change only by rounding."""
        return

    def check_domain(self, X: Array) -> None:
        """Raises FormulaError if a typed formula has no value at these few points."""
        return

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        """Its explicit weights, if it has any."""
        return []

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays().values())

    @property
    def objective(self) -> float | None:
        """What a solver minimises, if it is not the loss."""
        return None


class Regressor(Model):
    """Its one output is the predicted value, in the targets' own units."""

    task = "regress"
    loss_name = "squared error"

    def predict(self, scores: Array) -> Array:
        return scores[0]

    def loss(self, scores: Array, y: Array) -> float | None:
        return float(np.square(scores[0] - y).mean())

    @property
    def tube(self) -> float | None:
        """ε, if errors up to that size cost nothing."""
        return None

    def deviations(self, X: Array) -> Array | None:
        """The standard deviation of f at each point, if the model has a distribution over f."""
        return None

    def grid_deviations(self, xs: Array, ys: Array) -> Array | None:
        """`deviations` of a grid's nodes. Some models have a faster way."""
        return self.deviations(grid_points(xs, ys))

    def prior(self, X: Array) -> tuple[Array, Array] | None:
        """The mean of f and its standard deviation at each point, before any training point."""
        return None

    def samples(self, X: Array, count: int, *, of_prior: bool = False) -> Array | None:
        """(count, len(X)): functions drawn from that distribution, the same at each call."""
        return None


class Detector(Model):
    """Its one output is positive where points are usual, and negative where they are odd."""

    task = "novelty"

    def predict(self, scores: Array) -> Array:
        return np.where(scores[0] < 0, -1, 1)


class Classifier(Model):
    task = "classify"
    labels: Array  # the classes that it was trained on, increasing
    # The lead at which a region has most of its tint, without margins. A log of odds runs high.
    clear_lead: ClassVar[float] = 4.0

    @abstractmethod
    def decide(self, scores: Array) -> tuple[Array, Array]:
        """The winning class and its lead, which is 0 on the boundary and |f| for two classes."""

    @abstractmethod
    def between(self, scores: Array, first: int, second: int) -> Array:
        """f for two of `labels`, first < second. It is positive for the second."""

    def predict(self, scores: Array) -> Array:
        return self.decide(scores)[0]

    def leads(self, scores: Array) -> Array:
        """(labels, points): each class's least f against another. Positive if it beats them all."""
        leads = np.full((len(self.labels), scores.shape[1]), np.inf)
        for (i, first), (j, second) in combinations(enumerate(self.labels.tolist()), 2):
            f = self.between(scores, first, second)
            leads[i], leads[j] = np.minimum(leads[i], -f), np.minimum(leads[j], f)
        return leads

    def knows(self, y: Array) -> Array:
        return self.labels.take(self.labels.searchsorted(y), mode="clip") == y

    def probabilities(self, scores: Array) -> Array | None:
        """(labels, points), if it has them."""
        return None

    def scores_at(self, f: Array) -> Array:
        """Scores that `between` turns into these values of f, for the first two classes."""
        return np.outer(np.arange(len(self.labels)), f)

    @property
    def has_probabilities(self) -> bool:
        return self.probabilities(self.scores_at(np.zeros(1))) is not None

    def alphas(self) -> Array | None:
        """If it has a dual: α of each support vector against each of `labels`, NaN for its own."""
        return None
