"""One model of two classes under Platt's sigmoid, as CalibratedClassifierCV(ensemble=False) has."""

from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array
from kvis.models.contracts import Classifier, Expansion, Fact, FeatureSpace
from kvis.models.foreign.opaque import Unsaved
from kvis.models.multiclass import HighestScore


@dataclass(frozen=True, eq=False)
class Calibrated(Unsaved, HighestScore):
    """f is the log of the odds, slope · g + offset, where g is the inner model's own f.

    So f is a plane in the same feature space, parallel to g's.
    """

    inner: Classifier
    slope: float
    offset: float

    def __post_init__(self) -> None:
        for name in ("labels", "support_keys"):
            object.__setattr__(self, name, getattr(self.inner, name))

    def scores(self, X: Array) -> Array:
        g = self.inner.between(self.inner.scores(X), *self.labels)
        return self.scores_at(self.slope * g + self.offset)

    def probabilities(self, scores: Array) -> Array:
        return np.exp(scores - np.logaddexp.reduce(scores, axis=0))

    def space(self, *classes: int) -> FeatureSpace | None:
        space = self.inner.space(*classes)
        return space and replace(
            space, f=lambda X: self.scores(X)[1], norm=abs(self.slope) * space.norm
        )

    def expansion(self, *classes: int) -> Expansion | None:
        own = self.inner.expansion(*classes)
        return own and replace(own, c=self.slope * own.c, bias=self.slope * own.bias - self.offset)

    def facts(self) -> tuple[Fact, ...]:
        return tuple(fact for fact in self.inner.facts() if fact.key == "n_support")
