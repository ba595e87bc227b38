"""Working sets for all machines at once, after ThunderSVM (Wen and others, 2018).

In a round, each of a batch of machines chooses the points that break its conditions most. Their
kernel rows come from a few large products. One compiled loop then runs SMO on each set, and brings
the machine's gradient up to date.
"""

import math
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.core.devices import memory_explained
from kvis.core.steps import Pieces, Steps
from kvis.kernels import Kernel, Linear
from kvis.kernels.base import KernelOverflow
from kvis.kernels.blocks import Blocks, SingleBlocks
from kvis.models.contracts import Problem
from kvis.models.svm.folds import left_out_folds, shuffle_ranks
from kvis.models.svm.forms import Form
from kvis.models.svm.joint import rounds
from kvis.models.svm.joint.rounds import BEHIND, CONVERGED, MOST_CHOSEN, RUNNING
from kvis.models.svm.joint.stack import Layout, Stack
from kvis.models.svm.joint.store import RowStore
from kvis.models.svm.joint.working_sets import Quota, choose
from kvis.models.svm.machines import Machines, Pairs
from kvis.models.svm.method import Method
from kvis.models.svm.separation import widest_margin

_FOREVER = 2**62
_LARGEST_KERNEL_VALUE = 1e250
_LARGEST_TERM = 1e6  # adding and removing larger ones would leave errors in g
_ALL_ROUNDING = 0.1  # with such an error in f, "converged" would mean nothing
_GPU_ERROR = 1e-3  # in f, which a GPU may make at any tolerance, as it has only single precision
_SINGLE_ROUNDING = 2e-6  # of a sum of kernel values, relative to its size
_FEWEST_ROWS = 256  # of the largest machine; a store with less room would be of no use
_MOST_EDITED = 256  # points; after a larger edit, g is summed anew
_LARGE = 2048  # points of a machine
_SLICE_WORK = 1 << 25  # additions: about 0.01 s
_BATCH_POINTS = 1 << 18  # in all the working sets of a round
_PATIENCE = 20  # iterations for each point at a hard margin, before the search for the gap joins in
_MOSTLY_BOUND, _SOME_FREE = 8, 16  # support vectors for each free one, counting some more
_DIRECT, _SAMPLED = Quota(256, 1024, 0, 0), Quota(256, 512, 0, 0, sampled=0.8)
_NO_STORE = np.empty((0, 0), np.int64)


