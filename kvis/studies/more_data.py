"""The error of the model, and of the pinned one, against the number of training points."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number, setting
from kvis.core.steps import Steps, within
from kvis.studies.base import Finding, Study, StudyInput, counted
from kvis.studies.samples import (
    Pool,
    Sample,
    check_training,
    compared,
    fitting,
    models_text,
    predicting,
    shuffled,
)
from kvis.tasks import TASKS

_SIZES, _SMALLEST = 8, 10


@dataclass(frozen=True)
class MoreData(Study):
    """`error_rate`, or else `rmse`, has the shape (models, repeats, `sizes`, 2): test, training.

    A fit that fails, as a small sample may make it, leaves NaN.
    """

    name = "more-data"
    title = "Error against data"

    repeats: int = setting(
        5,
        Number(2, 20, slider=(2, 20), whole=True),
        "Repeats",
        "How many samples of each size are fitted. Without test points, these are the folds.",
    )
    sample: int = setting(
        1000,
        Number(20, 5000, slider=(50, 5000), log=True, whole=True),
        "Most points",
        "Where the curve ends. Only a preset that was not edited has more points than are shown.",
    )

    def fingerprint(self, study_input: StudyInput) -> str:
        parts = Pool.of(study_input, self.sample).parts(study_input)
        return self._digest(*parts, models_text(study_input), int((~study_input.held_out).sum()))

    def trials(self, study_input: StudyInput) -> tuple[list[tuple[Sample, Sample]], str]:
        """Each repeat's training and test points, and a caption. A size takes the first few."""
        data, pool, repeats = study_input.data, Pool.of(study_input, self.sample), self.repeats
        random, training = np.random.default_rng(study_input.seed), ~study_input.held_out
        if recipe := study_input.recipe:
            trials = [(Sample.fresh(recipe, self.sample, 2 + n), pool.test) for n in range(repeats)]
            return trials, f"{repeats} fresh samples of each size, tested on {pool.tested_on}"
        pool.check(study_input)
        if study_input.held_out.any():
            orders = (shuffled(data, pool.rows, random) for _ in range(repeats))
            trials = [(Sample.of(data, order), pool.test) for order in orders]
            return trials, f"{repeats} random subsets of each size, tested on {pool.tested_on}"
        rows, trials = study_input.sample(training, self.sample), []
        folds = np.arange(len(rows)) % repeats
        for fold in range(folds.max() + 1):
            check_training(study_input, rows[folds != fold])
            order = shuffled(data, rows[folds != fold], random)
            trials.append((Sample.of(data, order), Sample.of(data, rows[folds == fold])))
        return trials, f"{len(trials)} folds of {counted(rows, training)} points"

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        (trials, note), data = self.trials(study_input), study_input.data
        sizes = _sizes(min(len(training) for training, _ in trials), len(np.unique(data.y)))
        errors = np.full((len(compared(study_input)), len(trials), len(sizes), 2), np.nan)
        arrays = {"sizes": sizes, "error_rate" if data.task == "classify" else "rmse": errors}
        work = _fill(errors, sizes, study_input, trials)
        yield from self._findings(study_input, arrays, note, work)

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        sizes = stored.take("sizes", int, None)
        require(0 < len(sizes) <= _SIZES and (np.diff(sizes, prepend=0) > 0).all(), "sizes")
        name, largest = ("rmse", 1e300) if stored.has("rmse") else ("error_rate", 1)
        errors = stored.take(name, float, None, None, len(sizes), 2, gaps=True)
        is_sized = len(errors) in (1, 2) and 0 < errors.shape[1] <= self.repeats
        require(is_sized and not ((errors < 0) | (errors > largest)).any(), name)
        return {"sizes": sizes, name: errors}


def _sizes(most: int, classes: int) -> Array:
    """In multiples of the classes: of few points, one more in a class can tip a stiff model."""
    fewest = max(classes, min(_SMALLEST, most // 2))
    sizes = classes * np.round(np.geomspace(fewest, most, _SIZES)[:-1] / classes).astype(int)
    return np.unique(np.append(sizes, most).clip(max=most))


def _fill(
    errors: Array, sizes: Array, study_input: StudyInput, trials: list[tuple[Sample, Sample]]
) -> Steps[None]:
    """One repeat after another, so that the whole curve shows early and then grows steadier."""
    models, done, failures = compared(study_input), 0, []
    work = int(sizes.sum()) * len(models) * len(trials)
    for number, (training, test) in enumerate(trials):
        for place, size in enumerate(sizes.tolist()):
            for which, model in enumerate(models):
                measuring = _measuring(model, training.first(size), test, number)
                try:
                    share, done = done / work, done + size
                    errors[which, number, place] = yield from within(measuring, share, share)
                except KvisError as error:
                    failures.append(str(error))
    if np.isnan(errors).all():
        raise KvisError(f"No sample could be fitted. {failures[0]}")


def _measuring(
    study_input: StudyInput, training: Sample, test: Sample, number: int
) -> Steps[list[float]]:
    fitted, errors = (yield from fitting(study_input, training, number)), []
    task = TASKS[study_input.data.task]
    for points in (test, training):
        metric = task.score((yield from predicting(fitted, points.X)), points.y, None).metric
        errors.append(1 - metric if task.is_metric_a_share else metric)
    return errors
