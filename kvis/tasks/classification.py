"""Predicting a class."""

from collections.abc import Sequence

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.models.contracts import Classifier, Model
from kvis.models.fitted import Fitted, Score
from kvis.tasks.base import Figure, Task

_FITTED = 0.9  # a training accuracy that is good enough, whatever the classes' shares
_ERRORS_LEFT = 1 / 3  # of those that naming the commonest class makes


class Classification(Task):
    """A score's metric is the accuracy."""

    name = "classify"
    title = "Classify"
    help = "Classification: tell which class a point is in."
    model_type = Classifier
    first_preset = "moons"
    panes = ("input", "curves", "lift", "surface"), (0.5, 0.7, 0.52)
    metric_name = "accuracy"
    metric_title = "Accuracy, %"

    def score(self, predicted: Array, targets: Array, loss: float | None) -> Score:
        return Score(float((predicted == targets).mean()), loss, count=len(targets))

    def figures(self, training: Score, held_out: Score | None) -> list[Figure]:
        help = "The share of these points that the model gets right."
        figures = [Figure("train_accuracy", "Training accuracy", training.metric, help, True)]
        if held_out:
            tested = "test_accuracy", "Held-out accuracy", held_out.metric, help
            figures.append(Figure(*tested, is_share=True, count=held_out.count))
        return figures

    def baseline(self, data: Dataset, held_out: Array) -> Figure:
        judged = data.y[held_out] if held_out.any() else data.y
        share = float((judged == np.bincount(data.y[~held_out]).argmax()).mean())
        help = "What always naming the commonest class gets, on the points of the last accuracy."
        return Figure("", "Majority baseline", share, help, is_share=True)

    def crossed(self, predicted: Array, targets: Array) -> Array:
        return predicted != targets

    def texts(self, data: Dataset, predicted: Array) -> list[str]:
        return [data.classes[label] for label in predicted.tolist()]

    def strengths(self, model: Model, scores: Array) -> Array:
        """With two classes f(x), and otherwise the winner's lead."""
        assert isinstance(model, Classifier)
        winners, leads = model.decide(scores)
        is_first = (winners == model.labels[0]) & (len(model.labels) == 2)
        return np.where(is_first, -leads, leads)

    def verdict(self, classes: Sequence[str], fitted: Fitted, scores: Array) -> str:
        model, ((winner,), (lead,)) = fitted.classifier, fitted.decide(scores)
        name, chances = classes[winner], _chances(classes, model, scores, winner)
        if len(model.labels) > 2:
            how = f"ahead by {lead:.3g}" if lead > 0 else "on a split vote"
            return f"{name}, {how}{chances}"
        f = self.strengths(model, scores).item()
        side = "above" if winner == model.labels[1] else "below"
        side = f", {side} the threshold" if fitted.threshold else ""
        return f"f(x) = {'−' if np.signbit(f) else '+'}{abs(f):#.3g}{side} → {name}{chances}"

    def unfitted_note(self, targets: Array, training: Score) -> str:
        right, commonest = training.metric, np.bincount(targets).max() / len(targets)
        if right > commonest and (right >= _FITTED or 1 - right <= _ERRORS_LEFT * (1 - commonest)):
            return ""
        return (
            f"it gets {right:.1%} right, and always naming the commonest class gets {commonest:.1%}"
        )


def _chances(classes: Sequence[str], model: Classifier, scores: Array, winner: int) -> str:
    """The second class's probability. Of more classes the winner's, and that of a likelier one."""
    if (found := model.probabilities(scores)) is None:
        return ""
    chances = dict(zip(model.labels.tolist(), found[:, 0].tolist(), strict=True))
    likeliest = max(chances, key=lambda label: (chances[label], label == winner))
    named = [model.labels[1]] if len(chances) == 2 else dict.fromkeys((winner, likeliest))
    return "".join(f", P({classes[label]}) = {chances[label]:.3f}" for label in named)
