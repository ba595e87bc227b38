"""What the rest of kvis may ask of a model: its settings, its run and its fitted classifier."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import prod
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays, grid_points
from kvis.core.settings import Settings
from kvis.core.steps import check_cancelled
from kvis.data.dataset import DataKind
from kvis.data.games import Game
from kvis.data.images.batch import ImageBatch
from kvis.kernels import Kernel


@dataclass(frozen=True, eq=False)
class Problem:
    """Scaled training points of at least two classes, or a game."""

    X: Array
    y: Array  # indices into `classes`; some classes may have no points
    keys: Array  # unique; a point that an earlier problem had comes with the same key
    classes: tuple[str, ...]
    seed: int = 0
    images: ImageBatch | None = None  # if the rows are images; X is then float32
    game: type[Game] | None = None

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

    def as_shown(self) -> "Fact":
        """The dual is shown as textbooks have it, as a value to maximise."""
        if self.key != "objective":
            return self
        help = "Σα − ½‖w‖², which training maximises. LIBSVM prints minus this."
        return Fact("dual", "Dual objective", self.value and -self.value, help)


def objective_fact(objective: float | None) -> Fact:
    """With LIBSVM's sign, which `--json` and saved tasks rely on."""
    return Fact("objective", "Minus the dual objective", objective, "½‖w‖² − Σα.")


@dataclass(frozen=True)
class FeatureSpace:
    """Where a model lifts its input, and how it cuts two classes apart there."""

    inner: Callable[[Array, Array], Array]  # ⟨φ(a), φ(b)⟩ for all rows of both
    f: Callable[[Array], Array]  # positive for the second class
    norm: float  # ‖w‖; 0 if there is no plane
    support_keys: Array
    definite: bool = True


@dataclass(frozen=True, eq=False)
class Expansion:
    """f(x) = Σ cᵢ k(xᵢ, x) − b for one pair of classes, with c = yα."""

    kernel: Kernel
    vectors: Array
    keys: Array
    c: Array
    bias: float


@dataclass(frozen=True)
class Code:
    """Python for an exported script: the body of `train(X, y)`, which returns a `predict(X)`."""

    imports: tuple[str, ...]
    body: str


Weight = tuple[str, str, float]  # from, to, and its value


class Classifier(ABC):
    """A frozen model. Its scores have one row for each of its outputs and a column per point."""

    labels: Array  # the classes that it was trained on, increasing
    support_keys: Array  # the keys of the training points that it rests on, if it keeps any
    has_margins: ClassVar[bool] = False
    images_at_once: ClassVar[int] = 128  # that it reads and scores within a moment
    loss_name: ClassVar[str]

    @abstractmethod
    def scores(self, X: Array) -> Array: ...

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        """`scores` of a grid's nodes. Some models have a faster way."""
        return self.scores(grid_points(xs, ys))

    @abstractmethod
    def decide(self, scores: Array) -> tuple[Array, Array]:
        """The winning class and its lead, which is 0 on the boundary and |f| for two classes."""

    @abstractmethod
    def between(self, scores: Array, first: int, second: int) -> Array:
        """f for two of `labels`, first < second. It is positive for the second."""

    @abstractmethod
    def loss(self, scores: Array, y: Array) -> float:
        """The mean loss of points whose classes are among `labels`."""

    @abstractmethod
    def space(self, first: int, second: int) -> FeatureSpace: ...

    @abstractmethod
    def facts(self) -> tuple[Fact, ...]: ...

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """What its settings' `thaw` makes it from again. The names are part of the file format."""

    def read(self, batch: ImageBatch) -> Array:
        """The rows that its scaler and then its `scores` take for these images."""
        return batch.pixels

    def expansion(self, first: int, second: int) -> Expansion | None:
        """If f is a sum over training points."""
        return None

    def check_domain(self, X: Array) -> None:
        """Raises FormulaError if a typed formula has no value at these few points."""
        return

    def moved(self, first: int, second: int) -> Array:
        """The keys of the points whose coefficients the last step changed."""
        return self.support_keys[:0]

    def alphas(self) -> Array | None:
        """If it has a dual: α of each support vector against each of `labels`, NaN for its own."""
        return None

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


