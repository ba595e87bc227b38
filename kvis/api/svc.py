"""The window's SVM as a scikit-learn classifier."""

import warnings
from itertools import combinations
from time import perf_counter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.core.settings import Variant, parse
from kvis.data.dataset import check_coordinates
from kvis.data.scaling import Scaler
from kvis.engine.training import FOREVER
from kvis.kernels import Gaussian, Laplacian, Linear, Polynomial, Sigmoid
from kvis.models.contracts import Problem
from kvis.models.fitted import Fitted
from kvis.models.svm.model import SvmModel
from kvis.models.svm.run import SvmRun
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.warm_start import content_keys
from kvis.plots.projection import LANDMARKS, Projection

_KERNELS = Variant((Linear, Polynomial, Gaussian, Laplacian, Sigmoid))


class KernelSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A support vector classifier, f(x) = Σ αᵢ yᵢ k(xᵢ, x) − b.

    Parameters and fitted attributes have the names and meanings of `sklearn.svm.SVC`'s. More than
    two classes vote one against one.

    Parameters
    ----------
    kernel : "linear", "poly", "rbf", "laplacian" or "sigmoid"
        "laplacian" is exp(−γ‖s − t‖₁).
    C, gamma, degree, coef0, tol, max_iter, class_weight
        As in `SVC`. C=inf is the hard margin, and raises ValueError if there is none.
    warm_start : bool
        Go on from the last solution, which is much faster if only some rows have changed.
    device : "auto", "cpu", "cuda" or "mps"
        The solver runs on the CPU, and warns if a GPU is named.
    """

    def __init__(
        self,
        kernel: str = "rbf",
        C: float = 1.0,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        device: str = "auto",
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.device = device

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        # scikit-learn's checks take as long as a warm fit, so plain arrays skip the needless ones.
        is_plain = _are_plain(X, y)
        points, labels = validate_data(
            self, X, y, skip_check_array=is_plain, dtype=np.float64, order="C"
        )
        check_coordinates(points)
        if not is_plain:
            check_classification_targets(labels)
        classes = np.unique(labels)
        codes = classes.searchsorted(labels)
        if len(classes) < 2:
            raise KvisError("An SVM needs at least two classes, but y has 1 class.")
        weights = np.ones(len(classes))
        if self.class_weight is not None:
            weights = compute_class_weight(self.class_weight, classes=classes, y=labels)
        names = tuple(map(str, classes))
        problem = Problem(points, codes, content_keys(points, codes), names)
        settings = self._settings(tuple(zip(names, weights, strict=True)))

        run: SvmRun | None = self.__dict__.pop("_run", None)  # an interrupted run is not kept
        if not (self.warm_start and run and run.device_asked == self.device):
            run = None
        if not (run and run.carry_on(problem, settings)):
            run = SvmRun(problem, settings, self.device)
        while not run.finished:
            run.advance(FOREVER, perf_counter() + 1)
        for text in run.warnings:
            warnings.warn(text, UserWarning if run.converged else ConvergenceWarning, stacklevel=2)
        if self.warm_start:
            self._run = run
        self.classes_, self.class_weight_ = classes, weights
        self._keep(run, points)
        return self

    def _settings(self, weights: tuple[tuple[str, float], ...]) -> SvmSettings:
        kernel = parse("kernel", _KERNELS, str(self.kernel))
        kernel = type(kernel)(**{key: getattr(self, key) for key in kernel.declarations()})
        return SvmSettings(kernel, self.C, weights, self.tol, self.max_iter)

    def _keep(self, run: SvmRun, X: Array) -> None:
        model = run.freeze()
        assert isinstance(model, SvmModel)
        self._model = model
        self._fitted = Fitted(model, Scaler.fit("none", X))
        rows = np.random.default_rng(0).choice(len(X), min(len(X), LANDMARKS), replace=False)
        self._landmarks = X[rows]
        # With more than two classes, SVC's machines are positive for the earlier class.
        sign = 1 if len(self.classes_) == 2 else -1
        self.support_ = model.support.astype(np.int32)
        self.support_vectors_ = model.vectors
        self.n_support_ = model.counts.astype(np.int32)
        self.dual_coef_ = sign * model.coefficients
        self.intercept_ = -sign * model.biases
        self.n_iter_ = np.array(run.iterations)
        self.fit_status_ = int(not run.converged)
        self.shape_fit_ = X.shape

    @property
    def coef_(self) -> Array:
        """w for each pair of classes. Only the linear kernel has it."""
        check_is_fitted(self)
        if self._model.kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        w = self._model.sums(np.eye(self.n_features_in_))
        return w if len(self.classes_) == 2 else -w

    def decision_function(self, X: ArrayLike) -> Array:
        """With two classes f, shape (n,), positive for `classes_[1]`.

        With more, shape (n, classes): each class's votes, plus less than ⅓ for its confidence.
        """
        points = self._checked(X)
        scores = self._fitted.scores(points)
        if len(self.classes_) == 2:
            return scores[0]
        votes, confidence = np.zeros((2, len(self.classes_), len(points)))
        for (i, j), f in zip(combinations(range(len(self.classes_)), 2), scores, strict=True):
            votes[i] += f <= 0
            votes[j] += f > 0
            confidence[i] -= f
            confidence[j] += f
        return (votes + confidence / (3 * (np.abs(confidence) + 1))).T

    def predict(self, X: ArrayLike) -> Array:
        points = self._checked(X)
        return self.classes_[self._fitted.predict(points)]

    def decision_grid(self, xs: ArrayLike, ys: ArrayLike) -> Array:
        """f at every (x, y), shape (len(ys), len(xs)), for two features and two classes."""
        check_is_fitted(self)
        if self.n_features_in_ != 2 or len(self.classes_) != 2:
            raise KvisError("decision_grid needs a model of two features and two classes.")
        across, up = np.asarray(xs, dtype=float), np.asarray(ys, dtype=float)
        if not all(a.ndim == 1 and a.size and np.isfinite(a).all() for a in (across, up)):
            raise KvisError("xs and ys must each be a non-empty, flat list of finite numbers.")
        return self._fitted.grid_scores(across, up).reshape(len(up), len(across))

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "_fitted")
        return validate_data(self, X, dtype=np.float64, reset=False)

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves the kernel cache behind, and so starts its next fit cold."""
        return {key: value for key, value in super().__getstate__().items() if key != "_run"}


