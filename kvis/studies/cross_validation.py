"""Folds that are the same for every model, and what a model says of the rows that it left out."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.steps import Steps, within
from kvis.data.dataset import Dataset
from kvis.data.images.imageset import ImageSet
from kvis.models.contracts import Model
from kvis.models.settings import ModelSettings
from kvis.studies.base import StudyInput
from kvis.studies.parallel import spread

if TYPE_CHECKING:
    from kvis.studies.estimators import SettingsEstimator

_READING = 0.9  # of the time, if a pretrained network has to read the images first


def folds_of(data: Dataset, rows: Array, count: int) -> Array:
    """Each row's fold, by scikit-learn's `StratifiedKFold` or `KFold`, shuffled with the seed 0.

    Few rows make fewer folds. The rows of classes with fewer rows than folds are dealt out in turn.
    """
    from sklearn.model_selection import KFold, StratifiedKFold

    y, folds = data.y[rows], np.empty(len(rows), int)
    if data.task == "classify":
        sizes = np.bincount(y)
        if (sizes >= 2).sum() < 2:
            raise KvisError(f"Cross-validation needs two classes with two {data.kind} each.")
        count, kind = min(count, int(sizes.max())), StratifiedKFold
        common, rare = np.flatnonzero(sizes[y] >= count), np.flatnonzero(sizes[y] < count)
        folds[rare[np.argsort(y[rare], kind="stable")]] = np.arange(len(rare)) % count
    elif len(rows) < 4:
        raise KvisError(f"Cross-validation needs four {data.kind}.")
    else:
        count, kind, common = min(count, len(rows) // 2), KFold, np.arange(len(rows))
    splits = kind(count, shuffle=True, random_state=0).split(common, y[common])
    for fold, (_, test) in enumerate(splits):
        folds[common[test]] = fold
    return folds


def splits_of(folds: Array) -> list[tuple[Array, Array]]:
    """The training and test places of each fold, as scikit-learn's `cv` takes them."""
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]


def estimator_for(
    study_input: StudyInput, rows: Array, threshold: float = 0.0, earlier: Model | None = None
) -> Steps["SettingsEstimator"]:
    """Ready for folds of these rows. A pretrained network reads each image now, and just once.

    It need not read those that the `earlier` model, such as the one on screen, has read.
    """
    from kvis.studies.estimators import SettingsEstimator, inputs_of

    data, estimator = study_input.data, SettingsEstimator.of(study_input, threshold, earlier)
    if not (study_input.model.loads_weights and isinstance(data, ImageSet)):
        return estimator
    few = rows[np.unique(data.y[rows], return_index=True)[1][:2]]
    plain = replace(study_input, model=_without_limits(study_input.model))
    first = SettingsEstimator.of(plain, earlier=earlier)
    yield from first.fitting(inputs_of(data, few), data.y[few])
    model = first.fitted_.model
    for some in blocks(len(rows), 1, model.images_at_once):
        model.read(data.batch(rows[some]))
        yield some.stop / len(rows)
    return SettingsEstimator.of(study_input, threshold, model)


def _without_limits(model: ModelSettings) -> ModelSettings:
    """Its network, with the other settings at defaults that two images can be fitted with."""
    return type(model)().with_value("source", vars(model)["source"])


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """For each row, the answers of the model that was trained without its fold.

    `scores` and `probabilities` have a column for each of the data's classes. A class that the
    fold's model never met has the score NaN and the probability 0. For values both are None.
    """

    folds: Array
    predicted: Array
    scores: Array | None  # as `class_scores`: positive for a class that beats every other
    probabilities: Array | None  # if the model has them


def out_of_fold(
    study_input: StudyInput,
    rows: Array,
    count: int = 5,
    n_jobs: int | str = "auto",
    *,
    threshold: float = 0.0,
    earlier: Model | None = None,
) -> Steps[OutOfFold]:
    """As scikit-learn's `cross_val_predict` over `folds_of`, with all its methods from one fit."""
    from kvis.studies.estimators import inputs_of

    data, folds = study_input.data, folds_of(study_input.data, rows, count)
    start = _READING if study_input.model.loads_weights else 0.0
    estimator = yield from within(estimator_for(study_input, rows, threshold, earlier), 0, start)
    X, y, splits = inputs_of(data, rows), data.targets[rows], splits_of(folds)
    calls = (partial(_answers, estimator, X, y, *split) for split in splits)
    answers = yield from within(spread(calls, n_jobs), start, 1)
    order = np.argsort(np.concatenate([test for _, test in splits]))
    predicted, scores, probabilities = (
        None if any(part is None for part in parts) else np.concatenate(parts)[order]
        for parts in zip(*answers, strict=True)
    )
    assert predicted is not None
    return OutOfFold(folds, predicted, scores, probabilities)


def _answers(
    estimator: "SettingsEstimator", X: Array, y: Array, training: Array, test: Array
) -> Steps[tuple[Array, Array | None, Array | None]]:
    from sklearn.base import clone

    model = clone(estimator)
    yield from model.fitting(X[training], y[training])
    predicted = model.predict(X[test])
    if model.format.task != "classify":
        return predicted, None, None
    scores, chances = np.full((len(test), len(model.format.classes)), np.nan), None
    scores[:, model.classes_] = model.class_scores(X[test])
    if hasattr(model, "predict_proba"):
        chances = np.zeros(scores.shape)
        chances[:, model.classes_] = model.predict_proba(X[test])
    return predicted, scores, chances
