"""The class and the split of each image, from folders and tables, with every guess in words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kvis.core.errors import KvisError, counted, first_few, listed, quoted
from kvis.core.steps import Steps
from kvis.data.images.files import File
from kvis.data.images.image_index import ImageIndex
from kvis.data.images.label_table import LabelTable, is_label_name
from kvis.data.images.levels import Levels
from kvis.data.images.scan import FolderScan
from kvis.data.images.splits import TRAINING, Division, Entry, placed, role_of

FOLDERS, TOP_FOLDERS = "folders", "top-folders"
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".parquet", ".csv.gz")
_NOT_LABELS = ("submission", "predict")  # such tables name images too, with made-up classes
_MOST_TABLES = 12


@dataclass(frozen=True)
class Overrides:
    """The user's choices, in place of the reader's guesses."""

    labels_from: str | None = None  # FOLDERS, TOP_FOLDERS, or the path of a table
    label: str | None = None  # a column of that table
    test: str | None = None  # a split, or "" for none
    levels: Levels | None = None
    known: tuple[str, ...] = ()  # for a test set: the classes of the training images


@dataclass
class Labelling:
    training: list[Entry] = field(default_factory=list)
    test: list[Entry] = field(default_factory=list)
    unsorted: list[Entry] = field(default_factory=list)
    division: Division = field(default_factory=Division)
    tables: list[LabelTable] = field(default_factory=list)  # all that name the images
    label: str | None = None  # the column that was used
    guesses: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_undecided: bool = False  # whether the user has yet to choose between a table's columns


def labelling_of(scan: FolderScan, images: list[File], overrides: Overrides) -> Steps[Labelling]:
    entries = placed(images, overrides.known, has_splits=overrides.labels_from != TOP_FOLDERS)
    found = Labelling()
    if overrides.labels_from not in (FOLDERS, TOP_FOLDERS):
        found.tables = yield from _tables(scan, entries, overrides.labels_from, found.notes)
        if chosen := _chosen(found, entries, overrides):
            entries = _relabelled(found, entries, chosen)
    if overrides.label and not (found.tables or overrides.known):
        raise KvisError(f"--label is for tables, and {scan.name} has none that names its images.")
    division = found.division = Division.of(entries, overrides.test)
    if division.sentence and not overrides.known:
        found.guesses.insert(0, division.sentence)
    for entry in entries:
        if entry.split not in division.unused:
            part = found.test if entry.split == division.test else found.training
            (found.unsorted if entry.label is None else part).append(entry)
    return found


def _tables(
    scan: FolderScan, entries: list[Entry], given: str | None, notes: list[str]
) -> Steps[list[LabelTable]]:
    files = [
        file
        for file in scan.others
        if file.path.name.lower().endswith(TABLE_SUFFIXES)
        and not any(word in file.path.name.lower() for word in _NOT_LABELS)
    ]
    if given:
        own = (file for file in scan.others if given in (file.name, str(file.path)))
        files = [next(own, File.at(Path(given)))]
    if not files:
        return []
    index, tables = ImageIndex(entries), []
    files.sort(key=lambda file: (not _is_named_for_labels(file), len(file.parts)))
    for file in files[:_MOST_TABLES]:
        try:
            table = yield from LabelTable.read(file, index)
        except KvisError as error:
            if given:
                raise
            notes += [str(error)] * is_label_name(file.path.stem)
            continue
        if table:
            tables.append(table)
            scan.mark_used(file)
        elif given or is_label_name(file.path.stem):
            example = quoted(entries[0].file.name)
            cause = f"No column of {file.name} names the images, such as {example}."
            if given:
                raise KvisError(cause)
            notes.append(cause)
    # A table for training comes first, as it decides the column for the others.
    return sorted(
        tables, key=lambda t: (not t.likeliest, role_of(t.file.name) not in ("", TRAINING))
    )


def _is_named_for_labels(file: File) -> bool:
    return is_label_name(file.path.stem) or bool(role_of(file.path.stem))


def _chosen(
    found: Labelling, entries: list[Entry], overrides: Overrides
) -> list[tuple[LabelTable, str]]:
    """The tables to use, each with its column of classes."""
    if not found.tables:
        return []
    first, wanted = found.tables[0], overrides.label
    if wanted:
        first = next((table for table in found.tables if table.column_named(wanted)), first)
        if not (column := first.column_named(wanted)):
            names = listed([*first.columns]) or "no other"
            raise KvisError(
                f"{first.file.name} has no column {quoted(wanted)} of labels. Beside "
                f"{quoted(first.id_column)}, which names the images, it has {names}."
            )
    elif not (column := _guessed(found, first, is_given=bool(overrides.labels_from))):
        return []
    found.label, chosen = column, [(first, column)]
    for table in found.tables:
        # test.csv often has the other columns of train.csv, and lacks only the label.
        same = table.column_named(column) if table.has_header == first.has_header else None
        if same and table is not first:
            chosen.append((table, same))
    return chosen


def _guessed(found: Labelling, table: LabelTable, *, is_given: bool) -> str | None:
    """Folders of classes give way only to a table that says by its names that it holds labels."""
    likeliest, name = table.likeliest, table.file.name
    folders = {images[0].label for images in table.images if len(images) == 1} - {None}
    has_folders = len(folders) > 1 and not is_given
    if len(likeliest) == 1 and (
        not has_folders or is_label_name(likeliest[0]) or _is_named_for_labels(table.file)
    ):
        return likeliest[0]
    if has_folders and likeliest:
        columns = listed(table.candidates)
        found.guesses.append(f"The classes are the folders, though {name} offers {columns}.")
    elif likeliest:
        found.is_undecided = True
        found.notes.append(f"Choose the column of {name} with the classes: {listed(likeliest)}.")
    elif not has_folders:
        found.notes.append(f"{name} names the images, but no column of it holds classes.")
    return None


def _relabelled(
    found: Labelling, entries: list[Entry], chosen: list[tuple[LabelTable, str]]
) -> list[Entry]:
    by_entry: dict[Entry, dict[str, str]] = defaultdict(dict)  # the label, by split
    used = []
    for table, column in chosen:
        labels, notes = _labels_in(table, column)
        # A table that only repeats an earlier one, such as labels_old.csv, has no say.
        if new := [key for key in labels if key[1] not in by_entry.get(key[0], ())]:
            used.append(table.file.name)
            found.notes += notes
        for entry, split in new:
            by_entry[entry][split] = labels[entry, split]
    pairs = {(label, entry.label) for entry in by_entry for label in by_entry[entry].values()}
    pairs = {(label, folder) for label, folder in pairs if label and folder}
    # If the table only numbers the folders' classes, the folders' names are the better ones.
    names = dict(pairs)
    if not len(pairs) == len(names) == len({*names.values()}) > 1 or names.keys() & names.values():
        names = {}
    classes = {names.get(label, label) for own in by_entry.values() for label in own.values()}
    relabelled = []
    for entry in entries:
        own = by_entry.get(entry, {})
        if not own:
            is_class = entry.label in classes
            split = entry.split if is_class else _split_of(entry)
            relabelled.append(Entry(entry.file, entry.label if is_class else None, split))
        relabelled += [
            replace(entry, label=names.get(label, label) or None, split=split)
            for split, label in own.items()
            if split or len(own) == 1
        ]
    table, column = chosen[0]
    found.guesses.append(
        f"The classes are from the column {quoted(column)} of {first_few(used, 3)}, "
        f"where {quoted(table.id_column)} names the images."
    )
    return relabelled


def _split_of(entry: Entry) -> str:
    """A folder such as test/ beside images/ looked like a class, until a table gave the classes."""
    return entry.split or (entry.label if entry.label and role_of(entry.label) else "")


def _labels_in(table: LabelTable, column: str) -> tuple[dict[tuple[Entry, str], str], list[str]]:
    """The label of each image in each split, or "" for none; and warnings."""
    labels: dict[tuple[Entry, str], set[str]] = defaultdict(set)
    missing, unclear = list[str](), list[str]()
    name, splits = table.file.name, table.splits or [""] * len(table.ids)
    own = name if role_of(table.file.path.stem) else ""
    for cell, images, label, split in zip(
        table.ids, table.images, table.columns[column], splits, strict=True
    ):
        if len(images) > 1 and split:
            images = [entry for entry in images if role_of(entry.split) == role_of(split)] or images
        if len(images) != 1:
            (unclear if images else missing).append(cell)
            continue
        entry = images[0]
        folder = "" if entry.label == label else _split_of(entry)
        # train.csv and val.csv may divide the images of one folder called train.
        is_same = not (split or own) or role_of(split or own) == role_of(folder)
        labels[entry, folder if is_same else split or own].add(label)
    several = [entry.file.name for (entry, _), own in labels.items() if len(own - {""}) > 1]
    notes = _notes(
        name,
        (missing, "names no image that is here in", "row"),
        (unclear, "fits several images, and is not used, in", "row"),
        (several, "gives more than one class, and so none, to", "image"),
    )
    return {key: max(own) * (len(own - {""}) < 2) for key, own in labels.items()}, notes


def _notes(table: str, *faults: tuple[Sequence[str], str, str]) -> list[str]:
    return [
        f"{table} {what} {counted(len(names), noun)}: {listed(names, 3)}."
        for names, what, noun in faults
        if names
    ]
