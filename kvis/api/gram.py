"""Kernels whose points are no dense rows: a Gram matrix, a function, or wide sparse rows.

The solver then gets each row's number as its one coordinate, and looks the kernel's values up.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.utils import assert_all_finite
from sklearn.utils.extmath import row_norms

from kvis.api import lookups
from kvis.core.arrays import Array, blocks
from kvis.core.devices import one_blas_thread
from kvis.core.errors import KvisError
from kvis.data.dataset import check_coordinates
from kvis.kernels import Gaussian, Kernel, Laplacian
from kvis.kernels.distances import decay
from kvis.kernels.dot_product import ShiftedKernel

Against = Callable[[Any], Array]  # from m new points to their kernel values, (m, some rows)
_ROUNDING = 1e-5  # of the largest value; the matrix may have been computed in single precision
_FEWEST_TESTED, _MOST_TESTED = 256, 1000  # rows; between these, a sixteenth
_TILE_ROWS, _TILE_CELLS = 256, 1 << 19


class Values(ABC):
    """k(a, b) for two numbered sets of points, which in training are the same."""

    definite: bool

    @abstractmethod
    def block(self, rows: Array, columns: Array) -> Array: ...

    @abstractmethod
    def diagonal(self, rows: Array) -> Array: ...

    @abstractmethod
    def against(self, rows: Array) -> Against:
        """What a fitted model keeps, to compare new points with these."""


@dataclass(frozen=True)
class ByNumber(Kernel):
    mathtext = ""

    values: Values

    def __call__(self, A: Array, B: Array) -> Array:
        block = self.values.block(A[:, 0].astype(int), B[:, 0].astype(int))
        return np.ascontiguousarray(block)  # or numba compiles the solver for another layout

    def diagonal(self, A: Array) -> Array:
        return self.values.diagonal(A[:, 0].astype(int))

    def tiles(self, A: Array, B: Array) -> Iterator[tuple[slice, slice]]:
        """Large ones, as each has a cost of its own."""
        for down in blocks(len(A), 1, _TILE_ROWS):
            for across in blocks(len(B), down.stop - down.start, _TILE_CELLS):
                yield down, across

    @property
    def definite(self) -> bool:
        return self.values.definite


@dataclass(frozen=True)
class Columns(Kernel):
    """For predicting: a support vector is its number, and a new point its values against them."""

    mathtext = ""

    is_definite: bool

    def __call__(self, A: Array, B: Array) -> Array:
        return B[:, A[:, 0].astype(int)].T

    def diagonal(self, A: Array) -> Array:
        raise NotImplementedError

    def sums(self, centres: Array, weights: Array, X: Array) -> Array:
        """The centres are a run of numbers, such as a class's."""
        first = int(centres[0, 0]) if len(centres) else 0
        return weights @ X[:, first : first + len(centres)].T

    @property
    def definite(self) -> bool:
        return self.is_definite


def numbers(rows: Array) -> Array:
    """The points that stand for these rows."""
    return rows.astype(float)[:, None]


