"""Each limit at its real size, and reading in steps that can be cancelled."""

import tracemalloc
from functools import partial
from zipfile import ZipFile

import numpy as np
import pytest
from openpyxl import Workbook

from kvis.core.errors import KvisError
from kvis.core.steps import finish
from kvis.data import libsvm
from kvis.data.limits import MOST_LINES
from kvis.data.sources import parse_source, read_source, to_test_dataset
from tests.data.support import imported, parsed, read


def numbered(count, row):
    return "\n".join(row.format(i) for i in range(count))


@pytest.mark.parametrize("name", ["huge.csv", "huge.xlsx", "huge.libsvm"])
def test_a_large_file_is_refused_unread(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(600 * 10**6 + 1)
    tracemalloc.start()
    try:
        with pytest.raises(KvisError, match=f"{name} is too large.*at most 600 MB"):
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("line", "count", "limit"),
    [
        ("1,2", 2_000_001, "2,000,000 lines"),
        ("1," * 20_000 + "1", 1, "20,000 columns"),
        ("1" + "," * 9_999, 5001, "50,000,000 cells"),
    ],
    ids=["lines", "columns", "cells"],
)
def test_a_table_past_a_limit_is_refused_before_its_first_step(line, count, limit):
    with pytest.raises(KvisError, match=f"big is too large.*at most {limit}"):
        next(parse_source(f"{line}\n" * count, "big"))


def test_sparse_rows_are_refused_as_soon_as_they_pass_a_limit():
    with pytest.raises(KvisError, match=r"line 2: “100001” is past .* index, 100,000"):
        parsed("1 100000:1", "1 100001:1")
    with pytest.raises(KvisError, match=r"50,000,000 cells, zeros included.*KernelSVC"):
        parsed(*["1 100000:1"] * 501, "never reached")


def test_a_workbook_is_refused_by_its_stated_unpacked_size(tmp_path):
    with ZipFile(tmp_path / "big.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.infolist()[0].file_size = 10**9 + 1
    with pytest.raises(KvisError, match="at most 1,000 MB when unpacked"):
        read(tmp_path / "big.xlsx")


@pytest.mark.parametrize("row", ["1,c{0}\n2,c{0}", "{0} 1:1"])
def test_classes(row):
    as_classes = imported if "," in row else partial(libsvm.to_dataset, task="classify")
    data = imported(parsed(numbered(100, row))).dataset
    assert len(data.classes) == 100
    with pytest.raises(KvisError, match="at most 100 classes"):
        as_classes(parsed(numbered(101, row)))
    with pytest.raises(KvisError, match="at most 100 classes, with the training data's"):
        data.with_test_set(to_test_dataset(parsed(row.format(100)), data).dataset)


def test_one_hot_levels_and_cells():
    def one_hot(levels, columns=1, copies=1):
        names = [f"t{place}" for place in range(columns)]
        rows = [numbered(levels, "w{0}," * columns + "1")] * copies
        return imported(parsed(",".join([*names, "class"]), *rows), features=names)

    assert len(one_hot(100).dataset.features) == 100
    with pytest.raises(KvisError, match="One-hot encoding takes at most 100"):
        one_hot(101)
    with pytest.raises(KvisError, match="50,000,000 cells, one-hot columns included"):
        one_hot(100, columns=100, copies=51)


@pytest.mark.parametrize(
    ("row", "count"),
    [("1.5," * 20 + "a", 10_000), ("1 " + " ".join(f"{i}:1.5" for i in range(1, 2000)), 100)],
    ids=["a long table", "wide sparse rows"],
)
def test_progress_rises_in_small_steps(row, count):
    shares = [0, *parse_source(f"{row}\n" * count, "big"), 1]
    assert np.diff(shares).min() >= 0
    assert np.diff(shares).max() < 0.15


def test_memory_grows_in_proportion_to_a_table(tmp_path):
    def peak(rows):
        path, random = tmp_path / f"{rows}.csv", np.random.default_rng(0)
        cells = np.column_stack([random.normal(size=(rows, 19)), np.arange(rows) % 2])
        np.savetxt(path, cells, "%.5f", ",")
        tracemalloc.start()
        try:
            assert imported(read(path)).dataset.X.shape == (rows, 19)
            return tracemalloc.get_traced_memory()[1] / path.stat().st_size
        finally:
            tracemalloc.stop()

    peak(10)  # loads the modules
    small, large = peak(1000), peak(8000)
    assert large < min(1.1 * small, 8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "row",
    ["1.234567890," * 24 + "c{}", "{} " + " ".join(f"{i}:1.234567" for i in range(1, 26))],
    ids=["a table", "sparse rows"],
)
def test_a_file_at_every_limit_at_once_would_load_in_2_gigabytes(tmp_path, row):
    def peak(rows):
        (path := tmp_path / "rows").write_text("\n".join(row.format(i % 2) for i in range(rows)))
        tracemalloc.start()
        try:
            imported(read(path))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(10)  # loads the modules
    small, large = peak(10_000), peak(20_000)
    assert small + (large - small) / 10_000 * MOST_LINES < 2.2e9


def test_a_workbook_can_be_dropped_at_any_step(tmp_path):
    book, path = Workbook(), tmp_path / "data.xlsx"
    book.active.append(["x", "class"])
    book.active.append([1, "a"])
    book.active["A20000"] = 2
    book.save(path)
    shares = [share or 0 for share in read_source(path)]
    assert shares == sorted(shares)
    assert len(set(shares)) > 6
    for taken in range(len(shares)):
        steps = read_source(path)
        for _ in range(taken):
            next(steps)
        steps.close()
        assert finish(steps) is None
