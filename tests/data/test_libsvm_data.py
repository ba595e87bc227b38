import bz2
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.data.libsvm import class_numbers, data_text, to_dataset
from kvis.data.presets import Recipe
from kvis.data.sources import to_test_dataset
from tests.data.support import imported, parsed, points, points_of, read

MATRICES = arrays(
    float, array_shapes(min_dims=2, max_dims=2), elements=st.just(0.0) | st.floats(-1e100, 1e100)
)


def sparse(*lines):
    return parsed(*lines, name="data")


@pytest.mark.parametrize(
    ("line", "point"),
    [
        ("1 2:5 1:3", ([3, 5], "1")),
        ("-1", ([0, 0], "-1")),
        ("+1.0 1:3 # a note: 2:5", ([3, 0], "1")),
        ("1 qid:3 2:5", ([0, 5], "1")),
        ("1 cost:0.5 2:5", ([0, 5], "1")),
        ("0 1:-1E-2", ([-0.01, 0], "0")),
        ("  1\t1:3\t2:5 \r", ([3, 5], "1")),
        ("1 1: 3 2: 5", ([3, 5], "1")),
    ],
)
def test_lines_that_are_read(line, point):
    assert points_of(sparse("# comment", line, "", "2 2:7")) == [point, ([0, 7], "2")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 1:2 2:3 1:4", "index 1 is repeated"),
        ("1 1:2 3", "“3” is not of the form index:value"),
        ("1 -1:2", "“-1:2” is not of the form"),
        ("1 1:", "“1:” does not hold one number"),
        ("1 1:nan", "“1:nan” does not hold one number"),
        ("1 1:1_0", "“1:1_0” does not hold one number"),
        ("1 1:1e101", "within ±1e\\+100"),
        ("1,2 1:3", "one label to a row"),
        ("1 2 1:3", "one label, not 2"),
        ("1:3 2:4", "one label, not 0"),
    ],
)
def test_a_bad_line_is_refused_with_its_number(line, cause):
    with pytest.raises(KvisError, match=rf"\Adata, line 3: .*{cause}"):
        imported(sparse("# comment", "1 1:1", line, "2 1:2"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [("1 1:0,5 2:1,5", "decimal point"), ("cat 1:3 2:1", "“cat”"), ("−1 1:3", "“−1”")],
)
def test_a_file_that_is_wrong_throughout_is_not_taken_for_a_table(line, cause):
    with pytest.raises(KvisError, match=f"line 1: .*{cause}"):
        sparse(line, line)


def test_the_suffix_decides_where_the_lines_cannot():
    assert points_of(parsed("1", "2", name="data.SVM")) == [([0], "1"), ([0], "2")]
    with pytest.raises(KvisError, match="no rows"):
        imported(parsed("# nothing", name="data.libsvm"))


@pytest.mark.parametrize(
    ("training", "test", "row", "ignored"),
    [
        ("1 0:1 1:2", "1 1:2", [0, 2], ""),
        ("1 1:1 3:2", "1 1:2", [2, 0, 0], ""),
        ("1 1:1 2:2", "1 0:9 2:5 3:0 7:1", [0, 5], "“0”, “7”."),
    ],
)
def test_the_training_file_fixes_index_base_and_width(training, test, row, ignored):
    result = to_test_dataset(sparse(test), imported(sparse(training)).dataset)
    assert result.dataset.X.tolist() == [row]
    assert "".join(result.notes).rpartition("ignored: ")[2] == ignored


def test_a_table_may_test_a_libsvm_file_and_the_other_way_round():
    table, rows = parsed("class,u,v", "1,2,3"), sparse("1 1:2 2:3")
    for training, test in (table, rows), (rows, table):
        assert points(to_test_dataset(test, imported(training).dataset).dataset) == [([2, 3], "1")]


def test_a_compressed_file_is_read(tmp_path):
    (tmp_path / "data.bz2").write_bytes(bz2.compress(b"1 1:2\n"))
    assert points_of(read(tmp_path / "data.bz2")) == [([2], "1")]


def labelled(labels):
    return sparse(*(f"{label} 1:{row % 7}" for row, label in enumerate(labels)))


@pytest.mark.parametrize(
    ("labels", "task", "guess"),
    [
        ([i / 7 for i in range(11)] * 9, "regress", "11 different labels, with fractions, so they"),
        ([0, 0.8, 0.9, 0.1, -0.8, -1], "regress", "values to predict"),
        (range(101), "regress", "101 different labels, so they are values"),
        (range(100), "classify", "each is a class. They can be predicted as values"),
        ([0.5, 1, 1.5, 2] * 2, "classify", ""),
    ],
)
def test_measured_labels_are_values_to_predict(labels, task, guess):
    found = to_dataset(labelled(labels))
    assert (found.dataset.task, len(found.guesses)) == (task, bool(guess))
    assert guess in "".join(found.guesses)
    assert to_dataset(labelled(labels), task="regress").dataset.targets.tolist() == list(labels)


def test_a_task_that_is_asked_for():
    measured, grades = labelled(i / 7 for i in range(20)), labelled([1, 2, 3] * 4)
    with pytest.raises(KvisError, match=r"20 different labels.*too many for classes.*--bins"):
        to_dataset(measured, task="classify")
    unlabelled = sparse("1:2 2:3", "1:4 2:5")
    for rows, classes in (measured, 1), (grades, 3), (unlabelled, 1):
        data = to_dataset(rows, task="novelty").dataset
        assert (data.task, len(data.classes), len(data)) == ("novelty", classes, len(rows))


def test_a_test_file_is_read_for_the_task_of_the_training_data():
    values, test = to_dataset(labelled(i / 10 for i in range(30))).dataset, labelled([0, 1, 9])
    assert to_test_dataset(test, values).dataset.targets.tolist() == [0, 1, 9]
    binned = to_test_dataset(test, values.binned(3)).dataset
    assert [binned.classes[label] for label in binned.y] == ["under 1", "1 to 2", "2 or more"]


def test_values_and_unlabelled_points_are_written_for_scikit_learn():
    for name, note in ("saddle", ""), ("cloud", "The format needs a label, so each row has 1."):
        data = Recipe(name, 30).generate()
        text, said = data_text(data)
        X, y = load_svmlight_file(io.BytesIO(text.encode()))
        assert (X.toarray().tolist(), said) == (data.X.tolist(), note)
        assert y.tolist() == (data.targets.tolist() if name == "saddle" else [1] * len(data))


@pytest.mark.parametrize(
    ("classes", "numbers", "key"),
    [
        (["-1", "0", "7"], [-1, 0, 7], ""),
        (["cat", "dog"], [-1, 1], "-1 is “cat”, 1 is “dog”."),
        (["0.5", "1", "2"], [1, 2, 3], "1 is “0.5”, 2 is “1”, 3 is “2”."),
        (["1", "2147483648"], [-1, 1], "-1 is “1”, 1 is “2147483648”."),
        (["01", "1"], [-1, 1], "-1 is “01”, 1 is “1”."),
    ],
)
def test_classes_that_the_format_cannot_hold_are_numbered_with_a_key(classes, numbers, key):
    found, note = class_numbers(classes)
    assert (found, note.rpartition("numbered: ")[2]) == (numbers, key)


@given(MATRICES)
def test_what_we_write_comes_back_here_and_in_scikit_learn(X):
    y = np.arange(len(X)) % 3
    data = Dataset.of(X, y, ["-1", "0", "1"], [f"x{i}" for i in range(X.shape[1])])
    text, _ = data_text(data)
    assert points_of(parsed(text, name="data.libsvm")) == points(data)
    theirs, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=False)
    assert (theirs.toarray().tolist(), labels.tolist()) == (X.tolist(), (y - 1).tolist())


@given(MATRICES, st.booleans())
def test_what_scikit_learn_writes_is_read_and_keeps_its_base(X, zero_based):
    X[0] = 1  # shows the width and the base
    file, y = io.BytesIO(), np.arange(len(X)) % 2
    dump_svmlight_file(X, y, file, zero_based=zero_based, comment="note", query_id=y)
    data = imported(sparse(file.getvalue().decode())).dataset
    np.testing.assert_allclose(data.X, X, rtol=1e-15)  # it writes 16 digits
    assert data.y.tolist() == y.tolist()
    assert data_text(data)[0].startswith("0 0:1" if zero_based else "0 1:1")


@pytest.mark.parametrize("name", ["heart_scale", "svmguide1", "iris.libsvm"])
def test_public_files_read_as_in_scikit_learn(public_data, name):
    X, y = load_svmlight_file(public_data / "libsvm" / name)
    found = points_of(read(public_data / "libsvm" / name))
    assert found == list(zip(X.toarray().tolist(), (f"{label:g}" for label in y), strict=True))
