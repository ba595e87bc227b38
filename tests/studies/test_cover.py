from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from kvis.core.arrays import SavedArrays
from kvis.studies import Cover
from kvis.studies.cover import counted_share, separable
from tests.studies.support import found, study_input


def test_the_counting_formula():
    assert counted_share(10, 5) == 0.5
    assert counted_share(12, 4) == pytest.approx(0.1133, abs=5e-5)
    assert counted_share(4, 3) == 14 / 16  # all but XOR and its opposite
    assert counted_share(3, 30) == 1


@pytest.mark.parametrize(("count", "dimensions"), [(3, 1), (6, 2), (8, 5)])
def test_the_program_separates_just_as_many_of_all_labellings(count, dimensions):
    X = np.random.default_rng(0).normal(size=(count, dimensions))
    labellings = [X * np.array(y)[:, None] for y in product([-1, 1], repeat=count)]
    assert separable(labellings).mean() == counted_share(count, dimensions)


@pytest.mark.slow
@pytest.mark.parametrize("study", [Cover(5, "none", 200), Cover(1, "free", 200)], ids=repr)
def test_the_experiment_meets_the_formula_within_its_sampling_error(study):
    points, trials, counts = found(study, study_input()).values()
    assert (trials == 200).all()
    half = 10 if study.bias == "none" else 4
    assert counts[points == half].item() / 200 == pytest.approx(0.5, abs=3 * 0.5 / 200**0.5)
    least, most = binom.interval(0.999, 200, [counted_share(n, half // 2) for n in points])
    assert ((least <= counts) & (counts <= most)).all()


def test_the_seed_decides_and_impossible_counts_are_not_read():
    study = Cover(2, trials=10)
    first, again, other = (found(study, study_input(seed=seed)) for seed in (0, 0, 1))
    assert first["separable"].tolist() == again["separable"].tolist() != other["separable"].tolist()
    with pytest.raises(ValueError, match="the counts"):
        study.thaw(SavedArrays(first | {"separable": first["trials"] + 1}))
