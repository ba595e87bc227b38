import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kvis.core.errors import KvisError
from tests.data.support import imported, parsed, points, points_of, read

CLEAN = "x,y,class\n1.5,2.25,a\n-3,0.5,b\n4,1200,a\n"
BODY = CLEAN.partition("\n")[2]
POINTS = [([1.5, 2.25], "a"), ([-3, 0.5], "b"), ([4, 1200], "a")]


def table_of(folder, content):
    path = folder / "data.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(path)


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "decimal commas": "\ufeffx;y;class\n1,5;2,25;a\n-3,0;0,5;b\n4;1.200;a\n",
    "quoted decimal commas": 'x,y,class\n"1,5","2,25",a\n-3,"0,5",b\n4,1200,a\n',
    "grouped by commas": CLEAN.replace("1200", '"1,200"'),
    "grouped by spaces": CLEAN.replace("1200", "1\u00a0200"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "aligned": "  x     y  class\n1.5  2.25  a\n -3   0.5  b\n  4  1200  a\n",
    "spaces": CLEAN.replace(",", " , "),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "declared": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "My data, second try, by me, at home\nYear,2024\n\n" + CLEAN,
    "padded title": "My data,,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": "x,y,class\n" + BODY.replace("\n", ",\n"),
    "margins": ",x,y,class,,\n,1.5,2.25,a,,check\n,-3,0.5,b,,\n,4,1200,a,,\n",
    "index": ",x,y,class\n0,1.5,2.25,a\n1,-3,0.5,b\n2,4,1200,a\n",
    "saved index": "Unnamed: 0,x,y,class\n0,1.5,2.25,a\n1,-3,0.5,b\n2,4,1200,a\n",
    "row names": '"x" "y" "class"\n"1" 1.5 2.25 "a"\n"2" -3 0.5 "b"\n"3" 4 1200 "a"\n',
    "commented header": "# " + CLEAN,
    "commented header with spaces": "# " + CLEAN.replace(",", " "),
    "unicode minus": CLEAN.replace("-", "−"),
    "negative in brackets": CLEAN.replace("-3", "(3)"),
    "trailing minus": CLEAN.replace("-3", "3-"),
    "currency": CLEAN.replace("-3", "-$3").replace("1200", '"$1,200.00"').replace("1.5", "1.5 €"),
    "percent": "x;y;class\n150%;225 %;a\n-300%;50,0%;b\n4;1200;a\n",
    "full width": CLEAN.replace("1.5", "１．５"),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_messy_file_reads_as_the_clean_one(tmp_path, form):
    table = table_of(tmp_path, SAME_AS_CLEAN[form])
    assert table.columns == ("x", "y", "class")
    assert points_of(table) == POINTS


@pytest.mark.parametrize(
    "text",
    [BODY, "My data\n" + BODY, BODY.replace("\n", ",\n"), BODY.replace(",", ";").replace(".", ",")],
)
def test_columns_without_a_header_are_numbered(tmp_path, text):
    table = table_of(tmp_path, text)
    assert table.columns == ("column 1", "column 2", "column 3")
    assert points_of(table) == POINTS


def test_semicolons_and_decimal_commas_with_a_byte_order_mark(tmp_path):
    table = table_of(tmp_path, "x;y;class\n1,5;2,25;a\n3,0;0,5;b".encode("utf-8-sig"))
    assert points_of(table) == [([1.5, 2.25], "a"), ([3, 0.5], "b")]


@pytest.mark.parametrize(
    "text",
    [
        "x\ty\tclass\r\n1.5\t2.25\ta\r\n-3\t0.5\tb\r\n4\t1,200\ta\r\n",
        "1,5\t2,25\ta\n-3\t0,5\tb\n4\t1.200,00\ta",
        '\ufeff\t"x\n(cm)"\ty\tclass\t\n\t\t\t\t\n\t1.5\t2.25\ta\t\n\t-3\t.5\tb\t\n\t4\t1.2E+03\ta\t\n',
    ],
    ids=["as shown", "no header, decimal commas", "a wide selection, a wrapped name"],
)
def test_a_paste_from_a_spreadsheet(text):
    assert points_of(parsed(text, name="the clipboard")) == POINTS


@pytest.mark.parametrize("row", ["{}\t7\t12:30\ta", "{} 7 12:30 a", "2024-01-05 12:30,{},7,a"])
def test_times_do_not_make_a_table_a_libsvm_file(row):
    assert points_of(parsed(row.format(1), row.format(2))) == [([1, 7], "a"), ([2, 7], "a")]


def test_a_time_in_the_last_column_does_not_either():
    table = parsed("x\tclass\tat", "1.5\t0\t12:30", "2.5\t1\t13:45")
    assert points_of(table) == [([1.5], "0"), ([2.5], "1")]


@pytest.mark.parametrize("label", ["class", "kind"])
@pytest.mark.parametrize("units", ["cm,kg,text", "-,-,-", "(cm),(kg),"])
def test_units_below_the_header_are_reported_and_are_not_the_header(label, units):
    result = imported(parsed(f"x,y,{label}", units, BODY))
    assert (result.dataset.features, points(result.dataset)) == (("x", "y"), POINTS)
    assert [row.line for row in result.skipped] == [2]


def test_summary_rows_are_not_points():
    rows = ["name,x,class", "p,1,0", "q,3,1", "Total,4,1", "Mean:,2,0.5"]
    result = imported(parsed(*rows))
    assert points(result.dataset) == [([1], "0"), ([3], "1")]
    assert "line 4 (a summary row, “Total”), line 5" in result.summary()
    assert len(points_of(parsed("class,x", "average,1", "good,2", "good,3", "average,4"))) == 4


@pytest.mark.parametrize("first", ["oops,5,a", ",5,a", "NA,NA,a", "1,a"])
def test_a_damaged_first_row_is_neither_header_nor_title(tmp_path, first):
    table = table_of(tmp_path, f"{first}\n{BODY}")
    assert [row.line for row in imported(table).skipped] == [1]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("400,410,class", ("400", "410", "class")),
        ("0,1,2", ("0", "1", "2")),
        ("x,x,x (2)", ("x", "x (3)", "x (2)")),
        ('"length,\nmm",width (cm),', ("length, mm", "width (cm)", "column 3")),
    ],
)
def test_names_are_kept_and_made_unique(tmp_path, header, columns):
    table = table_of(tmp_path, f"{header}\n{BODY}")
    assert (table.columns, table.numeric_columns, len(table)) == (columns, columns[:2], 3)
    assert [column.cells[0] for column in table.by_name.values()] == ["1.5", "2.25", "a"]


