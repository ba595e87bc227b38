"""Labels that may be wrong: those that a model contradicts when it was trained without them.

The model on screen would not do, as it has learned its training labels, the wrong ones too. But a
module that came trained cannot be trained anew, so there it has to do, and the note says so.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.settings import Number, setting, setting_like
from kvis.core.steps import Steps
from kvis.data.dataset import LARGEST_VALUE, Dataset
from kvis.models.probability import fit_sigmoid, sigmoid
from kvis.studies.base import Finding, Study, StudyInput, counted, settings_text
from kvis.studies.cross_validation import OutOfFold, out_of_fold
from kvis.studies.parallel import Workers

MOST_ROWS, MOST_LISTED = 100_000, 1000
LEAST_SIGMAS = 3.0
_MOST_BELIEVABLE = 1 / 3  # of the rows; with more suspects, the model is likelier to be at fault
_MAD_TO_SIGMA = 1.4826  # for normal errors
_CHECKED = 256  # features of a row, spread over it, that tell it from another with its id
_HASHED = 300_000  # cells, as the window hashes them at every step of the progress
_MOST_CALIBRATED = 500_000  # rows times classes
_MEMORISED = "it misses wrong labels that it learned"


@dataclass(frozen=True, eq=False)
class SuspectRows:
    """A finding's arrays: an entry for each suspect, the likeliest to be wrong first."""

    ids: Array
    checks: Array  # see `_checks`
    labels: Array  # as they were then: classes' indices, or values
    suggested: Array
    sureness: Array  # the suggestion's probability; for values, the error in standard deviations
    chances: Array  # the label's probability; 0 for values

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(*(arrays[field.name] for field in fields(cls)))

    def still_in(self, data: Dataset) -> tuple[Self, Array]:
        """Those that the data still has, whatever their labels are now, and their rows."""
        rows = np.searchsorted(data.ids, self.ids).clip(max=len(data) - 1)
        is_there = data.ids[rows] == self.ids if len(data) else np.zeros(len(rows), bool)
        is_there[is_there] = np.isclose(
            _checks(data, rows[is_there]), self.checks[is_there], 1e-12, 0
        )
        if data.task == "classify":
            both = np.array([self.labels, self.suggested])
            is_there &= np.isin(both, np.arange(len(data.classes))).all(axis=0)
        return type(self)(*(part[is_there] for part in vars(self).values())), rows[is_there]


