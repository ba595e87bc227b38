"""Every model that has been tried on the data, cross-validated on the same folds."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from kvis.core.arrays import Array, SavedArrays
from kvis.core.errors import KvisError, explain
from kvis.core.settings import Choice, Number, setting, setting_like
from kvis.core.steps import Steps, relayed
from kvis.data.dataset import Dataset
from kvis.studies.base import Finding, Study, StudyInput, counted
from kvis.studies.cross_validation import estimator_for, folds_of, splits_of
from kvis.studies.parallel import Workers, spread
from kvis.studies.trials import BASELINE, MEASURES, FoldResult, Scores, Trial, score_fold
from kvis.studies.tuning import Tuning

MOST_TRIALS = 100
# Every picture asks whether the data has changed, and hashing it takes milliseconds.
_samples: WeakKeyDictionary[Dataset, tuple[Array, int, Array, str]] = WeakKeyDictionary()


def subject_of(data: Dataset) -> str:
    """What makes it "this data". Edits, other columns and another size of images keep it."""
    return sha256(ascii((data.source, data.form, data.schema.label)).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Compare(Study):
    """Its findings have no arrays: each holds this study, with the scores so far in `trials`."""

    name = "compare"
    title = "Compare models"

    measure: str = setting(
        "auto",
        Choice({"auto": "Automatic"} | {key: one.title for key, one in MEASURES.items()}),
        "Measure",
        "What the models are ranked by. Balanced accuracy gives each class the same weight, "
        "however rare it is, and is the automatic choice if one is rare.",
    )
    folds: int = setting_like(Tuning, "folds", 5)
    sample: int = setting(
        3000,
        Number(50, 1_000_000, slider=(100, 50_000), log=True, whole=True),
        "Most rows",
        "Larger data is judged by a sample of about this size, which keeps any classes' shares.",
    )
    n_jobs: int | str = setting_like(Workers, "n_jobs", "auto")
    subject: str = ""  # of the data that these were tried on
    trials: tuple[Trial, ...] = (BASELINE,)  # that one first, and then in the order of trying

    def for_data(self, data: Dataset) -> Self:
        subject = subject_of(data)
        return (
            self if subject == self.subject else replace(self, subject=subject, trials=(BASELINE,))
        )

    def with_trials(self, trials: Iterable[Trial]) -> Self:
        """Those that are new are added. Past MOST_TRIALS, the earliest ones go."""
        known = {trial.key: trial for trial in self.trials}
        baseline, *models = (known | {t.key: t for t in trials if t.key not in known}).values()
        return replace(self, trials=(baseline, *models[-MOST_TRIALS:]))

    def without(self, *keys: str) -> Self:
        kept = (trial for trial in self.trials[1:] if trial.key not in keys)
        return replace(self, trials=(self.trials[0], *kept))

    def with_scores(self, scores: dict[str, Scores | None]) -> Self:
        """By the trials' keys."""
        own = self.scores
        changed = {key: new for key, new in scores.items() if new is not own.get(key)}
        trials = (replace(t, scores=changed[t.key]) if t.key in changed else t for t in self.trials)
        return replace(self, trials=tuple(trials))

    @property
    def scores(self) -> dict[str, Scores | None]:
        return {trial.key: trial.scores for trial in self.trials}

    def rows(self, given: StudyInput) -> Array:
        """The training rows that take part. Held-out rows stay a fair test of the chosen model."""
        return self._sampled(given)[0]

    def basis(self, given: StudyInput) -> str:
        """Scores can be compared if they have the same."""
        return f"{self._sampled(given)[1]}/{self.folds}"

    def _sampled(self, given: StudyInput) -> tuple[Array, str]:
        data, known = given.data, _samples.get(given.data)
        if not (known and known[1] == self.sample and np.array_equal(known[0], given.held_out)):
            rows = np.sort(replace(given, seed=0).sample(~given.held_out, self.sample))
            summed = sha256(data.targets[rows].astype("<f8").tobytes())
            summed.update(data.X[rows].tobytes())
            known = _samples[data] = given.held_out, self.sample, rows, summed.hexdigest()[:32]
        return known[2:]

    def pending(self, given: StudyInput) -> list[Trial]:
        """Those that can be scored, and lack some score on the data as it is."""
        return [
            trial
            for trial in self.trials
            if trial.can_be_scored
            and (
                not trial.scores
                or trial.scores.folds_left
                or trial.scores.basis != self.basis(given)
            )
        ]

    def with_shown(self, given: StudyInput) -> Self:
        return self.for_data(given.data).with_trials([Trial.of(given)])

    def fingerprint(self, study_input: StudyInput) -> str:
        keys = (trial.key for trial in self.with_shown(study_input).trials)
        return sha256(ascii([self.basis(study_input), *keys]).encode()).hexdigest()[:32]

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        """It adds the model on show, and measures only what is `pending`.

        That model comes first, unless it is the user's own, whose fits may take any time.
        """
        study, rows = self.with_shown(study_input), self.rows(study_input)
        folds, basis = folds_of(study_input.data, rows, self.folds), self.basis(study_input)
        noun = "rows" if study_input.data.has_coordinates else study_input.data.kind
        note = f"{folds.max() + 1} folds of {counted(rows, ~study_input.held_out)} training {noun}"
        first = BASELINE.key, Trial.of(study_input).key

        def place(trial: Trial) -> tuple[bool, bool]:
            return bool(trial.model and trial.model.is_foreign), trial.key not in first

        trials = sorted(study.pending(study_input), key=place)
        scoring = _Scoring(study_input, rows, splits_of(folds), basis, trials)
        fingerprint, shown = self.fingerprint(study_input), -1.0
        yield Finding(study, fingerprint, {}, 0.0, note)
        with closing(scoring.steps(self.n_jobs)) as steps:
            for _ in steps:
                if shown < scoring.share < 1:
                    shown = scoring.share
                    yield Finding(study.with_scores(scoring.found), fingerprint, {}, shown, note)
        yield Finding(study.with_scores(scoring.found), fingerprint, {}, 1.0, note)

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        return {}


