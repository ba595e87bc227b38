"""The SVM's cross-validated accuracy over a grid of C and γ."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array, SavedArrays, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number, setting
from kvis.core.steps import Steps, within
from kvis.data.scaling import Scaler
from kvis.kernels.base import KernelOverflow
from kvis.models.contracts import Run
from kvis.models.svm.settings import SvmSettings
from kvis.studies.base import Finding, Split, Study, StudyInput, counted, settings_text, solving

MOST_ITERATIONS = 20_000  # for one pair of classes in one fold
_STRIDES = 4, 2, 1


@dataclass(frozen=True)
class Tuning(Study):
    """`accuracy` and `capped` have a row for each C and a column for each γ.

    A kernel without γ has an empty `gamma` and one column. `capped` is 1 where a fit was cut short
    or overflowed; an overflow leaves the accuracy NaN.
    """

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
        "Larger data is judged by a sample of about this size, which keeps the classes' shares.",
    )

    def split(self, study_input: StudyInput) -> tuple[Array, Array]:
        """The rows of the data that take part, and the fold of each."""
        rows = study_input.sample(~study_input.held_out, self.sample)
        return rows, np.arange(len(rows)) % self.folds

    def fingerprint(self, study_input: StudyInput) -> str:
        data, rows = study_input.data, self.split(study_input)[0]
        model = settings_text(study_input.model, without=("C", "gamma"))
        count = int((~study_input.held_out).sum())
        return self._digest(model, study_input.scale, data.X[rows], data.y[rows], count)

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        data, model = study_input.data, study_input.model
        if not isinstance(model, SvmSettings):
            raise KvisError("The map over C and γ is for the support vector machine. Choose it.")
        rows, folds = self.split(study_input)
        if (np.bincount(data.y[rows]) >= 2).sum() < 2:
            raise KvisError("Cross-validation needs two classes with two training points each.")
        study_input.check_size(rows)

        gammas = np.zeros(0)
        if "gamma" in model.kernel.declarations():
            X = Scaler.fit(study_input.scale, data.X[rows])(data.X[rows])
            # Centre the grid on gamma=scale, 1/(features × variance), in half decades.
            middle = min(19, round(-2 * np.log10(X.shape[1] * (X.var() or 1))))  # so that γ ≤ 1e12
            gammas = _round_numbers(middle - 5, middle + 5)
        Cs = _round_numbers(-4, 8)
        accuracy, capped = np.full((2, len(Cs), max(1, len(gammas))), np.nan)
        arrays = {"C": Cs, "gamma": gammas, "accuracy": accuracy, "capped": capped}

        points = counted(rows, ~study_input.held_out)
        cap = model.max_iter if 0 <= model.max_iter < MOST_ITERATIONS else MOST_ITERATIONS
        note = f"{folds.max() + 1} folds of {points} training points, "
        note += f"at most {cap:,} iterations a fit"
        work = _fill(arrays, study_input, rows, folds, replace(model, max_iter=cap))
        yield from self._findings(study_input, arrays, note, work)

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        axes = {name: stored.take(name, float, None) for name in ("C", "gamma")}
        for name, values in axes.items():
            require((np.diff(values, prepend=0) > 0).all() and (values <= 1e12).all(), name)
        shape = len(axes["C"]), max(1, len(axes["gamma"]))
        maps = {key: stored.take(key, float, *shape, gaps=True) for key in ("accuracy", "capped")}
        for name, values in maps.items():
            require(values.size and not ((values < 0) | (values > 1)).any(), name)
        return axes | maps


def _round_numbers(first: int, last: int) -> Array:
    """For i from `first` to `last`, about 10^(i/2): 1, 3, 10, 30, … for i = 0, 1, 2, 3, …."""
    return np.array([float(f"{1 + 2 * (i % 2)}e{i // 2}") for i in range(first, last + 1)])


def _fill(
    arrays: dict[str, Array], study_input: StudyInput, rows: Array, folds: Array, model: SvmSettings
) -> Steps[None]:
    """Coarse to fine: every fourth cell, every second, then all. One fold is held at a time."""
    accuracy, capped, count = arrays["accuracy"], arrays["capped"], folds.max() + 1
    columns, done = accuracy.shape[1], 0
    for stride in _STRIDES:
        for column in range(columns // 2 % stride, columns, stride):
            if len(arrays["gamma"]):
                model = model.with_value("gamma", arrays["gamma"][column])
            cells = stride * np.flatnonzero(np.isnan(capped[::stride, column]))
            results = []
            for fold in range(count):
                split = Split.of(study_input, rows[folds != fold], rows[folds == fold])
                shares = np.array([done, done + len(cells)]) / (count * accuracy.size)
                path = _path(split, model, arrays["C"][cells])
                results.append((yield from within(path, *shares.tolist())))
                done += len(cells)
            accuracy[cells, column] = np.mean(results, axis=0)[:, 0]
            capped[cells, column] = np.max(results, axis=0)[:, 1]


def _path(split: Split, model: SvmSettings, Cs: Array) -> Steps[Array]:
    """(len(Cs), 2): the accuracy, and 1 if the fit was cut short. Each fit starts warm."""
    results = np.tile([np.nan, 1], (len(Cs), 1))
    run: Run | None = None
    for result, C in zip(results, Cs, strict=True):
        try:
            if not (run and run.carry_on(split.problem, replace(model, C=C))):
                run = replace(model, C=C).start(split.problem, "cpu")
            yield from solving(run)
            result[:] = (yield from split.accuracy(run.freeze())), not run.converged
        except KernelOverflow:
            break
    return results
