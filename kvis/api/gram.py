"""Kernels whose points are no dense rows: a Gram matrix, a function, or wide sparse rows.

The solver then gets each row's number as its one coordinate, and looks the kernel's values up.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.utils.extmath import row_norms

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.kernels import Gaussian, Kernel, Laplacian
from kvis.kernels.dot_product import ShiftedKernel

Against = Callable[[Any], Array]  # from m new points to their kernel values, (m, some rows)
_ROUNDING = 1e-5  # of the largest value; the matrix may have been computed in single precision
_TESTED_ROWS = 1000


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
        """Whole rows, as part of one costs nearly as much."""
        return ((rows, slice(0, len(B))) for rows in blocks(len(A), len(B)))

    @property
    def definite(self) -> bool:
        return self.values.definite


def numbers(rows: Array) -> Array:
    """The points that stand for these rows."""
    return rows.astype(float)[:, None]


class Matrix(Values):
    def __init__(self, K: Array, definite: bool, function: Against | None = None) -> None:
        """`function` gives new points' rows of the matrix, unless they come as such."""
        self._K, self.definite, self._function = K, definite, function

    @classmethod
    def of_training(cls, K: Array, function: Against | None = None) -> "Matrix":
        if K.shape[0] != K.shape[1]:
            raise KvisError(f"A precomputed kernel is a square matrix, not one of shape {K.shape}.")
        rounding = _ROUNDING * max(K.max(), -K.min())
        if any(np.abs(K[some] - K[:, some].T).max() > rounding for some in blocks(*K.shape)):
            warnings.warn("The Gram matrix is not symmetric, so (K + Kᵀ)/2 is used.", stacklevel=5)
            K = (K + K.T) / 2
        some = slice(None, None, -(-len(K) // _TESTED_ROWS))
        sample = K[some, some]
        try:
            np.linalg.cholesky(sample + (rounding or 1) * np.eye(len(sample)))
        except np.linalg.LinAlgError:
            return cls(K, False, function)
        return cls(K, True, function)

    @classmethod
    def of_function(cls, function: Callable[[Any, Any], Any], X: Any) -> "Matrix":
        rows_of = partial(_called, function, X)
        return cls.of_training(rows_of(X), rows_of)

    def block(self, rows: Array, columns: Array) -> Array:
        return self._K[np.ix_(rows, columns)]

    def diagonal(self, rows: Array) -> Array:
        return self._K[rows, rows]

    def against(self, rows: Array) -> Against:
        return partial(_columns, self._function, rows)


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
    return (function(X) if function else X)[:, rows]


class SparseRows(Values):
    def __init__(self, kernel: Kernel, X: Any) -> None:
        self._kernel, self._X, self.definite = kernel, sparse.csr_array(X), kernel.definite
        self._squares = row_norms(self._X, squared=True)

    @cached_property
    def _transposed(self) -> Any:
        return self._X.T.tocsr()

    def __call__(self, A: Any) -> Array:
        """k(a, x) for the rows of A and all its own."""
        A = sparse.csr_array(A)
        if isinstance(self._kernel, Laplacian):
            return np.exp(-float(self._kernel.gamma) * manhattan_distances(A, self._X))
        products = (A @ self._transposed).toarray()
        return self._of_products(products, row_norms(A, squared=True)[:, None] + self._squares)

    def _of_products(self, products: Array, squares: Array) -> Array:
        """From s·t and ‖s‖² + ‖t‖²."""
        kernel = self._kernel
        if isinstance(kernel, Gaussian):
            return np.exp(-float(kernel.gamma) * (squares - 2 * products).clip(min=0))
        return kernel.of_products(products) if isinstance(kernel, ShiftedKernel) else products

    def block(self, rows: Array, columns: Array) -> Array:
        if 8 * len(columns) < self._X.shape[0]:
            return self.against(columns)(self._X[rows])
        return self(self._X[rows])[:, columns]

    def diagonal(self, rows: Array) -> Array:
        if isinstance(self._kernel, Laplacian):
            return np.ones(len(rows))
        return self._of_products(self._squares[rows], 2 * self._squares[rows])

    def against(self, rows: Array) -> Against:
        return SparseRows(self._kernel, self._X[rows])
