"""Telling odd points from usual ones, without labels."""

from collections.abc import Sequence

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.models.contracts import Detector
from kvis.models.fitted import Fitted, Score
from kvis.tasks.base import Figure, Task


class Novelty(Task):
    """A score's metric is the share of points outside. Any classes only colour the points."""

    name = "novelty"
    title = "Find outliers"
    help = "Novelty detection: learn where the points lie, and tell which are odd."
    model_type = Detector
    first_preset = "cloud"
    panes = ("input", "shares", "lift", "ranking"), (0.5, 0.66, 0.64)
    metric_name = "share outside"
    metric_title = "Outside, %"

    def score(self, predicted: Array, targets: Array, loss: float | None) -> Score:
        return Score(float((predicted < 0).mean()), loss)

    def figures(self, training: Score, held_out: Score | None) -> list[Figure]:
        help = "The share of these points that lie outside the boundary."
        parts = ("train", "Training", training), ("test", "Held-out", held_out)
        return [
            Figure(f"{key}_outside", f"{name} outside", score.metric, help, is_share=True, best=0)
            for key, name, score in parts
            if score
        ]

    def crossed(self, predicted: Array, targets: Array) -> Array:
        return predicted < 0

    def prediction_title(self, label: str) -> str:
        return "usual (1) or outlier (-1)"

    def texts(self, data: Dataset, predicted: Array) -> list[str]:
        """As LIBSVM and scikit-learn have them: 1 for a usual point, and −1 for an outlier."""
        return list(map(str, predicted.tolist()))

    def verdict(self, classes: Sequence[str], fitted: Fitted, scores: Array) -> str:
        side = "outside" if fitted.predictions(scores).item() < 0 else "inside"
        return f"f(x) = {scores.item():+#.3g} → {side}".replace("-", "−")