class _Scoring:
    """A trial keeps its old scores until its first new one comes."""

    def __init__(
        self,
        given: StudyInput,
        rows: Array,
        splits: list[tuple[Array, Array]],
        basis: str,
        trials: list[Trial],
    ) -> None:
        self._given, self._rows, self._splits, self._trials = given, rows, splits, trials
        self.found: dict[str, Scores | None] = {}
        self._begun = {trial.key: Scores.blank(basis, len(splits)) for trial in trials}
        for trial in trials:
            if (old := trial.scores) and (old.basis, len(old.seconds)) == (basis, len(splits)):
                self._begun[trial.key] = old
        self._count = sum(len(scores.folds_left) for scores in self._begun.values())
        self._done = 0.0

    @property
    def share(self) -> float:
        return self._done / max(1, self._count)

    def steps(self, n_jobs: int | str) -> Steps[None]:
        """Pretrained networks come last, as each must first read all the images."""
        reading = [trial for trial in self._trials if trial.model and trial.model.loads_weights]
        given = [trial for trial in self._trials if trial.is_given]
        if given:  # it has no fits to spread, and may be too large to send to another process
            yield from self._score(given, 1)
        yield from self._score([t for t in self._trials if t not in (*given, *reading)], n_jobs)
        for trial in reading:
            yield from self._score([trial], n_jobs)

    def _score(self, trials: list[Trial], n_jobs: int | str) -> Steps[None]:
        from kvis.studies.estimators import inputs_of

        data, fits, calls = self._given.data, [], []
        X, y = inputs_of(data, self._rows), data.targets[self._rows]
        for trial in trials:
            left = self._begun[trial.key].folds_left
            try:
                estimator = yield from self._estimator(trial)
            except KvisError as error:
                for fold in left:
                    self._keep(trial, fold, explain(error))
                continue
            fits += [(trial, fold) for fold in left]
            calls += [partial(score_fold, estimator, X, y, self._splits[fold]) for fold in left]
        yield from spread(calls, n_jobs, lambda call, result: self._keep(*fits[call], result))

    def _estimator(self, trial: Trial) -> Steps[Any]:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        from kvis.studies.estimators import FittedEstimator

        given, start = self._given, self._done
        if not trial.model:
            return DummyRegressor() if given.data.task == "regress" else DummyClassifier()
        if not trial.model.takes_data(given.data):
            raise KvisError("This model does not take the data as it is now.")
        if trial.is_given:
            fitted = trial.model.given(given.data).at_threshold(trial.threshold)
            return FittedEstimator.of(fitted, given.data)

        def read(share: float | None) -> None:
            """Reading the images counts as most of one fit."""
            self._done = start + 0.9 * (share or 0)

        earlier = given.fitted.model if given.fitted else None
        steps = estimator_for(trial.applied_to(given), self._rows, trial.threshold, earlier)
        try:
            return (yield from relayed(steps, read))
        finally:
            self._done = start

    def _keep(self, trial: Trial, fold: int, result: FoldResult) -> None:
        scores = self._begun[trial.key].with_fold(fold, result)
        self.found[trial.key] = self._begun[trial.key] = scores
        self._done += 1
