"""What the baselines share: each predicts a mean of training targets."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.models.contracts import Problem
from kvis.models.multiclass import HighestScore
from kvis.models.settings import Code, ModelSettings

BASELINE = "Baseline"
_BODY = """\
model = {name}({arguments}).fit(X, y)
return model.predict"""
_F = "lambda X: np.diff(model.predict_proba(X))[:, 0]"


class Shares(HighestScore):
    """A class's score is its probability, so f is the difference of two: from −1 to 1."""

    loss_name = "Brier score"
    clear_lead = 0.8

    def probabilities(self, scores: Array) -> Array:
        return scores

    def scores_at(self, f: Array) -> Array:
        second = (1 + f.clip(-1, 1)) / 2
        return np.pad([1 - second, second], ((0, len(self.labels) - 2), (0, 0)))

    def loss(self, scores: Array, y: Array) -> float:
        """The mean of Σₖ (pₖ − [y = k])², halved for two classes, as in sklearn.metrics."""
        errors = np.square(scores - (self.labels[:, None] == y)).sum(axis=0)
        return float(errors.mean()) / (2 if len(self.labels) == 2 else 1)


@dataclass(frozen=True)
class BaselineSettings(ModelSettings):
    family = BASELINE
    takes = ("points", "values")
    most_points: ClassVar[int] = 100_000

    def check_size(self, problem: Problem) -> None:
        if len(problem.y) > self.most_points:
            raise KvisError(
                f"{self.title} takes at most {self.most_points:,} training points, not "
                f"{len(problem.y):,}. Hold more of them out, or choose Random features "
                "(--model features)."
            )


def estimator_code(problem: Problem, module: str, stem: str, arguments: str) -> Code:
    name = stem + ("Regressor" if problem.task == "regress" else "Classifier")
    body = _BODY.format(name=name, arguments=arguments)
    return Code((f"from sklearn.{module} import {name}",), body, _F)
