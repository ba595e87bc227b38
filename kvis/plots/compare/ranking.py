"""The models that have been tried, in the order of a measure, and what can be said of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.data.dataset import Dataset
from kvis.data.scaling import SCALINGS
from kvis.kernels import Linear
from kvis.plots.description import changed_keys, setting_phrase, short_title
from kvis.plots.text import figure
from kvis.studies.base import StudyInput
from kvis.studies.compare import Compare
from kvis.studies.trials import MEASURES, Measure, Trial

_RARE = 0.5  # of an even share
_LINEAR = {"svm": "Linear SVM", "logistic": "Logistic regression", "ridge": "Linear ridge"}


def has_rare_class(data: Dataset, held_out: Array) -> bool:
    sizes = np.bincount(data.y[~held_out], minlength=1)
    sizes = sizes[sizes > 0]
    return data.task == "classify" and len(sizes) > 1 and bool(sizes.min() < _RARE * sizes.mean())


def measures_for(data: Dataset, held_out: Array) -> list[str]:
    """The keys of those that suit it, with the automatic choice first."""
    keys = [key for key, measure in MEASURES.items() if measure.task == data.task]
    if np.count_nonzero(np.bincount(data.y[~held_out])) != 2:
        keys = [key for key in keys if key != "roc_auc"]
    first = "balanced_accuracy" if has_rare_class(data, held_out) else keys[0]
    return list(dict.fromkeys([first, *keys]))


def words_of(trial: Trial, task: str, among: Iterable[Trial] = ()) -> tuple[str, list[str]]:
    """Its title, and phrases for its settings: the common ones, and any that were changed.

    The user's own model has no usual settings, so it states those that tell it from its namesakes.
    """
    if (model := trial.model) is None:
        return trial.words[0], [trial.words[1]] * bool(trial.words[1])
    changed = changed_keys(model)
    others = (one.model for one in among if one.model and model.is_foreign)
    for namesake in (other for other in others if other.title == model.title):
        theirs = {key: value for key, _, value in namesake.entries()}
        changed |= {key for key, _, value in model.entries() if theirs.get(key, value) != value}
    is_linear = isinstance(getattr(model, "kernel", None), Linear) and model.name in _LINEAR
    unused = *model.unused(task), *["kernel"] * is_linear  # type: ignore[arg-type]
    phrases = [
        setting_phrase(key, declaration, value)
        for key, declaration, value in model.entries()
        if key not in unused and value != "auto"
        if not (declaration.rare or model.is_foreign) or key in changed
    ]
    phrases += [f"threshold = {figure(trial.threshold, 3)}"] * bool(trial.threshold)
    phrases += [f"seed = {trial.seed}"] * bool(trial.seed)
    phrases += ["may have seen these rows"] * trial.is_given
    if model.is_foreign:
        return f"Your {model.title}", phrases or ["as you brought it"]
    phrases += [f"scaling: {SCALINGS.titles[trial.scale].lower()}"] * trial.is_scaled
    return _LINEAR[model.name] if is_linear else short_title(model), phrases


@dataclass(frozen=True, eq=False)
class Standing:
    """One row of the table."""

    trial: Trial
    title: str
    settings: str  # all of them
    telling: str  # with those first that tell it from its kin
    values: Array  # of the measure, on the folds so far
    status: str  # why it cannot be ranked; empty if it can
    is_shown: bool  # whether it is the model on show
    gap: float | None = None  # by which its mean is worse than the best one
    is_tied: bool = False  # whether that is within the best model's spread

    @property
    def mean(self) -> float:
        return float(self.values.mean())

    @property
    def spread(self) -> float:
        """The standard deviation over the folds, as `cross_val_score(...).std()` gives it."""
        return float(self.values.std())

    @property
    def seconds(self) -> float | None:
        """The median of its fits, as the first may also load a library."""
        done = self.trial.scores.seconds if self.trial.scores else np.zeros(0)
        is_fitted = np.isfinite(done).any() and not self.trial.is_given
        return float(np.nanmedian(done)) if is_fitted else None


OUTDATED, UNSCORED, FAILED = "data has changed", "not scored yet", "failed"
GIVEN = "not ranked"


@dataclass(frozen=True, eq=False)
class Ranking:
    key: str  # of the measure
    models: tuple[Standing, ...]  # the best first, and last those that cannot be ranked
    baseline: Standing

    @classmethod
    def of(cls, study: Compare, given: StudyInput) -> Self:
        keys, task = measures_for(given.data, given.held_out), given.data.task
        key = study.measure if study.measure in keys else keys[0]
        basis, shown, sign = study.basis(given), Trial.of(given).key, MEASURES[key].best
        words = [words_of(trial, task, study.trials) for trial in study.trials]
        rows = []
        for trial, (title, phrases) in zip(study.trials, words, strict=True):
            values = trial.scores.of(key) if trial.scores else np.zeros(0)
            status = _status(trial, basis, len(values))
            values = values[:0] if trial.scores and trial.scores.failure else values
            said = ", ".join(phrases), _telling(title, phrases, words)
            rows.append(Standing(trial, title, *said, values, status, trial.key == shown))
        ignoring = "the commonest class" if task == "classify" else "the mean"
        baseline = replace(rows[0], settings=f"always predicts {ignoring}", telling=ignoring)

        def place(row: Standing) -> tuple[int, float]:
            if row.status in ("", OUTDATED) and len(row.values):
                return bool(row.status), -sign * row.mean
            return 2, row.status == FAILED

        models = sorted(rows[1:], key=place)
        if models and not (best := models[0]).status:

            def against_best(row: Standing) -> Standing:
                if row.status:
                    return row
                gap = sign * (best.mean - row.mean)
                return replace(row, gap=gap, is_tied=gap <= best.spread + 1e-12 * abs(best.mean))

            models, baseline = list(map(against_best, models)), against_best(baseline)
        return cls(key, tuple(models), baseline)

    @property
    def measure(self) -> Measure:
        return MEASURES[self.key]

    @property
    def best(self) -> Standing | None:
        return self.models[0] if self.models and not self.models[0].status else None

    @property
    def verdict(self) -> str:
        ranked = [row for row in self.models if not row.status]
        tied = sum(row.is_tied for row in ranked)
        if not ranked:
            is_outdated = any(row.status == OUTDATED for row in self.models)
            if any(row.status == GIVEN for row in self.models) and not is_outdated:
                return "Your module is scored as it came, which is no cross-validation."
            return "The data or the folds have changed since these scores." * is_outdated
        if self.baseline.is_tied:
            return "No model beats the baseline by more than the spread."
        if len(ranked) == 1:
            who = "It" if len(self.models) == 1 else ranked[0].title
            return f"{who} beats the baseline by more than the spread." * (not self.baseline.status)
        if tied == 1:
            return "The best model leads by more than its spread."
        which = f"The top {tied}" if tied < len(ranked) else f"All {tied}" if tied > 2 else "Both"
        return f"{which} are within the spread: these folds cannot tell them apart."


def _status(trial: Trial, basis: str, count: int) -> str:
    if not (scores := trial.scores):
        return UNSCORED
    if scores.basis != basis:
        return OUTDATED
    if scores.failure:
        return FAILED
    if left := len(scores.folds_left):
        return f"{len(scores.seconds) - left} of {len(scores.seconds)} folds"
    return GIVEN * trial.is_given if count else "no such score"


def _telling(title: str, phrases: list[str], words: list[tuple[str, list[str]]]) -> str:
    """A scaling that all models share is left out."""
    scalings = {p for _, own in words for p in own if p.startswith("scaling:")}
    kin = [own for other, own in words if other == title]
    kept = (phrase for phrase in phrases if {phrase} != scalings)
    return ", ".join(sorted(kept, key=lambda phrase: all(phrase in own for own in kin)))
