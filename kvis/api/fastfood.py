"""Fastfood as a scikit-learn transformer."""

import sys
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.settings import Number
from kvis.features.waves import Fastfood

_GAMMA = Number(0, sys.float_info.max, words=("scale",))
_CHECKS = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class FastfoodSampler(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Features whose dot products approximate the Gaussian kernel exp(−γ‖s − t‖²).

    A drop-in for `sklearn.kernel_approximation.RBFSampler`. For d inputs and n features it takes
    O(n log d) time and O(n + d) memory, in place of O(nd). A torch tensor is transformed on its
    own device, and comes back as a tensor.

    Parameters
    ----------
    gamma : float or "scale"
        "scale" is 1 / (d · X.var()).
    n_components : int
        The number of output columns: the cosines and sines of half as many frequencies.
    random_state : int, RandomState or None
    """

    _map: Fastfood

    def __init__(
        self, gamma: float | str = 1.0, n_components: int = 100, random_state: Any = None
    ) -> None:
        self.gamma = gamma
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        try:
            gamma = _GAMMA.check(self.gamma)
        except (ValueError, OverflowError):
            wanted = "scale or a finite number that is not negative"
            raise KvisError(f"gamma must be {wanted}, not {self.gamma!r}.") from None
        if not isinstance(self.n_components, Integral) or self.n_components < 1:
            raise KvisError(f"n_components must be a positive integer, not {self.n_components!r}.")
        if _is_tensor(X):
            X = X.detach().cpu()
            X = (X if X.element_size() == 8 else X.float()).numpy()  # NumPy has no bfloat16
        X = validate_data(self, X, **_CHECKS)
        if isinstance(gamma, str):
            variance = _variance(X)
            gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._map = Fastfood.make(X, gamma, int(self.n_components), seed)
        self._n_features_out = self._map.width
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        if _is_tensor(X):
            return self._of_tensor(X)
        X = validate_data(self, X, reset=False, **_CHECKS)
        if isinstance(X, np.ndarray):
            return self._map(X)
        result: Array = np.empty((X.shape[0], self._map.width), X.dtype)
        for rows in blocks(*X.shape):
            result[rows] = self._map(X[rows].toarray())
        return result

    def _of_tensor(self, X: Any) -> Any:
        import torch

        from kvis.features.tensors import fastfood_features

        inputs = self.n_features_in_
        if X.ndim != 2 or X.shape[1] != inputs:
            raise KvisError(f"X must have the shape (n, {inputs}), not {tuple(X.shape)}.")
        # Half precision would overflow in the transform, whose sums are not normalised.
        x = X if X.dtype == torch.float64 else X.float()
        waves = fastfood_features(self._map, x.device, x.dtype)(x)
        return waves.to(X.dtype) if X.is_floating_point() else waves

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_tensor(X: Any) -> bool:
    torch = sys.modules.get("torch")  # without it, nobody has a tensor
    return torch is not None and isinstance(X, torch.Tensor)


def _variance(X: Any) -> float:
    if isinstance(X, np.ndarray):
        return float(X.var(dtype=float))
    X = X.astype(float)
    return float(X.multiply(X).mean() - X.mean() ** 2)
