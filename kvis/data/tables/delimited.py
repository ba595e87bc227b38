"""Reading delimited text, and writing it so that a spreadsheet runs none of it as a formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from kvis.core.errors import KvisError
from kvis.core.steps import Steps, within
from kvis.data.dataset import Dataset
from kvis.data.imported import shortest
from kvis.data.limits import MOST_COLUMNS, MOST_TABLE_CELLS, check_limit
from kvis.data.tables.cells import Row, are_numbers, escaped
from kvis.data.tables.orange import is_orange, orange_table
from kvis.data.tables.rows import Block, Rows, block_rows
from kvis.data.tables.table import Table, table_from_rows

_DELIMITERS = "\t;|,"  # a tie goes to the earlier, since a comma may also be a decimal mark
_SAMPLE_LINES = 100
_SAMPLE_WIDTH = 2000
_DECLARATION = re.compile(r'"?sep=([\t;|, :])"?[\t;, ]*', re.IGNORECASE)
_COMMA_BY_WORD = re.compile(r"[^\W\d],\S|\S,[^\W\d]")  # which is no decimal mark
Cell = str | float | None


def parse_table(lines: Sequence[str], name: str) -> Steps[Table]:
    declared, delimiter = _DECLARATION.fullmatch(lines[0]), ""

    def tidied() -> Iterator[str]:
        each = chain([""], islice(lines, 1, None)) if declared else iter(lines)
        return (" ".join(line.split()) for line in each) if delimiter == " " else each

    filled = (line for line in tidied() if line.strip(_DELIMITERS + " "))
    sample = list(islice(filled, _SAMPLE_LINES))
    if not sample:
        raise KvisError(f"{name} is empty.")
    delimiter = declared[1] if declared else _find_delimiter(sample)
    delimiters = [line.count(delimiter) for line in tidied()]
    check_limit(name, max(delimiters) + 1, MOST_COLUMNS, "columns")
    check_limit(name, sum(count + 1 for count in delimiters if count), MOST_TABLE_CELLS, "cells")
    blocks, rest, done, step = [], tidied(), 0, block_rows(max(delimiters) + 1)
    while some := list(islice(rest, step)):
        if block := _plain_block(some, delimiters[done : done + step], delimiter, done):
            done += len(some)
        else:
            found, done = _rows(some, rest, delimiter, done, name)
            block = Block.of(found) if found else None
        blocks += [block] if block else []
        yield 0.4 * done / len(lines)
    rows = Rows(blocks)
    make_table = orange_table if is_orange(rows) else table_from_rows
    return (yield from within(make_table(rows, name, delimiter), 0.4, 1))


def _find_delimiter(sample: list[str]) -> str:
    """The delimiter that splits the sample into the most cells that are numbers."""
    scores = {delimiter: _score(sample, delimiter) for delimiter in _DELIMITERS + " "}
    best = max(_DELIMITERS, key=scores.__getitem__)
    # Spaces also occur inside cells, so they are the delimiter only if no other works.
    by_words = 2 * sum(bool(_COMMA_BY_WORD.search(line)) for line in sample) > len(sample)
    convincing = (best != "," or by_words) and scores[best][0] > 0
    padded = any(" , " in line for line in sample)
    if not scores[best][1]:  # a table of words has no numbers to show its delimiter
        widths = {len(line.split()) for line in sample}
        return " " if scores[" "][0] or (len(widths) == 1 and min(widths) > 2) else best
    has_more = scores[" "][0] > scores[best][0] and 2 * scores[" "][0] >= scores[" "][1]
    return " " if has_more and not (convincing or padded) else best


def _score(sample: list[str], delimiter: str) -> tuple[int, int]:
    """How many numbers the delimiter yields, and how many lines it splits."""
    rows = [
        next(csv.reader([line[:_SAMPLE_WIDTH]], delimiter=delimiter, skipinitialspace=True))
        for line in sample
    ]
    split = [row for row in rows if len(row) > 1]
    numbers = are_numbers([cell.strip() for row in split for cell in row])
    return int(numbers.sum()), len(split)


def _plain_block(lines: list[str], counts: list[int], delimiter: str, done: int) -> Block | None:
    """What `_rows` would give, but much sooner. None unless the rows are alike and unquoted."""
    text, width = delimiter.join(lines), counts[0] + 1
    if len(set(counts)) > 1 or '"' in text or max(map(len, lines)) > csv.field_size_limit():
        return None
    cells = text.split(delimiter)
    if " " in text or not text.isprintable():  # the only printable character that is stripped
        cells = list(map(str.strip, cells))
    return Block.of_cells(cells, width, done + 1) if all(cells[width - 1 :: width]) else None


def _rows(
    lines: list[str], rest: Iterator[str], delimiter: str, done: int, name: str
) -> tuple[list[Row], int]:
    """The rows that begin in these lines, and how many of the file's lines are done after them."""
    spanned: list[str] = []  # the lines of one row

    def ended() -> Iterator[str]:
        for line in chain(lines, rest):
            spanned.append(line)
            yield f"{line}\n"

    reader, rows = csv.reader(ended(), delimiter=delimiter, skipinitialspace=True), []
    with suppress(csv.Error):
        for record in reader:
            if len(spanned) > 1:
                # Parse it again strictly, which fails if an unclosed quote has swallowed rows.
                next(csv.reader(spanned, reader.dialect, strict=True))
            if any(cells := list(map(str.strip, record))):
                rows.append(Row(done + 1, cells))
            done += len(spanned)
            spanned.clear()
            if reader.line_num >= len(lines):
                break
        return rows, done
    raise KvisError(f"{name}, line {done + 1}: a quote is not closed, or a cell is far too long.")


class Verbatim(str):
    """Text that is written as it is, without escaping."""


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell if isinstance(cell, Verbatim) else escaped(cell)
    return "" if cell is None or math.isnan(cell) else shortest(float(cell))


def delimited_text(rows: Iterable[Sequence[Cell]], delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows(map(cell_text, row) for row in rows)
    return text.getvalue()


def csv_bytes(rows: Iterable[Sequence[Cell]], delimiter: str = ",") -> bytes:
    """With a byte-order mark only if it is not ASCII: Excel needs one, and others dislike it."""
    text = delimited_text(rows, delimiter)
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def data_rows(data: Dataset) -> Iterator[Sequence[Cell]]:
    has_labels = data.task != "novelty" or len(data.classes) > 1
    yield [*data.features, *[data.schema.label] * has_labels]
    for row, target in zip(data.X, data.targets.tolist(), strict=True):
        label = target if isinstance(target, float) else data.classes[target]
        yield [*row.tolist(), *[label] * has_labels]
