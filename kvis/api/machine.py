"""What the three SVM estimators share: checking the input, solving, and the fitted attributes."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from time import perf_counter
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from kvis.api.gram import ByNumber, Columns, Matrix, SparseRows, Values, count_of, numbers
from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.settings import Number, Variant, parse
from kvis.data.dataset import TaskName, check_coordinates
from kvis.data.scaling import Scaler
from kvis.engine.training import FOREVER
from kvis.kernels import Gaussian, Kernel, Laplacian, Linear, Polynomial, Sigmoid
from kvis.models.contracts import FeatureSpace, Problem
from kvis.models.fitted import Fitted
from kvis.models.svm.model import SvmModel
from kvis.models.svm.run import SvmRun
from kvis.models.svm.settings import SvmSettings
from kvis.models.svm.single import SingleMachine
from kvis.models.svm.warm_start import content_keys
from kvis.plots.projection import LANDMARKS

_KERNELS = Variant((Linear, Polynomial, Gaussian, Laplacian, Sigmoid))
_CACHE_SIZES = Number(1e-6, 1e9)
# Sparse rows are made dense if they are few, or so full that a dense product is faster.
_DENSE_CELLS, _DENSE_SHARE = 1 << 22, 0.2
_NO_SCALING = Scaler(np.zeros(1), np.ones(1))


class KernelMachine(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[TaskName]
    _model: SvmModel | SingleMachine

    def _settings(self, **more: Any) -> SvmSettings:
        """Those that the parameters stand for. With a matrix or a function, but for the kernel."""
        kernel: Kernel = Linear()
        if self._takes_coordinates:
            kernel = parse("kernel", _KERNELS, str(self.kernel))
            kernel = type(kernel)(**{key: getattr(self, key) for key in kernel.declarations()})
        nu = "off" if self.nu is None else self.nu
        return SvmSettings(kernel, tol=self.tol, max_iter=self.max_iter, nu=nu, **more)

    @property
    def _takes_coordinates(self) -> bool:
        return not (callable(self.kernel) or self._is_precomputed)

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _are_plain(self, X: object, y: object = None) -> bool:
        return self._takes_coordinates and _are_plain(X, y)

    def _validated(self, X: Any, y: Any, *, is_plain: bool = False) -> tuple[Any, Any]:
        """A kernel function takes X as it is, which may be a list of strings or graphs."""
        has_y = self._task != "novelty"
        if callable(self.kernel):
            if not count_of(X):
                raise KvisError("X has no points.")
            self.__dict__.pop("n_features_in_", None)
            y = validate_data(self, y=y) if has_y else None
            check_consistent_length(X, y)
            return X, y
        # scikit-learn's checks take as long as a warm fit, so plain arrays skip the needless ones.
        options = {"skip_check_array": is_plain, "order": "C", **self._formats}
        if self._is_precomputed:  # its one pass for symmetry checks the numbers too
            options["ensure_all_finite"] = False
        checked = validate_data(self, X, y if has_y else None, **options)
        X, y = checked if has_y else (checked, None)
        if not self._is_precomputed:
            check_coordinates(X.data if sparse.issparse(X) else X)
        return X, y

    @property
    def _formats(self) -> dict[str, Any]:
        return {"dtype": np.float64, "accept_sparse": self._takes_coordinates and "csr"}

    def _solve(
        self, X: Any, y: Array, weights: Array | None, settings: SvmSettings, **more: Any
    ) -> SvmRun:
        """Fit to the rows of positive weight. `more` are further fields of the `Problem`."""
        count, is_sparse = count_of(X), sparse.issparse(X)
        rows = np.arange(count) if weights is None else np.flatnonzero(weights)
        stays_sparse = is_sparse and np.prod(X.shape) > max(_DENSE_CELLS, X.nnz / _DENSE_SHARE)
        if self._takes_coordinates and (stays_sparse or weights is not None):
            settings = replace(settings, kernel=_resolved(settings.kernel, X, weights))
        values: Values | None = None
        if callable(self.kernel):
            values = Matrix.of_function(self.kernel, X)
        elif self._is_precomputed:
            values = Matrix.of_training(X)
        elif stays_sparse:
            values = SparseRows(settings.kernel, X)
        points = numbers(np.arange(count)) if values else X.toarray() if is_sparse else X
        if weights is not None:
            points, y, weights = points[rows], y[rows], weights[rows]
        keys = np.arange(len(y))
        if self.warm_start or settings.probability == "on":  # they know a row by its content
            keys = content_keys(points, y if self._task == "classify" else np.zeros(len(y)))
        more = {"classes": ("points",)} | more
        problem = Problem(points, y, keys, task=self._task, weights=weights, **more)
        run = self._finished(problem, settings, values)

        model = run.freeze()
        if isinstance(model, SvmModel):
            support = rows[model.support]
        else:
            order = np.argsort(keys)
            support = rows[order[keys.searchsorted(model.support_keys, sorter=order)]]
        chosen = _landmark_rows(len(rows))
        self._to_support = values and values.against(support)
        self._to_landmarks = values and values.against(rows[chosen])
        self._landmarks = _safe_indexing(X, rows[chosen]) if values else points[chosen]
        self.support_ = support.astype(np.int32)
        if not self._takes_coordinates:
            self.support_vectors_ = np.empty((0, 0))
        else:
            self.support_vectors_ = X[support] if is_sparse else model.vectors
        if values:  # the training data is left behind
            kernel = ByNumber(Matrix(np.empty((0, 0)), values.definite))
            model = replace(model, kernel=kernel, vectors=numbers(np.arange(len(support))))
        self._model, self._is_linear = model, self.kernel == "linear"
        self._fitted = Fitted(model, _NO_SCALING if values else Scaler.fit("none", points))
        self.fit_status_, self.shape_fit_ = int(not run.converged), getattr(X, "shape", (count,))
        return run

    def _finished(self, problem: Problem, settings: SvmSettings, values: Values | None) -> SvmRun:
        size = int(parse("cache_size", _CACHE_SIZES, str(self.cache_size)) * 2**20)
        device, is_warm = getattr(self, "device", "cpu"), self.warm_start and not values
        run: SvmRun | None = self.__dict__.pop("_run", None)  # an interrupted run is not kept
        if not (is_warm and run and (run.device_asked, run.cache_bytes) == (device, size)):
            run = None
        if not (run and run.carry_on(problem, settings)):
            kernel = ByNumber(values) if values else None
            run = SvmRun(problem, settings, device, size, kernel=kernel)
        while not run.finished:
            run.advance(FOREVER, perf_counter() + 1)
        # A regression's advice on C and ε would be noise in a search over them.
        for text in run.solver_warnings if self._task == "regress" else run.warnings:
            warnings.warn(text, UserWarning if run.converged else ConvergenceWarning, stacklevel=4)
        if is_warm:
            self._run = run
        return run

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self, "_fitted")
        return X if callable(self.kernel) else validate_data(self, X, reset=False, **self._formats)

    def _scores(self, X: Any) -> Array:
        """f for checked points, shape (pairs of classes or 1, n)."""
        return np.hstack(list(self._scores_in_blocks(X)))

    def _scores_in_blocks(self, X: Any) -> Iterator[Array]:
        """Many classes have very many pairs, so their votes are counted block by block."""
        if callable(self.kernel):
            yield self._looked_up(X)
            return
        width = len(self.intercept_) * 2
        if self._to_support or sparse.issparse(X):
            width = max(width, len(self.support_) if self._to_support else X.shape[1])
        for some in blocks(X.shape[0], width, _DENSE_CELLS):
            if self._to_support:
                yield self._looked_up(X[some])
            else:
                yield self._fitted.scores(X[some].toarray() if sparse.issparse(X) else X[some])

    def _looked_up(self, X: Any) -> Array:
        assert self._to_support
        K = self._to_support(X) if len(self.support_) else np.empty((count_of(X), 0))
        model = replace(self._model, kernel=Columns(self._model.kernel.definite))
        return Fitted(model, _NO_SCALING).scores(K)

    def _in_space(self, X: Any, *classes: int) -> tuple[FeatureSpace, Array, Array]:
        """The feature space, and the landmarks and the checked X as the points that it takes."""
        space = self._fitted.space(*classes)
        if not self._to_landmarks:
            return space, self._landmarks, X.toarray() if sparse.issparse(X) else X
        # A projection needs only f at a point, and its inner products with the landmarks.
        own = self._model.pair(*classes) if isinstance(self._model, SvmModel) else 0
        landmarks, points = (
            np.column_stack([self._scores(each)[own], self._to_landmarks(each)])
            for each in (self._landmarks, X)
        )
        return replace(space, inner=lambda A, _: A[:, 1:], f=lambda A: A[:, 0]), landmarks, points

    @property
    def coef_(self) -> Array:
        """w, with a row for each pair of classes. Only the linear kernel has it."""
        check_is_fitted(self, "_fitted")
        if not self._is_linear:
            raise AttributeError("coef_ is only available when using a linear kernel")
        model, vectors = self._model, self.support_vectors_
        if not isinstance(model, SvmModel):
            return (vectors.T @ model.c)[None]
        order, w = np.argsort(model.support_keys), []
        for pair in combinations(model.labels.tolist(), 2):
            terms = model.expansion(*pair)
            rows = order[model.support_keys.searchsorted(terms.keys, sorter=order)]
            w.append(vectors[rows].T @ terms.c)
        return np.array(w) * (1 if len(w) == 1 else -1)

    @property
    def _gamma(self) -> float:
        """As scikit-learn's, so that a pipeline that ends in either is read in the same way."""
        return self._model.kernel.gamma  # type: ignore[attr-defined]

    def decision_grid(self, xs: ArrayLike, ys: ArrayLike) -> Array:
        """f at every (x, y), shape (len(ys), len(xs)), for two features and at most two classes."""
        check_is_fitted(self, "_fitted")
        if self._to_support:
            raise KvisError("decision_grid needs two dense features, and a kernel given by name.")
        if self.n_features_in_ != 2 or len(self.intercept_) != 1:
            classes = " and two classes" * (self._task == "classify")
            raise KvisError(f"decision_grid needs a model of two features{classes}.")
        across, up = np.asarray(xs, dtype=float), np.asarray(ys, dtype=float)
        if not all(a.ndim == 1 and a.size and np.isfinite(a).all() for a in (across, up)):
            raise KvisError("xs and ys must each be a non-empty, flat list of finite numbers.")
        return self._fitted.grid_scores(across, up).reshape(len(up), len(across))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed  # so that folds cut its columns too
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves the kernel cache behind, and so starts its next fit cold."""
        return {key: value for key, value in super().__getstate__().items() if key != "_run"}


@lru_cache(maxsize=1)  # choosing them is a twentieth of a warm fit
def _landmark_rows(count: int) -> Array:
    return np.random.default_rng(0).choice(count, min(count, LANDMARKS), replace=False)


def _are_plain(X: object, y: object = None) -> bool:
    """Whether X is finite float64 rows, and any y has a number for each."""
    if type(X) is not np.ndarray or X.ndim != 2 or not X.size:
        return False
    is_alike = y is None or (type(y) is np.ndarray and y.shape == X.shape[:1])
    is_packed = X.dtype == np.float64 and X.flags.c_contiguous
    return is_alike and is_packed and bool(np.isfinite(X).all())


def checked_weights(sample_weight: Any, count: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.full(count, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (count,):
        raise KvisError(f"sample_weight needs the shape ({count},), not {weights.shape}.")
    if weights.min() < 0 or not weights.any():
        raise KvisError("sample_weight must not be negative, nor all zero.")
    return weights


def _resolved(kernel: Kernel, X: Any, weights: Array | None) -> Kernel:
    """As `Kernel.resolved`, for sparse rows too. A weight counts as that many copies of its row."""
    if not isinstance(word := getattr(kernel, "gamma", None), str):
        return kernel

    def mean(cells: Any) -> float:
        return float(np.average(np.ravel(cells.mean(axis=1)), weights=weights))

    variance = 1.0
    if word == "scale":
        is_sparse = sparse.issparse(X)
        variance = mean(X.multiply(X)) - mean(X) ** 2 if is_sparse else mean((X - mean(X)) ** 2)
    return kernel.with_value("gamma", 1 / (X.shape[1] * variance) if variance > 0 else 1.0)
