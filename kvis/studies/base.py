"""A study fits many models. Its result, a `Finding`, can be shown and saved while incomplete."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from hashlib import sha256
from time import perf_counter
from typing import ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.data.dataset import Dataset
from kvis.data.images.imageset import ChosenImage
from kvis.data.presets import Recipe
from kvis.data.scaling import Scaler
from kvis.models.contracts import Model, Problem
from kvis.models.fitted import Fitted, training_word
from kvis.models.settings import ModelSettings, Run
from kvis.studies.grid import PictureGrid
from kvis.tasks import TASKS

_PACE = 0.05  # seconds between two findings
MOST_CELLS = 4_000_000  # points times features
_SLICE = 0.02  # seconds of training between two chances to cancel
# Settings that format 1 lacks. At their defaults they are left out of a fingerprint, so that the
# findings in its files are still up to date.
_LATER = "epsilon", "nu", "probability", "solver", "components", "centres", "passes"
_HASHED_VALUES = 20_000  # of each array of a model, evenly spread over it
_model_hashes: WeakKeyDictionary[Model, str] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class StudyInput:
    """The data, unscaled, and the settings that a study starts from."""

    data: Dataset
    held_out: Array
    scale: str
    seed: int
    model: ModelSettings
    recipe: Recipe | None = None  # if the points are just this preset's, so that more can be made
    pinned: "StudyInput | None" = None
    grid: PictureGrid = field(default_factory=PictureGrid)
    fitted: Fitted | None = None  # the model on screen, at its threshold; see `Study.needs_fitted`
    column: int | None = None  # the one that the user has chosen, by its first feature
    image: ChosenImage | None = None  # the one that the user looks into
    threshold: float = 0.0

    @property
    def training_word(self) -> str:
        return training_word(self.fitted)

    @property
    def fitted_text(self) -> str:
        """Tells `fitted` from other models, for a fingerprint. It ignores the threshold."""
        if not self.fitted:
            return ""
        model, scaler = self.fitted.model, self.fitted.scaler
        if self.model.is_foreign:  # it has no arrays, and is never saved
            _model_hashes.setdefault(model, os.urandom(16).hex())
        elif model not in _model_hashes:
            # A pretrained model saves the features that it has "seen/", which change as it is used.
            named = sorted(model.arrays().items())
            arrays = (np.asarray(array) for name, array in named if not name.startswith("seen/"))
            numbers = (array for array in arrays if array.dtype.kind in "biuf")
            some = (array.flat[:: 1 + array.size // _HASHED_VALUES] for array in numbers)
            _model_hashes[model] = _hashed(*some)
        own = settings_text(self.model), _model_hashes[model]
        return _hashed(*own, scaler.centre, scaler.spread)

    def sample(self, among: Array, most: int) -> Array:
        """A random sample of about `most` marked rows, by class, with 2 or more of each."""
        random, y = np.random.default_rng(self.seed), self.data.y
        groups = (random.permutation(np.flatnonzero(among & (y == c))) for c in np.unique(y[among]))
        kept = [rows[: max(2, round(len(rows) * most / among.sum()))] for rows in groups]
        return np.concatenate([np.zeros(0, dtype=int), *kept])

    def only(self, rows: Array | slice) -> "StudyInput":
        """Just these rows and the settings, so that little goes to another process."""
        data, held_out = self.data.take(rows), self.held_out[rows]
        return StudyInput(data, held_out, self.scale, self.seed, self.model)

    def check_size(self, rows: Array) -> None:
        if len(rows) * (features := self.data.X.shape[1]) > MOST_CELLS:
            raise KvisError(
                f"A study takes at most {MOST_CELLS:,} values, and {len(rows):,} points of "
                f"{features:,} features are more. Use a smaller sample, or fewer columns."
            )


@dataclass(frozen=True, eq=False)
class Finding:
    study: "Study"
    fingerprint: str  # a hash of the study's input, to tell when it is out of date
    arrays: Mapping[str, Array]  # NaN where not measured yet; never changed once yielded
    share: float  # the fraction of the work that is done
    note: str = ""  # how it was measured, for a caption


@dataclass(frozen=True)
class Study(Settings, ABC):
    # Whether it explains the model on screen instead of fitting its own. Its view then waits for
    # training to end, and runs it again for each new model.
    needs_fitted: ClassVar[bool] = False

    @abstractmethod
    def fingerprint(self, study_input: StudyInput) -> str:
        """A quick hash of all that the finding depends on; the same in every process."""

    @abstractmethod
    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        """Yields at once, then about every 50 ms. Raises KvisError if it does not apply."""

    @abstractmethod
    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        """A saved finding's arrays. Raises if their shapes or values are wrong."""

    def with_workers(self, n_jobs: int | str) -> Self:
        """If it can spread its fits; see parallel.py."""
        return self.with_value("n_jobs", n_jobs) if "n_jobs" in self.declarations() else self

    def _findings(
        self, study_input: StudyInput, arrays: dict[str, Array], note: str, work: Steps[None]
    ) -> Iterator[Finding]:
        """Run `work`, which fills in `arrays`, and yield a copy of them now and then."""
        fingerprint = self.fingerprint(study_input)

        def found(share: float) -> Finding:
            return Finding(self, fingerprint, deepcopy(arrays), share, note)

        yield found(0.0)
        due = perf_counter() + _PACE
        for share in work:
            if perf_counter() > due and share is not None and share < 1:
                yield found(share)
                due = perf_counter() + _PACE
        yield found(1.0)

    def _digest(self, *parts: Array | str | float) -> str:
        """A hash of its own settings and of the parts."""
        return _hashed(settings_text(self), *parts)