class Matrix(Values):
    def __init__(self, K: Array, definite: bool, function: Against | None = None) -> None:
        """`function` gives new points' rows of the matrix, unless they come as such."""
        self._K, self.definite, self._function = _packed(K), definite, function

    @classmethod
    def of_training(cls, K: Array, function: Against | None = None) -> "Matrix":
        if K.shape[0] != K.shape[1]:
            assert_all_finite(K, input_name="X")  # which scikit-learn reports first
            raise KvisError(f"A precomputed kernel is a square matrix, not one of shape {K.shape}.")
        K = _packed(K)
        # Reading Kᵀ is slow, so a random vector first shows whether it may differ.
        largest, skew = lookups.largest_and_skew(K, np.random.default_rng(0).uniform(1, 2, len(K)))
        if not np.isfinite(largest):
            raise KvisError("The Gram matrix contains NaN or infinity.")
        check_coordinates(np.array(largest))
        rounding = _ROUNDING * largest
        suspects = blocks(len(K) * bool(np.abs(skew).max() > rounding / 2), len(K))
        if any(np.abs(K[some] - K[:, some].T).max() > rounding for some in suspects):
            warnings.warn("The Gram matrix is not symmetric, so (K + Kᵀ)/2 is used.", stacklevel=5)
            K = (K + K.T) / 2
        tested = min(max(_FEWEST_TESTED, len(K) // 16), _MOST_TESTED)
        some = slice(None, None, -(-len(K) // tested))
        sample = K[some, some]
        try:
            with one_blas_thread():
                np.linalg.cholesky(sample + (rounding or 1) * np.eye(len(sample)))
        except np.linalg.LinAlgError:
            return cls(K, False, function)
        return cls(K, True, function)

    @classmethod
    def of_function(cls, function: Callable[[Any, Any], Any], X: Any) -> "Matrix":
        rows_of = partial(_called, function, X)
        return cls.of_training(rows_of(X), rows_of)

    def block(self, rows: Array, columns: Array) -> Array:
        return lookups.gathered(self._K, rows, columns)

    def diagonal(self, rows: Array) -> Array:
        return self._K[rows, rows]

    def against(self, rows: Array) -> Against:
        return partial(_columns, self._function, rows)


def _packed(K: Array) -> Array:
    return np.require(K, float, ["C", "W"])


def count_of(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def _called(function: Callable[[Any, Any], Any], training: Any, X: Any) -> Array:
    K, shape = function(X, training), (count_of(X), count_of(training))
    K = np.asarray(K.toarray() if sparse.issparse(K) else K, dtype=float)
    if K.shape != shape:
        raise KvisError(f"kernel(A, B) must give a matrix of shape {shape}, not {K.shape}.")
    if not np.isfinite(K).all():
        raise KvisError("kernel(A, B) gave NaN or infinity.")
    return K


def _columns(function: Against | None, rows: Array, X: Any) -> Array:
    return (function(X) if function else X).take(rows, axis=1)


class SparseRows(Values):
    def __init__(self, kernel: Kernel, X: Any) -> None:
        self._kernel, self._X, self.definite = kernel, _canonical(X), kernel.definite
        self._squares = row_norms(self._X, squared=True)
        # Columns that no row uses are left out, as a hashed text has millions.
        self._used, indices = np.unique(self._X.indices, return_inverse=True)
        self._rows = self._X.indptr.astype(np.int64), indices, self._X.data

    def __call__(self, A: Any) -> Array:
        """k(a, x) for the rows of A and all its own."""
        A = _canonical(A)
        if isinstance(self._kernel, Laplacian):
            return np.exp(-float(self._kernel.gamma) * manhattan_distances(A, self._X))
        shared = A[:, self._used]
        rows = shared.indptr.astype(np.int64), shared.indices.astype(np.int64), shared.data
        every = np.arange(A.shape[0]), np.arange(self._X.shape[0])
        return self._block(rows, *every, row_norms(A, squared=True))

    def _block(
        self, own: tuple[Array, Array, Array], rows: Array, columns: Array, squares: Array
    ) -> Array:
        """Against these rows of a CSR matrix, which have these ‖s‖²."""
        kernel = self._kernel
        products = lookups.sparse_products(*own, rows, *self._rows, columns, len(self._used))
        if isinstance(kernel, Gaussian):
            lookups.products_to_distances(products, squares, self._squares[columns])
            decay(products.reshape(-1), float(kernel.gamma))
        return kernel.of_products(products) if isinstance(kernel, ShiftedKernel) else products

    def block(self, rows: Array, columns: Array) -> Array:
        if isinstance(self._kernel, Laplacian):
            distances = manhattan_distances(self._X[rows], self._X[columns])
            return np.exp(-float(self._kernel.gamma) * distances)
        return self._block(self._rows, rows, columns, self._squares[rows])

    def diagonal(self, rows: Array) -> Array:
        kernel, squares = self._kernel, self._squares[rows]
        if isinstance(kernel, Gaussian | Laplacian):
            return np.ones(len(rows))
        return kernel.of_products(squares) if isinstance(kernel, ShiftedKernel) else squares

    def against(self, rows: Array) -> Against:
        return SparseRows(self._kernel, self._X[rows])


def _canonical(X: Any) -> Any:
    """A CSR array with one entry for each cell. X itself is left as it is."""
    X = sparse.csr_array(X)
    if not (X.has_canonical_format and X.data.flags.writeable):
        X = X.copy()
        X.sum_duplicates()
    return X
