"""The functions with which an exported script reads a table. It quotes their source.

So they use nothing of kvis, and no global names but those that the script's head defines. kvis
runs them on the user's file before it writes the script, to see that they give its own rows.
"""

import csv
import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kvis.data.tables.cells import BLANKS, DASHES


def text_cells(path: Path, delimiter: str, encoding: str, opener: Any = open) -> Iterator[Any]:
    """The line and the cells of each row."""
    with opener(path, "rt", encoding=encoding) as file:
        lines = (" ".join(line.split()) for line in file) if delimiter == " " else file
        reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1


def arff_cells(path: Path, encoding: str, opener: Any = open) -> Iterator[Any]:
    """The line and the cells of each row of data."""
    with opener(path, "rt", encoding=encoding) as file:
        for line, text in enumerate(map(str.strip, file), 1):
            if not text.startswith(("@", "%")):
                quote = "'" if "'" in text else '"'
                yield line, next(csv.reader([text], quotechar=quote, skipinitialspace=True))


def libsvm_cells(path: Path, first: int, width: int, opener: Any = open) -> Iterator[Any]:
    """The line of each row, and its label and features."""
    with opener(path, "rt", encoding="utf-8-sig") as file:
        for line, text in enumerate(file, 1):
            if words := text.partition("#")[0].split():
                pairs = dict(word.split(":", 1) for word in words if ":" in word)
                features = [pairs.get(str(first + place), "0") for place in range(width)]
                yield line, ["" if ":" in words[0] else words[0], *features]


def sheet_cells(path: Path, sheet: str) -> Iterator[Any]:
    """The number and the cells of each row of that sheet, or else of the first."""
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_path(str(path))
    chosen = book.get_sheet_by_name(sheet if sheet in book.sheet_names else book.sheet_names[0])
    yield from enumerate(chosen.iter_rows(), 1)


def parquet_cells(path: Path) -> Iterator[Any]:
    """The columns' names, and then the number and the cells of each row."""
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(path)
    yield 0, table.column_names
    yield from enumerate(zip(*table.to_pydict().values(), strict=True), 1)


def array_cells(path: Path, names: list[str]) -> Iterator[Any]:
    """The number and the cells of each row of these arrays, side by side."""
    from scipy.io import loadmat

    arrays = loadmat(path) if path.suffix.lower() == ".mat" else np.load(path)
    found = (
        [arrays] if isinstance(arrays, np.ndarray) else [arrays[n] for n in names if n in arrays]
    )
    yield from enumerate(np.column_stack([array.astype(object) for array in found]).tolist(), 1)


def by_header(rows: Iterator[Any], columns: Any) -> Iterator[Any]:
    """Each row below the header as a dict, which is empty if the row has too many cells."""
    missing = list(columns)
    for _, cells in rows:
        names = [" ".join(cell_text(cell).split()) for cell in cells]
        if not (missing := min(missing, [c for c in columns if c not in names], key=len)):
            break
    if missing:
        raise ValueError(f"The table has no column {missing[0]!r}, which the model needs.")
    for line, cells in rows:
        if any(map(cell_text, cells)):
            is_too_long = any(map(cell_text, cells[len(names) :]))
            yield line, {} if is_too_long else dict(zip(names, cells, strict=False))


def by_position(rows: Iterator[Any], names: list[str], least: int, above: int) -> Iterator[Any]:
    """Each row below the first few as a dict, which is empty if it has too few or many cells."""
    for count, (line, cells) in enumerate(row for row in rows if any(map(cell_text, row[1]))):
        if count >= above:
            fits = len(cells) >= least and not any(map(cell_text, cells[len(names) :]))
            yield line, dict(zip(names, cells, strict=False)) if fits else {}


def cell_text(cell: Any) -> str:
    text = "" if cell is None else str(cell).strip()
    return text.removesuffix(".0") if isinstance(cell, float) else text


