"""A table's text in about the memory that its file takes: a block of a column is one string."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, zip_longest
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.data.blocked import Blocked
from kvis.data.tables.cells import Packed, Row, packed, trimmed, unpacked

# A block has about so many cells. In a wide table it has more, or its strings would be too short.
_BLOCK_CELLS, _LEAST_ROWS = 20_000, 32
_RUN_CELLS = 20_000  # of a column, which are parsed at a time


def block_rows(width: int) -> int:
    return max(_LEAST_ROWS, _BLOCK_CELLS // (width + 5))


@dataclass(frozen=True, eq=False)
class Block:
    lines: list[int]
    lengths: Array  # of its rows
    filled: Array  # likewise, without the empty cells at the end
    columns: list[Packed]  # a short row has empty cells in them
    tails: dict[int, list[str]]  # row → the cells beyond the columns, if it is unusually long

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        lines, cells = map(list, zip(*rows, strict=True))
        lengths = np.array(list(map(len, cells)), np.int32)
        width = min(int(lengths.max()), 2 * int(lengths.mean()))
        filled = np.array([len(row) if row[-1] else len(trimmed(row)) for row in cells], np.int32)
        columns = islice(zip_longest(*cells, fillvalue=""), width)
        tails = {row: cells[row][width:] for row in np.flatnonzero(lengths > width).tolist()}
        return cls(lines, lengths, filled, list(map(packed, columns)), tails)

    @classmethod
    def of_cells(cls, cells: list[str], width: int, first_line: int) -> Self:
        """Of consecutive lines, each with so many cells, of which the last is not empty."""
        count = len(cells) // width
        lengths, lines = np.full(count, width, np.int32), [*range(first_line, first_line + count)]
        return cls(
            lines, lengths, lengths, ["\n".join(cells[at::width]) for at in range(width)], {}
        )

    def column(self, place: int) -> Packed:
        if place < len(self.columns):
            return self.columns[place]
        at, cells = place - len(self.columns), [""] * len(self.lines)
        for row, tail in self.tails.items():
            cells[row] = tail[at] if at < len(tail) else ""
        return packed(cells)

    def rows(self) -> list[Row]:
        padded = zip(*map(unpacked, self.columns), strict=True)
        each = enumerate(zip(self.lines, padded, self.lengths.tolist(), strict=True))
        return [
            Row(line, [*cells[:length], *self.tails.get(row, ())])
            for row, (line, cells, length) in each
        ]


class Cells(Blocked[str]):
    """One column."""

    def __init__(self, parts: list[Packed], starts: Sequence[int]) -> None:
        super().__init__(starts)
        self.parts = parts

    def block(self, number: int) -> Sequence[str]:
        return unpacked(self.parts[number])

    def runs(self) -> Iterator[tuple[int, int, Packed]]:
        """Its parts with their first and end rows. A wide table's are so short that they join."""
        step = max(1, _RUN_CELLS * len(self.parts) // max(1, len(self)))
        for first in range(0, len(self.parts), step):
            parts, starts = self.parts[first : first + step], self.starts[first : first + step + 1]
            if len(texts := [part for part in parts if isinstance(part, str)]) == len(parts):
                yield starts[0], starts[-1], "\n".join(texts)
            else:
                yield from zip(starts, starts[1:], parts, strict=False)


class Rows(Blocked[Row]):
    """Each has a cell that is not empty."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._blocks = list(blocks)
        super().__init__([0, *accumulate(len(block.lines) for block in self._blocks)])

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        step = block_rows(max((len(row.cells) for row in rows), default=0))
        return cls(Block.of(rows[start : start + step]) for start in range(0, len(rows), step))

    def block(self, number: int) -> Sequence[Row]:
        return self._blocks[number].rows()

    def without_first(self, count: int) -> "Rows":
        whole = sum(start < count for start in self.starts[:-1])  # the first block that stays whole
        return Rows([*Rows.of(self[count : self.starts[whole]])._blocks, *self._blocks[whole:]])

    def with_first(self, row: Row) -> "Rows":
        return Rows([Block.of([row]), *self._blocks])

    def column(self, place: int) -> Cells:
        """From 0. It is empty in the rows that end before it."""
        return Cells([block.column(place) for block in self._blocks], self.starts)

    @property
    def lines(self) -> list[int]:
        return [line for block in self._blocks for line in block.lines]

    def lengths(self) -> tuple[Array, Array]:
        """Of each row: with the empty cells at its end, and without."""
        lengths, filled = zip(*((b.lengths, b.filled) for b in self._blocks), strict=True)
        return np.concatenate(lengths), np.concatenate(filled)
