"""A linear SVM, by dual coordinate descent (Hsieh and others, 2008).

The unknowns are c = yα, as in SMO, but w = Σ cᵢzᵢ is kept, so that a step costs one dot product.
The method itself has no bias. Here the bias is the multiplier of Σc = 0 in an augmented Lagrangian,
so the optimum is the ordinary SVM's. A free bias also lets the features be centred, without which
a wide kernel makes them all nearly parallel and the descent slow.

A round measures every point, and then sweeps over those that are wrong or nearly so.
"""

import numpy as np

from kvis.core.arrays import Array
from kvis.core.compiled import compiled
from kvis.core.steps import Steps
from kvis.models.features.mapped import Mapped

# It stops at this duality gap, as a share of the objective, or when no y·f is off by more than TOL.
GAP, TOL = 1e-5, 5e-4
WORKING_BYTES = 256 << 20
_NEAR = 0.1  # a point this close to being wrong joins the working set
_CELLS = 1 << 23  # for one call of the compiled loop: a few milliseconds
_SWEEPS, _LEAST_CALLS = 20, 4  # a round's work: so many passes over all points, or so many calls


class Descent:
    """One pair of classes. `y` holds ±1 for each of `rows`."""

    def __init__(self, mapped: Mapped, rows: Array, y: Array, C: float, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        order = self._random.permutation(len(rows))
        self._mapped, self.rows, self._y, self._C = mapped, rows[order], y[order], C
        self.c, self.w = np.zeros(len(rows)), np.zeros(mapped.map.width)
        self._centre = np.zeros(len(self.w), np.float32)
        self._offset = 0.0  # f = ⟨w, z − centre⟩ + offset
        self._stiffness = 0.0  # of the penalty on Σc
        self.converged = False

    @property
    def bias(self) -> float:
        return float(self.w @ self._centre - self._offset)

    @property
    def objective(self) -> float:
        return float(self.w @ self.w / 2 - np.abs(self.c).sum())

    def adopting(self, c: Array) -> Steps[None]:
        """Start from these coefficients of `rows`, unless 0 is better."""
        yield from self._centring()
        self.c = self._y * (self._y * c).clip(0, self._C)
        support = np.flatnonzero(self.c)
        for some, features in self._mapped.parts(self.rows[support]):
            self.w += self.c[support[some]] @ (features - self._centre)
            yield None
        if self.objective > 0:
            self.c[:] = self.w[:] = 0
        yield from self._measuring()

    def round(self) -> Steps[None]:
        if not self._stiffness:
            yield from self._centring()
        short, alpha = (yield from self._measuring()), np.abs(self.c)
        pulls = np.where(alpha == 0, short, np.where(alpha == self._C, -short, np.abs(short)))
        gap, imbalance = (self._C * short.clip(min=0) - alpha * short).sum(), abs(self.c.sum())
        allowed = GAP * -self.objective
        if imbalance <= allowed and (gap <= allowed or pulls.max() <= TOL):
            if self.w @ self.w <= 1e-24 * (self.c @ self.c):  # rounding, which would draw as static
                self.w[:] = 0
            self.converged = True
            return
        pulls[(alpha > 0) & (alpha < self._C)] = np.inf
        count = np.clip((pulls >= -_NEAR).sum(), 2, WORKING_BYTES // (4 * len(self.w)))
        chosen = np.sort(np.argpartition(-pulls, count - 1)[:count])
        yield from self._sweeping(chosen, (gap + imbalance) / 20)

    def _measuring(self) -> Steps[Array]:
        """Mend the bias, and return 1 − y·f for each point."""
        slopes = self._y - self._offset
        for some, features in self._mapped.parts(self.rows):
            slopes[some] -= (features - self._centre) @ self.w
            yield None
        # The middle of the biases that are best for this w, which is also LIBSVM's choice.
        positives = int((self._y > 0).sum())
        shift = np.sort(slopes)[positives - 1 : positives + 1].mean()
        self._offset += shift
        return self._y * (slopes - shift)

    def _centring(self) -> Steps[None]:
        sample, total, squares = self.rows[:1000], np.zeros(len(self.w)), 0.0
        for _, features in self._mapped.parts(sample):
            total += features.sum(axis=0, dtype=float)
            squares += np.square(features, dtype=float).sum()
            yield None
        mean = total / len(sample)
        self._centre = mean.astype(np.float32)
        # The second term lets the bias move where a small C keeps Σc small.
        variance = max(float(squares / len(sample) - mean @ mean), 0)
        self._stiffness = 0.1 * variance + 1 / (self._C * len(self.c))

    def _sweeping(self, chosen: Array, enough: float) -> Steps[None]:
        Z, squares = np.empty((len(chosen), len(self.w)), np.float32), np.empty(len(chosen))
        for some, features in self._mapped.parts(self.rows[chosen]):
            part = np.subtract(features, self._centre, out=Z[some])
            squares[some] = np.einsum("ij,ij->i", part, part)
            yield None
        active, pulls = self._random.permutation(len(chosen)), np.zeros(len(chosen))
        state = np.array([self._offset, self.c.sum(), 0, 0, len(chosen)], dtype=float)
        visits = _CELLS // (len(self.w) + 64)
        for _ in range(max(_LEAST_CALLS, _SWEEPS * len(self.c) // visits)):
            done = _sweep(
                *(Z, squares, chosen, self._y, self._C, self._stiffness, enough),
                *(self.c, self.w, active, pulls, state, self._random.random(visits)),
            )
            self._offset = state[0]
            yield None
            if done:
                return


@compiled(fastmath={"reassoc", "contract"})
def _sweep(
    Z: Array,
    squares: Array,
    chosen: Array,
    y: Array,
    C: float,
    stiffness: float,
    enough: float,
    c: Array,
    w: Array,
    active: Array,
    pulls: Array,
    state: Array,
    draws: Array,
) -> bool:
    """Visit one active point for each random draw, in place. True once the round can end.

    A point's pull is negative where it presses α against a bound. One that presses harder than any
    other pulls is left out of the round's later sweeps.
    """
    offset, total, gap, place, count = state[0], state[1], state[2], int(state[3]), int(state[4])
    done = False
    for draw in draws:
        other = place + int(draw * (count - place))  # shuffling as it goes
        active[place], active[other] = active[other], active[place]
        row = active[place]
        i, z, f = chosen[row], Z[row], offset + stiffness * total
        for k in range(len(w)):
            f += w[k] * z[k]
        alpha, short = y[i] * c[i], 1 - y[i] * f
        gap += C * max(short, 0.0) - alpha * short
        pulls[row] = short if alpha == 0 else -short if alpha == C else abs(short)
        new = y[i] * min(max(alpha + short / (squares[row] + stiffness), 0.0), C)
        change, c[i] = new - c[i], new
        if change != 0:
            total += change
            for k in range(len(w)):
                w[k] += change * z[k]
        place += 1
        if place == count:
            offset += stiffness * total
            swept = active[:count]
            kept = swept[pulls[swept] >= -abs(pulls[swept].max())]
            # With every α pressed against a bound, only the bias would move, and without end.
            done = gap + abs(total) <= enough or pulls[swept].max() <= 0
            if done:
                break
            active[: len(kept)], gap, place, count = kept, 0.0, 0, len(kept)
    state[0], state[1], state[2], state[3], state[4] = offset, total, gap, place, count
    return done