def _hashed(*parts: Array | str | float) -> str:
    summed = sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            summed.update(repr(part.shape).encode() + part.astype("<f8").tobytes())
        else:
            summed.update(ascii(part).encode())
    return summed.hexdigest()[:32]


def settings_text(settings: Settings, without: Collection[str] = ()) -> str:
    """The settings as text, for a fingerprint."""
    unset = (key for key in _LATER if getattr(settings, key, 0) == getattr(type(settings), key, 0))
    left_out = {*without, *unset, "n_jobs"}
    entries = (entry for entry in settings.entries() if entry[0] not in left_out)
    return repr([settings.name, *((key, d.kind.show(value)) for key, d, value in entries)])


@dataclass(frozen=True, eq=False)
class Split:
    """A training problem and its test points. The scaler is fitted to the training points only."""

    problem: Problem
    scaler: Scaler
    X: Array  # the test points, in the data's own units
    y: Array

    @classmethod
    def of(
        cls, study_input: StudyInput, training: Array, test: Array, model: ModelSettings
    ) -> Self:
        data, X = study_input.data, study_input.data.X
        scaler = model.scaler(study_input.scale, X[training])
        X = np.where(data.blanks, np.nan, X) if model.takes_blanks else X
        rows = scaler(X[training]), data.targets[training], data.ids[training]
        problem = Problem(*rows, data.classes, study_input.seed, task=data.task)
        return cls(problem, scaler, X[test], data.targets[test])

    def metric(self, fitted: Fitted) -> Steps[float]:
        """The task's, on the test points: the accuracy or the RMSE."""
        predicted = []
        for rows in blocks(len(self.y), 1, cells=128):
            predicted.append(fitted.predict(self.X[rows]))
            yield None
        return TASKS[fitted.model.task].score(np.concatenate(predicted), self.y, None).metric


def solving(run: Run) -> Steps[None]:
    while not run.finished:
        run.advance(2**62, perf_counter() + _SLICE)
        yield None


def counted(rows: Array, among: Array) -> str:
    count = int(among.sum())
    return f"{count:,}" if len(rows) == count else f"a sample of {len(rows):,} of {count:,}"
