"""The model fitted to many resamples, and its test error split into bias and variance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number, setting, setting_like
from kvis.core.steps import Steps
from kvis.studies.base import Finding, Study, StudyInput
from kvis.studies.grid import PictureGrid, thaw_grid
from kvis.studies.parallel import Workers, spread
from kvis.studies.samples import Pool, Sample, compared, decider, fitting, models_text, predicting
from kvis.studies.tuning import Tuning

PARTS = "bias² + noise", "variance"


def decomposed(predicted: Array, y: Array, *, has_classes: bool) -> tuple[float, float]:
    """PARTS, from each resample's predictions, (resamples, points). They add up to the mean error.

    For values, with the mean prediction f̄, they are the means of (f̄ − y)² and of (f − f̄)². For
    classes, with the share p of resamples that predict each class c, they are the means of
    ½ Σ (p − [y = c])² and of ½ (1 − Σ p²) (Kohavi and Wolpert, 1996).
    """
    if not has_classes:
        predicted = predicted.astype(float)
        return np.square(predicted.mean(axis=0) - y).mean(), predicted.var(axis=0).mean()
    labels = np.union1d(predicted, y)
    shares = np.array([(predicted == label).mean(axis=0) for label in labels])
    bias = np.square(shares - (y == labels[:, None])).sum(axis=0).mean() / 2
    return bias, (shares * (1 - shares)).sum(axis=0).mean() / 2


@dataclass(frozen=True)
class BiasVariance(Study):
    """`parts` has PARTS for the model and any pinned one. The grid's arrays go by resample too."""

    name = "bias-variance"
    title = "Bias and variance"

    resamples: int = setting(
        20,
        Number(2, 50, slider=(2, 50), whole=True),
        "Resamples",
        "How many times the model is fitted, each time to another sample of the same size.",
    )
    sample: int = setting_like(Tuning, "sample", 1000)
    n_jobs: int | str = setting_like(Workers, "n_jobs", "auto")

    def fingerprint(self, study_input: StudyInput) -> str:
        parts = Pool.of(study_input, self.sample).parts(study_input)
        return self._digest(*parts, models_text(study_input), study_input.grid.corners)

    def trainings(self, study_input: StudyInput, rows: Array) -> Iterator[Sample]:
        """Fresh points, or else drawn from the rows with replacement, within each class."""
        data, random = study_input.data, np.random.default_rng(study_input.seed)
        by_class = [rows[data.y[rows] == label] for label in np.unique(data.y[rows])]
        for number in range(self.resamples):
            if study_input.recipe:
                yield Sample.fresh(study_input.recipe, len(rows), 2 + number)
            else:
                yield Sample.of(data, np.hstack([random.choice(own, len(own)) for own in by_class]))

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        pool, models = Pool.of(study_input, self.sample), len(compared(study_input))
        pool.check(study_input)
        has_classes = study_input.data.task == "classify"
        arrays = study_input.grid.blank(models, self.resamples, has_classes=has_classes)
        arrays["parts"] = np.full((models, len(PARTS)), np.nan)
        note = (
            f"{self.resamples} {'fresh' if study_input.recipe else 'bootstrap'} samples of "
            f"{len(pool.rows):,} points, tested on {pool.tested_on}; "
            + ("the error rate, split after Kohavi and Wolpert" if has_classes else "squared error")
        )
        yield from self._findings(study_input, arrays, note, self._fill(arrays, study_input, pool))

    def _fill(self, arrays: dict[str, Array], study_input: StudyInput, pool: Pool) -> Steps[None]:
        models, has_classes = compared(study_input), "winners" in arrays
        predictions: list[dict[int, Array]] = [{} for _ in models]
        calls = (
            partial(
                _measuring, model.only(slice(0)), study_input.grid, training, pool.test, n, which
            )
            for n, training in enumerate(self.trainings(study_input, pool.rows))
            for which, model in enumerate(models)
        )

        def keep(call: int, result: tuple[Array, dict[str, Array]]) -> None:
            number, which = divmod(call, len(models))
            predictions[which][number], drawn = result
            for name in drawn.keys() - {"extent"}:
                arrays[name][which, number] = drawn[name]
            if len(own := predictions[which]) > 1:  # one fit has no variance to speak of
                so_far = np.array([own[n] for n in sorted(own)])
                arrays["parts"][which] = decomposed(so_far, pool.test.y, has_classes=has_classes)

        yield from spread(calls, self.n_jobs, keep)

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        parts = stored.take("parts", float, None, len(PARTS), gaps=True)
        require(len(parts) in (1, 2) and not ((parts < 0) | (parts > 1e300)).any(), "parts")
        return thaw_grid(stored, len(parts), self.resamples) | {"parts": parts}


def _measuring(
    model: StudyInput, grid: PictureGrid, training: Sample, test: Sample, number: int, which: int
) -> Steps[tuple[Array, dict[str, Array]]]:
    """One resample's predictions for the test points, and its arrays of the grid."""
    drawn = grid.blank(has_classes=model.data.task == "classify")
    try:
        fitted = yield from fitting(model, training, number)
        predicted = yield from predicting(fitted, test)
        yield from grid.recording(decider(fitted), drawn)
    except KvisError as error:
        whose = "The pinned model" if which else "The model"
        raise KvisError(f"{whose} failed on resample {number + 1}. {error}") from None
    return predicted, drawn