def _are_plain(X: object, y: object) -> bool:
    """Finite float64 rows, each with a small whole number as its label."""
    if type(X) is not np.ndarray or type(y) is not np.ndarray or X.ndim != 2 or not X.size:
        return False
    has_types = X.dtype == np.float64 and X.flags.c_contiguous and y.dtype.kind in "iu"
    is_alike = has_types and y.shape == X.shape[:1]
    return is_alike and bool(np.isfinite(X).all() and y.min() >= -1 and y.max() < 9)


def lift(model: KernelSVC, X: ArrayLike) -> Array:
    """X in the feature space of a fitted two-class model, seen along three orthonormal axes.

    Returns shape (n, 3). Column 2 is the signed distance to the learned plane, f(x)/‖w‖; the
    others are the directions at right angles to w in which the training points vary most.

    If the kernel has no feature space, or w = 0, it warns and column 2 is f(x).
    """
    if not isinstance(model, KernelSVC):
        raise TypeError(f"lift needs a KernelSVC, not {type(model).__name__}.")
    points = model._checked(X)
    if len(model.classes_) != 2:
        raise KvisError(f"lift needs a model of two classes, not {len(model.classes_)}.")
    space, landmarks = model._fitted.space(0, 1), model._landmarks
    if not space.norm:
        cause = "w = 0, so there is no plane" if space.definite else "No feature space exists"
        clipped = "" if space.definite else ", and negative eigenvalues are clipped"
        warnings.warn(f"{cause}: column 2 is f(x){clipped}.", stacklevel=2)
    return Projection.of(space, landmarks).aligned(landmarks, landmarks[:, :2])(points)