@dataclass(frozen=True)
class Suspects(Study):
    name = "suspects"
    title = "Suspect labels"

    folds: int = setting(
        5,
        Number(2, 20, slider=(2, 10), whole=True),
        "Folds",
        "The rows are cut into this many parts. Each is judged by a model trained on the others.",
    )
    n_jobs: int | str = setting_like(Workers, "n_jobs", "auto")

    def fingerprint(self, study_input: StudyInput) -> str:
        data = study_input.data
        own = settings_text(study_input.model), study_input.scale, study_input.seed, data.task
        some = data.sample(_HASHED // min(data.X.shape[1], _CHECKED))
        return self._digest(*own, data.ids, data.targets, data.X.shape[1], _checks(data, some))

    @staticmethod
    def is_reviewed(finding: Finding, study_input: StudyInput) -> bool:
        """Whether all that has changed since the finding is the labels of its own suspects."""
        found, rows = SuspectRows.of(finding.arrays).still_in(study_input.data)
        before = replace(study_input, data=study_input.data.relabelled(rows, found.labels))
        return bool(len(rows)) and finding.study.fingerprint(before) == finding.fingerprint

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        data, fitted = study_input.data, study_input.fitted
        rows, earlier = data.sample(MOST_ROWS), fitted.model if fitted else None
        arrays = {field.name: np.empty(0) for field in fields(SuspectRows)} | {"ids": rows[:0]}
        counts, cautions = [self.folds], list[str]()
        is_given = study_input.model.is_given

        def work() -> Steps[None]:
            found = yield from (
                _as_given(study_input, rows)
                if is_given
                else out_of_fold(study_input, rows, self.folds, self.n_jobs, earlier=earlier)
            )
            targets, counts[0] = data.targets[rows], len(np.unique(found.folds))
            rank = _rank_values if data.task == "regress" else _rank_labels
            ranked = rank(found, targets)
            if (share := len(ranked[0]) / len(rows)) > _MOST_BELIEVABLE:
                cautions.append(f"it contradicts {share:.0%} of them, so try a better model first")
            places, *judgements = (part[:MOST_LISTED] for part in ranked)
            if is_given and found.probabilities is not None:  # as the other views show them
                suggested = judgements[0]
                judgements[1:] = found.probabilities[places, [suggested, targets[places]]]
            numbers = _checks(data, rows[places]), targets[places], *judgements
            arrays.update(vars(SuspectRows(data.ids[rows[places]], *np.array(numbers, float))))

        among = f"{counted(rows, np.ones(len(data), bool))} {data.kind}"
        for finding in self._findings(study_input, arrays, "", work()):
            note = f"{counts[0]}-fold cross-validation on {among}"
            if is_given:
                note = f"your module on {among}, not cross-validated: {_MEMORISED}"
            yield replace(finding, note=" · ".join((note, *cautions)))

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        ids = stored.take("ids", int, None)
        names = (field.name for field in fields(SuspectRows)[1:])
        found = {name: stored.take(name, float, len(ids)) for name in names}
        require(len(np.unique(ids)) == len(ids) <= MOST_LISTED, "the suspects")
        targets, chances = np.abs([found["labels"], found["suggested"]]), found["chances"]
        is_sound = (found["sureness"] >= 0) & (chances >= 0) & (chances <= 1)
        require((targets <= LARGEST_VALUE).all() and is_sound.all(), "the suspects")
        return {"ids": ids} | found


def _as_given(study_input: StudyInput, rows: Array) -> Steps[OutOfFold]:
    """The answers of a model that came trained, with all rows in one fold."""
    data, parts = study_input.data, []
    fitted = study_input.model.given(data)
    for some in blocks(len(rows), 1, fitted.model.images_at_once):
        parts.append(fitted.scores(data.X[rows[some]]))
        yield some.stop / len(rows)
    folds, scores = np.zeros(len(rows), int), np.hstack(parts)
    if data.task == "regress":
        return OutOfFold(folds, scores[0], None, None)
    model = fitted.classifier
    leads, chances = np.full((2, len(rows), len(data.classes)), np.nan)
    leads[:, model.labels] = model.leads(scores).T
    if (own := model.probabilities(scores)) is not None:
        chances[:, model.labels] = own.T
    return OutOfFold(folds, model.predict(scores), leads, None if own is None else chances)


def _checks(data: Dataset, rows: Array) -> Array:
    """A weighted sum of each row's features. Blanks count as 0, as what fills them may change."""
    width = data.X.shape[1]
    columns = np.linspace(0, width - 1, min(width, _CHECKED))
    cells = np.ix_(rows, columns.astype(int))
    values = np.where(data.blanks[cells], 0.0, data.X[cells])
    # `cumsum` adds in the same order on every computer, so a saved finding stays up to date.
    return np.cumsum(values * (1 + np.arange(len(columns)) / 64), axis=1)[:, -1]


def _rank_labels(found: OutOfFold, y: Array) -> tuple[Array, ...]:
    """The suspects' places, suggested classes, and the probabilities of those and of their labels.

    They are ranked by their own class's lead, the lowest first. One sigmoid, fitted to whether each
    class is each row's label, turns leads into probabilities (Platt, 1999). A row whose class the
    other folds lack is left out, as no model could have agreed with it.
    """
    assert found.scores is not None
    judged = np.flatnonzero(~np.isnan(found.scores[np.arange(len(y)), y]))
    if not len(judged):
        return (judged,) * 4
    leads, y = found.scores[judged], y[judged]
    own, best = leads[np.arange(len(y)), y], np.nanmax(leads, axis=1)
    some = slice(None, None, 1 + leads.size // _MOST_CALIBRATED)
    is_known, is_label = ~np.isnan(leads[some]), y[some, None] == np.arange(leads.shape[1])
    platt = fit_sigmoid(leads[some][is_known], is_label[is_known])
    order = np.argsort(own, kind="stable")
    order = order[best[order] > own[order]]
    chances = sigmoid(np.array([best[order], own[order]]), *platt)
    return judged[order], np.nanargmax(leads[order], axis=1), *chances


def _rank_values(found: OutOfFold, y: Array) -> tuple[Array, ...]:
    """Likewise, by |y − prediction| / σ. σ = 1.48 median |error|, which a few do not move."""
    errors = np.abs(y - found.predicted)
    sigma = max(_MAD_TO_SIGMA * float(np.median(errors)), 1e-6 * float(np.abs(y).max())) or 1.0
    order = np.argsort(-errors, kind="stable")[: int((errors > LEAST_SIGMAS * sigma).sum())]
    digits = 1 - int(np.floor(np.log10(sigma)))  # more would be noise
    predicted = found.predicted[order].clip(-LARGEST_VALUE, LARGEST_VALUE).tolist()
    suggested = np.array([round(value, digits) for value in predicted])
    return order, suggested, errors[order] / sigma, np.zeros(len(order))
