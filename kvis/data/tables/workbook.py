"""A sheet of a workbook, in Excel's formats or OpenDocument's, as a table."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from typing import TYPE_CHECKING
from xml.parsers import expat
from zipfile import ZipFile, is_zipfile

from kvis.core.errors import KvisError, listed, quoted
from kvis.core.steps import Steps, within
from kvis.data.imported import shortest
from kvis.data.limits import MOST_SHEET_CELLS, MOST_UNPACKED_MEGABYTES, check_limit
from kvis.data.tables.cells import Exact, Row
from kvis.data.tables.rows import Rows
from kvis.data.tables.table import Table, rows_per_step, table_from_rows

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^>/]*>')
# A formula whose result is empty text has the type "str".
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v></v>|<v ?/>)?</c>')
_PIECE, _OVERLAP = 1 << 21, 1 << 14  # bytes; a formula has at most 8,192 characters


def read_workbook(content: bytes, name: str, sheet: str | None = None) -> Steps[Table]:
    """Read a sheet: by default the first visible one that holds a table with numbers."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with _reading(name):
        notes = yield from within(_check_size(content, name), 0, 0.2)
        book = CalamineWorkbook.from_filelike(BytesIO(content))
    names = tuple(book.sheet_names)
    if sheet is not None and sheet not in names:
        raise KvisError(f"{name} has no sheet {quoted(sheet)}. It has {listed(names)}.")
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    found, refusals = [], []
    for title in visible if sheet is None else [sheet]:
        try:
            rows = yield from within(_rows(book, title, name), 0.2, 0.7)
            table = yield from within(table_from_rows(rows, name), 0.7, 1)
        except KvisError as error:
            refusals.append(f"Sheet {quoted(title)} of {error}")
            continue
        found.append(replace(table, sheets=names, sheet=title, notes=notes))
        if all(_suitability(table)):
            break
    # If only a sheet of text could be read, report why the others could not.
    causes = [cause for cause in refusals if not cause.endswith(" is empty.")]
    best = max(found, key=_suitability, default=None)
    if best is not None and (best.numeric_columns or not causes):
        return best
    raise KvisError(next(iter(causes or refusals), f"{name} has no visible sheet."))


def _suitability(table: Table) -> tuple[bool, bool]:
    return bool(table.numeric_columns), len(table) > 1 and len(table.columns) > 1


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (KvisError, KeyboardInterrupt, GeneratorExit, MemoryError):
        raise
    except BaseException:  # the reader is written in Rust, whose panics are not Exceptions
        raise KvisError(
            f"{name} cannot be read as a workbook: it is damaged, has a password, or is another "
            "kind of file. Save it again as .xlsx or CSV."
        ) from None


def _check_size(content: bytes, name: str) -> Steps[tuple[str, ...]]:
    """Refuse a sheet whose bounding rectangle would not fit in memory. Returns warnings."""
    if not is_zipfile(BytesIO(content)):
        return ()
    uncalculated, done = False, 0
    with ZipFile(BytesIO(content)) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        check_limit(name, unpacked / 1e6, MOST_UNPACKED_MEGABYTES, "MB when unpacked")
        if "content.xml" in archive.namelist():
            yield from _check_open_document(archive, name)
        for part in filter(re.compile(r"worksheets/.*\.xml$").search, archive.namelist()):
            widest, tallest, text = 0, 0, b""
            with archive.open(part) as file:
                while piece := file.read(_PIECE):
                    yield done / unpacked
                    done, text = done + len(piece), text[-_OVERLAP:] + piece
                    if cells := _FILLED_CELL.findall(text):
                        letters, lines = map(set, zip(*cells, strict=True))
                        widest = max(widest, *map(_column_number, letters))
                        tallest = max(tallest, *map(int, lines))
                    check_limit(name, widest * tallest, MOST_SHEET_CELLS, "cells, gaps included")
                    uncalculated |= b"</f>" in text and bool(_UNCALCULATED.search(text))
    note = (
        f"{name} has formulas that were never calculated, which count as blank. "
        "Open it in a spreadsheet and save it."
    )
    return (note,) if uncalculated else ()


def _check_open_document(archive: ZipFile, name: str) -> Steps[None]:
    """Its rows and cells say how often they repeat, so a tiny file can fill any rectangle."""
    row = column = widest = 0

    def count(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, widest
        if tag == "table:table":
            row = widest = 0
        elif tag == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag.endswith("table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                widest = max(widest, column)
                check_limit(name, widest * row, MOST_SHEET_CELLS, "cells, gaps included")

    parser = expat.ParserCreate()
    parser.StartElementHandler = count
    with archive.open("content.xml") as file:
        while piece := file.read(_PIECE):
            yield file.tell() / archive.getinfo("content.xml").file_size
            parser.Parse(piece)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _rows(book: "CalamineWorkbook", sheet: str, name: str) -> Steps[Rows]:
    yield 0
    rows: list[Row] = []
    with _reading(name):
        content = book.get_sheet_by_name(sheet)
        if content.end is None:
            return Rows([])
        stride, height = rows_per_step(content.width), content.end[0] + 1
        for line, values in enumerate(content.iter_rows(), 1):
            if line % stride == 0:
                yield 0.4 + 0.6 * line / height
            if values.count("") < len(values) and any(cells := list(map(_text, values))):
                rows.append(Row(line, cells))
    return Rows.of(rows)


def _text(value: object) -> str:
    if isinstance(value, float):
        text = shortest(value)
        return Exact(text) if text[-4:-3] == "." else text
    return str(value).upper() if isinstance(value, bool) else str(value).strip()
