"""Choosing a table's label and features."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from kvis.core.errors import KvisError, first_few, listed, quoted
from kvis.core.settings import Number
from kvis.data.dataset import TaskName
from kvis.data.tables import one_hot_label
from kvis.data.tables.ids import id_remark
from kvis.data.tables.label_guess import (
    ONLY_CLASSES,
    LabelGuess,
    guess_label,
    guess_values,
    other_labels,
)
from kvis.data.tables.labels import check_is_label, holds_classes, is_measurement
from kvis.data.tables.table import Column, Table

MOST_LEVELS = 100
BINS = Number(2, 20, whole=True)
_NAMED = 6  # the most columns that a sentence names
_RANGE = re.compile(r"(\d{1,6}) ?- ?(\d{1,6})")


@dataclass(frozen=True)
class Selection:
    label: str  # a column, or a run of one-hot columns such as "is_a to is_c"; or none, for novelty
    features: tuple[str, ...]  # text columns among them are one-hot encoded
    fill_blanks: bool = False
    merge_spellings: bool = False
    text_labels: bool = False  # whether labels count as written, so that NA is one and 01 is not 1
    task: TaskName = "classify"
    bins: int = 0  # into how many classes the values of a regression are cut instead
    one_hot_truth: bool = False  # whether True and False are two features, like any other texts
    # What was chosen by default, in sentences; those that deserve a warning are apart.
    guesses: tuple[str, ...] = field(default=(), compare=False)
    doubts: tuple[str, ...] = field(default=(), compare=False)


def select(
    table: Table,
    label: str | None = None,
    features: Sequence[str] | None = None,
    task: TaskName | None = None,
) -> Selection:
    """The label and the features, with defaults for those not given. Raises if they are unfit."""
    if table.declared.question:
        raise KvisError(table.declared.question)
    if len(table.columns) < 2 and task != "novelty":
        raise KvisError(
            f"{table.name} has only one column, {quoted(table.columns[0])}. A label and a feature "
            "are needed, separated by commas, semicolons or tabs."
        )
    if 2 * len(table.misshapen) > len(table) and not table.numeric_columns:
        raise KvisError(
            f"{table.name} does not look like a table: its lines have different numbers of cells."
        )
    guess = _guessed(table, task, features) if label is None else None
    if guess and not guess.reason:
        raise KvisError(_which_label(table, guess))
    chosen = guess or one_hot_label.label_column(table, label or "").name
    selection = _with_defaults(table, chosen, features, task)
    if features is None and not selection.features:
        if guess and selection.task == "classify":
            check_is_label(table, table.by_name[table.columns[-1]])
        raise KvisError(
            f"{table.name} has no column to use as a feature with the label "
            f"{quoted(selection.label)}. A feature holds numbers, truth values or up to "
            f"{MOST_LEVELS} different texts that recur. Its columns are {listed(table.columns)}."
        )
    check_selection(table, selection)
    kinds = {table.by_name[name].kind for name in selection.features}
    # Programs count on `--columns` to one-hot encode every column that does not hold numbers.
    return replace(selection, one_hot_truth=features is not None and "truth values" in kinds)


def first_guess(table: Table, task: TaskName | None = None) -> Selection:
    """Like `select`, but never raises: a question is among its doubts."""
    if len(table.columns) < 2 and task != "novelty":
        return Selection(table.columns[0], ())
    return _with_defaults(table, _guessed(table, task, None), None, task)


def _guessed(table: Table, task: TaskName | None, features: Sequence[str] | None) -> LabelGuess:
    guess = guess_values(table) if task == "regress" else guess_label(table)
    if task != "novelty":
        return guess
    # Novelty needs no label. But a column that surely is one must not become a feature.
    column = one_hot_label.label_column(table, guess.name)
    is_sure = not column.is_numeric or guess.reason in ("by its name", "as the file has it")
    is_label = is_sure and holds_classes(column) and len(table.columns) > 1
    return guess if guess.reason and is_label and not features else LabelGuess("", "none")


def task_for(table: Table, label: str) -> TaskName:
    column = table.by_name.get(label)
    is_values = column and is_measurement(column) and not id_remark(table, column)
    return "regress" if is_values else "classify"


def _with_defaults(
    table: Table, label: LabelGuess | str, features: Sequence[str] | None, task: TaskName | None
) -> Selection:
    guesses, doubts = list[str](), [table.declared.question]
    if isinstance(label, LabelGuess):
        is_inferred = label.reason == ONLY_CLASSES
        said = doubts if label.is_doubtful or not label.reason else guesses
        said += [_said(table, label)] if label.name else []
        label, last = label.name, table.columns[-1]
        # A table to regress on often has a feature such as sex, coded 1 and 2.
        is_coded = task is None and label != last and label in table.numeric_columns
        if is_coded and is_inferred and task_for(table, last) == "regress":
            guesses.append(
                f"The values of {quoted(last)} can be predicted instead (--task regress)."
            )
    is_open, task = task is None, task or task_for(table, label)
    if is_open and task == "regress":
        guesses.append(
            f"{quoted(label)} is a measurement, so its values are predicted. They can be binned "
            "into classes instead (--bins 3)."
        )
    if features is not None:
        names = tuple(name for given in features for name in _named(table, given))
    else:
        taken = one_hot_label.members(label, table.columns)
        others = [column for name, column in table.by_name.items() if name not in taken]
        remarks = {column.name: id_remark(table, column) for column in others}
        remarks |= dict.fromkeys(other_labels(table, label), "other labels")
        names = _default_features(table, others, remarks)
        left_out = [table.by_name[name] for name in remarks.keys() - set(names)]
        for reason, group in _by_reason(table, left_out, remarks).items():
            listing = listed([column.name for column in group], _NAMED)
            # Numbers are features by default, so leaving some out deserves more notice.
            is_numbers = any(column.is_numeric and remarks[column.name] for column in group)
            sentence = f"Left out as {reason}: {listing}. Other features can be chosen (--columns)."
            (doubts if is_numbers else guesses).append(sentence)
    return Selection(
        label, names, task=task, guesses=tuple(guesses), doubts=tuple(filter(None, doubts))
    )


def _named(table: Table, given: str) -> Iterator[str]:
    """The column of that name or number, or those in a range of numbers such as 2-10."""
    if given in table.by_name or not (ends := _RANGE.fullmatch(given)):
        yield table.column(given).name
        return
    first, last = (table.column(end, by_number=True).place for end in ends.groups())
    yield from (name for name, column in table.by_name.items() if first <= column.place <= last)


def _default_features(
    table: Table, columns: Sequence[Column], remarks: dict[str, str]
) -> tuple[str, ...]:
    """Words are features if the file declares them as categories, or if it has no numbers."""
    filled = [c for c in columns if not c.is_empty and c.name not in table.declared.unused]
    usable = [column for column in filled if not remarks[column.name]]
    usable = [c for c in usable if c.is_numeric or len(c.counts) <= MOST_LEVELS]
    if any(column.kind in ("numbers", "categories") for column in usable):
        usable = [column for column in usable if column.kind != "text"]
    return tuple(column.name for column in usable or [c for c in filled if c.is_numeric])


def _by_reason(
    table: Table, columns: Sequence[Column], remarks: dict[str, str]
) -> dict[str, list[Column]]:
    groups: dict[str, list[Column]] = {}
    for column in sorted(columns, key=lambda column: column.place):
        reason = remarks[column.name] or ("text" if len(column.counts) else "blank")
        reason = "the file marks them" if column.name in table.declared.unused else reason
        groups.setdefault(reason, []).append(column)
    return groups


def _said(table: Table, guess: LabelGuess) -> str:
    if not guess.reason:
        return _which_label(table, guess)
    rivals = f" Other columns of classes (--label): {listed(guess.rivals, _NAMED)}."
    rivals = rivals if guess.rivals else ""
    if guess.is_doubtful:
        return (
            f"{table.name} has no header, so its label is a guess: {quoted(guess.name)}, "
            f"{guess.reason}.{rivals}"
        )
    return f"The label is {quoted(guess.name)}, {guess.reason}.{rivals}"


def _which_label(table: Table, guess: LabelGuess) -> str:
    def with_classes(name: str) -> str:
        return f"{quoted(name)} ({len(table.by_name[name].counts)} classes)"

    candidates = first_few((guess.name, *guess.rivals), _NAMED, with_classes)
    last = table.columns[-1]
    is_values = task_for(table, last) == "regress"
    values = f", or predict the values of {quoted(last)} (--task regress)" if is_values else ""
    return (
        f"{table.name} has several columns that could be the label: {candidates}. "
        f"Choose one (--label){values}."
    )


def check_selection(table: Table, selection: Selection) -> None:
    if not selection.features:
        raise KvisError(f"Choose at least one column of {table.name} as a feature.")
    label = one_hot_label.members(selection.label, table.columns)
    for name, count in Counter(selection.features).items():
        place, column = f"{table.name}: column {quoted(name)}", table.column(name)
        if count > 1:
            raise KvisError(f"{place} is chosen more than once.")
        if name in label:
            raise KvisError(f"{place} is the label, so it cannot also be a feature.")
        if not column.is_numeric and not 0 < (levels := len(column.counts)) <= MOST_LEVELS:
            content = f"holds {levels:,} different texts" if levels else "is blank"
            limit = f" One-hot encoding takes at most {MOST_LEVELS}." if levels else ""
            raise KvisError(f"{place} {content}, so it cannot be a feature.{limit}")
