"""ARFF, arrays, Parquet, ODS and compressed files, as their libraries write them."""

import bz2
import gzip
import lzma
import sys
import tracemalloc
from contextlib import suppress
from zipfile import ZIP_DEFLATED, ZipFile

import arff
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from kvis.core.errors import KvisError
from tests.data.support import imported, parsed, points, points_of, read

X = np.array([[0.5, 1], [2, -3], [4.25, 5], [6, 0], [1e-9, 8]])
Y = np.array([1, 0, 1, 0, 0])
FRAME = pd.DataFrame({"p": X[:, 0], "q": X[:, 1], "label": Y})
TEXT = FRAME.to_csv(index=False).encode()
POINTS = list(zip(X.tolist(), map(str, Y), strict=True))


def write_arff(path):
    attributes = [("p", "REAL"), ("q", "INTEGER"), ("label", ["0", "1"])]
    rows = [[*x, label] for x, label in POINTS]
    path.write_text(arff.dumps({"relation": "r", "attributes": attributes, "data": rows}))


def write_zip(path, files):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


WRITERS = {
    "a.arff": write_arff,
    "a.parquet": FRAME.to_parquet,
    "indexed.parquet": FRAME.set_axis([9, 3, 1, 4, 7]).to_parquet,
    "a.ods": FRAME.to_excel,
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(TEXT)),
    "a.bz2": lambda path: path.write_bytes(bz2.compress(TEXT)),
    "A.CSV.XZ": lambda path: path.write_bytes(lzma.compress(TEXT)),
    "a.zip": lambda path: write_zip(
        path, {"README.txt": "Hello", "__MACOSX/._a.csv": "\0", "data/a.csv": TEXT}
    ),
    "matrix.npy": lambda path: np.save(path, FRAME.to_numpy()),
    "records.npy": lambda path: np.save(path, FRAME.to_records(index=False)),
    "named.npz": lambda path: np.savez_compressed(path, y=Y, X=X, mean=X.mean(axis=0)),
    "unnamed.npz": lambda path: np.savez(path, Y, X),
    "one-hot.npz": lambda path: np.savez(path, data=X, labels=np.eye(2)[Y]),
    "vectors.npz": lambda path: np.savez(path, **FRAME),
    "a.mat": lambda path: savemat(path, {"X": X, "y": Y[:, None]}, do_compression=True),
    "by-columns.mat": lambda path: savemat(path, {"fea": X.T, "gnd": Y}),
    "sparse.mat": lambda path: savemat(path, {"X": sparse.csc_matrix(X), "Y": Y}),
    "struct.mat": lambda path: savemat(path, {"set": {"data": X, "labels": Y}}),
    "version-4.mat": lambda path: savemat(path, {"X": X, "y": Y}, format="4"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_points(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert points_of(read(tmp_path / name)) == POINTS


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_read_or_refused_with_a_message(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    whole, random = path.read_bytes(), np.random.default_rng(0)
    for end in 0, 10:
        path.write_bytes(whole[:end])
        with pytest.raises(KvisError, match=name):
            imported(read(path))
    for place in random.integers(len(whole), size=12):
        for content in whole[:place], whole[:place] + b"\xff" + whole[place + 1 :]:
            path.write_bytes(content)
            with suppress(KvisError):
                imported(read(path))


def test_arff_declares_its_categories_and_may_be_sparse():
    header = "% note", "@RELATION 'a b'", "@attribute 'the size' numeric", "@attribute doors {2,4}"
    header += "@attribute day date 'yyyy-MM-dd'", "@attribute class {NA,'x, y'}", "@data"
    table = parsed(*header, "1.5,4,2020-01-02,NA", "?,2,?,NA", "{0 7,2 2020-01-03,3 'x, y'}")
    result = imported(table)
    assert result.dataset.features == ("the size", "doors = 2", "doors = 4")
    assert points(result.dataset) == [([1.5, 0, 1], "NA"), ([7, 1, 0], "x, y")]
    assert [row.line for row in result.skipped] == [9]


def test_keel_and_orange_name_their_label():
    keel = "@relation r", "@attribute C {a,b}", "@attribute x real [0.0, 9.0]", "@inputs x"
    table = parsed(*keel, "@outputs C", "@data", "a, 1.5", "b, 2")
    assert points_of(table) == [([1.5], "a"), ([2], "b")]
    orange = "kind\tage\tweight\tsex", "d\tc\tc\td", "class\t\tmeta\t"
    table = parsed(*orange, "a\t3\t9\t0", "b\t4\t8\t1")
    assert points_of(table) == [([3, 1, 0], "a"), ([4, 0, 1], "b")]


def test_parquet_spreads_lists_of_numbers_and_leaves_out_what_is_nested(tmp_path):
    frame = pd.DataFrame({"image": [{"path": "a"}] * 5, "v": list(X), "label": Y.astype(str)})
    frame.astype({"label": "category"}).to_parquet(tmp_path / "a.parquet")
    result = imported(read(tmp_path / "a.parquet"))
    assert (result.dataset.features, points(result.dataset)) == (("v 1", "v 2"), POINTS)
    assert "“image”" in result.notes[0]


def test_parquet_names_its_extra(tmp_path, monkeypatch):
    FRAME.to_parquet(tmp_path / "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(KvisError, match="extra `parquet`: run `pip install pyarrow`"):
        read(tmp_path / "a.parquet")


def test_arrays_that_could_each_be_the_features_or_the_label_are_named(tmp_path):
    np.savez(path := tmp_path / "a.npz", raw=X, scaled=X / 2, sex=Y, ill=1 - Y)
    with pytest.raises(KvisError, match=r"“raw” \(5 × 2\), “scaled” \(5 × 2\)\. Choose one"):
        imported(read(path))
    with pytest.raises(KvisError, match=r"“sex” \(2 classes\), “ill” \(2 classes\)\. Choose one"):
        imported(read(path, "raw"))
    assert points(imported(read(path, "raw"), "sex").dataset) == POINTS


def test_arrays_named_as_a_test_set_are_held_out(tmp_path):
    savemat(tmp_path / "a.mat", {"X": X[:3], "y": Y[:3], "Xtest": X[3:], "ytest": Y[3:]})
    result = imported(read(tmp_path / "a.mat"))
    assert points(result.dataset) == POINTS
    assert result.dataset.held_out(0).tolist() == [False] * 3 + [True] * 2
    assert "The arrays “Xtest”, “ytest” are the test set." in result.guesses


def test_a_zip_of_several_tables_takes_the_training_one_or_asks(tmp_path):
    write_zip(path := tmp_path / "a.zip", {"test.csv": "p,q\n1,2", "train.csv": TEXT})
    assert points_of(read(path)) == POINTS
    write_zip(path, {"red.csv": "p,label\n1,a", "white.csv": TEXT})
    with pytest.raises(KvisError, match=r"several files: “red\.csv”, “white\.csv”\. Choose one"):
        imported(read(path))
    assert points_of(read(path, "white.csv")) == POINTS


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


def test_a_pickle_is_never_loaded(tmp_path):
    objects = np.array([Touching(str(tmp_path / "ran"))])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", X=X, y=objects)
    for name in "a.npy", "a.npz":
        with pytest.raises(KvisError, match="only pickle could load"):
            read(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def write_header_alone(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 1000)}
        np.lib.format.write_array_header_1_0(file, header)


def write_repeats(path):
    """A spreadsheet saves equal neighbours as one cell with a count."""
    cell = '<table:table-cell table:number-columns-repeated="9999" office:value-type="float"/>'
    row = f'<table:table-row table:number-rows-repeated="999999">{cell}</table:table-row>'
    write_zip(path, {"content.xml": f"<table:table>{row}</table:table>"})


def write_stated_size(path):
    with ZipFile(path, "w") as archive:
        archive.writestr("a.csv", TEXT)
        archive.infolist()[0].file_size = 10**9 + 1


def write_empty_arff(path):
    attributes = "".join(f"@attribute a{place} real\n" for place in range(2000))
    path.write_text(f"@relation r\n{attributes}@data\n" + "{}\n" * 5001)


TOO_LARGE = {
    "a.npy": write_header_alone,
    "a.npz": write_stated_size,
    "a.zip": write_stated_size,
    "a.ods": write_repeats,
    "a.arff": write_empty_arff,
    "a.mat": lambda path: savemat(path, {"X": sparse.csc_matrix((10**6, 1000))}),
    "a.parquet": pd.DataFrame({"x": np.zeros(2 * 10**6 + 1, bool)}).to_parquet,
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_small_file_of_too_much_data_is_refused_before_it_is_unpacked(tmp_path, name):
    TOO_LARGE[name](tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(KvisError, match=f"{name} is too large"):
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_unpacking_stops_at_the_limit(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"0" * 10**7) * 1000)
    with pytest.raises(KvisError, match="at most 600 MB when unpacked"):
        read(tmp_path / "a.gz")
