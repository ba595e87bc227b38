"""Predicting a value."""

from collections.abc import Sequence

import numpy as np

from kvis.core.arrays import Array
from kvis.core.palette import shades
from kvis.data.dataset import Dataset
from kvis.data.imported import shortest
from kvis.data.values import ValueSet
from kvis.models.contracts import Regressor
from kvis.models.fitted import Fitted, Score
from kvis.tasks.base import Figure, Task

_FITTED = 0.25  # the least R² of a network on its training data that passes without a warning
_RMSE = "The root of the mean squared error, in the units of the values."
_R2 = (
    "1 − the squared error over the variance: 1 is perfect, and 0 is as good as these points' mean."
)


class Regression(Task):
    """A score's metric is the RMSE."""

    name = "regress"
    title = "Predict values"
    help = "Regression: predict a number for each point."
    model_type = Regressor
    first_preset = "sine"
    panes = ("input", "residuals", "lift", "predicted"), (0.5, 0.68, 0.58)
    metric_name = metric_title = "RMSE"
    is_metric_a_share = has_strengths = False

    def score(self, predicted: Array, targets: Array, loss: float | None) -> Score:
        """RMSE = √(mean (f − z)²) and R² = 1 − RMSE²/var z, which equal values do not have."""
        error = _root_mean_square(predicted - targets)
        spread = _root_mean_square(targets - targets.mean()) if np.ptp(targets) else 0.0
        return Score(error, loss, 1 - (error / spread) * (error / spread) if spread else None)

    def figures(self, training: Score, held_out: Score | None) -> list[Figure]:
        errors = [Figure("train_rmse", "Training RMSE", training.metric, _RMSE, best=-1)]
        if not held_out:
            return [Figure("", "Training R²", training.r2, _R2), *errors]
        errors.append(Figure("test_rmse", "Held-out RMSE", held_out.metric, _RMSE, best=-1))
        return [Figure("test_r2", "Held-out R²", held_out.r2, _R2), *errors]

    def baseline(self, data: Dataset, held_out: Array) -> Figure:
        judged = data.targets[held_out] if held_out.any() else data.targets
        error = _root_mean_square(judged - data.targets[~held_out].mean())
        help = "Of always predicting the training mean, on the same points as the line above."
        return Figure("", "RMSE of the mean", error, help, best=-1)

    def paints(self, data: Dataset, rows: Array) -> Array:
        assert isinstance(data, ValueSet)
        return shades(data.shares(data.values[rows]))

    def target_column(self, data: Dataset, rows: Array) -> tuple[str, list[float]]:
        return data.schema.label or "value", data.targets[rows].tolist()

    def difference(self, predicted: Array, other: Array) -> str:
        return f"their predictions differ by {_root_mean_square(predicted - other):.3g}, as RMS"

    def crossed(self, predicted: Array, targets: Array) -> Array:
        return np.zeros(len(targets), dtype=bool)

    def texts(self, data: Dataset, predicted: Array) -> list[str]:
        return list(map(shortest, predicted.tolist()))

    def verdict(self, classes: Sequence[str], fitted: Fitted, scores: Array) -> str:
        return f"f(x) = {scores.item():.4g}".replace("-", "−")

    def unfitted_note(self, targets: Array, training: Score) -> str:
        if training.r2 is None or training.r2 >= _FITTED:
            return ""
        return f"its R² there is {training.r2:.2f}, and always predicting the mean gets 0"


def _root_mean_square(values: Array) -> float:
    largest = float(np.abs(values).max()) or 1.0  # dividing by it keeps the squares finite
    return largest * float(np.sqrt(np.square(values / largest).mean()))
