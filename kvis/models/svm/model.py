"""A trained SVM: f(x) = Σ cᵢ k(xᵢ, x) − b for each pair of classes, and their vote."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, grid_points, require
from kvis.core.devices import memory_explained
from kvis.core.steps import check_cancelled
from kvis.kernels import Gaussian, Kernel, Linear
from kvis.kernels.base import KernelOverflow, axis_for, interpolated
from kvis.kernels.dot_product import ShiftedKernel
from kvis.models.contracts import Expansion, Fact, FeatureSpace, Weight, objective_fact
from kvis.models.multiclass import OneAgainstOne
from kvis.models.probability import couple, sigmoid

if TYPE_CHECKING:
    from kvis.kernels.blocks import SingleBlocks

_FAINT = 1e-13  # of Σα
_MOST_ERROR = 1e-6  # of |f|, at a node of a fast field
_CELLS = 1 << 23  # of the points that are copied to single precision at a time
_MANY_CLASSES, _FEW_VECTORS = 16, 64  # with few to a class, a fast field takes longer to set up
# Only the last models to predict keep theirs, or each frame of a timeline would grow.
_last_blocks: WeakKeyDictionary["SvmModel", "SingleBlocks"] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class SvmModel(OneAgainstOne):
    """The layout is LIBSVM's, except that a pair's f is positive for its later class.

    Pairs come in the order (0, 1), (0, 2), …, (1, 2), …. Support vectors are grouped by class,
    and have one coefficient against each other class, in the classes' order.
    """

    has_margins = True
    loss_name = "hinge loss"

    kernel: Kernel
    labels: Array
    support: Array  # rows of the training data
    support_keys: Array
    vectors: Array
    counts: Array  # support vectors of each class
    coefficients: Array  # (classes − 1, support vectors)
    biases: Array
    squared_norms: Array
    objectives: Array
    # A row for each pair that is still being solved: its index, and the keys that last moved.
    moves: Array = field(default_factory=lambda: np.zeros((0, 3), dtype=np.int64))
    # With one, kernel values are in single precision, and are computed there.
    device: str | None = None
    sigmoids: Array | None = None  # (pairs, 2): Platt's A and B for each pair's later class
    r: Array | None = None  # of ν-SVC: each pair is the C-SVC of C = 1/r. It is 0 if unknown

    @cached_property
    def _groups(self) -> list[slice]:
        ends = np.cumsum(self.counts)
        return [slice(end - count, end) for end, count in zip(ends, self.counts, strict=True)]

    def scores(self, X: Array) -> Array:
        scores = self.sums(X)
        scores -= self.biases[:, None]
        return scores

    def sums(self, X: Array) -> Array:
        """⟨w, φ(x)⟩ for each pair."""
        parts = list(blocks(len(X), X.shape[1], _CELLS))
        if not self.device or len(parts) <= 1:
            return self._by_pair(self._sums(X), len(X))
        sums = np.empty((len(self.pairs), len(X)))
        for some in parts:
            sums[:, some] = self._by_pair(self._sums(X[some]), some.stop - some.start)
        return sums

    def probabilities(self, scores: Array) -> Array | None:
        """The likeliest class can differ from the one that wins the vote."""
        if self.sigmoids is None:
            return None
        return couple(sigmoid(scores, self.sigmoids[:, :1], self.sigmoids[:, 1:]))

    def _sums(self, X: Array) -> Callable[[Array | slice, Array], Array]:
        """From some of the support vectors and their weights to their sums at these points."""
        if self.device is None or isinstance(self.kernel, Linear):
            return lambda rows, weights: self.kernel.sums(self.vectors[rows], weights, X)
        from kvis.kernels.blocks import SingleBlocks

        explained = memory_explained("less data")

        @explained
        def placed() -> tuple[SingleBlocks, SingleBlocks]:
            assert self.device
            if (own := _last_blocks.get(self)) is None:
                if len(_last_blocks) > 1:
                    _last_blocks.clear()
                order = np.arange(len(self.vectors))
                own = _last_blocks[self] = SingleBlocks(
                    self.kernel, self.vectors, order, self.device
                )
            return own, own.of(X)

        own, other = placed()
        return explained(partial(own.sums, columns=slice(0, len(X)), other=other))

    def _inner(self, A: Array, B: Array) -> Array:
        A, B, values = np.asarray(A, float), np.asarray(B, float), np.empty((len(A), len(B)))
        for down, across in self.kernel.tiles(A, B):
            values[down, across] = self.kernel.with_gaps(A[down], B[across])
        return values

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        if len(self.labels) > max(_MANY_CLASSES, len(self.vectors) / _FEW_VECTORS):
            return self.scores(grid_points(xs, ys))
        across, up = axis_for(self.kernel, xs), axis_for(self.kernel, ys)
        scores = self._on_grid(across.nodes, up.nodes)
        if scores[0].size < xs.size * ys.size:
            # Where f fades to 0, its sign would be that of the interpolation's rounding.
            fades = np.abs(scores).min() < _FAINT * np.abs(self.coefficients).sum()
            scores = self._on_grid(xs, ys) if fades else interpolated(scores, across, up)
        return scores.reshape(len(scores), -1)

    def _on_grid(self, xs: Array, ys: Array) -> Array:
        """The kernel's fast field, and the plain sum at each node where that may be wrong."""

        def sums(rows: slice, weights: Array) -> Array:
            return self.kernel.grid_sums(self.vectors[rows], weights, xs, ys)

        scores = self._by_pair(sums, xs.size * ys.size)
        scores -= self.biases[:, None]
        sizes = np.abs(self.coefficients).max(axis=0)
        least = np.ravel(self.kernel.grid_error(self.vectors, sizes, xs, ys)) / _MOST_ERROR
        if least.any():
            trusted = np.ones(scores.shape[1], dtype=bool)
            for pair in np.flatnonzero(self.squared_norms):  # the others have no sum to get wrong
                check_cancelled()
                trusted &= np.abs(scores[pair]) > least  # false where the fast field overflows
            if len(nodes := np.flatnonzero(~trusted)):
                rows, columns = np.divmod(nodes, len(xs))
                scores[:, nodes] = self.scores(np.column_stack([xs[columns], ys[rows]]))
        return scores.reshape(-1, len(ys), len(xs))

    def _by_pair(self, sums: Callable[[slice, Array], Array], count: int) -> Array:
        if len(self.labels) == 2:
            scores = sums(slice(0, len(self.vectors)), self.coefficients).reshape(1, count)
        else:
            from kvis.models.votes import add_to_rows

            scores = np.zeros((len(self.pairs), count))
            for own, group in enumerate(self._groups):
                check_cancelled()
                parts = sums(group, self.coefficients[:, group]).reshape(
                    len(self.labels) - 1, count
                )
                add_to_rows(scores, self.pairs_of[own], parts)
        scores[self._has_no_plane] = 0
        return scores

    @property
    def _has_no_plane(self) -> Array:
        """The pairs with w = 0. Their sums are rounding errors, which would draw as static."""
        return (self.squared_norms == 0) & self.kernel.definite

    def space(self, *classes: int) -> FeatureSpace:
        pair = self.pair(*classes)
        rows, c = self._terms(pair)
        keys, c = self.support_keys[rows], c * ~self._has_no_plane[pair]

        def f(X: Array) -> Array:
            return self._sums(X)(rows, c[None])[0] - self.biases[pair]

        is_plane = isinstance(self.kernel, Gaussian) and self.vectors.shape[1] <= 2
        sums = self.kernel.sums if is_plane and not self.device else None
        return FeatureSpace(self._inner, f, self._norm(pair), keys, self.kernel.definite, sums)

    @classmethod
    def like(cls, svm: "SvmModel") -> Self:
        """The same sums, as a model of another learner that shares the SVM's form."""
        return cls(**{part.name: getattr(svm, part.name) for part in fields(svm)})

    def expansion(self, *classes: int) -> Expansion:
        pair = self.pair(*classes)
        rows, c = self._terms(pair)
        bias = float(self.biases[pair])
        return Expansion(self.kernel, self.vectors[rows], self.support_keys[rows], c, bias)

    def check_domain(self, X: Array) -> None:
        self.kernel.check_domain(np.vstack([self.vectors, X]), X)

    def moved(self, *classes: int) -> Array:
        pair = self.pair(*classes)
        return self.moves[self.moves[:, 0] == pair, 1:].ravel()

    def _terms(self, pair: int) -> tuple[Array, Array]:
        """The pair's own support vectors, and their coefficients."""
        i, j = self.pairs[pair]
        own, other = self._groups[i], self._groups[j]
        c = np.append(self.coefficients[j - 1, own], self.coefficients[i, other])
        rows = np.append(np.arange(own.start, own.stop), np.arange(other.start, other.stop))
        return rows[c != 0], c[c != 0]

    def _norm(self, pair: int) -> float:
        return float(np.sqrt(max(self.squared_norms[pair], 0))) if self.kernel.definite else 0.0

    def facts(self) -> tuple[Fact, ...]:
        count = Fact("n_support", "Support vectors", len(self.vectors), "The points with α > 0.")
        if len(self.labels) > 2:
            return (count,)
        margin = 2 / self._norm(0) if self._norm(0) else None
        return (
            count,
            Fact("margin", "Margin 2/‖w‖", margin, "The margin's width in feature space."),
            Fact("bias", "Bias b", float(self.biases[0]), "f(x) = ⟨w, φ(x)⟩ − b."),
            *self._dual_facts(),
        )

    def _dual_facts(self) -> tuple[Fact, ...]:
        if self.r is None:
            return (objective_fact(self.objective),)
        C, half = 1 / float(self.r[0]) if self.r[0] else None, float(self.squared_norms[0]) / 2
        return (
            Fact("equivalent_c", "Equivalent C", C, "With ν off, this C gives the same model."),
            Fact("objective", "½‖w‖²", half, "LIBSVM prints it as the objective of ν-SVC."),
        )

    def measured(self) -> dict[str, Any]:
        """The norms and objectives, for a model that was read without them."""
        norms, totals = np.zeros((2, len(self.pairs)))
        for pair in range(len(self.pairs)):
            rows, c = self._terms(pair)
            vectors = self.vectors[rows]
            with np.errstate(all="ignore"):
                norms[pair] = c @ self.kernel.sums(vectors, c[None], vectors)[0]
            totals[pair] = np.abs(c).sum()
        if not np.isfinite(norms).all():
            raise KernelOverflow
        return {"squared_norms": norms, "objectives": norms / 2 - totals}

    def alphas(self) -> Array:
        own = np.repeat(np.arange(len(self.labels)), self.counts)
        alphas = np.full((len(own), len(self.labels)), np.nan)
        alphas[own[:, None] != np.arange(len(self.labels))] = np.abs(self.coefficients.T).ravel()
        return alphas

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        if not isinstance(self.kernel, Linear):
            return []
        weights = []
        for pair, (i, j) in enumerate(self.pairs):
            rows, c = self._terms(pair)
            target = f"f: {classes[self.labels[j]]} against {classes[self.labels[i]]}"
            values = (*(c @ self.vectors[rows]).tolist(), -float(self.biases[pair]))
            weights += [(n, target, w) for n, w in zip((*inputs, "1"), values, strict=True)]
        return weights

    def arrays(self) -> dict[str, Array]:
        names = "labels", "support", "support_keys", "vectors", "counts", "coefficients", "biases"
        arrays = {name: getattr(self, name) for name in (*names, "squared_norms", "objectives")}
        gamma = np.array(float(getattr(self.kernel, "gamma", 0)))
        optional = {"gamma": gamma, "moves": self.moves, "sigmoids": self.sigmoids, "r": self.r}
        optional |= precision_arrays(self.vectors, self.device)
        return arrays | {name: array for name, array in optional.items() if array is not None}

    @classmethod
    def thaw(cls, stored: SavedArrays, kernel: Kernel, features: int) -> Self:
        if "gamma" in kernel.declarations():  # the number that `scale` or `auto` came to
            kernel = kernel.with_value("gamma", stored.take("gamma", float).item())
        labels = stored.take("labels", int, None)
        vectors, device = saved_vectors(stored, kernel, features)
        counts = stored.take("counts", int, len(labels))
        pairs = len(labels) * (len(labels) - 1) // 2
        require((counts >= 0).all() and sum(counts.tolist()) == len(vectors), "support vectors")
        support, keys = (stored.take(n, int, len(vectors)) for n in ("support", "support_keys"))
        coefficients = stored.take("coefficients", float, len(labels) - 1, len(vectors))
        biases, norms, objectives = (
            stored.take(name, float, pairs) for name in ("biases", "squared_norms", "objectives")
        )
        parts = support, keys, vectors, counts, coefficients, biases, norms, objectives
        optional: dict[str, Any] = {
            "moves": (int, None, 3),
            "sigmoids": (float, pairs, 2),
            "r": (float, pairs),
        }
        more: dict[str, Any] = {n: stored.take(n, *f) for n, f in optional.items() if stored.has(n)}
        return cls(kernel.resolved(vectors), labels, *parts, **more, device=device)

    @property
    def objective(self) -> float | None:
        return float(self.objectives.sum())

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes + self.coefficients.nbytes + 2 * self.support.nbytes


def precision_arrays(vectors: Array, device: str | None) -> dict[str, Array]:
    """Vectors of float32 mean single precision by themselves. Others need a mark."""
    return {"single": np.array(True)} if device and vectors.dtype != np.float32 else {}


def saved_vectors(stored: SavedArrays, kernel: Kernel, features: int) -> tuple[Array, str | None]:
    """The support vectors, and the device of a model that predicts in single precision."""
    is_short = stored.arrays[stored.prefix + "vectors"].dtype == np.float32
    vectors = stored.take("vectors", np.float32 if is_short else float, None, features)
    is_single = is_short or (stored.has("single") and stored.take("single", bool).item())
    if is_single and isinstance(kernel, Gaussian | Linear | ShiftedKernel):
        return vectors, "cpu"
    return vectors.astype(float, copy=False), None
