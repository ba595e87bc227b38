"""How a model does on each class: scikit-learn's metrics, imported when they are first used."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels import ExplicitMap, Linear, Polynomial
from kvis.models.contracts import Classifier

CLASS_SCORES = ("precision", "recall", "F1")
_ROUNDING = 1e-12  # of a typical score
_POLISHED, _UNPOLISHED = 1e-8, 2e-3  # how far a solver leaves f from the optimum's


@dataclass(frozen=True, eq=False)
class Metrics:
    model: Classifier
    scores: Array  # the model's outputs, (outputs, n)
    y: Array  # the true classes, (n,)
    predicted: Array  # at the threshold in force, (n,)
    note: str  # says which points these are, such as "on 60 held-out points"

    @cached_property
    def labels(self) -> Array:
        return np.union1d(self.model.labels, self.y)

    @cached_property
    def confusion(self) -> Array:
        """Counts, with a row for each true class and a column for each predicted one."""
        from sklearn.metrics import confusion_matrix

        return confusion_matrix(self.y, self.predicted, labels=self.labels)

    @property
    def class_scores(self) -> Array:
        """(classes, 3): TP/(TP + FP), TP/(TP + FN) and 2TP/(2TP + FP + FN). 0/0 is NaN."""
        from sklearn.metrics import precision_recall_fscore_support as score

        scores = score(self.y, self.predicted, labels=self.labels, zero_division=np.nan)
        return np.column_stack(scores[:3])

    @cached_property
    def rocs(self) -> dict[int, Array]:
        """For each class against the rest, (thresholds, 2): the false and true positive rates.

        Points are ranked by `lead_of`. With two classes, only the second gets a curve.
        """
        return {label: _roc(ranks, self.y == label) for label, ranks in self._rankings.items()}

    @cached_property
    def precision_recalls(self) -> dict[int, Array]:
        """Likewise the recall and the precision, which is taken for 1 where no point is named."""
        curves = {}
        for label, rates in self.rocs.items():
            false, true = (rates[1:] * np.bincount(self.y == label)).T
            curves[label] = np.column_stack([rates[:, 1], np.r_[1, true / (true + false)]])
        return curves

    @cached_property
    def gaps(self) -> Array:
        """(thresholds, 2), for two classes: the values of f below and above each of `rocs`."""
        (ranks,), f = self._rankings.values(), self.model.between(self.scores, *self.model.labels)
        order = np.argsort(np.nan_to_num(f))
        f, steps = np.nan_to_num(f)[order], np.flatnonzero(np.diff(ranks[order]))
        below, above = np.r_[-np.inf, f[steps], f[-1]], np.r_[f[0], f[steps + 1], np.inf]
        return np.column_stack([below, above])[::-1]

    @cached_property
    def _rankings(self) -> dict[int, Array]:
        labels = self.model.labels.tolist()
        return {
            label: self._ranks(lead_of(self.model, self.scores, label))
            for label in (labels[1:] if len(labels) == 2 else labels)
            if 0 < (self.y == label).sum() < len(self.y)
        }

    def _ranks(self, leads: Array) -> Array:
        """The leads' ranks, with one rank for those that differ only by numerical error.

        A linear or polynomial SVM may ignore some features altogether, as when one yes-or-no
        column decides. Its solver leaves their weights near 0, and they must not break the ties.
        """
        values, places = np.unique(np.nan_to_num(leads), return_inverse=True)
        gaps, typical = np.diff(values, prepend=-np.inf), np.median(np.abs(values))
        expansion = self.model.has_margins and self.model.expansion(*self.model.labels[:2])
        if not (expansion and isinstance(expansion.kernel, Linear | Polynomial | ExplicitMap)):
            return np.cumsum(gaps > _ROUNDING * typical)[places]
        unit = min(1, np.ptp(values) / 2)  # f is ±1 on the margins, unless C is tiny
        starts = gaps > 10 * _UNPOLISHED * unit
        widths = np.maximum.reduceat(values, np.flatnonzero(starts)) - values[starts]
        has_few_levels = widths.max() <= _UNPOLISHED * unit and 2 * len(widths) <= len(values)
        if not has_few_levels:
            starts = gaps > max(_POLISHED * unit, _ROUNDING * typical)
        return np.cumsum(starts)[places]


def lead_of(model: Classifier, scores: Array, label: int, threshold: float = 0.0) -> Array:
    """For each point, the least f(x) of `label` against any other class; positive if it wins."""
    leads = (
        np.sign(label - other) * (model.between(scores, *sorted((label, other))) - threshold)
        for other in model.labels.tolist()
        if other != label
    )
    return np.min(list(leads), axis=0)


def _roc(ranking: Array, positive: Array) -> Array:
    from sklearn.metrics import roc_curve

    rates = roc_curve(positive, ranking, drop_intermediate=False)
    return np.column_stack(rates[:2])


def area_under(curve: Array) -> float:
    from sklearn.metrics import auc

    return float(auc(*curve.T))


def average_precision(curve: Array) -> float:
    """Σ (Rᵢ − Rᵢ₋₁) Pᵢ over a curve's recalls and precisions, as in sklearn.metrics."""
    return float(np.diff(curve[:, 0]) @ curve[1:, 1])
