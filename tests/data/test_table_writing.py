import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kvis.data.dataset import Dataset
from kvis.data.tables.delimited import csv_bytes, data_rows, delimited_text
from tests.data.support import points, points_of, read

CODE = ["=1+1", "<b>x</b>", "$a_$", '"); import os', "@SUM(A1)", "+x", "-2+3"]
VALUES = ["NA", "007", "1.0", "1,5", "(3)", "3-", "−1", "1 000", "5%", "$5", "inf", "#REF!"]
NAMES = [*CODE, *VALUES, "'=1", "'a", "-", "1", "-1", "猫", "two\nlines", "a;b", "x", "Total"]


def saved_and_read(folder, data):
    path = folder / "data.csv"
    path.write_bytes(csv_bytes(data_rows(data)))
    return read(path)


@pytest.mark.parametrize("name", CODE)
def test_a_name_stays_text_in_a_spreadsheet(name):
    data = Dataset.of([(-1, 2)], [0], [name], [name, "y"])
    header, row = csv.reader(io.StringIO(csv_bytes(data_rows(data)).decode()))
    expected = f"'{name}" if name[0] in "=+-@" else name
    assert (header, row) == ([expected, "y", "class"], ["-1", "2", expected])


@pytest.mark.parametrize("name", NAMES)
def test_a_class_comes_back_unchanged(tmp_path, name):
    data = Dataset.of([(1, 2), (3, 4), (5, 6)], [0, 1, 0], [name, "2"])
    assert points_of(saved_and_read(tmp_path, data)) == points(data)


@pytest.mark.parametrize("name", [*CODE, *VALUES, "1"])
def test_a_column_name_comes_back_unchanged(tmp_path, name):
    data = Dataset.of([(1, 2), (3, 4)], [0, 1], features=[name, "y"])
    assert saved_and_read(tmp_path, data).columns == (name, "y", "class")


def test_only_text_beyond_ascii_gets_a_byte_order_mark():
    assert csv_bytes([["a", 1.0, None, float("nan"), -0.0]]) == b"a,1,,,0\n"
    assert csv_bytes([["α", 0.1]]) == b"\xef\xbb\xbf\xce\xb1,0.1\n"
    assert delimited_text([["a\tb", -1e-7]], "\t") == '"a\tb"\t-1e-07\n'


@given(
    rows=st.lists(st.tuples(st.floats(-1e100, 1e100), st.floats(-9, 9)), min_size=1, max_size=8),
    classes=st.lists(
        st.sampled_from(NAMES) | st.text("a1'\"=-+.,;%(e ", max_size=5).map(str.strip).filter(bool),
        min_size=1,
        max_size=3,
        unique=True,
    ),
)
def test_any_dataset_comes_back(tmp_path_factory, rows, classes):
    data = Dataset.of(rows, [row % len(classes) for row in range(len(rows))], classes)
    assert points_of(saved_and_read(tmp_path_factory.getbasetemp(), data)) == points(data)
