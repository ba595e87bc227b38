"""A kernel that the user types."""

from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Self

import numpy as np

from kvis.core.arrays import BLOCK_CELLS, BLOCK_WORK, Array, blocks
from kvis.core.settings import setting
from kvis.expressions.tree import FormulaError, Node, evaluate
from kvis.expressions.typed import Typed, shown
from kvis.expressions.typeset import mathtext, source
from kvis.kernels.base import TILE_CELLS, Kernel
from kvis.kernels.mercer import passes
from kvis.kernels.proof import is_kernel, summands
from kvis.kernels.radial import Gaussian, Laplacian

_SAMPLE = 300
_SAMPLE_CELLS = 1 << 22  # pairs times features, so that wide data gets a smaller sample
_KIND = Typed(
    ("s", "t"),
    {
        "Quadratic": "(1 + dot(s, t))^2",
        "Gaussian": "exp(-dist(s, t)^2)",
        "Gaussian plus linear": "exp(-dist(s, t)^2) + 0.1*dot(s, t)",
        "Gaussian times linear": "exp(-dist(s, t)^2/4) * (1 + dot(s, t))",
        "Exponential": "exp(-dist(s, t))",
        "Cauchy": "1/(1 + dist(s, t)^2)",
        "Periodic": "exp(sum(cos(2*(s - t))))",
        "Negative distance (not a kernel)": "-dist(s, t)",
        "tanh (not a kernel)": "tanh(dot(s, t) - 1)",
    },
)
_proved = lru_cache(maxsize=64)(is_kernel)


@dataclass(frozen=True)
class Formula(Kernel):
    name = "formula"
    title = "Your own kernel"

    formula: str = setting(
        _KIND.examples["Quadratic"],
        _KIND,
        "k(s, t)",
        "A formula in the points s and t, with dot, norm, dist, components such as s1, and exp.",
    )
    # What `resolved` found. It is no setting, and a kernel with another text starts without it.
    _passed: bool = field(default=False, init=False, compare=False, repr=False)

    @property
    def _tree(self) -> Node:
        return _KIND.parsed(self.formula).simple[0]

    @property
    def mathtext(self) -> str:
        return "k(s, t) = " + mathtext(_KIND.parsed(self.formula).written[0])

    @property
    def definite(self) -> bool:
        return self._passed or self.is_proved

    @property
    def is_proved(self) -> bool:
        """Whether its form alone makes it a kernel."""
        return _proved(self._tree)

    def __call__(self, A: Array, B: Array) -> Array:
        values = self.with_gaps(A, B)
        if not np.isfinite(values).all():  # `resolved` sees only a sample of the pairs
            i, j = np.argwhere(~np.isfinite(values))[0]
            raise self._not_finite(A[i], B[j])
        return values

    def with_gaps(self, A: Array, B: Array) -> Array:
        self._require_fit(A.shape[1])
        if radial := _radial(self._tree):
            return radial(A, B)
        return on_pairs(self._tree, np.asarray(A, float), np.asarray(B, float))

    def diagonal(self, A: Array) -> Array:
        self._require_fit(A.shape[1])
        result = np.empty(len(A))
        for rows in blocks(*A.shape):
            points = np.asarray(A[rows], float).T
            result[rows] = evaluate(self._tree, {"s": points, "t": points})
        return result

    def grid_sums(self, centres: Array, weights: Array, xs: Array, ys: Array) -> Array:
        if radial := _radial(self._tree):
            return radial.grid_sums(centres, weights, xs, ys)
        return super().grid_sums(centres, weights, xs, ys)

    def grid_error(self, centres: Array, sizes: Array, xs: Array, ys: Array) -> Array | float:
        radial = _radial(self._tree)
        return radial.grid_error(centres, sizes, xs, ys) if radial else 0.0

    def cost(self, features: int) -> int:
        return cost_of(self._tree, features)

    def nodes_needed(self, width: float) -> float:
        radial = _radial(self._tree)
        return radial.nodes_needed(width) if radial else super().nodes_needed(width)

    def resolved(self, X: Array) -> Self:
        """Checked on each point and on all pairs of a sample, which also decides `definite`."""
        for row in np.flatnonzero(~np.isfinite(self.diagonal(X)))[:1]:
            raise self._not_finite(X[row], X[row])
        sample = _sample(X)
        gram = self(sample, sample)
        result = replace(self)
        if not _proved(self._tree):
            self._require_symmetry(gram, sample)
            object.__setattr__(result, "_passed", len(X) > 0 and passes(gram))
        return result

    def code(self) -> tuple[tuple[str, ...], str]:
        row = source(self._tree, {"s": "s", "t": "B.T"})
        if "t" not in self._tree.points:
            row = f"np.full(len(B), {row})"
        function = f"kernel=lambda A, B: np.vstack([{row} for s in A[:, :, None]])"
        return ("import numpy as np",), function

    def _require_fit(self, features: int) -> None:
        parsed = _KIND.parsed(self.formula)
        parsed.require_components(features)
        if parsed.simple[0].is_vector and features > 1:
            cause = f"is a vector of {features} numbers, but a kernel gives one; use dot or sum."
            raise parsed.blame(parsed.written[0], cause)

    def _require_symmetry(self, gram: Array, sample: Array) -> None:
        gaps = np.abs(gram / 2 - gram.T / 2)
        if gaps.max(initial=0) > 1e-8 * np.abs(gram).max(initial=0):
            i, j = divmod(int(gaps.argmax()), len(gram))
            raise FormulaError(
                f"The formula is not symmetric: k(s, t) = {gram[i, j]:.9g} but k(t, s) = "
                f"{gram[j, i]:.9g} for s = {shown(sample[i])}, t = {shown(sample[j])}.",
                *(0, len(self.formula)),
            )

    def _not_finite(self, s: Array, t: Array) -> FormulaError:
        return _KIND.parsed(self.formula).not_finite({"s": s, "t": t})


