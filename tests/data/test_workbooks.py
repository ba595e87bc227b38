from datetime import date, datetime, time
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from openpyxl.chart import BarChart

from kvis.core.errors import KvisError
from tests.data.support import imported, points, points_of, read

ROWS = [["x", "y", "class"], [1.5, 2, "a"], [-3, 1.234, "b"]]
POINTS = [([1.5, 2], "a"), ([-3, 1.234], "b")]


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(folder, book, replacements=None):
    """The replacements put in what a spreadsheet writes and openpyxl cannot."""
    path = folder / "data.xlsx"
    book.save(path)
    with ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with ZipFile(path, "w") as archive:
        for name, text in parts.items():
            text = text.replace("<v></v>", "<v/>").replace("<v />", "<v/>")
            for old, new in (replacements or {}).items():
                text = text.replace(old, new)
            archive.writestr(name, text)
    return path


def test_the_first_visible_sheet_with_a_table_is_the_default(tmp_path):
    other = [["u", "class"], [7, "c"], [8, "d"]]
    book = workbook(Empty=[], About=[["Report"], ["Version", 2]], Old=other, Data=ROWS, More=other)
    book["Old"].sheet_state = "hidden"
    book.create_chartsheet("Chart", 0).add_chart(BarChart())
    path = saved(tmp_path, book)
    table = read(path)
    assert (table.sheet, points_of(table)) == ("Data", POINTS)
    assert table.sheets == ("Chart", "Empty", "About", "Old", "Data", "More")
    assert points_of(read(path, "Old")) == [([7], "c"), ([8], "d")]
    for sheet, cause in {"No": "no sheet “No”. It has “Chart”", "Empty": "“Empty”.*empty"}.items():
        with pytest.raises(KvisError, match=cause):
            read(path, sheet)


def test_a_book_of_text_opens_so_that_a_sheet_can_be_picked(tmp_path):
    book = workbook(Empty=[], Data=[["cap", "class"], ["flat", "e"], ["bell", "p"]])
    assert read(saved(tmp_path, book)).columns == ("cap", "class")


def test_a_cover_sheet_does_not_hide_what_is_wrong_with_the_data(tmp_path):
    book = workbook(Empty=[], About=[["Report"], ["By me"]], Data=ROWS[:1])
    with pytest.raises(KvisError, match=r"“Data” of data\.xlsx has no rows of data"):
        read(saved(tmp_path, book))


def test_titles_margins_and_blank_rows_keep_the_sheets_row_numbers(tmp_path):
    rows = [[], [], ["Title"], [], ROWS[0], ROWS[1], [], [" "], [9, None, "a"], ROWS[2]]
    book = workbook(Data=[[None, None, *row] for row in rows])
    book["Data"].merge_cells("C3:E3")
    book["Data"]["XFD1048576"].number_format = "0.00"  # formatted, but empty
    result = imported(read(saved(tmp_path, book)))
    assert (result.dataset.features, points(result.dataset)) == (("x", "y"), POINTS)
    assert result.summary() == "Skipped 1 row of data.xlsx: line 9 (“y” is blank)."


def test_dates_and_truths_are_text_and_formats_do_not_change_numbers(tmp_path):
    rows = [["day", "at", "clock", "share", "text", "class"]]
    rows += [[date(2024, 1, 2), datetime(2024, 1, 2, 3, 4), time(5, 6), 0.125, " 7 ", True]] * 2
    book = workbook(Data=rows)
    book["Data"]["D2"].number_format = "0%"
    table = read(saved(tmp_path, book))
    first = [column.cells[0] for column in table.by_name.values()]
    assert first[:3] == ["2024-01-02", "2024-01-02 03:04:00", "05:06:00"]
    assert points_of(table) == [([0.125, 7], "TRUE")] * 2


def test_a_number_is_not_reread_by_the_decimal_comma_of_a_text_cell(tmp_path):
    book = workbook(Data=[ROWS[0], ["1,5", 2.125, "a"], [4.375, 1.234, "b"]])
    assert points_of(read(saved(tmp_path, book))) == [([1.5, 2.125], "a"), ([4.375, 1.234], "b")]


def test_formulas_give_their_saved_results(tmp_path):
    book = workbook(Data=[*ROWS, [4, "=A4*2", "a"], [5, "=1/0", "b"], [6, '=""', "b"]])
    results = {
        "<f>A4*2</f><v/>": "<f>A4*2</f><v>8</v>",
        "><f>1/0</f><v/>": ' t="e"><f>1/0</f><v>#DIV/0!</v>',
        '><f>""</f>': ' t="str"><f>""</f>',
    }
    result = imported(read(saved(tmp_path, book, results)))
    assert points(result.dataset) == [*POINTS, ([4, 8], "a")]
    assert ([row.line for row in result.skipped], result.notes) == ([5, 6], ())


def test_formulas_without_results_are_named_as_the_cause(tmp_path):
    book = workbook(Data=[ROWS[0], [1, "=A2*2", "a"], [2, "=A3*2", "b"]])
    book.save(path := tmp_path / "data.xlsx")
    (note,) = imported(read(path)).notes
    assert "formulas that were never calculated" in note
    with pytest.raises(KvisError, match=r"no usable rows.*never calculated"):
        imported(read(path), label="y")


def test_a_damaged_workbook_is_refused(tmp_path):
    path = saved(tmp_path, workbook(Data=ROWS))
    whole = path.read_bytes()
    for content in b"", b"x,y\n1,2\n", whole[: len(whole) // 2], whole.replace(b"<row", b"<rot"):
        path.write_bytes(content)
        with pytest.raises(KvisError, match=r"data\.xlsx cannot be read as a workbook"):
            read(path)


def test_one_far_cell_is_refused_before_the_sheet_is_read(tmp_path):
    book = workbook(Data=ROWS)
    book["Data"]["XFD4000"] = 1
    with pytest.raises(KvisError, match="at most 10,000,000 cells, gaps included"):
        read(saved(tmp_path, book))


def test_a_text_file_has_no_sheets(tmp_path):
    (tmp_path / "data.csv").write_text("x,class\n1,a\n")
    with pytest.raises(KvisError, match="not a workbook"):
        read(tmp_path / "data.csv", "Data")


NUMBER = st.floats(-1e99, 1e99).map(lambda value: float(f"{value:.15g}"))  # all that Excel keeps


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(
            st.lists(NUMBER | st.just(1.234), min_size=2, max_size=2),
            st.sampled_from(["a", "1,5 kg", "<b>&</b>", "猫", "two\nlines"]),
        ),
        min_size=1,
        max_size=6,
    )
)
def test_what_openpyxl_writes_comes_back(tmp_path_factory, rows):
    book = workbook(Data=[ROWS[0], *([*x, label] for x, label in rows)])
    assert points_of(read(saved(tmp_path_factory.getbasetemp(), book))) == rows
