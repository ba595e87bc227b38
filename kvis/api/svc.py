"""The window's SVM as a scikit-learn classifier."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from kvis.api.machine import KernelMachine, checked_weights
from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.models.svm.model import SvmModel
from kvis.models.svm.settings import SvmSettings


def _has_probabilities(model: "KernelSVC") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class KernelSVC(ClassifierMixin, KernelMachine):  # type: ignore[misc]
    """A support vector classifier, f(x) = Σ αᵢ yᵢ k(xᵢ, x) − b.

    Parameters and fitted attributes have the names and meanings of `sklearn.svm.SVC`'s. More than
    two classes vote one against one.

    Parameters
    ----------
    kernel : "linear", "poly", "rbf", "laplacian", "sigmoid", "precomputed" or callable
        "laplacian" is exp(−γ‖s − t‖₁).
    C, gamma, degree, coef0, tol, max_iter, class_weight, probability, random_state, cache_size
        As in `SVC`. C=inf is the hard margin, and raises ValueError if there is none.
    decision_function_shape, break_ties
        As in `SVC`.
    shrinking, verbose
        They have no effect, and are there so that code for `SVC` runs unchanged.
    nu : float or None
        A number makes it `NuSVC`, which has no use for C and class_weight.
    warm_start : bool
        Go on from the last solution, which is much faster if only some rows have changed.
    device : "auto", "cpu", "cuda" or "mps"
        Where kernel values are computed. It warns if a GPU is named that it cannot use.
    """

    _task = "classify"
    _model: SvmModel

    def __init__(
        self,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        C: float = 1.0,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        device: str = "auto",
        *,
        nu: float | None = None,
        probability: bool = False,
        random_state: Any = None,
        cache_size: float = 256,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        shrinking: bool = True,
        verbose: bool = False,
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
        self.nu = nu
        self.probability = probability
        self.random_state = random_state
        self.cache_size = cache_size
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.shrinking = shrinking
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A row's weight multiplies its C, and counts as that many copies of it."""
        is_plain = isinstance(y, np.ndarray) and y.dtype.kind in "iu" and self._are_plain(X, y)
        points, labels = self._validated(X, y, is_plain=is_plain)
        if not (is_plain and labels.min() >= -1 and labels.max() < 9):
            check_classification_targets(labels)
        classes, weights = np.unique(labels), checked_weights(sample_weight, len(labels))
        factors = np.ones(len(classes))
        if self.class_weight is not None:
            factors = compute_class_weight(self.class_weight, classes=classes, y=labels)
        if weights is not None:
            kept = np.isin(classes, labels[weights > 0])
            classes, factors = classes[kept], factors[kept]
        if len(classes) < 2:
            weighted = " of positive weight" * (weights is not None)
            raise KvisError(f"An SVM needs at least two classes, but y has 1 class{weighted}.")
        names = tuple(map(str, classes))
        settings = self._settings(class_weight=tuple(zip(names, factors, strict=True)))
        seed = check_random_state(self.random_state).randint(2**31 - 1) if self.probability else 0
        codes = classes.searchsorted(labels)
        run = self._solve(points, codes, weights, settings, classes=names, seed=seed)
        # With more than two classes, SVC's machines are positive for the earlier class.
        sign = 1 if len(classes) == 2 else -1
        self.classes_, self.class_weight_ = classes, factors
        self.n_support_ = self._model.counts.astype(np.int32)
        self.dual_coef_ = sign * self._model.coefficients
        self.intercept_ = -sign * self._model.biases
        self.n_iter_ = np.array(run.iterations)
        return self

    @property
    def _probA(self) -> Array:
        """Platt's parameters, under scikit-learn's names and with its signs."""
        return np.empty(0) if self._model.sigmoids is None else self._model.sigmoids[:, 0]

    @property
    def _probB(self) -> Array:
        return np.empty(0) if self._model.sigmoids is None else -self._model.sigmoids[:, 1]

    def _settings(self, **more: Any) -> SvmSettings:
        if self.probability not in (True, False):
            raise KvisError(f"probability must be True or False, not {self.probability!r}.")
        if (shape := self.decision_function_shape) not in ("ovr", "ovo"):
            raise KvisError(f'decision_function_shape must be "ovr" or "ovo", not {shape!r}.')
        if self.break_ties and shape == "ovo":
            raise KvisError('break_ties must be False when decision_function_shape is "ovo".')
        probability = "on" if self.probability else "off"
        return super()._settings(C=self.C, probability=probability, **more)

    def decision_function(self, X: ArrayLike) -> Array:
        """With two classes f, shape (n,), positive for `classes_[1]`.

        With more, shape (n, classes): each class's votes, plus less than ⅓ for its confidence.
        With "ovo", a column for each pair of classes, positive for the earlier one.
        """
        return np.concatenate([*map(self._decisions, self._scores_in_blocks(self._checked(X)))])

    def _decisions(self, scores: Array) -> Array:
        if len(self.classes_) == 2:
            return scores[0]
        return -scores.T if self.decision_function_shape == "ovo" else self._model.votes(scores).T

    def predict(self, X: ArrayLike) -> Array:
        if self.break_ties and (votes := self.decision_function(X)).ndim == 2:
            return self.classes_[votes.argmax(axis=1)]
        blocks = self._scores_in_blocks(self._checked(X))
        return self.classes_[np.concatenate([*map(self._model.predict, blocks)])]

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Array:
        """Shape (n, classes). As in `SVC`, the likeliest class can differ from `predict`'s."""
        scores = self._scores(self._checked(X))
        if (chances := self._model.probabilities(scores)) is None:
            raise NotFittedError("This model was fitted with probability=False. Fit it again.")
        return chances.T

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))
