"""The kernel of a feature map that the user types."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.settings import setting
from kvis.expressions.tree import FormulaError, evaluate
from kvis.expressions.typed import Parsed, Typed
from kvis.expressions.typeset import axis_labels, bracketed, mathtext, source
from kvis.kernels.base import Kernel

MOST_COORDINATES = 3  # so that the map can be drawn
_KIND = Typed(
    ("x",),
    {
        "Parabola": "x, x^2",
        "Paraboloid": "x, norm(x)^2",
        "Degree-2 monomials": "x1^2, sqrt(2)*x1*x2, x2^2",
        "s": "x",
        "(s/√2, s/√2)": "x/sqrt(2), x/sqrt(2)",
    },
    most=MOST_COORDINATES,
)


@dataclass(frozen=True)
class ExplicitMap(Kernel):
    """k(s, t) = ⟨φ(s), φ(t)⟩."""

    name = "map"
    title = "Explicit map φ"

    phi: str = setting(
        _KIND.examples["Paraboloid"],
        _KIND,
        "φ(x)",
        "Up to three coordinates, as formulas in the point x or its components x1 and x2.",
    )
    _features: int = field(default=0, init=False, compare=False, repr=False)  # once resolved

    @property
    def _parsed(self) -> Parsed:
        return _KIND.parsed(self.phi)

    @property
    def mathtext(self) -> str:
        entries = [mathtext(entry) for entry in self._parsed.written]
        joined = r",\; ".join(entries)
        return r"\varphi(x) = " + (bracketed(joined) if len(entries) > 1 else joined)

    @property
    def axes(self) -> tuple[str, ...]:
        """A name for each column of `lift`. Until it is resolved, a vector has only one."""
        return axis_labels(self._parsed.written, self._features)

    def lift(self, X: Array) -> Array:
        """φ of each row, shape (len(X), coordinates). It is NaN where φ is not finite."""
        widths = self._widths(X.shape[1])
        result = np.empty((sum(widths), len(X)))
        parts = np.split(result, np.cumsum(widths)[:-1])
        for rows in blocks(*X.shape):
            points = {"x": np.ascontiguousarray(X[rows].T, float)}
            for part, entry in zip(parts, self._parsed.simple, strict=True):
                part[:, rows] = evaluate(entry, points)
        result[np.isinf(result)] = np.nan
        return result.T

    def __call__(self, A: Array, B: Array) -> Array:
        with np.errstate(all="ignore"):  # those who use the values report an overflow
            return self.lift(A) @ self.lift(B).T

    def diagonal(self, A: Array) -> Array:
        lifted = self.lift(A)
        return np.einsum("ij,ij->i", lifted, lifted)

    def sums(self, centres: Array, weights: Array, X: Array) -> Array:
        with np.errstate(all="ignore"):
            return (weights @ self.lift(centres)) @ self.lift(X).T

    def check_domain(self, A: Array, B: Array) -> None:
        for X in A, B:
            for row in np.flatnonzero(np.isnan(self.lift(X)).any(axis=1))[:1]:
                raise self._parsed.not_finite({"x": X[row]})

    def resolved(self, X: Array) -> Self:
        self.check_domain(X, X[:0])
        result = replace(self)
        object.__setattr__(result, "_features", X.shape[1])
        return result

    def fits(self, features: int) -> bool:
        """Whether it is defined for points of so many features, and can then be drawn."""
        try:
            self._widths(features)
        except FormulaError:
            return False
        return True

    def code(self) -> tuple[tuple[str, ...], str]:
        rows = (
            source(entry, {"x": "x"}) if entry.points else f"np.full(x.shape[1], {entry.value!r})"
            for entry in self._parsed.simple
        )
        lifted = f"np.vstack([{', '.join(rows)}]).T for x in (A.T, B.T)"
        return ("import numpy as np",), f"kernel=lambda A, B: np.inner(*[{lifted}])"

    def _widths(self, features: int) -> list[int]:
        """How many coordinates each entry gives."""
        self._parsed.require_components(features)
        widths = [features if entry.is_vector else 1 for entry in self._parsed.written]
        if sum(widths) > MOST_COORDINATES:
            raise self._parsed.blame(
                next(entry for entry in self._parsed.written if entry.is_vector),
                f"is a vector of {features} numbers, so the map has {sum(widths)} coordinates, but "
                f"at most {MOST_COORDINATES} are allowed; use components such as x1 and x2.",
            )
        return widths
