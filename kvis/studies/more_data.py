"""The error of the model, and of the pinned one, against the number of training points."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number, setting, setting_like
from kvis.core.steps import Steps
from kvis.studies.base import Finding, Study, StudyInput, counted
from kvis.studies.parallel import Workers, spread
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
    n_jobs: int | str = setting_like(Workers, "n_jobs", "auto")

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
        work = _fill(errors, sizes, study_input, trials, self.n_jobs)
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
    errors: Array,
    sizes: Array,
    study_input: StudyInput,
    trials: list[tuple[Sample, Sample]],
    n_jobs: int | str,
) -> Steps[None]:
    """One repeat after another, so that the whole curve shows early and then grows steadier."""
    models = [model.only(slice(0)) for model in compared(study_input)]
    fits = list(product(range(len(trials)), range(len(sizes)), range(len(models))))
    calls = (
        partial(_measuring, models[which], trials[n][0].first(sizes[place]), trials[n][1], n)
        for n, place, which in fits
    )

    def keep(call: int, result: list[float] | str) -> None:
        number, place, which = fits[call]
        errors[which, number, place] = np.nan if isinstance(result, str) else result

    results = yield from spread(calls, n_jobs, keep)
    if np.isnan(errors).all():
        raise KvisError(f"No sample could be fitted. {results[0]}")


def _measuring(
    study_input: StudyInput, training: Sample, test: Sample, number: int
) -> Steps[list[float] | str]:
    """The errors on the test points and on the training points, or else why there are none."""
    task, errors = TASKS[study_input.data.task], []
    try:
        fitted = yield from fitting(study_input, training, number)
        for points in (test, training):
            metric = task.score((yield from predicting(fitted, points)), points.y, None).metric
            errors.append(1 - metric if task.is_metric_a_share else metric)
    except KvisError as error:
        return str(error)
    return errors