def number(cell: Any, decimal_mark: str) -> float:
    """Also of True and False, and of texts such as $1,200 and 5%. NaN for a blank."""
    text = cell_text(cell).lower()
    if text in BLANKS or text in DASHES:
        return np.nan
    digits = re.sub("[%$€£¥₹]", "", {"true": "1", "false": "0"}.get(text, text).replace("−", "-"))
    if isinstance(cell, str):
        gap, mark = r"[\s'’,]" if decimal_mark == "." else r"[\s'’.]", re.escape(decimal_mark)
        if re.fullmatch(rf"[-+]?[1-9]\d?\d?({gap}\d\d\d)+({mark}\d*)?", digits.strip()):
            digits = re.sub(gap, "", digits)
        digits = digits.replace(decimal_mark, ".")
    if not abs(value := float(digits)) <= 1e100:
        raise ValueError(text)
    return value / 100 if "%" in text else value


def encoded(row: Any, columns: Any, may_be_blank: bool, decimal_mark: str) -> list[float]:
    """A row's features, with NaN for a blank. Raises ValueError if the model cannot take it."""
    features: list[float] = []
    for name, levels in columns.items():
        if name not in row:
            raise ValueError(f"no cell for {name!r}" if row else "not as many cells as columns")
        text = cell_text(row[name])
        try:
            if not levels:
                features.append(number(row[name], decimal_mark))
            elif text.lower() in BLANKS and text not in levels:
                features += [np.nan] * len(levels)
            else:
                [own] = (
                    [text] if text in levels else [v for v in levels if v.lower() == text.lower()]
                )
                features += [float(level == own) for level in levels]
        except ValueError:
            raise ValueError(f"{name!r} is {text!r}") from None
        if np.isnan(features[-1]) and not may_be_blank:
            raise ValueError(f"{name!r} is blank")
    return features


def class_index(row: Any, label: str, classes: list[str], spellings: dict[str, str]) -> float:
    text = cell_text(row.get(label))
    if spellings.get(text, text) not in classes:
        raise ValueError(f"{label!r} is {text!r}, which is not among the classes")
    return classes.index(spellings.get(text, text))


def label_value(row: Any, label: str, decimal_mark: str) -> float:
    return encoded(row, {label: []}, False, decimal_mark)[0]


def bin_index(row: Any, label: str, edges: list[float], decimal_mark: str) -> float:
    return bisect_right(edges, label_value(row, label, decimal_mark))


def examples(path: Path, read: Any, example: Any) -> dict[int, Any]:
    """By line, the features and the target of each usable row."""
    if not path.exists() and not (path := Path(__file__).with_name(path.name)).exists():
        sys.exit(f"{path.name} has moved. Put it beside this script, or change its path above.")
    found, skipped = {}, []
    for line, row in read(path):
        try:
            found[line] = np.array(example(row), dtype=float)
        except ValueError as reason:
            skipped.append(f"line {line} ({reason})")
    if skipped:
        more = f", and {len(skipped) - 3:,} more" * (len(skipped) > 3)
        print(f"Skipped in {path.name}: {', '.join(skipped[:3])}{more}.", file=sys.stderr)
    return found


def edited(rows: dict[int, Any], names: list[str], left_out: Any, changed: Any) -> dict[int, Any]:
    """The rows as kvis had them."""
    for line in changed.keys() & rows.keys():
        for name, value in changed[line].items():
            rows[line][names.index(name)] = value
    return {line: row for line, row in rows.items() if line not in left_out}


def usual_values(X: Any, columns: Any) -> Any:
    """For each feature, what fills a blank: the median, or the commonest text."""
    values: list[float] = []
    for levels in columns.values():
        own = X[:, len(values) : len(values) + max(1, len(levels))]
        known = own[~np.isnan(own[:, 0])]
        if levels:
            values += list(np.arange(len(levels)) == known.sum(axis=0).argmax())
        else:
            values.append(np.median(known) if len(known) else 0)
    return np.array(values, dtype=float)


def write_table(path: Path, rows: list[Any], results: list[Any]) -> None:
    """A text that a spreadsheet would run as a formula gets an apostrophe."""

    def guarded(cell: Any) -> str:
        is_formula = re.match(r"[=@]|[-+](?![\d.,]*([eE][-+]?\d+)?$)", text := cell_text(cell))
        return f"'{text}" if is_formula else text

    own, added = ([*{name: 0 for row in part for name in row}] for part in (rows, results))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(guarded, own + added))
        for row, result in zip(rows, results, strict=True):
            writer.writerow(map(guarded, [*map(row.get, own), *map(result.get, added)]))
