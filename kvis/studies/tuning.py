"""A kernel machine's cross-validated accuracy or RMSE, over a grid of C or λ, and γ."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number, setting, setting_like
from kvis.core.steps import Steps
from kvis.data.dataset import TaskName
from kvis.kernels.base import KernelOverflow
from kvis.models.contracts import Problem
from kvis.models.fitted import Fitted
from kvis.models.settings import ModelSettings, Run
from kvis.models.svm.settings import SvmSettings
from kvis.studies.base import Finding, Split, Study, StudyInput, counted, settings_text, solving
from kvis.studies.parallel import Workers, spread

MOST_ITERATIONS = 20_000  # for one pair of classes in one fold
_STRIDES = 4, 2, 1
SYMBOLS = {"C": "C", "penalty": "λ", "noise": "noise σ²"}  # of the settings that are tuned with γ
_METRICS = {"accuracy": 1.0, "rmse": np.inf}  # and their largest values


@dataclass(frozen=True, eq=False)
class TuningMap:
    """A finding's arrays. `scores` and `capped` have a row for each step and a column for each γ.

    A kernel without γ has no `gammas` and one column. `capped` is 1 where a fit was cut short or
    failed; a failure leaves the score NaN.
    """

    key: str  # of the setting that `steps` are values of
    steps: Array
    gammas: Array
    metric: str
    scores: Array
    capped: Array

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> Self:
        key, metric = (
            next(name for name in names if name in arrays) for names in (SYMBOLS, _METRICS)
        )
        return cls(key, arrays[key], arrays["gamma"], metric, arrays[metric], arrays["capped"])

    @property
    def merits(self) -> Array:
        """The scores, with the sign that makes more better."""
        return self.scores if self.metric == "accuracy" else -self.scores


@dataclass(frozen=True)
class Tuning(Study):
    name = "tuning"
    title = "Choosing C and γ"

    folds: int = setting(
        5,
        Number(2, 20, slider=(2, 10), whole=True),
        "Folds",
        "The training points are cut into this many parts, and each is left out once as a test.",
    )
    sample: int = setting(
        1000,
        Number(50, 5000, slider=(100, 5000), log=True, whole=True),
        "Most points",
        "Larger data is judged by a sample of about this size, which keeps any classes' shares.",
    )
    n_jobs: int | str = setting_like(Workers, "n_jobs", "auto")

    def split(self, study_input: StudyInput) -> tuple[Array, Array]:
        """The rows of the data that take part, and the fold of each."""
        rows = study_input.sample(~study_input.held_out, self.sample)
        return rows, np.arange(len(rows)) % self.folds

    def fingerprint(self, study_input: StudyInput) -> str:
        data, rows = study_input.data, self.split(study_input)[0]
        tuned = [study_input.model.key_for(name) for name in (*SYMBOLS, "gamma")]
        model = settings_text(study_input.model, without=tuned)
        count = int((~study_input.held_out).sum())
        return self._digest(model, study_input.scale, data.X[rows], data.targets[rows], count)

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        data, model, key = study_input.data, study_input.model, _tuned_key(study_input)
        rows, folds = self.split(study_input)
        if data.task == "regress" and len(rows) < 4:
            raise KvisError("Cross-validation needs four training points.")
        if data.task == "classify" and (np.bincount(data.y[rows]) >= 2).sum() < 2:
            raise KvisError("Cross-validation needs two classes with two training points each.")
        study_input.check_size(rows)

        problem, gammas = Split.of(study_input, rows, rows[:0], model).problem, np.zeros(0)
        if model.key_for("gamma") in _used_keys(model, data.task):
            # Centre the grid on gamma=scale, 1/(features × variance), in half decades.
            X = _received(study_input, rows) if model.is_foreign else problem.X
            size = X.shape[1] * (X.var() or 1)
            middle = min(19, round(-2 * np.log10(size)))  # so that γ ≤ 1e12
            gammas = _round_numbers(middle - 5, middle + 5)
        steps, metric = (
            _steps(key, model, problem),
            "rmse" if data.task == "regress" else "accuracy",
        )
        scores, capped = np.full((2, len(steps), max(1, len(gammas))), np.nan)
        arrays = {key: steps, "gamma": gammas, metric: scores, "capped": capped}

        note = f"{folds.max() + 1} folds of {counted(rows, ~study_input.held_out)} training points"
        if isinstance(model, SvmSettings):
            cap = model.max_iter if 0 <= model.max_iter < MOST_ITERATIONS else MOST_ITERATIONS
            note += f", at most {cap:,} iterations a fit"
            model = replace(model, max_iter=cap, probability="off")  # no score needs them
        elif getattr(model, limit := model.key_for("C").removesuffix("C") + "max_iter", 0) == -1:
            note += f", at most {MOST_ITERATIONS:,} iterations a fit"  # of the user's SVM
            model = model.with_value(limit, MOST_ITERATIONS)
        work = _fill(TuningMap.of(arrays), study_input.only(rows), folds, model, self.n_jobs)
        yield from self._findings(study_input, arrays, note, work)

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        key = next(filter(stored.has, SYMBOLS), "C")
        metric = next(filter(stored.has, _METRICS), "accuracy")
        axes = {name: stored.take(name, float, None) for name in (key, "gamma")}
        for name, values in axes.items():
            largest = 1e30 if name == "noise" else 1e12
            require((np.diff(values, prepend=0) > 0).all() and (values <= largest).all(), name)
        shape = len(axes[key]), max(1, len(axes["gamma"]))
        maps = {name: stored.take(name, float, *shape, gaps=True) for name in (metric, "capped")}
        for name, values in maps.items():
            require(
                values.size and not ((values < 0) | (values > _METRICS.get(name, 1))).any(), name
            )
        return axes | maps


def _tuned_key(study_input: StudyInput) -> str:
    """The setting that trades a close fit against a smooth one."""
    model, task = study_input.model, study_input.data.task
    if model.is_foreign:
        if model.key_for("C") not in model.declarations():
            raise KvisError(f"This map is over C and γ, and your {model.title} has no C to set.")
        return "C"
    if model.name not in ("svm", "ridge", "gp", "logistic"):
        others = ", kernel ridge or the Gaussian process" if task == "regress" else " and its kin"
        raise KvisError(f"Tuning is for the support vector machine{others}. Choose it.")
    key = next(key for key in SYMBOLS if key in model.declarations())
    if key in model.unused(task):
        raise KvisError("With ν, the machine has no C to tune. Set ν to off.")
    return key


def _used_keys(model: ModelSettings, task: TaskName) -> set[str]:
    return {key for key, _, _ in model.entries()} - set(model.unused(task))


def _received(study_input: StudyInput, rows: Array) -> Array:
    """These rows as the last step of the user's pipeline gets them, which only a fit can tell."""
    from kvis.studies.estimators import SettingsEstimator, inputs_of

    X, y = inputs_of(study_input.data, rows), study_input.data.targets[rows]
    return np.nan_to_num(SettingsEstimator.of(study_input).fit(X, y).fitted_.scaler(X))


