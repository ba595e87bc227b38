"""Learning a layer's filters from patches alone, in short steps."""

import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from kvis.core.arrays import Array, blocks
from kvis.core.errors import KvisError
from kvis.core.steps import Steps, within
from kvis.models.ckn.forward import BLANK, DeviceBank, as_filters, maps_of, patches_of, pieces
from kvis.models.ckn.layer import Bank, Layout, gaussian_bank, nystrom_bank

_MOST_CELLS = 1 << 25  # in all the patches
_WORK = 1 << 29  # multiplications in one step
_PER_IMAGE = 0.2  # the share of an image's patches that is drawn, if there are images enough
_FAINT = 0.05  # of the mean norm; fainter patches are the tails of the pooling below
_ROUNDS, _SETTLED = 100, 1e-5  # of k-means
_ITERATIONS = 150  # of L-BFGS
_LEAST_SIGMA = 0.3  # where patches repeat, the quantile of their distances is 0
_NOISE = 0.1  # of the mean variance; whitening does not magnify directions much below it

Random = np.random.Generator
_MEMORY, _HALVINGS = 10, 20  # of L-BFGS: past steps, and tries of a shorter one


def learning(layout: Layout, patches: Tensor, sigma: float | None, random: Random) -> Steps[Bank]:
    """Without `sigma`, Nyström takes 0.5, and the other the 0.1 quantile of the distances."""
    share = 1 if layout.method == "nystrom" else 0.2
    centres = yield from within(clustering(patches, layout.count, random), 0, share)
    if layout.method == "nystrom":
        return nystrom_bank(layout, as_filters(centres, layout), sigma or 0.5)
    others = patches[random.permutation(len(patches)).tolist()]
    distances = torch.linalg.vector_norm(patches - others, dim=1)
    sigma = sigma or max(float(np.quantile(distances.cpu().numpy(), 0.1)), _LEAST_SIGMA)
    objective = Approximation(others.add_(patches), distances, sigma)
    start = yield from within(objective.starting(centres), share, share)
    best = yield from within(minimising(objective.measuring, start, _ITERATIONS), share, 1)
    return gaussian_bank(layout, as_filters(best[:, :-1], layout), best[:, -1].cpu().numpy(), sigma)