@lru_cache(maxsize=64)
def _radial(tree: Node) -> Kernel | None:
    """The built-in kernel that this formula spells, whose field is many times faster."""
    if tree.op != "exp" or len(terms := summands(tree.args[0])) != 1:
        return None
    weight, term = terms[0]
    kind = {"squared": Gaussian, "manhattan": Laplacian}.get(term.op)
    whole = set(term.args) == {Node("point", name=name) for name in "st"}
    return kind(-weight) if kind and whole and -1e12 <= weight < 0 else None


def _sample(X: Array) -> Array:
    """Evenly spaced rows, and the extremes of the first features, where trouble is likeliest."""
    count = min(_SAMPLE, max(32, int((_SAMPLE_CELLS / X.shape[1]) ** 0.5)))
    if len(X) <= count:
        return X
    ends = np.concatenate([X[:, :4].argmin(axis=0), X[:, :4].argmax(axis=0)])
    return X[np.union1d(np.linspace(0, len(X) - 1, count - len(ends)).astype(int), ends)]


def on_pairs(node: Node, A: Array, B: Array) -> Array:
    """A formula in s and t on all pairs of rows, (len(A), len(B)), in tiles of bounded size."""
    features = A.shape[1]
    width = features if _has_vector_for_each_pair(node) else 1
    cells = max(TILE_CELLS, min(4 * BLOCK_CELLS, 1024 * features))
    cells = min(cells, width * BLOCK_WORK // cost_of(node, features))
    result = np.empty((len(A), len(B)))
    for columns in blocks(len(B), features, cells):
        count = columns.stop - columns.start
        for rows in blocks(len(A), max(count * width, features), cells):
            points = {"s": A[rows].T[:, :, None], "t": B[columns].T[:, None, :]}
            if width > 1 and features <= 12:  # so that NumPy's inner loop is the long one
                points = {name: np.ascontiguousarray(each) for name, each in points.items()}
            result[rows, columns] = evaluate(node, points, partial(_as_matrix, points=points))
    return result


@lru_cache(maxsize=64)
def cost_of(node: Node, features: int) -> int:
    """`Kernel.cost`: a pass for each operation, over a number or a vector for each pair."""
    passes = (
        features if any(arg.is_vector for arg in each.args) and not _is_split(each) else 1
        for each in node.walk()
        if len(each.points) == 2
    )
    return 64 * (1 + sum(passes)) + features


def _is_split(node: Node) -> bool:
    """Whether it joins a vector made from s to one made from t, as a matrix product does."""
    return (
        node.op in ("dot", "squared", "manhattan")
        and all(arg.is_vector and len(arg.points) == 1 for arg in node.args)
        and len(node.points) == 2
    )


@lru_cache(maxsize=64)
def _has_vector_for_each_pair(node: Node) -> bool:
    return any(
        len(each.points) == 2 and any(arg.is_vector for arg in each.args) and not _is_split(each)
        for each in node.walk()
    )


def _as_matrix(node: Node, points: dict[str, Array]) -> Array | None:
    if not _is_split(node):
        return None
    of_s, of_t = node.args if "s" in node.args[0].points else node.args[::-1]
    A, B = evaluate(of_s, points)[:, :, 0].T, evaluate(of_t, points)[:, 0, :].T
    if node.op == "dot":
        return A @ B.T
    from kvis.kernels.distances import manhattan, squared_euclidean

    return squared_euclidean(A, B) if node.op == "squared" else manhattan(A, B)
