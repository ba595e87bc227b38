"""Signs that a score is too good: a feature that is the label, or test rows seen in training."""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import listed
from kvis.core.steps import check_cancelled
from kvis.data.dataset import Dataset

_SAMPLE_ROWS = 2000
_LEAST_CHANGES = 10  # in a random order; with fewer, a feature may sort the classes by luck
_STRAY_SHARE = 0.02
_HARMLESS = 0.01  # of the test rows; they cannot move the accuracy by more than this
_LEAST_OVERLAP = 0.1  # of rows that were held out from the training file itself


def leak_note(data: Dataset, *, can_choose: bool = True) -> str:
    """A warning that names the features that each tell the class alone; empty if none does.

    Along such a feature the class hardly ever changes from one row to the next. If most features
    are like that, the classes are simply far apart.
    """
    random = np.random.default_rng(0)  # shuffled, so that ties do not keep the file's order
    rows = random.permutation(data.sample(_SAMPLE_ROWS, ~data.held_out(0)))
    y, inputs = data.targets[rows], data.schema.inputs
    gives_away = _gives_values_away if data.task == "regress" else _gives_classes_away
    leaks = []
    for column, span in data.schema.spans() if len(inputs) > 1 else ():
        check_cancelled()
        values = data.X[rows, span].argmax(axis=1) if column.levels else data.X[rows, span.start]
        if gives_away(values, y):
            leaks.append(column.name)
    if not leaks or 2 * len(leaks) > len(inputs) + 1 or len(leaks) == len(inputs):
        return ""
    subject = f"The feature {listed(leaks)}" if len(leaks) == 1 else f"Each of {listed(leaks)}"
    return (
        f"{subject} gives the label away: it tells the label by itself. If it was made from the "
        f"label, or is unknown for new rows, leave it out{' (--columns)' if can_choose else ''}."
    )


def _gives_classes_away(values: Array, y: Array) -> bool:
    shares = np.bincount(y) / len(y)
    by_chance = len(y) * (1 - shares @ shares)
    is_telling = _stray_changes(values, y) <= _STRAY_SHARE * by_chance
    return bool(by_chance >= _LEAST_CHANGES and is_telling)


def _gives_values_away(values: Array, targets: Array) -> bool:
    """Whether the targets rise, or fall, at nearly every step along the values."""
    steps = np.sign(np.diff(targets[np.argsort(values, kind="stable")]))
    stray = min((steps > 0).sum(), (steps < 0).sum())
    return bool(
        np.count_nonzero(steps) >= 2 * _LEAST_CHANGES and stray <= _STRAY_SHARE * len(steps)
    )


def _stray_changes(values: Array, y: Array) -> int:
    """How often the class changes along the values, beyond what any leak would need."""
    order = np.argsort(values, kind="stable")
    changes, is_step = np.diff(y[order]) != 0, np.diff(values[order]) != 0
    if is_step.sum() <= len(y) / 10:  # a code: each value may stand for any class
        return int((changes & ~is_step).sum())
    return int(changes.sum()) - (len(np.unique(y)) - 1)


def overlap_note(data: Dataset, held_out: Array) -> str:
    """A warning if more test rows are also training rows than chance explains; else empty."""
    if not data.has_coordinates or not held_out.any() or held_out.all():
        return ""
    keys = np.array([hash(row.tobytes()) for row in data.X + 0.0])  # adding 0 makes −0 into 0
    training, test = keys[~held_out], keys[held_out]
    count = int(np.isin(test, training).sum())
    if data.has_test_set:
        # Rows of a few categories repeat by chance, and then the training rows do too.
        repeats = np.unique(training, return_counts=True)[1]
        repeated_share = repeats[repeats > 1].sum() / len(training)
        is_odd = count == len(test) or count / len(test) > max(2 * repeated_share, _HARMLESS)
    else:
        is_odd = count >= max(2, _LEAST_OVERLAP * len(test)) and _expected_equals(data) < 0.01
    if not is_odd:
        return ""
    verb = "is" if count == 1 else "are"
    doubt = "accuracy may be too high" if data.task == "classify" else "result may be too good"
    return (
        f"{count:,} of the {len(test):,} test rows {verb} also in the training data, so the test "
        f"{doubt}."
    )


def _expected_equals(data: Dataset) -> float:
    """The expected number of rows equal to a given one, if the features were independent."""
    X, chance = data.X[data.sample(_SAMPLE_ROWS)], float(len(data))
    for values in X.T:
        shares = np.unique(values, return_counts=True)[1] / len(X)
        chance *= float(shares @ shares)
    return chance
