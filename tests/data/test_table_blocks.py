"""A file's text is kept in blocks. Where they end must make no difference."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data import libsvm, text
from kvis.data.tables import rows
from kvis.data.tables.cells import Exact, Numerals, Row, packed, plain_number
from kvis.data.tables.table import with_header
from tests.data.support import imported, parsed

CELLS = st.sampled_from(["", "1", "a b", "two\nlines", Exact("1.234")])


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(rows, "_BLOCK_CELLS", 0)
    monkeypatch.setattr(rows, "_LEAST_ROWS", 3)
    monkeypatch.setattr(rows, "_RUN_CELLS", 7)
    monkeypatch.setattr(text, "_BLOCK", 5)


@examples(max_examples=60)
@given(st.text("ab\r\n\x1a\ufeff", max_size=14), st.integers(1, 4))
def test_lines_are_those_of_the_whole_text(content, block):
    expected = re.split("\r\n|\r|\n", content.rstrip("\x1a").lstrip("\ufeff"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_BLOCK", block)
        lines = text.Lines(content, "a")
    assert (list(lines), lines[::-1], lines[-1]) == (expected, expected[::-1], expected[-1])


@examples(max_examples=60)
@given(st.lists(st.text("0123456789", max_size=5) | st.sampled_from([*"/:٣", "1.5"]), min_size=1))
def test_whole_numbers_are_those_of_float(cells):
    np.testing.assert_equal(Numerals(packed(cells)).values("."), list(map(plain_number, cells)))


@examples(max_examples=40)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=9).filter(any), max_size=8), st.integers(0, 8))
def test_rows_come_back_as_they_were_given(cells, first):
    given = [Row(2 * line, row) for line, row in enumerate(cells)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rows, "_BLOCK_CELLS", 0)
        patch.setattr(rows, "_LEAST_ROWS", 3)
        kept = rows.Rows.of(given).without_first(min(first, len(given)))
    assert list(kept) == given[first:]
    for place in range(10):
        expected = [(row + [""] * 10)[place] for row in cells[first:]]
        assert [(c, type(c)) for c in kept.column(place)] == [(c, type(c)) for c in expected]


def test_what_a_late_block_holds_counts_for_the_whole_table(small_blocks):
    body = [f"1,{row}00;{row}%;{'ab'[row % 2]}" for row in range(1, 10)]
    table = parsed("x;y;class", *body, "2,5;3;a", "1;2", '1;2;"b\nc"', "Total;1;2")
    result = imported(table)
    assert table.decimal_mark == ","
    assert result.dataset.X[[0, 8, 9]].tolist() == [[1.1, 0.01], [1.9, 0.09], [2.5, 3]]
    assert result.dataset.classes == ("a", "b", "b\nc")
    assert [(row.line, row.reason) for row in result.skipped] == [
        (12, "2 cells instead of 3"),
        (15, "a summary row, “Total”"),
    ]
    again = finish(with_header(finish(with_header(table, has_header=False)), has_header=True))
    np.testing.assert_array_equal(imported(again).dataset.X, result.dataset.X)


def test_a_late_fault_names_its_line(small_blocks):
    body = [f"{row};{row};{'ab'[row % 2]}" for row in range(9)]
    with pytest.raises(KvisError, match=r"line 11: “1.500” in column “y” is ambiguous"):
        imported(parsed("x;y;class", *body, "1;1.500;a", "1;2.500;b"))
    with pytest.raises(KvisError, match="line 11: a quote is not closed"):
        parsed("x;y;class", *body, '1;2;"a', *body)


@examples(max_examples=100)
@given(
    st.lists(st.sampled_from([" 1:", " 2:", " 100001:", "1", "-", ".5", "e100", " "]), max_size=7)
)
def test_a_plain_libsvm_line_is_read_as_any_other(parts):
    def outcome(line):
        try:
            found = finish(libsvm.parse([line], "a"))
        except KvisError as error:
            return str(error)
        return found.leads, found.indices.tolist(), found.values.tolist()

    line = "1" + "".join(parts)
    assert outcome(line) == outcome(f"{line}# a comment, which makes it not plain")
