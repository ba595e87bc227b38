"""Points with values: their presets, edits and bins."""

import numpy as np
import pytest

from kvis.core.errors import KvisError
from kvis.data.dataset import Dataset
from kvis.data.presets import Recipe
from kvis.data.values import ValueSet, bin_edges

SHAPES = {
    "sine": lambda X: np.sin(2.2 * X[:, 0]),
    "step": lambda X: np.where(X[:, 0] > 0, 0.8, -0.8),
    "growing-noise": lambda X: 0.6 * np.sin(1.5 * X[:, 0]),
    "outliers": lambda X: 0.45 * X[:, 0],
    "saddle": lambda X: 0.3 * (X[:, 0] ** 2 - X[:, 1] ** 2),
}


def noise_of(name):
    data = Recipe(name, 2000).generate()
    return data.X[:, 0], data.values - SHAPES[name](data.X)


def of(values):
    X = np.arange(len(values))[:, None]
    return ValueSet.over(Dataset.of(X, [0] * len(X), features=("x",), equal_axes=False), values)


@pytest.mark.parametrize("name", SHAPES)
def test_a_preset_is_seeded_and_follows_its_shape(name):
    data, again, other = (Recipe(name, seed=seed).generate() for seed in (1, 1, 2))
    assert data.values.tolist() == again.values.tolist() != other.values.tolist()
    assert np.median(noise_of(name)[1]) == pytest.approx(0, abs=0.03)
    assert np.median(np.abs(noise_of(name)[1])) < 0.2


def test_noise_grows_to_the_right_and_outliers_are_few_and_high():
    x, noise = noise_of("growing-noise")
    assert noise[x > 1].std() > 4 * noise[x < -1].std()
    x, noise = noise_of("outliers")
    assert 0.03 < (noise > 0.7).mean() < 0.1
    assert noise.min() > -0.7


def test_each_value_stays_with_its_point_through_edits():
    data = of([10, 11, 12])
    edited = data.removed([0]).added(np.array([[7.0]]), 0.5).relabelled([0], -1).moved([1], [[5]])
    assert np.column_stack([edited.X, edited.values]).tolist() == [[1, -1], [5, 12], [7, 0.5]]
    assert data.values.tolist() == [10, 11, 12]
    assert edited.cleared().values.shape == (0,)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_must_be_finite(value):
    with pytest.raises(KvisError):
        of([0, value])


def test_bins_are_of_equal_size_and_a_value_on_an_edge_goes_up():
    binned = of(np.arange(-30, 60)).binned(3)
    assert binned.classes == ("under 0", "0 to 30", "30 or more")
    assert binned.y.tolist() == [0] * 30 + [1] * 30 + [2] * 30
    assert (binned.task, binned.schema.bins) == ("classify", (0, 30))


def test_ties_leave_no_bin_empty_and_equal_values_are_refused():
    assert np.bincount(of([0] * 97 + [1, 2, 3]).binned(5).y).tolist() == [97, 3]
    with pytest.raises(KvisError, match="all the same"):
        bin_edges(np.ones(5), 2)


def test_only_classes_that_are_numbers_become_values():
    X = np.zeros((3, 2))
    assert Dataset.of(X, [1, 0, 1], ("3", "7.5")).with_task("regress").values.tolist() == [
        7.5,
        3,
        7.5,
    ]
    with pytest.raises(KvisError, match="not numbers"):
        Dataset.of(X, [1, 0, 1]).with_task("regress")