def _steps(key: str, model: ModelSettings, problem: Problem) -> Array:
    """An SVR's C is in the values' unit, and a Gaussian process's noise in its amplitude's."""
    if key == "penalty":
        return _round_numbers(-8, 4)
    if key == "noise":
        middle = np.clip(round(2 * np.log10(vars(model.resolved(problem))["amplitude"])), -52, 56)
        return _round_numbers(middle - 8, middle + 4)
    if problem.task == "classify":
        return _round_numbers(-4, 8)
    middle = np.clip(round(2 * np.log10(problem.y.std() or 1)), -20, 18)
    return _round_numbers(middle - 4, middle + 6)


def _round_numbers(first: int, last: int) -> Array:
    """For i from `first` to `last`, about 10^(i/2): 1, 3, 10, 30, … for i = 0, 1, 2, 3, …."""
    return np.array([float(f"{1 + 2 * (i % 2)}e{i // 2}") for i in range(first, last + 1)])


def _fill(
    found: TuningMap, sample: StudyInput, folds: Array, model: ModelSettings, n_jobs: int | str
) -> Steps[None]:
    """Coarse to fine: every fourth cell, every second, then all. A call is one fold of a column."""
    count, (steps, columns) = folds.max() + 1, found.scores.shape
    is_planned, parts, calls = np.zeros((steps, columns), bool), [], []
    for stride in _STRIDES:
        for column in range(columns // 2 % stride, columns, stride):
            if len(found.gammas):
                model = model.with_value(model.key_for("gamma"), found.gammas[column])
            cells = stride * np.flatnonzero(~is_planned[::stride, column])
            is_planned[cells, column] = True
            key = model.key_for(found.key)
            models = [model.with_value(key, step) for step in found.steps[cells].tolist()]
            parts.append((cells, column))
            calls += [partial(_path, sample, folds == fold, models) for fold in range(count)]
    results: dict[int, Array] = {}

    def keep(place: int, result: Array) -> None:
        results[place], part = result, place // count
        own = [results[n] for n in range(part * count, (part + 1) * count) if n in results]
        if len(own) == count:
            found.scores[parts[part]] = np.mean(own, axis=0)[:, 0]
            found.capped[parts[part]] = np.max(own, axis=0)[:, 1]

    yield from spread(calls, n_jobs, keep)


def _path(sample: StudyInput, is_test: Array, models: list[ModelSettings]) -> Steps[Array]:
    """(len(models), 2): the score, and 1 if the fit was cut short. Fits start warm if they can."""
    split = Split.of(sample, np.flatnonzero(~is_test), np.flatnonzero(is_test), sample.model)
    results = np.tile([np.nan, 1], (len(models), 1))
    run: Run | None = None
    for result, model in zip(results, models, strict=True):
        try:
            if not (run and run.carry_on(split.problem, model)):
                run = model.start(split.problem, "cpu")
            yield from solving(run)
            result[:] = (
                (yield from split.metric(Fitted.of(run, split.scaler))),
                run.converged is False,
            )
        except KernelOverflow:
            break
    return results
