"""Finding the header and the first row of data, which may follow titles and comments."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kvis.core.errors import KvisError
from kvis.data.tables.cells import LABEL_NAMES, Row, are_numbers, is_blank, mostly_numbers, trimmed
from kvis.data.tables.rows import Rows

_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Layout:
    header: list[str] | None  # one name for each column, perhaps empty
    body: Sequence[Row]
    width: int  # the usual number of cells in a row of the body
    header_row: Row | None = None  # as it stands in the file, if its being a header is a guess


def find_layout(rows: Rows, name: str) -> Layout:
    sample = _Sample([row.cells for row in rows[:_SAMPLE_ROWS]])
    first = next((at for at in range(len(sample.rows)) if sample.is_data(at)), None)
    if first is None:  # there are no numbers, so take the first row of the usual width
        usual = [at for at, cells in enumerate(sample.rows) if len(cells) == sample.width]
        at = next(filter(sample.is_full, usual), usual[0])  # a spreadsheet pads its titles
        if sample.repeats_below(at):
            return Layout(None, rows.without_first(at), sample.width)
    elif sample.is_numbered_header(first):
        at = first
    elif headers := [at for at in range(first) if sample.could_be_header(at)]:
        likeness = {at: sample.likeness_to_header(at) for at in headers}
        at = max(headers, key=lambda at: (likeness[at], at))
        # If two adjacent rows both look like the header, the second probably holds units.
        adjacent = at > 0 and rows[at].line == rows[at - 1].line + 1
        if adjacent and likeness.get(at - 1) == likeness[at]:
            at -= 1
    else:
        # Start at the first row that resembles data, so that damaged rows are reported.
        start = next(at for at in range(first + 1) if sample.resembles_data(at))
        return Layout(None, rows.without_first(start), sample.width)
    body = rows.without_first(at + 1)
    return Layout(_aligned_header(rows[at], body, sample, name), body, sample.width, rows[at])


def are_row_names(cells: list[str]) -> bool:
    """Whether the cells could be row names: all different, and none a fractional number."""
    fractions = (
        number and not cell.lstrip("-").removesuffix(".0").isdigit()
        for cell, number in zip(cells, are_numbers(cells), strict=True)
    )
    filled = [cell for cell in cells if cell]
    return len(set(filled)) == len(filled) and not any(fractions)


class _Sample:
    """The first rows of a file, with tests of what the row at index `at` might be."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = [_uncommented(cells) for cells in rows]
        self.numbers = [are_numbers(cells) for cells in self.rows]
        counted = [at for at, numbers in enumerate(self.numbers) if numbers.any()]
        counted = counted or list(range(len(rows)))
        widths = Counter(len(self.rows[at]) for at in reversed(counted))
        self.width = widths.most_common(1)[0][0]
        usual = [at for at in counted if len(self.rows[at]) == self.width]
        self.columns = list(zip(*(self.rows[at] for at in usual), strict=True))
        numbers = np.array([self.numbers[at] for at in usual]).T
        self.numeric = np.flatnonzero(list(map(mostly_numbers, self.columns, numbers)))
        self.filled = [
            at for at, cells in enumerate(self.columns) if 2 * cells.count("") <= len(cells)
        ] or [0]

    def is_data(self, at: int) -> bool:
        return 2 * self._numbers_in_place(at) > len(self.numeric) and self.is_full(at)

    def resembles_data(self, at: int) -> bool:
        return self._numbers_in_place(at) > 0 or self._has_known_word(at)

    def could_be_header(self, at: int) -> bool:
        cells = self.rows[at]
        lacks_values = all(is_blank(cells[place]) for place in self.numeric if place < len(cells))
        if (lacks_values or self.numbers[at].any()) and self._has_known_word(at):
            return False
        return 2 * len(self._words(at)) > len(self.filled)

    def likeness_to_header(self, at: int) -> tuple[bool, bool, int]:
        """A sort key. The header fits the columns, may name a label, and repeats few words."""
        fits = len(trimmed(self.rows[at])) <= self.width <= len(self.rows[at]) + 1
        words = {word.lower() for word in self._words(at)}
        return fits, not words.isdisjoint(LABEL_NAMES), len(words)

    def is_numbered_header(self, at: int) -> bool:
        """Headers such as `400,410,class`, and `0,1,2,3` from an unnamed data frame."""
        cells = trimmed(self.rows[at])
        if any(
            cell.lower() in LABEL_NAMES and column.count(cell) <= 1
            for cell, column in zip(cells, self.columns, strict=False)
        ):
            return True
        names = cells if cells[0] else cells[1:]
        if at > 0 or len(cells) < 3 or names != [str(place) for place in range(len(names))]:
            return False
        return len(cells) > 3 or self.columns[2].count(cells[2]) == 1

    def repeats_below(self, at: int) -> bool:
        """Of a table of words: whether half of the row's recur in their columns, as no names do."""
        cells = self.rows[at]
        # A file that was joined from several may repeat its whole header.
        below = [row for row in self.rows[at + 1 :] if len(row) == len(cells) and row != cells]
        recurs = [cell in {row[place] for row in below} for place, cell in enumerate(cells) if cell]
        return 2 * sum(recurs) >= len(recurs)

    def is_full(self, at: int) -> bool:
        cells = self.rows[at]
        return len(cells) > self.filled[-1] and 2 * sum(map(bool, cells)) > len(self.filled)

    def _numbers_in_place(self, at: int) -> int:
        return int(self.numbers[at][self.numeric[self.numeric < len(self.rows[at])]].sum())

    def _words(self, at: int) -> list[str]:
        pairs = zip(self.rows[at], self.numbers[at], strict=True)
        return [cell for cell, number in pairs if not number and not is_blank(cell)]

    def _has_known_word(self, at: int) -> bool:
        """Whether the row holds a word, such as a class, that recurs in its column."""
        triples = zip(self.rows[at], self.numbers[at], self.columns, strict=False)
        return any(cell and not number and col.count(cell) > 1 for cell, number, col in triples)


def _uncommented(cells: list[str]) -> list[str]:
    """Strip a leading "# ", as `numpy.savetxt` writes the header as a comment."""
    if cells[0].startswith("# "):
        return [cells[0][2:].strip(), *cells[1:]]
    return cells


def _aligned_header(header: Row, body: Rows, sample: _Sample, name: str) -> list[str]:
    names = _uncommented(header.cells)
    if names[0] == "#" and len(names) > sample.width:
        names = names[1:]
    width = sample.filled[-1] + 1
    if len(names) >= width or not body:
        return names
    if len(names) == width - 1 and are_row_names(list(body.column(0))):
        return ["", *names]  # R gives the column of row names no title
    raise KvisError(
        f"{name}, line {header.line}: the header names {len(names)} columns, but the rows below "
        f"have {width} cells. Name every column, and quote cells that hold the delimiter."
    )
