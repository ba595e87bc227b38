import tracemalloc

import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset, conflict_note
from kvis.data.presets import PRESETS, Recipe
from kvis.data.scaling import Scaler

DATA = Recipe("three-classes", 150).generate()


@pytest.mark.parametrize("name", [name for name in PRESETS if PRESETS[name].task == "classify"])
def test_a_preset_is_seeded_balanced_and_learnable(name):
    data, again, other = (Recipe(name, 600, seed=seed).generate() for seed in (1, 1, 2))
    np.testing.assert_array_equal(data.X, again.X)
    assert (data.X != other.X).all()
    assert set(np.bincount(data.y)) == {600 // len(data.classes)}
    assert SVC(gamma=3, C=10).fit(data.X, data.y).score(other.X, other.y) > 0.9


def test_the_separable_preset_stays_so_under_noise():
    data = Recipe("separable", noise=1).generate()
    assert SVC(kernel="linear", C=100).fit(data.X, data.y).score(data.X, data.y) == 1


def test_each_class_is_split_in_the_share_and_keeps_a_training_point():
    assert np.bincount(DATA.y[DATA.held_out(0.2)]).tolist() == [10, 10, 10]
    assert not DATA.held_out(0).any()
    assert not Dataset.of([(0, 0), (1, 1)], [0, 1]).held_out(0.95).any()
    assert DATA.added(np.zeros((100, 2)), 0).held_out(0.3)[150:].sum() == pytest.approx(30, abs=2)


def test_edits_keep_ids_and_the_split_and_leave_the_original():
    edited = DATA.moved([5], [(9, 9)]).relabelled([5], 0).removed([0, 1]).added(np.ones((1, 2)), 2)
    assert edited.ids.tolist() == list(range(2, 151))
    (row,) = edited.rows_of(np.array([0, 5]))
    assert (*edited.X[row], edited.y[row]) == (9, 9, 0)
    np.testing.assert_array_equal(edited.held_out(0.4)[:-1], DATA.held_out(0.4)[2:])
    assert DATA.y[5] == 2
    assert DATA.X.max() < 9


def test_a_move_holds_only_its_change_until_it_is_read():
    data = Recipe(count=50_000).generate()
    tracemalloc.start()
    moves = [data.moved([7], [(step, 1)]) for step in range(20)]
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert used < data.X.nbytes / 10
    assert moves[3].is_moved_from(data)
    twice = moves[3].moved([8], [(2, 2)])
    np.testing.assert_array_equal(twice.X, [*data.X[:7], (3, 1), (2, 2), *data.X[9:]])
    np.testing.assert_array_equal(moves[4].take(np.array([7, 8])).X, [(4, 1), data.X[8]])
    assert not twice.X.flags.writeable
    with pytest.raises(KvisError, match="A coordinate must be"):
        data.moved([7], [(np.nan, 1)])


def test_an_emptied_dataset_takes_new_points():
    empty = DATA.removed(np.arange(len(DATA)))
    assert (len(empty), empty.classes) == (0, DATA.classes)
    assert empty.added(np.ones((1, 2)), 1).y.tolist() == [1]


def test_a_sample_hardly_changes_with_an_edit():
    edited = DATA.removed([7])
    assert len(np.intersect1d(DATA.ids[DATA.sample(40)], edited.ids[edited.sample(40)])) >= 39


def test_a_test_set_is_matched_by_class_name_and_always_held_out():
    joined = DATA.with_test_set(Dataset.of([(0, 0), (1, 1)], [0, 1], ("C", "Z")))
    assert [joined.classes[label] for label in joined.y[joined.held_out(0)]] == ["C", "Z"]


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e101])
def test_a_coordinate_must_be_finite(value):
    with pytest.raises(KvisError, match="coordinate"):
        DATA.moved([0], [(0, value)])


def test_class_names_are_distinct():
    assert DATA.with_class_name(0, "cat").with_new_class().classes == ("cat", "B", "C", "A")
    for name in "B", "B ", " ":
        with pytest.raises(KvisError, match="name"):
            DATA.with_class_name(0, name)


@pytest.mark.parametrize(
    ("method", "oracle"), [("standard", StandardScaler()), ("range", MinMaxScaler((-1, 1)))]
)
def test_scaling_equals_scikit_learns_and_spares_a_constant_column(method, oracle):
    X = np.column_stack([DATA.X * (10, 1e5) + 40, np.full(len(DATA), 0.1)])
    scaled = Scaler.fit(method, X)(X)
    np.testing.assert_allclose(scaled[:, :2], oracle.fit_transform(X[:, :2]), atol=1e-12)
    np.testing.assert_allclose(scaled[:, 2], 0, atol=1e-12)


@pytest.mark.parametrize(
    ("y", "start"), [([0, 1, 0, 1, 0], ""), ([0, 1, 1, 1, 0], "1 place"), ([0, 1, 1, 0, 2], "2 pl")]
)
def test_conflicts_are_counted_by_place(y, start):
    note = conflict_note(np.array([(0, 0), (0, 1), (-0.0, 0), (0, 1), (0, 0)]), np.array(y))
    assert note.startswith(start)
    assert bool(note) == bool(start)
