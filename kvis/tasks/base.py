"""What differs between classification, regression and novelty, apart from models and views."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from kvis.core.arrays import Array, blocks
from kvis.data.dataset import Dataset, TaskName
from kvis.models.contracts import Model
from kvis.models.fitted import Fitted, Score
from kvis.tasks.intervals import wilson

Panes = tuple[tuple[str, ...], tuple[float, ...]]  # four views, and the splits between them


@dataclass(frozen=True)
class Figure:
    """One measure of how well a model does."""

    key: str  # in `kvis fit --json`; empty if it is not there
    label: str
    value: float | None
    help: str
    is_share: bool = False  # whether it is shown as a percentage
    best: int = 1  # 1 if more is better, −1 if less is, and 0 if neither
    count: int = 0  # of the held-out points, if it is a share of them that has an interval

    @property
    def interval(self) -> list[float] | None:
        if not self.count or self.value is None:
            return None
        return wilson(self.value, self.count).tolist()


class Task(ABC):
    name: ClassVar[TaskName]
    title: ClassVar[str]
    help: ClassVar[str]
    model_type: ClassVar[type[Model]]
    first_preset: ClassVar[str]
    panes: ClassVar[Panes]  # at first, for points
    metric_name: ClassVar[str]  # of `Score.metric`, within a sentence
    metric_title: ClassVar[str]  # of `Score.metric` in the learning curves
    is_metric_a_share: ClassVar[bool] = True
    has_strengths: ClassVar[bool] = True  # whether a prediction's score says more than it does

    @abstractmethod
    def score(self, predicted: Array, targets: Array, loss: float | None) -> Score: ...

    def evaluate(self, fitted: Fitted, X: Array, targets: Array) -> Score:
        scores = (fitted.scores(X[rows]) for rows in blocks(len(X), 1, cells=1024))
        predicted, loss = fitted.judged(scores, targets)
        return self.score(predicted, targets, loss)

    @abstractmethod
    def figures(self, training: Score, held_out: Score | None) -> list[Figure]: ...

    def baseline(self, data: Dataset, held_out: Array) -> Figure | None:
        """How a model that ignores the features does, on the held-out points if there are any."""
        return None

    def paints(self, data: Dataset, rows: Array) -> Array:
        """The colour and shape of each of these points."""
        return data.y[rows]

    def target_column(self, data: Dataset, rows: Array) -> tuple[str, list[str] | list[float]]:
        """What these points are labelled with, for a table: its title and its cells."""
        return "class", [data.classes[label] for label in data.y[rows]]

    def difference(self, predicted: Array, other: Array) -> str:
        """How two models' predictions for the same points differ."""
        return f"they differ on {(predicted != other).sum():,} of {len(other):,} points"

    @abstractmethod
    def crossed(self, predicted: Array, targets: Array) -> Array:
        """Which points get a cross."""

    def prediction_title(self, label: str) -> str:
        """Of the column that `texts` fill, given the name of the label's column."""
        return f"predicted {label}".strip()

    @abstractmethod
    def texts(self, data: Dataset, predicted: Array) -> list[str]:
        """Predictions as `kvis predict` prints them."""

    def strengths(self, model: Model, scores: Array) -> Array:
        """The score that is saved beside each prediction."""
        return scores[0]

    @abstractmethod
    def verdict(self, classes: Sequence[str], fitted: Fitted, scores: Array) -> str:
        """What the model says of one point, whose scores have the shape (outputs, 1)."""

    def unfitted_note(self, targets: Array, training: Score) -> str:
        """A clause on how poorly a network does on its training data; empty if it does well."""
        return ""
