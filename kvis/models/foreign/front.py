"""The steps of the user's pipeline before its last, in the place of kvis's own scaling."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.data.scaling import Scaler
from kvis.models.foreign.columns import Columns
from kvis.models.foreign.structure import blamed, taken_apart

MOST_OUTPUTS = 4000  # they are held dense, for every node of a grid
_ROWS = 8192  # between two chances to cancel
_MOST_KEPT, _MOST_KEPT_CELLS = 4, 1 << 18


@dataclass(frozen=True, eq=False)
class Front(Scaler):
    """From kvis's features to the numbers that the last step receives."""

    estimator: Any
    columns: Columns
    outputs: tuple[str, ...] = ()
    # A lift asks for the same landmarks many times, and a pipeline's call costs milliseconds.
    _kept: dict[bytes, Array] = field(default_factory=dict, init=False)

    is_affine = False

    @classmethod
    def of(cls, estimator: Any, columns: Columns, X: Array) -> Scaler | None:
        """A plain `Scaler` if the steps only shift and stretch. None if they give too much."""
        front = cls(np.zeros(1), np.ones(1), estimator, columns)
        if (width := front._transformed(X[:1]).shape[1]) > max(MOST_OUTPUTS, X.shape[1]):
            return None
        front = replace(front, outputs=front._names(width))
        is_alike = width == X.shape[1] and columns.is_plain
        return (front._as_scaler(X) if is_alike else None) or front

    def __call__(self, X: Array) -> Array:
        X = np.asarray(X, float)
        key = (
            X.tobytes() if len(X) * max(X.shape[1], len(self.outputs)) <= _MOST_KEPT_CELLS else b""
        )
        if (Z := (kept := self._kept).get(key)) is None:
            Z = np.empty((len(X), len(self.outputs)))
            for rows in blocks(len(X), 1, _ROWS):
                Z[rows] = self._transformed(X[rows])
        if key:  # a new dictionary, as another thread may be reading the old one
            others = [item for item in kept.items() if item[0] != key][1 - _MOST_KEPT :]
            object.__setattr__(self, "_kept", dict([*others, (key, Z)]))
        return Z.copy() if key else Z

    def names(self, features: tuple[str, ...]) -> tuple[str, ...]:
        return self.outputs

    def _transformed(self, X: Array) -> Array:
        with blamed(self.estimator, "while transforming", self.columns):
            Z = self.columns(X)
            for step in taken_apart(self.estimator)[0]:
                Z = step.transform(Z)
            return np.asarray(Z.toarray() if hasattr(Z, "toarray") else Z, float)

    def _names(self, width: int) -> tuple[str, ...]:
        steps, names = taken_apart(self.estimator)[0], self.columns.names
        if not len(names):
            names = [column.name for column in self.columns.schema.inputs]
        if not self.columns.parts:
            names = self.columns.schema.features
        try:
            for step in steps:
                known = getattr(step, "feature_names_in_", names)
                names = step.get_feature_names_out(np.asarray(known, object))
        except Exception:  # the user's own step need not name its outputs
            names = ()
        short = tuple(str(name).rpartition("__")[2] for name in names)
        if len(names) != width:
            return tuple(f"output {number}" for number in range(1, width + 1))
        return short if len(set(short)) == width else tuple(map(str, names))

    def _as_scaler(self, X: Array) -> Scaler | None:
        """Found from two rows, and checked on some of X and far beyond it."""
        low, high = X.min(axis=0), X.max(axis=0)
        reach = np.where(high > low, high - low, 1)
        far = np.random.default_rng(0).uniform(low - 4 * reach, high + 4 * reach, (16, X.shape[1]))
        probes = np.vstack([low - reach, high + reach, far, X[:: 1 + len(X) // 32]])
        try:
            with np.errstate(all="ignore"):
                Z = self._transformed(probes)
                spread = (probes[1] - probes[0]) / (Z[1] - Z[0])
                scaler = Scaler(probes[0] - Z[0] * spread, spread)
                if np.array_equal(Z, probes):
                    return Scaler.fit("none", X)
                is_same = np.allclose(scaler(probes), Z, rtol=1e-11, atol=1e-11)
        except ValueError:  # such as a logarithm's, on a negative number
            return None
        return scaler if is_same and (spread > 0).all() and np.isfinite(spread).all() else None
