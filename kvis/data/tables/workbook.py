"""A sheet of an Excel workbook as a table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile, is_zipfile

from kvis.core.errors import KvisError
from kvis.core.steps import Steps, within
from kvis.data.imported import shortest
from kvis.data.limits import MOST_CELLS, MOST_UNPACKED_MEGABYTES, check_limit
from kvis.data.tables.cells import Row
from kvis.data.tables.table import Table, table_from_rows
from kvis.data.text import read_bytes
from kvis.data.wording import listed, quoted

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_workbook(path: Path, sheet: str | None = None) -> Steps[Table]:
    """By default, the first visible sheet that holds numbers."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    content = read_bytes(path)
    with _reading(path.name):
        _check_size(content, path.name)
        book = CalamineWorkbook.from_filelike(BytesIO(content))
    names = tuple(book.sheet_names)
    if sheet is not None and sheet not in names:
        raise KvisError(f"{path.name} has no sheet {quoted(sheet)}. It has {listed(names)}.")
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    refusal = KvisError(f"{path.name} has no sheet with numbers. It has {listed(names)}.")
    for name in visible if sheet is None else [sheet]:
        try:
            rows = yield from within(_rows(book, name, path.name), 0, 0.5)
            table = yield from within(table_from_rows(rows, path.name), 0.5, 1)
        except KvisError as error:
            refusal = KvisError(f"Sheet {quoted(name)} of {error}")
            continue
        if sheet is not None or table.numeric_columns or len(visible) == 1:
            return replace(table, sheets=names, sheet=name)
    raise refusal


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (KvisError, KeyboardInterrupt):
        raise
    except BaseException:  # the reader is written in Rust, whose panics are not Exceptions
        raise KvisError(
            f"{name} cannot be read as a workbook: it is damaged, has a password, or is another "
            "kind of file. Save it again as .xlsx or CSV."
        ) from None


def _check_size(content: bytes, name: str) -> None:
    """The reader fills a sheet's whole rectangle, so one far cell could take all memory."""
    if not is_zipfile(BytesIO(content)):
        return
    with ZipFile(BytesIO(content)) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        check_limit(name, unpacked / 1e6, MOST_UNPACKED_MEGABYTES, "MB when unpacked")
        for part in archive.namelist():
            if "worksheets/" in part and part.endswith(".xml"):
                widest = tallest = 0
                for cell in _FILLED_CELL.finditer(archive.read(part)):
                    if len(cell[1]) > 1:
                        widest = max(widest, _column_number(cell[1]))
                    tallest = max(tallest, int(cell[2]))
                check_limit(name, max(widest, 26) * tallest, MOST_CELLS, "cells, gaps included")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _rows(book: "CalamineWorkbook", sheet: str, name: str) -> Steps[list[Row]]:
    with _reading(name):
        content = book.get_sheet_by_name(sheet)
        grid, first_line = content.to_python(), (content.start or (0, 0))[0] + 1
    rows = []
    for offset, values in enumerate(grid):
        if offset % 2000 == 0:
            yield offset / len(grid)
        cells = [shortest(v) if isinstance(v, float) else _text(v) for v in values]
        if any(cells):
            rows.append(Row(first_line + offset, cells))
    return rows


def _text(value: object) -> str:
    return str(value).upper() if isinstance(value, bool) else str(value).strip()
