"""The dual problems of all machines, in one set of arrays.

They have a column for each point, sorted by class. As in LIBSVM's model, a classifier has a row
against each other class. A regression has one for each twin, and the one-class SVM only one.
"""

from typing import NamedTuple

import numpy as np

from kvis.core.arrays import Array
from kvis.kernels.blocks import Blocks
from kvis.models.contracts import Problem
from kvis.models.svm.active_set import typical
from kvis.models.svm.duals import Solution
from kvis.models.svm.forms import Form
from kvis.models.svm.joint import rounds
from kvis.models.svm.joint.rounds import BEHIND, CONVERGED, MACHINE, PART, State

_FINEST = 1e-6  # of the kernel's values: the least tolerance that a narrow ν margin asks for
_EXACT = 1e-10  # a breach of the optimality conditions that is only rounding
_NEIGHBOURS = 16  # pairs among so many classes are solved together, and so share more rows


class Layout:
    def __init__(self, problem: Problem, y: Array) -> None:
        self.order = np.argsort(y, kind="stable")  # the problem's row for each column
        self.keys, count = problem.keys[self.order], len(y)
        self.labels, self.classes, sizes = np.unique(
            y[self.order], return_inverse=True, return_counts=True
        )
        self.bounds = np.append(0, np.cumsum(sizes))
        if len(sizes) > 1:
            labels = np.column_stack(np.triu_indices(len(sizes), 1))
            rows, self.height = labels[:, ::-1] - [1, 0], len(sizes) - 1
        else:
            self.height = 2 if problem.task == "regress" else 1
            labels, rows = np.zeros((1, 2), int), np.array([[self.height - 1, 0]])
        self.parts = parts = np.zeros(labels.shape, PART)
        parts["label"], parts["first"], parts["size"] = labels, self.bounds[labels], sizes[labels]
        parts["offset"] = rows * count + parts["first"]
        if problem.task == "novelty":
            parts["size"][:, 1] = 0
        self.turns = np.lexsort((labels // _NEIGHBOURS).T[::-1])  # the order of the machines

    @property
    def opponents(self) -> Array:
        """The other class of each coefficient's machine."""
        rows = np.arange(self.height)[:, None]
        return (rows + (rows >= self.classes)) % len(self.labels)

    def places(self, machine: int) -> Array:
        """Of its coefficients, in the order of its form."""
        if len(self.labels) == 1:
            return np.arange(self.height * len(self.order))
        (first, second), (one, other) = (self.parts[name][machine] for name in ("offset", "size"))
        return np.concatenate([np.arange(first, first + one), np.arange(second, second + other)])

    def columns_in(self, other: "Layout") -> Array:
        """For each point, its column there, or −1 if it is absent or of another class."""
        order = np.argsort(other.keys)
        found = order[other.keys[order].searchsorted(self.keys).clip(max=len(order) - 1)]
        is_there = (other.keys[found] == self.keys) & (other.classes[found] == self.classes)
        return np.where(is_there, found, -1)

    def met_by(self, point: int) -> tuple[slice, Array, Array, Array]:
        """The columns of its class, and of the others.

        For each of those also its row against the point's class, and the point's against its own.
        """
        label = self.classes[point]
        others = np.flatnonzero(self.classes != label)
        theirs, own = self.classes[others], slice(*self.bounds[label : label + 2])
        return own, others, label - (label > theirs), theirs - (theirs > label)

    def columns(self, machine: int) -> Array:
        return self.places(machine)[: len(self.order)] % len(self.order)


class Figures(NamedTuple):
    """For each machine, as in a `Solution`."""

    units: Array  # the factors from the solver's coefficients to the model's
    biases: Array
    squared_norms: Array
    objectives: Array
    r: Array


class Stack:
    """Pose each machine, then `begin`. One that is not posed has no points of any weight."""

    state: State
    _form: Form  # of any machine; they differ only in their arrays and sums

    def __init__(self, layout: Layout, tol: float) -> None:
        self.layout, self.parts = layout, layout.parts.copy()
        shape = layout.height, len(layout.order)
        self._arrays = np.zeros((5, *shape))
        self.c, self.counted, self.g, self.q, self.limits = self._arrays
        self.machines = np.zeros(len(self.parts), MACHINE)
        self.machines["tol"] = tol
        self._form = Form(np.empty(0), np.empty(0), (0.0,))

    def pose(self, machine: int, form: Form) -> None:
        places, self._form = self.layout.places(machine), form
        self.limits.reshape(-1)[places], self.q.reshape(-1)[places] = form.limits, form.q
        self.parts["sum"][machine] = form.sums

    def pose_c_svc(self, bounds: Array) -> None:
        """Every pair at once, as thousands would take long one by one."""
        self.q[:] = np.where(self.layout.opponents < self.layout.classes, 1.0, -1.0)
        self.limits[:] = self.q * bounds[self.layout.order]

    def start_from(self, earlier: "Stack", found: Array) -> None:
        """`found` is each point's earlier column, or −1.

        The coefficients follow their bounds as in `warm_start.carried_over`.
        """
        limits = self.limits
        c, old = earlier.c[:, found] * ((found >= 0) & (limits != 0)), earlier.limits[:, found]
        is_bound = (c == old) & (c != 0)
        if (np.abs(c) > np.abs(limits)).any() or (is_bound & (limits != old)).any():
            if np.isfinite(old).all() and np.isfinite(limits).all():
                ratio = np.divide(limits, old, out=np.zeros_like(c), where=c != 0)
                c = np.where(is_bound, limits, c * ratio)
            c = c.clip(limits.clip(max=0), limits.clip(min=0))
        self.c[:] = c

    def copy_sums(self, earlier: "Stack", found: Array) -> None:
        """Its g, which must count no other points than those found. `sum_at` gives the others'."""
        self.counted[:], self.g[:] = earlier.counted[:, found] * (found >= 0), earlier.g[:, found]

    def take_out(self, points: Array, K: Array) -> None:
        """g no longer counts these points, whose rows of the Gram matrix are K."""
        for point, row in zip(points, K, strict=True):
            weights = self.counted[:, point]
            if len(self.layout.labels) == 1:
                self.g -= weights.sum() * row.astype(float)
            else:
                own, others, their_rows, own_rows = self.layout.met_by(point)
                self.g[:, own] -= np.outer(weights, row[own])
                self.g[their_rows, others] -= weights[own_rows] * row[others]
            weights[:] = 0

    def sum_at(self, points: Array, K: Array) -> None:
        """Compute g at these points, whose rows of the Gram matrix are K."""
        for point, row in zip(points, K, strict=True):
            if len(self.layout.labels) == 1:
                self.g[:, point] = self.counted.sum(axis=0) @ row
            else:
                own, others, their_rows, own_rows = self.layout.met_by(point)
                terms = self.counted[their_rows, others] * row[others]
                self.g[:, point] = self.counted[:, own] @ row[own] + np.bincount(own_rows, terms)

    def begin(self, blocks: Blocks) -> None:
        c, counted, g, q, limits = self._arrays.reshape(5, -1)
        finest = _FINEST * typical(np.abs(blocks.diagonal)) if self._form.is_scaled else 0.0
        points, is_split = (blocks.diagonal, blocks.errors), len(self._form.sums) == 2
        arrays = c, counted, g, q, limits
        self.state = State(self.parts, self.machines, *arrays, *points, is_split, finest)
        rounds.begin(self.state)

    def forget(self, machine: int) -> None:
        """Its g is to be summed anew."""
        places = self.layout.places(machine)
        self.state.counted[places] = self.state.g[places] = 0

    def waiting(self, until: int) -> Array:
        """The machines that have work to do before that iteration, in their order."""
        status, turns = self.machines["status"], self.layout.turns
        is_due = (status == BEHIND) | (status < CONVERGED) & (self.machines["iterations"] < until)
        return turns[is_due[turns]]

    def figures(self) -> Figures:
        """As `Solver.solution` has them."""
        own, form, (negative, positive) = self.machines, self._form, self.parts["level"].T
        norms = np.where(np.abs(own["norm"]) <= 1e-14 * np.abs(own["bulk"]), 0.0, own["norm"])
        objectives = (own["norm"] / 2 - own["gain"]) * form.unit**2
        r, units = (negative - positive) / 2 * form.unit, np.full(len(own), form.unit)
        if form.is_scaled:
            has_margin = (norms != 0) & (r > 10 * own["gap"].clip(min=_EXACT))
            r = np.where(own["status"] >= CONVERGED, r * has_margin, np.where(r > 0, r, 1.0)) + 0.0
            units = np.divide(1, r, out=np.zeros_like(r), where=r != 0)
        biases = -(negative + positive) / 2 * units - form.offset + 0.0
        return Figures(units, biases, norms * units**2, objectives, r)

    def moves(self) -> dict[int, Array]:
        """For each machine that is still being solved, the keys of the last two points to move."""
        own, keys = self.machines, self.layout.keys
        moving = np.flatnonzero((own["iterations"] > 0) & (own["status"] < CONVERGED))
        pairs = keys[np.column_stack([own["i"][moving], own["j"][moving]]) % len(keys)]
        return dict(zip(moving.tolist(), pairs, strict=True))

    def solution(self, machine: int, figures: Figures, moved: Array) -> tuple[Array, Solution]:
        """Its rows of the problem in increasing order, and its solution for them."""
        places, rows = self.layout.places(machine), self.layout.order[self.layout.columns(machine)]
        unit, bias, norm, objective, r = (float(each[machine]) for each in figures)
        order, c = np.argsort(rows), self.state.c[places].reshape(-1, len(rows)).sum(axis=0)
        sums = self.state.g[places[order]] * unit
        return rows[order], Solution(c[order] * unit, bias, norm, objective, moved, r, sums)

    def coefficients(self, units: Array) -> Array:
        """Those of a classifier's model, for the problem's rows."""
        layout = self.layout
        factors = np.zeros((len(layout.labels),) * 2)
        factors[tuple(self.parts["label"].T)] = units
        result = np.empty_like(self.c)
        is_plain = (units == 1).all()
        scaled = (
            self.c if is_plain else self.c * (factors + factors.T)[layout.opponents, layout.classes]
        )
        result[:, layout.order] = scaled
        return result
