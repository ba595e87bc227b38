"""The window's support vector regression and one-class SVM as scikit-learn estimators."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin, RegressorMixin

from kvis.api.gram import count_of
from kvis.api.machine import KernelMachine, checked_weights
from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.data.dataset import LARGEST_VALUE
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.single import SingleMachine, SvrModel


class _OneFunction(KernelMachine):
    _model: SingleMachine

    def _fit(self, X: Any, y: Array, sample_weight: ArrayLike | None) -> None:
        run = self._solve(X, y, checked_weights(sample_weight, len(y)), self._settings())
        self.n_support_ = np.array([len(self._model.c)], dtype=np.int32)
        self.dual_coef_ = self._model.c[None].copy()
        self.intercept_ = np.array([-self._model.bias])
        self.n_iter_ = run.iterations[0]


class KernelSVR(RegressorMixin, _OneFunction):  # type: ignore[misc]
    """Support vector regression, f(x) = Σ cᵢ k(xᵢ, x) − b.

    Parameters and fitted attributes have the names and meanings of `sklearn.svm.SVR`'s.

    Parameters
    ----------
    kernel, C, gamma, degree, coef0, tol, max_iter, cache_size, warm_start, shrinking, verbose
        As in `KernelSVC`, but C is finite.
    epsilon : float
        Errors up to this size cost nothing.
    nu : float or None
        A number makes it `NuSVR`, which finds its own ε. Either way, ε is then in `epsilon_`.
    """

    _task = "regress"
    _model: SvrModel

    def __init__(
        self,
        *,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        C: float = 1.0,
        epsilon: float = 0.1,
        nu: float | None = None,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        cache_size: float = 256,
        warm_start: bool = False,
        shrinking: bool = True,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.epsilon = epsilon
        self.nu = nu
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.warm_start = warm_start
        self.shrinking = shrinking
        self.verbose = verbose

    def _settings(self, **more: Any) -> SvmSettings:
        return super()._settings(C=self.C, epsilon=self.epsilon, **more)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A row's weight multiplies its C, and counts as that many copies of it."""
        is_plain = isinstance(y, np.ndarray) and y.dtype == np.float64 and self._are_plain(X, y)
        points, values = self._validated(X, y, is_plain=is_plain)
        values = values.astype(float)
        if not np.abs(values).max() <= LARGEST_VALUE:
            raise KvisError(f"y must hold numbers within ±{LARGEST_VALUE:g}, and no NaN.")
        self._fit(points, values, sample_weight)
        self.epsilon_ = self._model.epsilon
        return self

    def predict(self, X: ArrayLike) -> Array:
        return self._scores(self._checked(X))[0]


class KernelOneClassSVM(OutlierMixin, _OneFunction):  # type: ignore[misc]
    """The one-class SVM, whose f(x) = Σ αᵢ k(xᵢ, x) − b is negative for outliers.

    Parameters and fitted attributes have the names and meanings of `sklearn.svm.OneClassSVM`'s.

    Parameters
    ----------
    nu : float
        At most this share of the training points are outliers, and at least this share are
        support vectors.
    kernel, gamma, degree, coef0, tol, max_iter, cache_size, warm_start, shrinking, verbose
        As in `KernelSVC`.
    """

    _task = "novelty"

    def __init__(
        self,
        *,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        nu: float = 0.5,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        cache_size: float = 256,
        warm_start: bool = False,
        shrinking: bool = True,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.nu = nu
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.warm_start = warm_start
        self.shrinking = shrinking
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """A row's weight counts as that many copies of it. y is ignored."""
        points, _ = self._validated(X, None, is_plain=self._are_plain(X))
        self._fit(points, np.zeros(count_of(points), dtype=np.int64), sample_weight)
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """f, shape (n,): negative for an outlier, and the lower the odder."""
        return self._scores(self._checked(X))[0]

    def score_samples(self, X: ArrayLike) -> Array:
        """f + `offset_`, which is Σ αᵢ k(xᵢ, x)."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: ArrayLike) -> Array:
        """1 for a usual point or one on the boundary, and −1 for an outlier."""
        return np.where(self.decision_function(X) < 0, -1, 1)