class OneAgainstOne(Classifier):
    """One f for each pair of classes, positive for the later class, and their vote."""

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """As places in `labels`, in the order of the scores: (0, 1), (0, 2), …, (1, 2), …."""
        return list(combinations(range(len(self.labels)), 2))

    @cached_property
    def pairs_of(self) -> Array:
        """Shape (classes, classes − 1): for each class, its pair with each other class."""
        count = len(self.labels)
        own, other = np.ogrid[:count, : count - 1]
        i, j = np.minimum(own, other), np.maximum(own, other + 1)
        return i * (2 * count - i - 3) // 2 + j - 1

    def pair(self, first: int, second: int) -> int:
        labels = self.labels.tolist()
        return self.pairs.index((labels.index(first), labels.index(second)))

    def decide(self, scores: Array) -> tuple[Array, Array]:
        """A tie goes to the earliest class. The lead is negative where none beats all others."""
        if len(self.labels) == 2:
            return self.labels[(scores[0] > 0).astype(int)], np.abs(scores[0])
        votes = np.zeros((len(self.labels), scores.shape[1]), dtype=np.int16)
        worst = np.full(votes.shape, np.inf)
        for i in range(len(self.labels) - 1):
            check_cancelled()
            later = scores[self.pairs_of[i, i] : self.pairs_of[i, -1] + 1]  # against each j > i
            votes[i + 1 :] += later > 0
            votes[i] += (later <= 0).sum(axis=0, dtype=np.int16)
            np.minimum(worst[i + 1 :], later, out=worst[i + 1 :])
            np.minimum(worst[i], -later.max(axis=0), out=worst[i])
        return self.labels[votes.argmax(axis=0)], worst.max(axis=0)

    def between(self, scores: Array, first: int, second: int) -> Array:
        return scores[self.pair(first, second)]

    def loss(self, scores: Array, y: Array) -> float:
        """The mean of max(0, m − y·f) over points and their pairs. m is 1 with margins, or 0."""
        own = np.searchsorted(self.labels, y)
        f = scores[self.pairs_of[own], np.arange(len(y))[:, None]]
        signs = np.where(np.arange(len(self.labels) - 1) < own[:, None], 1, -1)
        return float((self.has_margins - signs * f).clip(min=0).mean())


class Run(Protocol):
    """A training in progress. It owns all that changes, and advances in short steps."""

    steps: int
    device: str
    # It may also have a `phase`: words for what it is doing, such as "encoding images, 40%".

    @property
    def ready(self) -> bool:
        """False while it is still catching up with an edit and cannot be frozen."""

    @property
    def finished(self) -> bool: ...

    @property
    def converged(self) -> bool | None: ...

    @property
    def warnings(self) -> tuple[str, ...]: ...

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        """Go on with an edited problem. False means that only a new run can."""

    def advance(self, until_step: int, deadline: float) -> None:
        """Do some work, and stop at that step or soon after that `time.perf_counter()`."""

    def freeze(self) -> Classifier: ...


@dataclass(frozen=True)
class ModelSettings(Settings, ABC):
    """The class attributes default to those of a kernel machine."""

    family: ClassVar[str] = "Kernel machine"  # its button in the window
    step_name: ClassVar[str] = "iteration"
    # A solver has one answer, whatever its path. The others are shaped by all they have seen.
    is_solver: ClassVar[bool] = True
    takes: ClassVar[tuple[DataKind, ...]] = ("points", "images")
    loads_weights: ClassVar[bool] = False  # from the internet or a folder
    reads_pixels: ClassVar[bool] = True  # if not, its model's `read` makes features, left unscaled

    @property
    @abstractmethod
    def formula(self) -> str:
        """The formula in force, in matplotlib's mathtext."""

    @abstractmethod
    def start(self, problem: Problem, device: str = "auto") -> Run: ...

    def start_after(self, earlier: Classifier | None, problem: Problem, device: str) -> Run:
        """As `start`, with the same result, but it may reuse what an earlier model computed."""
        return self.start(problem, device)

    def resume(self, problem: Problem, device: str, model: Any, steps: int) -> Run:
        """A run that goes on from a model of these settings. A solver may as well start again."""
        return self.start(problem, device)

    @abstractmethod
    def thaw(self, stored: SavedArrays, features: int) -> Classifier:
        """A saved model of these settings. Raises if the arrays do not fit them."""

    def code(self, problem: Problem, steps: int) -> Code:
        """Every model that takes points has it."""
        raise NotImplementedError

    def resolved(self, problem: Problem) -> Self:
        """With a number for each word that stands for one, such as gamma=scale."""
        return self

    def suited_to(self, problem: Problem) -> Self:
        """With what depends on the size of the features set anew, for a table."""
        return self

    def with_class_renamed(self, old: str, new: str) -> Self:
        return self

    def with_classes(self, classes: tuple[str, ...]) -> Self:
        """These settings without what belongs to other classes than these."""
        return self


@dataclass(frozen=True)
class NetworkSettings(ModelSettings):
    """A network starts as it resumes, but from random weights."""

    is_solver = False

    def start(self, problem: Problem, device: str = "auto") -> Run:
        return self.resume(problem, device, None, 0)

    @abstractmethod
    def resume(self, problem: Problem, device: str, model: Any, steps: int) -> Run: ...