def sampling(
    X: Array, below: Sequence[Bank], layout: Layout, wanted: int, random: Random, device: str
) -> Steps[Tensor]:
    """Random patches of unit length from the maps that `layout` takes. Blank ones are left out."""
    layouts = [*(bank.layout for bank in below), layout]
    layers, order = [DeviceBank(bank, device) for bank in below], random.permutation(len(X))
    wanted = min(wanted, _MOST_CELLS // layout.patch_length)
    each = math.ceil(max(wanted / len(X), min(_PER_IMAGE * math.prod(layout.positions), 200)))
    found, count = [], 0
    for some in pieces(layouts, len(X), device):
        maps = maps_of(X[order[some]], layouts[0], device)
        for layer in layers:
            maps = layer(maps)
        patches = patches_of(maps, layout).flatten(0, 2)
        norms = torch.linalg.vector_norm(patches, dim=1, keepdim=True)
        lively = np.flatnonzero((norms > max(10 * BLANK, _FAINT * float(norms.mean()))).cpu())
        chosen = random.permutation(lively)[: min(each * len(maps), wanted - count)].tolist()
        found.append(patches[chosen] / norms[chosen])
        count += len(chosen)
        yield max(count / wanted, some.stop / len(X))
        if count == wanted:
            break
    if not count:
        raise KvisError("Every image is of one flat colour, so there are no patches to learn from.")
    return torch.cat(found)


def whitened(patches: Tensor) -> tuple[Tensor, Array]:
    """The patches times W, again at unit length, and W = (S / mean variance + εI)^(−1/2).

    S is their second moment. Photographs vary most in smooth shading, which would hide the edges.
    """
    values, vectors = np.linalg.eigh((patches.T @ patches).cpu().numpy().astype(float))
    matrix = (vectors / np.sqrt(values / values.mean() + _NOISE) @ vectors.T).astype(np.float32)
    patches = patches @ torch.tensor(matrix, device=patches.device)
    return patches / torch.linalg.vector_norm(patches, dim=1, keepdim=True), matrix


def clustering(patches: Tensor, count: int, random: Random) -> Steps[Tensor]:
    """Spherical k-means. With fewer patches than centres, some centres repeat."""
    centres = patches[np.resize(random.permutation(len(patches)), count).tolist()]
    fits, before = patches.new_empty(len(patches)), -math.inf
    for done in range(_ROUNDS):
        sums = torch.zeros_like(centres)
        for some in blocks(len(patches), count * max(patches.shape[1], 256), _WORK):
            fits[some], nearest = (patches[some] @ centres.T).max(dim=1)
            sums.index_add_(0, nearest, patches[some])
            yield done / _ROUNDS
        lengths = torch.linalg.vector_norm(sums, dim=1, keepdim=True)
        centres, empty = sums / lengths, (lengths[:, 0] == 0).nonzero()[:, 0]
        if len(empty):
            worst = np.resize(fits.argsort(stable=True).cpu().numpy(), len(empty))
            centres[empty] = patches[worst.tolist()]
        fit = float(fits.mean())
        if fit - before <= _SETTLED * abs(fit):
            break
        before = fit
    return centres


class Approximation:
    """The mean square of exp(−‖x − y‖²/2σ²) − Σ η exp(−‖x − w‖²/σ²) exp(−‖y − w‖²/σ²).

    For x and y of unit length, the sum depends only on x + y. The unknowns have a row for each
    filter: w, and then log η, which keeps η positive.
    """

    def __init__(self, sums: Tensor, distances: Tensor, sigma: float) -> None:
        self._sums, self._slope = sums, 2 / sigma**2
        self._targets = torch.exp(-(distances**2) / (2 * sigma**2))

    def _pieces(self, unknowns: Tensor) -> list[slice]:
        return list(blocks(len(self._sums), len(unknowns) * max(unknowns.shape[1], 512), _WORK))

    def _terms(self, unknowns: Tensor, some: slice) -> Tensor:
        W = unknowns[:, :-1]
        offsets = unknowns[:, -1] - self._slope * (1 + W.square().sum(dim=1))
        return torch.addmm(offsets, self._sums[some], W.T, alpha=self._slope).clamp_(min=-40).exp_()

    def starting(self, W: Tensor) -> Steps[Tensor]:
        """These filters, with the best η that is common to all."""
        unknowns, along, across = torch.cat([W, torch.zeros_like(W[:, :1])], dim=1), 1e-30, 1e-30
        for some in self._pieces(unknowns):
            estimates = self._terms(unknowns, some).sum(dim=1)
            along += float(estimates @ self._targets[some])
            across += float(estimates @ estimates)
            yield None
        unknowns[:, -1] = math.log(along / across)
        return unknowns

    def measuring(self, unknowns: Tensor) -> Steps[tuple[float, Tensor]]:
        """The objective and its gradient."""
        total, gradient = 0.0, torch.zeros_like(unknowns)
        for some in self._pieces(unknowns):
            terms = self._terms(unknowns, some)
            errors = terms.sum(dim=1) - self._targets[some]
            total += float(errors @ errors)
            terms *= errors[:, None]
            gradient[:, :-1] += terms.T @ self._sums[some]
            gradient[:, -1] += terms.sum(dim=0)
            yield None
        gradient[:, :-1] -= 2 * gradient[:, -1:] * unknowns[:, :-1]
        gradient[:, :-1] *= self._slope
        return total / len(self._sums), gradient * (2 / len(self._sums))


def minimising(
    measuring: Callable[[Tensor], Steps[tuple[float, Tensor]]], x: Tensor, iterations: int
) -> Steps[Tensor]:
    """L-BFGS with backtracking. Unlike torch's, it can pause inside an evaluation.

    `measuring` gives the value and the gradient.
    """
    past: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=_MEMORY)
    value, gradient = yield from measuring(x)
    for done in range(iterations):
        if not _dot(gradient, gradient):
            break
        step, share = _direction(gradient, past), done / iterations
        for _ in range(_HALVINGS):
            new_value, new_gradient = yield from within(measuring(x + step), share, share)
            if new_value < value + 1e-4 * _dot(gradient, step):
                break
            step /= 2
        else:
            break
        change = new_gradient - gradient
        if (curvature := _dot(step, change)) > 0 and _dot(change, change):
            past.append((step, change, curvature))
        x, value, gradient = x + step, new_value, new_gradient
    return x


def _direction(gradient: Tensor, past: deque[tuple[Tensor, Tensor, float]]) -> Tensor:
    """−H·gradient, by the two-loop recursion over past steps s, changes y and their s·y."""
    if not past:
        return -0.1 * gradient / _dot(gradient, gradient) ** 0.5
    direction, shares = -gradient, []
    for step, change, curvature in reversed(past):
        shares.append(_dot(step, direction) / curvature)
        direction.sub_(change, alpha=shares[-1])
    _, change, curvature = past[-1]
    direction *= curvature / _dot(change, change)
    for (step, change, curvature), share in zip(past, reversed(shares), strict=True):
        direction.add_(step, alpha=share - _dot(change, direction) / curvature)
    return direction


def _dot(a: Tensor, b: Tensor) -> float:
    return float(a.flatten() @ b.flatten())
