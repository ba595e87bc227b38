"""A table such as labels.csv, with one column that names images and one that gives their class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from kvis.core.errors import KvisError
from kvis.core.files import reading
from kvis.core.palette import MOST_CLASSES
from kvis.core.steps import Steps
from kvis.data.images.files import File
from kvis.data.images.image_index import ImageIndex, whole
from kvis.data.images.splits import TRAINING, Entry, role_of, words_of
from kvis.data.sources import read_source
from kvis.data.tables.cells import LABEL_NAMES, is_blank, unescaped
from kvis.data.tables.table import Table

Columns = dict[str, Sequence[str]]
_LABEL_WORDS = {*LABEL_NAMES, "labels", "classes", "category", "diagnosis"}
_ID_WORDS = {"id", "file", "filename", "fname", "name", "path", "image", "img"}
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+")
_MOST_SAMPLED = 100_000  # cells, in the search for the column that names the images
_MOST_SPLITS = 8


@dataclass(frozen=True)
class LabelTable:
    file: File
    titles: tuple[str, ...]  # of all its columns
    has_header: bool
    id_column: str
    ids: Sequence[str]
    images: Sequence[Sequence[Entry]]  # for each row, as `ImageIndex.matches` gives them
    columns: Columns  # the others, where a blank cell is ""
    splits: Sequence[str]  # for each row; empty if no column gives them

    @classmethod
    def read(cls, file: File, index: ImageIndex) -> Steps[Self | None]:
        """None if no column names the images."""
        layout = (yield from _table(file)).layout
        lines = [layout.header or [], *(row.cells for row in layout.body)]
        width = max(layout.width, len(lines[0]))
        if width == 1:  # lines such as "1.png cat", which could as well be one column of text
            lines, width = [" ".join(cells).rsplit(None, 1) for cells in lines], 2
        header, *rows = ([*map(unescaped, cells), *[""] * width][:width] for cells in lines)
        yield None
        sample = rows[:: 1 + len(rows) * width // _MOST_SAMPLED]
        at = max(range(width), key=lambda at: _id_rank(header[at], [r[at] for r in sample], index))
        # In a table that is all text, the first row is taken for a header even if it is none.
        if index.knows(header[at]) and header[at].lower() not in {"", "0", *_ID_WORDS}:
            header, rows = [""] * width, [header, *rows]
        titles = tuple(
            title if title and title not in header[:place] else f"column {place + 1}"
            for place, title in enumerate(header)
        )
        cells = dict(zip(titles, zip(*rows, strict=True), strict=True))
        ids = cells.pop(titles[at])
        images = index.matches(ids, file)
        if len({found[0].file for found in images if found}) < 2:
            return None
        columns: Columns = {}
        for title, column in cells.items():
            yield None
            plain = {cell: "" if is_blank(cell) else whole(cell) for cell in {*column}}
            columns[title] = [plain[cell] for cell in column]
        split = next((title for title in columns if _holds_splits(columns[title])), None)
        splits = columns.pop(split) if split else ()
        return cls(file, titles, any(header), titles[at], ids, images, _one_hot(columns), splits)

    @cached_property
    def candidates(self) -> list[str]:
        """The columns that could hold classes. Of two that say the same, words beat numbers."""
        by_grouping: dict[tuple[int, ...], list[str]] = {}
        for title, cells in self.columns.items():
            numbers = {value: number for number, value in enumerate(dict.fromkeys(cells))}
            count, half = len(numbers.keys() - {""}), max(3, len(cells) / 2)
            most = half if len(self.columns) == 1 else min(half, MOST_CLASSES)
            is_few = count <= most or is_label_name(title)
            if count > 1 and is_few and not any(map(_FRACTION.fullmatch, numbers)):
                by_grouping.setdefault(tuple(numbers[cell] for cell in cells), []).append(title)
        return [
            max(alike, key=lambda t: (_name_rank(t), not "".join(self.columns[t]).isdecimal()))
            for alike in by_grouping.values()
        ]

    @property
    def likeliest(self) -> list[str]:
        """The candidates with the most telling names. Several mean that it is ambiguous."""
        best = max(map(_name_rank, self.candidates), default=0)
        return [title for title in self.candidates if _name_rank(title) == best]

    def column_named(self, wanted: str) -> str | None:
        """In any case, or else by its position in the table, from 1."""
        by_name = {str(place): title for place, title in enumerate(self.titles, 1)}
        by_name |= {title.casefold(): title for title in self.columns}
        found = wanted if wanted in self.columns else by_name.get(wanted.strip().casefold())
        return found if found in self.columns else None


def is_label_name(name: str) -> bool:
    return _name_rank(name) > 0


def _name_rank(title: str) -> int:
    """2 for "label", 1 for "ClassId" or one-hot columns, and 0 for a name that says nothing."""
    if title.lower() in _LABEL_WORDS:
        return 2
    return int(not _LABEL_WORDS.isdisjoint(words_of(title)) or " / " in title)


def _id_rank(title: str, cells: list[str], index: ImageIndex) -> tuple[bool, bool, int]:
    """Row numbers name 1.png and 2.png too, so file names and a title such as "id" count first."""
    known = set(filter(index.knows, {*cells} - {""}))
    are_names = len([cell for cell in known if not whole(cell).isdecimal()]) > 1
    is_titled = not (_ID_WORDS.isdisjoint(words_of(title)) or is_label_name(title))
    return are_names, is_titled and len(known) > 1, len(known)


def _holds_splits(cells: Sequence[str]) -> bool:
    values = {*cells} - {""}
    roles = set(map(role_of, values)) if len(values) <= _MOST_SPLITS else set()
    return TRAINING in roles and "" not in roles and (len(roles) > 1 or len(values) == 1)


def _one_hot(columns: Columns) -> Columns:
    """Columns of 0 and 1 with a single 1 in each row become one, with their names as classes."""
    names = [title for title, cells in columns.items() if {*cells} == {"0", "1"}]
    rows = list(zip(*(columns[name] for name in names), strict=True))
    if len(names) < 2 or any(row.count("1") != 1 for row in rows):
        return columns
    joined = {" / ".join(names): [names[row.index("1")] for row in rows]}
    return {title: cells for title, cells in columns.items() if title not in names} | joined


def _table(file: File) -> Steps[Table]:
    with TemporaryDirectory() as folder:
        path = file.path
        if file.unpack:  # the readers of tables take a path
            path = Path(folder, re.sub(r"[^\w. -]", "_", path.name))
            with reading(file.path):
                path.write_bytes(file.unpack())
        source = yield from read_source(path)
    if not isinstance(source, Table):
        raise KvisError(f"{file.name} is not a table.")
    return source
