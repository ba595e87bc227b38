"""The points that the studies of generalisation train on and test on, and their fits.

A preset that was not edited has as many fresh points as are wanted. Any other data has only its
own, so its resamples overlap.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.steps import Steps
from kvis.data.dataset import Dataset
from kvis.data.presets import SEEDS, Recipe
from kvis.models.contracts import Problem
from kvis.models.fitted import Fitted
from kvis.studies.base import StudyInput, counted, settings_text, solving
from kvis.studies.grid import Decide

TEST_POINTS = 1000
FEWEST_POINTS = 4


@dataclass(frozen=True, eq=False)
class Sample:
    X: Array  # in the data's own units
    y: Array  # classes or values
    blanks: Array  # where X is filled in

    @classmethod
    def of(cls, data: Dataset, rows: Array | slice = slice(None)) -> Self:
        return cls(data.X[rows], data.targets[rows], data.blanks[rows])

    @classmethod
    def fresh(cls, recipe: Recipe, count: int, number: int) -> Self:
        """The preset with the seed that comes `number` after its own. Classes take turns."""
        return cls.of(replace(recipe, count=count, seed=seed_after(recipe.seed, number)).generate())

    def first(self, count: int) -> Self:
        return type(self)(self.X[:count], self.y[:count], self.blanks[:count])

    def __len__(self) -> int:
        return len(self.y)


def seed_after(seed: int, number: int) -> int:
    return (seed + number) % (int(SEEDS.high) + 1)


@dataclass(frozen=True, eq=False)
class Pool:
    """The rows that a study may train on, and the points that it tests on."""

    rows: Array
    test: Sample
    tested_on: str  # for a caption

    @classmethod
    def of(cls, study_input: StudyInput, most: int) -> Self:
        """Tests on fresh points, or else the held-out ones, or else every fourth."""
        data, held_out = study_input.data, study_input.held_out
        rows = study_input.sample(~held_out, most)
        if study_input.recipe:
            test = Sample.fresh(study_input.recipe, TEST_POINTS, 1)
            return cls(rows, test, f"{TEST_POINTS:,} fresh points of the preset")
        if held_out.any():
            kept = study_input.sample(held_out, TEST_POINTS)
            return cls(rows, Sample.of(data, kept), f"{counted(kept, held_out)} held-out points")
        kept = rows[3::4]
        words = f"{len(kept):,} points that were set aside"
        return cls(np.delete(rows, np.s_[3::4]), Sample.of(data, kept), words)

    def parts(self, study_input: StudyInput) -> tuple[Array | str, ...]:
        """For a fingerprint."""
        data, test = study_input.data, self.test
        points = data.X[self.rows], data.targets[self.rows], test.X, test.y
        return *points, self.tested_on, repr(study_input.recipe), data.task

    def check(self, study_input: StudyInput) -> None:
        check_training(study_input, self.rows)
        study_input.check_size(max(self.rows, self.test.y, key=len))


def check_training(study_input: StudyInput, rows: Array) -> None:
    is_classes = study_input.data.task == "classify"
    if len(rows) < FEWEST_POINTS or (is_classes and len(np.unique(study_input.data.y[rows])) < 2):
        raise KvisError(
            f"This study needs four training points{' of two classes' * is_classes}, "
            "besides those that it tests on. Add some points."
        )


def shuffled(data: Dataset, rows: Array, random: np.random.Generator) -> Array:
    """Any first few of the result hold the classes in their shares, with one of each to begin."""
    rows = random.permutation(rows)
    along = np.empty(len(rows))
    for label in np.unique(data.y[rows]):
        own = data.y[rows] == label
        along[own] = np.arange(own.sum()) / own.sum()
    return rows[np.argsort(along, kind="stable")]


def compared(study_input: StudyInput) -> list[StudyInput]:
    """The model, and then the pinned one if it takes this data."""
    pinned = study_input.pinned
    if not pinned or not pinned.model.takes_data(study_input.data):
        return [study_input]
    return [study_input, replace(pinned, data=study_input.data)]


def models_text(study_input: StudyInput) -> str:
    """For a fingerprint."""
    return repr([(settings_text(one.model), one.scale, one.seed) for one in compared(study_input)])


def fitting(study_input: StudyInput, training: Sample, number: int) -> Steps[Fitted]:
    """Each `number` has its own seed, so a network's first weights differ between resamples."""
    data, model = study_input.data, study_input.model
    scaler = model.scaler(study_input.scale, training.X)
    X = np.where(training.blanks, np.nan, training.X) if model.takes_blanks else training.X
    rows = scaler(X), training.y, np.arange(len(training))
    problem = Problem(*rows, data.classes, seed_after(study_input.seed, number), task=data.task)
    run = model.start(problem, "cpu")
    yield from solving(run)
    return Fitted.of(run, scaler)


def predicting(fitted: Fitted, sample: Sample) -> Steps[Array]:
    X, predicted = fitted.with_blanks(sample.X, sample.blanks), []
    for rows in blocks(len(X), 1, cells=512):
        predicted.append(fitted.predict(X[rows]))
        yield None
    return np.concatenate(predicted)


def decider(fitted: Fitted) -> Decide:
    return partial(_decide, fitted.with_gaps())


def _decide(fitted: Fitted, X: Array) -> tuple[Array, Array]:
    scores = fitted.scores(X)
    return fitted.decide(scores) if fitted.model.task == "classify" else (0 * X[:, 0], scores[0])