class Joint(Method):
    _blocks: Blocks
    _store: RowStore | None
    _quota: Quota

    def __init__(self, device: str, cache_bytes: int) -> None:
        self._device, self._cache_bytes = device, cache_bytes
        self._stack: Stack | None = None
        self._earlier: tuple[Stack, Problem] | None = None  # the last that was set up

    def pose(self, problem: Problem, machines: Machines, kernel: Kernel, cap: int) -> None:
        if self._stack:
            self._earlier = self._stack, self._problem
        super().pose(problem, machines, kernel, cap)
        self._stack, self._until, self._needs_folds = None, 0, machines.needs_folds
        self._work: Pieces[None] | None = None
        self._searches: dict[int, Steps[tuple[Array, Array] | None] | None] = {}
        self.single_on = self._device if SingleBlocks.can_take(kernel) else None

    @memory_explained("less data")
    def advance(self, until: int, deadline: float) -> None:
        self._until = until
        with np.errstate(over="ignore", invalid="ignore"):
            while work := self._work or self._next_work():
                self._work = None  # a generator that has raised cannot go on
                for _ in work:
                    if perf_counter() > deadline:
                        self._work = work
                        return
                if perf_counter() > deadline:
                    return

    def _next_work(self) -> Pieces[None] | None:
        if not self._stack:
            return self._set_up()
        if len(waiting := self._stack.waiting(self._until)):
            return self._main_round(self._stack, waiting)
        if self._needs_folds and not len(self._stack.waiting(self._cap)):
            return self._cross_validate(self._stack)
        return None

    def _set_up(self) -> Pieces[None]:
        machines = self._machines
        layout = Layout(self._problem, machines.y)
        stack = Stack(layout, machines.tol)
        if isinstance(machines, Pairs) and isinstance(machines.settings.nu, str):
            stack.pose_c_svc(machines.bounds)
        else:
            for machine in range(len(layout.parts)):
                rows = layout.order[layout.columns(machine)]
                stack.pose(machine, machines.form(machine, rows, machines.bounds[rows]))
                yield None
        arriving = None
        if self._earlier and np.array_equal(self._earlier[0].layout.labels, layout.labels):
            arriving, is_same = yield from self._go_on_from(*self._earlier, stack)
        if arriving is not None:
            self.single_on = self._blocks.device
        if arriving is None or not is_same:
            self._earlier = None  # its blocks are about to go
            self._prepare(layout)
        if arriving is not None:
            stack.sum_at(arriving, self._rows_of(arriving))
        stack.begin(self._blocks)
        self._stack, self._earlier = stack, None

    def _go_on_from(
        self, earlier: Stack, old: Problem, stack: Stack
    ) -> Pieces[tuple[Array | None, bool]]:
        """Carry the coefficients over, and g too if few points have changed.

        Returns the points whose g is then missing, or None for all; and whether the blocks hold.
        """
        before, layout, X = earlier.layout, stack.layout, self._problem.X
        found = layout.columns_in(before)
        stack.start_from(earlier, found)
        is_exact = self._blocks.device is None or self._allowed_error() >= self._allowed_before
        largest = np.abs(earlier.counted).max() * self._blocks.diagonal.max()
        if not (self._kernel == self._blocks.kernel and is_exact and largest <= _LARGEST_TERM):
            return None, False
        for some in blocks(len(X), X.shape[1], _SLICE_WORK // 8):
            has_moved = X[layout.order[some]] != old.X[before.order[found[some]]]
            found[some] = np.where(has_moved.any(axis=1), -1, found[some])
            yield None
        is_leaving = np.count_nonzero(earlier.counted, axis=0) > 0
        is_leaving[found[found >= 0]] = False
        leaving, arriving = np.flatnonzero(is_leaving), np.flatnonzero(found < 0)
        if len(leaving) + len(arriving) > min(_MOST_EDITED, self._blocks.rows_at_once(len(X))):
            return None, False
        earlier.take_out(leaving, self._rows_of(leaving))
        stack.copy_sums(earlier, found)
        return arriving, np.array_equal(found, np.arange(len(before.keys)))

    def _rows_of(self, points: Array) -> Array:
        K = np.empty((len(points), len(self._blocks.diagonal)), self._blocks.dtype)
        if len(points):
            self._blocks.fill(points, slice(None), K)
        return K

    def _allowed_error(self) -> float:
        """In f, by the rounding of single precision."""
        return max(self._machines.tol, 0.0 if self._device == "cpu" else _GPU_ERROR)

    def _prepare(self, layout: Layout) -> None:
        kernel, X, self._store = self._kernel, self._problem.X, None
        if self.single_on:
            self._blocks = SingleBlocks(kernel, X, layout.order, self.single_on)
            self._allowed_before = self._allowed_error()
            # With smaller errors than the lower end, the values themselves would underflow.
            if not 1e-27 < self._blocks.errors.max() <= self._allowed_before / 10:
                self.single_on = None
        if not self.single_on:
            self._blocks = Blocks(kernel, X, layout.order)
        if not np.abs(self._blocks.diagonal).max() < _LARGEST_KERNEL_VALUE:
            raise KernelOverflow

        size, count = int(layout.parts["size"].sum(axis=1).max()), len(layout.parts)
        values = self._cache_bytes // self._blocks.dtype.itemsize
        # A GPU computes rows faster than it could send them, and a linear kernel's sums need none.
        is_direct = self.single_on not in (None, "cpu") or isinstance(kernel, Linear)
        has_room = values >= min(_FEWEST_ROWS * size, len(X) ** 2)
        if has_room and not (is_direct and size > _LARGE):
            self._store = store = RowStore(self._blocks, layout.bounds, values)
            most = min(512, store.reserve // size - 4)
            fewest = 16 if count > 20 else 64
            self._quota = Quota(fewest, most, store.reserve, store.room)
        else:
            self._quota = _DIRECT
        width = min(size, MOST_CHOSEN)
        self._scratch = np.empty(width**2, self._blocks.dtype)
        self._chosen = np.empty(min(count * width, _BATCH_POINTS) + MOST_CHOSEN, np.int64)
        self._missing = np.empty(2 * len(self._chosen), np.int64)

    def _main_round(self, stack: Stack, waiting: Array) -> Pieces[None]:
        batch = yield from self._round(stack, waiting)
        own = stack.machines[batch]
        if not np.isfinite(own["norm"]).all():
            raise KernelOverflow
        if self.single_on:
            allowed = own["target"] / own["tol"] * self._allowed_error()
            is_noisy = own["noise"] > np.maximum(allowed, own["gap"] / 30)
            # The one-class SVM's terms have one sign, so f is a small difference of large numbers.
            if self._problem.task == "novelty":
                is_noisy |= _SINGLE_ROUNDING * np.abs(stack.g).max() > allowed
            if (is_noisy := is_noisy & (own["status"] != BEHIND)).any():
                self._go_on_in_double(stack, batch[is_noisy])
        if math.isinf(self._machines.settings.C) and np.isinf(self._machines.bounds).any():
            for machine in batch.tolist():
                yield from self._search(stack, machine)

    def _go_on_in_double(self, stack: Stack, noisy: Array) -> None:
        """The coefficients have grown so large that they magnify the rounding beyond `tol`."""
        self.single_on = None
        self._prepare(stack.layout)
        for machine in {*noisy.tolist(), *stack.waiting(_FOREVER).tolist()}:
            stack.forget(machine)
        stack.begin(self._blocks)

    def _round(self, stack: Stack, waiting: Array, until: int | None = None) -> Pieces[Array]:
        """Returns the machines that took part. Without `until`, it heeds that of each call."""
        store, quota, state, chosen = self._store, self._quota, stack.state, self._chosen
        if self._is_mostly_bound(stack, waiting[0]):
            store, quota = None, _SAMPLED
        where, horizon = (store.where, store.horizon) if store else (_NO_STORE, 0)
        ends = np.zeros(len(waiting) + 1, np.int64)
        wanted = quota, until or self._until, chosen, ends, self._missing
        count, lacking = choose(state, waiting, where, horizon, *wanted)
        if not store:
            yield from self._solve_directly(stack, int(waiting[0]), chosen[: ends[1]], until)
            return waiting[:1]
        if lacking:
            yield from store.load(self._missing[:lacking])
        done = 0
        while done < count:
            sets = waiting[done:count], chosen, ends[done:]
            last = until or self._until, self._scratch, _SLICE_WORK
            done += rounds.solve_from_store(state, *sets, store.values, where, *last)
            if done < count:
                yield None
        return waiting[:count]

    @staticmethod
    def _is_mostly_bound(stack: Stack, machine: int) -> bool:
        """Where classes overlap, most points move only once, and their rows are not worth keeping.

        And the worst points lie together, where moving a few would mend them all.
        """
        own, size = stack.machines[machine], stack.parts["size"][machine].sum()
        return bool(size > _LARGE and own["support"] >= _MOSTLY_BOUND * (own["free"] + _SOME_FREE))

    def _solve_directly(
        self, stack: Stack, machine: int, chosen: Array, until: int | None
    ) -> Pieces[None]:
        """Only the set's own Gram matrix and the gradient's change leave the blocks' device."""
        state, count = stack.state, len(chosen)
        points, own = chosen % len(state.diagonal), stack.machines[machine]
        K = np.empty((count, count), self._blocks.dtype)
        for some in blocks(count * (own["status"] != BEHIND), 1, self._blocks.rows_at_once(count)):
            self._blocks.fill(points[some], points, K[some])
            yield None
        if own["status"] != BEHIND and own["iterations"] >= (until or self._until):
            return
        starts = np.arange(0, K.size, count).repeat(2).reshape(-1, 2)
        values = K.reshape(-1), starts, np.arange(count)
        new, *rest = rounds.iterate(
            state, machine, chosen, *values, until or self._until, self._scratch
        )
        changes = new - state.counted[chosen]
        points, changes = points[changes != 0], changes[None, changes != 0]
        parts, totals = stack.parts[machine][stack.parts["size"][machine] > 0], {}
        for first, size in {(int(part["first"]), int(part["size"])) for part in parts}:
            totals[first], columns = np.zeros(size), slice(first, first + size)
            is_quick = isinstance(self._kernel, Linear)
            for some in blocks(
                len(points), 1, count if is_quick else self._blocks.rows_at_once(size)
            ):
                totals[first] += self._blocks.sums(points[some], changes[:, some], columns)[0]
                yield None
        for part in parts:
            state.g[part["offset"] : part["offset"] + part["size"]] += totals[part["first"]]
        rounds.commit(state, machine, chosen, new, *rest)

    def _search(self, stack: Stack, machine: int) -> Pieces[None]:
        """A slow hard margin takes turns with Wolfe's method, which can show that there is none."""
        own, size = stack.machines[machine], stack.parts["size"][machine].sum()
        is_slow = own["status"] == RUNNING and own["iterations"] > _PATIENCE * size
        if not (is_slow or own["status"] == rounds.STALLED or own["noise"] > _ALL_ROUNDING):
            return
        state, places = stack.state, stack.layout.places(machine)
        rows = stack.layout.order[stack.layout.columns(machine)]
        if machine not in self._searches:
            X = self._problem.X[rows].astype(float, copy=False)
            self._searches[machine] = widest_margin(self._kernel, X, state.q[places])
        search, turn = self._searches[machine], 0
        try:
            while search and (turn < 8 or not is_slow):
                next(search)
                turn += 1
                yield None
        except StopIteration as stop:
            if stop.value is None:
                self._stack = None  # so that it is never taken for a result
                del self._searches[machine]
                raise self._inseparable(machine, rows) from None
            (c, g), self._searches[machine] = stop.value, None
            if not is_slow or c @ g / 2 - np.abs(c).sum() < own["norm"] / 2 - own["gain"]:
                state.c[places] = state.counted[places] = c
                state.g[places] = g
                rounding = 2e-15 * np.abs(c) @ state.diagonal[places % len(state.diagonal)]
                own["tol"] = max(own["tol"], rounding)
                rounds.survey(state, machine)

    def _cross_validate(self, solved: Stack) -> Pieces[None]:
        """Each fold of all machines is one more stack, which starts from the solution."""
        layout, machines, problem = solved.layout, self._machines, self._problem
        count, ranks = len(layout.parts), shuffle_ranks(problem.keys, problem.seed)
        rows = [layout.order[layout.columns(machine)] for machine in range(count)]
        scores = [np.empty(len(own)) for own in rows]
        folds = [left_out_folds(ranks[own]) for own in rows]
        for fold in range(max(map(len, folds))):
            stack, posed = Stack(layout, machines.tol), []
            for machine, own in enumerate(rows):
                if fold < len(folds[machine]):
                    kept = np.ones(len(own), dtype=bool)
                    kept[folds[machine][fold]] = False
                    if isinstance(form := machines.fold(machine, own, kept), Form):
                        stack.pose(machine, form)
                        posed.append(machine)
                    else:
                        scores[machine][~kept] = form
                    yield None
            stack.start_from(solved, np.arange(len(ranks)))
            stack.copy_sums(solved, np.arange(len(ranks)))
            stack.begin(self._blocks)
            while len(waiting := stack.waiting(self._cap)):
                yield from self._round(stack, waiting, self._cap)
                yield None
            units, biases, *_ = stack.figures()
            for machine in posed:
                left_out = folds[machine][fold]
                sums = stack.state.g[layout.places(machine)[left_out]] * units[machine]
                scores[machine][left_out] = sums - biases[machine]
        for machine, own in enumerate(rows):
            machines.calibrate(machine, own, scores[machine])
            yield None
        self._needs_folds = False

    @property
    def ready(self) -> bool:
        return self._stack is not None and not (self._stack.machines["status"] == BEHIND).any()

    @property
    def iterations(self) -> list[int]:
        if not self._stack:
            return [0] * len(self._machines.groups)
        return self._stack.machines["iterations"].tolist()

    @property
    def unsolved(self) -> Array:
        return self._stack.waiting(self._cap) if self._stack else np.arange(len(self.iterations))

    @property
    def finished(self) -> bool:
        return not (len(self.unsolved) or self._needs_folds or self._work)

    @property
    def converged(self) -> bool:
        return self._stack is not None and bool(self._is_solved(self._stack).all())

    @staticmethod
    def _is_solved(stack: Stack) -> Array:
        own = stack.machines
        return (own["status"] == CONVERGED) & (own["noise"] <= _ALL_ROUNDING)

    @property
    def is_cross_validating(self) -> bool:
        return self._needs_folds and not len(self.unsolved)

    def hand_over(self) -> None:
        if not (stack := self._stack):
            return
        figures, moves, machines = stack.figures(), stack.moves(), self._machines
        machines.rounding = _SINGLE_ROUNDING if self.single_on else Machines.rounding
        if isinstance(machines, Pairs) and not self._needs_folds:
            machines.store_all(stack.coefficients(figures.units), np.array(figures[1:]), moves)
            return
        for machine, is_solved in enumerate(self._is_solved(stack).tolist()):
            moved = moves.get(machine, stack.layout.keys[:0])
            machines.store(machine, *stack.solution(machine, figures, moved), is_solved)
