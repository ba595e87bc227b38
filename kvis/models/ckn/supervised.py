"""Training the filters with labels (Mairal, 2016).

Before each epoch the SVM is solved for the filters as they stand. Then filters and SVM descend its
objective together, batch by batch. Torch gives the gradient by the filters and by each whitening
matrix, and the latter is carried back to the filters here, in double precision.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from kvis.core.arrays import Array
from kvis.core.steps import Steps
from kvis.models.augmentation import augmented
from kvis.models.ckn.forward import Network, as_rows
from kvis.models.ckn.head import MOST_ROUNDS, SWEEPS, Head, packed, signs_of, squared_hinge
from kvis.models.ckn.layer import Bank
from kvis.models.ckn.settings import CknSettings
from kvis.models.contracts import Problem

RIDGE = 1e-3
_ONE_IN, _MOST_VALIDATING = 6, 5000  # of the training images
_BATCHES, _BATCH_SIZES = 16, (16, 128)  # an epoch has so many batches, if these sizes allow
_HEAD_RATE, _MOMENTUM, _MEMORY = 0.1, 0.9, 0.99
_ROUGH_GAP = 1e-2  # the descent moves the SVM at once, so it need not be exact


class InverseRoot:
    """(K + εI)^(−1/2) of a symmetric K, with K + εI = U diag(s²) Uᵀ."""

    def __init__(self, matrix: Array) -> None:
        values, self._U = np.linalg.eigh(matrix)
        self._s = np.sqrt(values.clip(min=0) + RIDGE)
        self.value = self._U / self._s @ self._U.T

    def backward(self, G: Array) -> Array:
        """The gradient by K, from that by the value: −U [(UᵀGU)ᵢⱼ / sᵢsⱼ(sᵢ + sⱼ)] Uᵀ.

        Differentiating the eigenvectors would divide by sᵢ² − sⱼ², which may be 0.
        """
        U, s = self._U, self._s
        return -U @ (U.T @ G @ U / (np.outer(s, s) * np.add.outer(s, s))) @ U.T


class MovingBank:
    """A Nyström layer whose filters Z stay at unit length while Adam turns them."""

    def __init__(self, bank: Bank) -> None:
        self.bank, self._steps = replace(bank, first_filters=bank.filters), 0
        self.place(as_rows(bank.filters).astype(float))
        self._mean, self._square = np.zeros_like(self.Z), 0.0

    def place(self, Z: Array) -> None:
        count, channels, size, _ = self.bank.filters.shape
        self.Z, self._kappa = Z, np.exp(self.bank.slope * (Z @ Z.T - 1))
        self._root = InverseRoot(self._kappa)
        filters = Z.reshape(count, size, size, channels).transpose(0, 3, 1, 2)
        filters, whitening = (a.astype(np.float32, order="C") for a in (filters, self._root.value))
        self.bank = replace(self.bank, filters=filters, whitening=whitening)

    def gradient(self, by_filters: Array, by_whitening: Array) -> Array:
        """By Z, which acts both directly and through κ(ZZᵀ)^(−1/2)."""
        by_products = self.bank.slope * self._kappa * self._root.backward(by_whitening)
        return by_filters + (by_products + by_products.T) @ self.Z

    def turn(self, gradient: Array, angle: float) -> None:
        """By about that angle at most. The whole layer shares Adam's second moment."""
        along = gradient - (gradient * self.Z).sum(axis=1, keepdims=True) * self.Z
        self._steps += 1
        self._mean += (1 - _MOMENTUM) * (along - self._mean)
        self._square += (1 - _MEMORY) * (np.square(along).sum() / len(along) - self._square)
        length = math.sqrt(self._square / (1 - _MEMORY**self._steps))
        Z = self.Z - angle / (length or 1) * self._mean
        self.place(Z / np.linalg.norm(Z, axis=1, keepdims=True))


def differentiating(
    banks: Sequence[Bank], plane: Array, X: Array, signs: Array, device: str
) -> Steps[list[Array]]:
    """The gradients of the mean over images of Σₖ max(0, 1 − tₖfₖ)².

    They are by `plane`, whose rows are (w, b), and then by each Nyström layer's filters and
    whitening matrix.
    """
    network = Network(banks, device)
    leaves = [torch.tensor(plane, dtype=torch.float32, device=device)]
    for layer in network.layers:
        leaves += [] if layer.whitening is None else [layer.filters, layer.whitening]
    for leaf in leaves:
        leaf.requires_grad_()
    for some in network.pieces(len(X)):
        scores = network(X[some]) @ leaves[0][:, :-1].T - leaves[0][:, -1]
        t = torch.tensor(signs[some], dtype=torch.float32, device=device)
        ((1 - t * scores).clamp(min=0).square().sum() / len(X)).backward()
        yield None
    return [leaf.grad.cpu().numpy().astype(float) for leaf in leaves if leaf.grad is not None]


