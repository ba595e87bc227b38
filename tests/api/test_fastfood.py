import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.datasets import make_circles
from sklearn.kernel_approximation import RBFSampler
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from kvis import FastfoodSampler

X = np.random.default_rng(0).normal(size=(100, 70)).clip(min=0)


@parametrize_with_checks([FastfoodSampler(), FastfoodSampler("scale", 7)])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


def test_it_stands_in_for_rbf_sampler():
    assert FastfoodSampler().get_params() == RBFSampler().get_params()
    points, y = make_circles(300, noise=0.05, factor=0.5, random_state=0)
    model = make_pipeline(FastfoodSampler(random_state=0), LinearSVC())
    assert model.fit(points[:200], y[:200]).score(points[200:], y[200:]) > 0.97


@pytest.mark.parametrize("form", [np.array, np.float32, sparse.csr_array, sparse.coo_matrix])
def test_scale_gives_the_kernel_of_scikit_learns_gamma(form):
    features = FastfoodSampler("scale", 8192, 0).fit_transform(form(X))
    assert (type(features), features.dtype) == (np.ndarray, form(X).dtype)
    errors = features @ features.T - rbf_kernel(X, gamma=1 / (70 * X.var()))
    assert np.sqrt((errors**2).mean()) <= 0.02


def test_a_frame_comes_back_with_names():
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"])
    sampler = FastfoodSampler(n_components=3).set_output(transform="pandas")
    assert list(sampler.fit_transform(frame)) == [f"fastfoodsampler{n}" for n in range(3)]
    assert sampler.feature_names_in_.tolist() == ["a", "b"]


@pytest.mark.parametrize("width", [1, 100, 301])
@pytest.mark.parametrize(
    ("kind", "error"), [(torch.float64, 1e-12), (torch.float32, 1e-5), (torch.bfloat16, 1e-2)]
)
def test_a_tensor_comes_back_as_a_tensor(width, kind, error):
    tensor = torch.tensor(X, dtype=kind)
    features = FastfoodSampler("scale", width, 3).fit_transform(tensor)
    assert features.dtype == kind
    expected = FastfoodSampler("scale", width, 3).fit_transform(tensor.double().numpy())
    np.testing.assert_allclose(features.double(), expected, atol=error)


def test_a_tensor_keeps_its_gradient_and_its_device():
    tensor = torch.tensor(X[:2, :5], requires_grad=True)
    sampler = FastfoodSampler(0.1, 9, 0).fit(tensor)
    assert torch.autograd.gradcheck(sampler.transform, tensor)
    assert sampler.transform(tensor.to("meta")).device.type == "meta"
    with pytest.raises(ValueError, match=r"shape \(n, 5\), not \(2, 4\)"):
        sampler.transform(tensor[:, :4])


@pytest.mark.parametrize(
    "bad",
    [{"gamma": value} for value in (-1, "auto", np.nan, np.inf, None)]
    + [{"n_components": value} for value in (0, 2.5, "9")],
    ids=str,
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        FastfoodSampler(**bad).fit(X)
