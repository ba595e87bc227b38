"""From rows of kvis's features back to the array or data frame that the user's estimator takes."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from kvis.core.arrays import Array
from kvis.data.images.given import GivenImages
from kvis.data.schema import Schema

Container = Literal["array", "sparse", "objects", "pandas", "polars"]


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column of numbers. Whole numbers keep their type, but between them it gives floats."""

    feature: int
    dtype: Any
    is_rounded: bool = False  # for a pipeline that picks its columns by their type

    def cells(self, X: Array, container: Container) -> Any:
        values = X[:, self.feature].round() if self.is_rounded else X[:, self.feature]
        kind = np.dtype(getattr(self.dtype, "numpy_dtype", self.dtype))
        is_nullable = not isinstance(self.dtype, np.dtype)
        known = values[~np.isnan(values)] if is_nullable else values
        with np.errstate(invalid="ignore", over="ignore"):
            if kind.kind != "f" and not np.array_equal(known.astype(kind), known):
                return values
            if not is_nullable:
                return values.astype(kind)
        import pandas

        return pandas.array(values, dtype=self.dtype)


@dataclass(frozen=True, eq=False)
class Values:
    """A column that holds only certain values, such as categories, truth values or dates."""

    span: slice  # its features: one for each value, or a single one, or none if it is not used
    # Cells of the user's own column, so that their type is kept: one for each value, then a blank.
    samples: Any
    places: Array | None = None  # of the values along a single feature, increasing

    def cells(self, X: Array, container: Container) -> Any:
        features = X[:, self.span]
        if not features.shape[1]:
            codes = np.zeros(len(X), int)
        elif self.places is None:
            codes = features.argmax(axis=1)
        else:
            middles = (self.places[1:] + self.places[:-1]) / 2
            codes = np.searchsorted(middles, features[:, 0])
        codes[np.isnan(features).any(axis=1)] = len(self.samples) - 1
        if container == "pandas":
            return self.samples.take(codes).reset_index(drop=True)
        return self.samples[codes]


@dataclass(frozen=True, eq=False)
class Columns:
    """The user's X as it was given. In the rows that it is called with, NaN is a blank."""

    schema: Schema
    container: Container = "array"
    names: Any = ()  # of a data frame's columns
    parts: tuple[Numbers | Values, ...] = ()  # none if all are floats, and are the features
    has_blanks: Array | None = None  # for each feature, if any has
    fillers: Array | None = None  # for each feature, if the estimator takes no blanks
    shape: tuple[int, ...] = ()  # of a row, if X has more than two axes
    is_flattened: bool = False  # for an estimator that takes only two
    images: GivenImages | None = None  # if the features are their pixels, from 0 to 255
    # scikit-learn's, such as transform_output. Each thread and process has its own.
    configuration: dict[str, Any] = field(default_factory=dict)

    def __call__(self, X: Array) -> Any:
        if self.shape:
            values = (
                self.images.in_own_type(X) if self.images else X.reshape(-1, *self.shape).copy()
            )
            return values.reshape(len(X), -1) if self.is_flattened else values
        X = X.copy() if self.fillers is None else np.where(np.isnan(X), self.fillers, X)
        cells = [part.cells(X, self.container) for part in self.parts]
        if self.container in ("array", "sparse"):
            from scipy.sparse import csr_matrix

            X = np.column_stack(cells) if cells else X
            return X if self.container == "array" else csr_matrix(X)
        if self.container == "objects":
            return np.column_stack([np.asarray(column, object) for column in cells])
        if self.container == "polars":
            import polars

            named = zip(self.names, cells or X.T, strict=True)
            return polars.DataFrame([polars.Series(n, c, nan_to_null=True) for n, c in named])
        import pandas

        frame = pandas.DataFrame(dict(enumerate(cells)) or X, copy=False)
        frame.columns = self.names
        return frame

    @property
    def is_plain(self) -> bool:
        """Whether the estimator gets each row as it is, number for number."""
        are_exact = (isinstance(part, Numbers) and not part.is_rounded for part in self.parts)
        return self.has_blanks is None and not self.images and all(are_exact)
