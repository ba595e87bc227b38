import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg
import torch

from kvis.features.hadamard import hadamard


@pytest.mark.parametrize("size", [2**n for n in range(12)])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_it_is_the_product_with_hadamards_matrix(size, kind):
    x = np.random.default_rng(size).integers(-9, 10, (size, 3, 2)).astype(kind).T  # exact sums
    before, expected = x.copy(), x @ scipy.linalg.hadamard(size, kind)
    np.testing.assert_array_equal(hadamard(x), expected, strict=True)
    np.testing.assert_array_equal(hadamard(torch.tensor(x)).numpy(), expected, strict=True)
    np.testing.assert_array_equal(x, before)
    assert hadamard(x[:0]).shape == (0, 3, size)


def test_twice_over_it_multiplies_by_the_length():
    x = np.random.default_rng(0).integers(-9, 10, 2**17).astype(float)
    np.testing.assert_array_equal(hadamard(hadamard(x)), len(x) * x)
    np.testing.assert_array_equal(hadamard(torch.tensor(x)), hadamard(x))


def test_its_gradient_is_the_same_transform():
    x, upstream = torch.tensor(np.random.default_rng(0).normal(size=(2, 3, 1024)))
    hadamard(x.requires_grad_()).backward(upstream)
    np.testing.assert_allclose(x.grad, upstream.numpy() @ scipy.linalg.hadamard(1024), atol=1e-10)


@pytest.mark.parametrize("size", [0, 3, 96])
def test_other_lengths_are_refused(size):
    with pytest.raises(ValueError, match="power of two"):
        hadamard(np.ones(size))


def test_arrays_need_no_torch():
    code = (
        "import sys, numpy, kvis.models; from kvis.features import Fastfood; X = numpy.eye(200);"
        "assert not {'numba', 'scipy', 'sklearn'} & set(sys.modules);"
        "Fastfood.make(X, 1, 8)(X); assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