def validating_rows(y: Array, random: np.random.Generator) -> Array:
    """Every sixth image of each class, so a class of fewer keeps all its own for training."""
    order = random.permutation(len(y))
    rows = np.concatenate([order[y[order] == k][_ONE_IN - 1 :: _ONE_IN] for k in np.unique(y)])
    return random.permutation(rows)[:_MOST_VALIDATING]


class FilterTraining:
    """`banks` and `plane` are the network as it stands. Neither is ever changed in place."""

    def __init__(
        self, banks: Sequence[Bank], problem: Problem, settings: CknSettings, C: float, device: str
    ) -> None:
        self._problem, self._settings, self._C, self._device = problem, settings, C, device
        self._fixed = [bank for bank in banks if bank.layout.method == "gradient"]
        self._moving = [MovingBank(bank) for bank in banks[len(self._fixed) :]]
        self._random = np.random.default_rng([problem.seed, 1])
        self._validating = validating_rows(problem.y, self._random)
        self._rows = np.setdiff1d(np.arange(len(problem.y)), self._validating)
        self._signs = signs_of(problem.y, np.unique(problem.y))
        self.banks, self.plane = self._banks(), np.empty((0, 0))
        self.losses: list[float] = []  # on the validation images, at the start and after each epoch
        self.best_epoch, self.best_banks = 0, self.banks

    def _banks(self) -> tuple[Bank, ...]:
        return *self._fixed, *(layer.bank for layer in self._moving)

    def training(self, features: Array, stepped: Callable[[], None]) -> Steps[None]:
        """`features` is room for all images', packed. `stepped` is called after each change."""
        epochs, size = self._settings.epochs, np.clip(len(self._rows) // _BATCHES, *_BATCH_SIZES)
        count = math.ceil(len(self._rows) / size)
        yield from self._solving(features)
        stepped()
        yield None
        for epoch in range(epochs):
            velocity = np.zeros_like(self.plane)
            batches = np.array_split(self._random.permutation(self._rows), count)
            for number, rows in enumerate(batches):
                done = (epoch + number / count) / epochs
                yield from self._descending(rows, (1 + math.cos(math.pi * done)) / 2, velocity)
                stepped()
                yield None
            yield from self._solving(features)
            stepped()
            yield None

    def _solving(self, features: Array) -> Steps[None]:
        """Solve the SVM, and keep these filters if they are the best so far."""
        X, y, network = self._problem.X, self._problem.y, Network(self.banks, self._device)
        for some in network.pieces(len(y)):
            features[some] = packed(network.features(X[some]))
            yield None
        head = Head(features[: len(y)], y, self._C, self._problem.seed)
        for _ in range(MOST_ROUNDS):
            if (yield from head.measuring(self._rows, within=_ROUGH_GAP)):
                break
            for _ in range(SWEEPS // 2):
                yield from head.sweeping()
        self.plane = np.c_[head.weights, head.biases]
        if len(rows := self._validating):
            self.losses.append(squared_hinge(head.scores(features[rows]), self._signs[rows]))
        else:  # then the latest is taken for the best
            self.losses.append(0.0)
        if self.losses[-1] <= min(self.losses):
            self.best_epoch, self.best_banks = len(self.losses) - 1, self.banks

    def _descending(self, rows: Array, share: float, velocity: Array) -> Steps[None]:
        """One batch, at this share of the full rates."""
        images = self._problem.X[rows].reshape(len(rows), *self.banks[0].layout.takes)
        X = augmented(images, self._settings.augment, self._random).reshape(len(rows), -1)
        by_plane, *rest = yield from differentiating(
            self.banks, self.plane, X, self._signs[rows], self._device
        )
        for layer, *gradients in zip(self._moving, rest[::2], rest[1::2], strict=True):
            layer.turn(layer.gradient(*gradients), share * self._settings.learning_rate)
            yield None
        velocity *= _MOMENTUM
        velocity += by_plane + self.plane / (self._C * len(self._rows))
        self.banks, self.plane = self._banks(), self.plane - share * _HEAD_RATE * velocity