@pytest.mark.parametrize(
    ("encoding", "label"),
    [("cp1252", "naïve – €"), ("utf-8", "猫"), ("utf-8-sig", "猫"), ("utf-16", "кот")],
)
def test_short_files_are_decoded_rightly(tmp_path, encoding, label):
    table = table_of(tmp_path, f"°C,kind\n1,{label}\n".encode(encoding))
    assert (table.columns, points_of(table)) == (("°C", "kind"), [([1], label)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (" \n,,\n", "is empty"),
        ("x,y,class\n", "no rows of data"),
        (b"PK\x03\x04\x14\x00", "binary"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "binary"),
        ("% Weka\n@RELATION r\n@attribute c {a,b}\n@data\n1,2,a\n", "line 5.*one value"),
        ("x\n1\n2\n", "only one column"),
        ("x,y,class\n1,,a\n,2,b\n", "no usable rows"),
        ('x,y,class\n1,2,a\n3,4,"b\n5,6,a\n', "line 3: a quote is not closed"),
        ("x,y,class\n1,5,2,25,a\n3,0,0,5,b\n", "line 1: the header names 3 columns"),
        ("x\tclass\n7\ta\n1,234\tb\n", "line 3: “1,234” in column “x” is ambiguous"),
        ("x;class\n20.000;a\n35;b\n", "line 2: “20.000” in column “x” is ambiguous"),
    ],
)
def test_a_refusal_is_one_line_with_the_file_and_the_cause(tmp_path, content, cause):
    with pytest.raises(KvisError, match=rf"\Adata\.csv.*{cause}.*\Z"):
        points_of(table_of(tmp_path, content))


def test_paths_that_are_not_tables(tmp_path):
    (tmp_path / "file.csv").touch()
    causes = {"": "is a folder", "no.csv": "not exist", "file.csv/x": "cannot be read|not exist"}
    for name, cause in causes.items():
        with pytest.raises(KvisError, match=cause):
            read(tmp_path / name)


@given(
    rows=st.lists(
        st.tuples(
            st.lists(st.floats(-1e100, 1e100), min_size=2, max_size=2),
            st.sampled_from(["a", "big cat", "é;|", 'say "hi", twice', "two\nlines", "=1+1"]),
        ),
        max_size=6,
    ),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    header=st.booleans(),
)
def test_what_is_written_comes_back(tmp_path_factory, rows, delimiter, mark, encoding, header):
    rows = [([0.5, 0.25], "a"), *rows]  # settles the decimal mark
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerows([["x", "y", "kind"]] * header)
    writer.writerows([*(repr(v).replace(".", mark) for v in x), label] for x, label in rows)
    table = table_of(tmp_path_factory.getbasetemp(), text.getvalue().encode(encoding))
    assert points_of(table) == rows
