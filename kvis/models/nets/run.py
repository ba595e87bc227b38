"""Training a multilayer perceptron with torch."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from kvis.core.arrays import Array, blocks
from kvis.core.devices import choose_device, device_lock, memory_explained
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.models.contracts import Problem
from kvis.models.nets.model import ACTIVATIONS, Mlp, MlpModel, MlpRegressor, MlpSettings
from kvis.models.nets.training import PASS_COST, NetworkRun, Operation, Parameters, backpropagate
from kvis.models.svm.settings import spread_of

_GPU_WORK = 10_000_000  # the `batch_work` from which a GPU is the faster
_THREAD_WORK = 2_000_000  # below this, threads only wait for each other: long, if a core is busy
_MOST_ACTIVATIONS = 1 << 22  # in one layer; a larger batch adds up the gradients of its parts
_DRAWN_AT_ONCE = 1 << 22  # initial weights


def batch_work(problem: Problem, settings: MlpSettings) -> int:
    """The hidden layers' weights times the points in a batch."""
    weights = sum(a * b for a, b in pairwise((problem.X.shape[1], *settings.hidden)))
    return weights * min(settings.batch_size, len(problem.y))


class MlpRun(NetworkRun):
    """A step is one epoch. Randomness comes from the run's own generators, never a global one.

    Values are standardised for training, so that one learning rate and one penalty suit any unit.
    """

    @memory_explained("fewer units or less data")
    def __init__(
        self,
        problem: Problem,
        settings: MlpSettings,
        device: str,
        model: Mlp | None,
        steps: int,
    ) -> None:
        """With `model`, it goes on from those weights. The optimiser's memory starts afresh."""
        self.device = choose_device(device, worth_a_gpu=batch_work(problem, settings) >= _GPU_WORK)
        self.steps, self._batches_done = steps, 0
        self._random = np.random.default_rng(problem.seed)
        self._dropout_random = torch.Generator(self.device).manual_seed(problem.seed)
        self._activation = getattr(nn, ACTIVATIONS[settings.activation].torch_name)()
        self._set_problem(problem, settings)
        self._make_parameters(self._parameters_of(model) if model else ())
        if not model:
            self.ready, work = False, self._initialise()
            with device_lock(self.device):
                next(work, None)  # all of it, unless the network is large
            self._work = None if self.ready else work

    @memory_explained("less data")
    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        old, old_labels = self._settings, self._labels
        if (
            self._diverged
            or not self.ready
            or not isinstance(settings, MlpSettings)
            or (settings.hidden, settings.activation) != (old.hidden, old.activation)
            or problem.task != self._problem.task
            or (problem.seed, problem.X.shape[1]) != (self._problem.seed, self._problem.X.shape[1])
        ):
            return False
        self._set_problem(problem, settings)
        if not np.array_equal(old_labels, self._labels):
            self._make_parameters(self._with_new_head(old_labels))
        elif settings.optimizer != old.optimizer:
            self._make_parameters(self._parameters.arrays())
        return True

    def _set_problem(self, problem: Problem, settings: MlpSettings) -> None:
        self._problem, self._settings = problem, settings
        if problem.task == "regress":
            self._mean, self._spread = float(problem.y.mean()), spread_of(problem.y)
            self._labels = np.zeros(1, int)  # one output
            self._y: Array = ((problem.y[:, None] - self._mean) / self._spread).astype(np.float32)
        else:
            self._labels, self._y = np.unique(problem.y, return_inverse=True)
        self._widths = problem.X.shape[1], *settings.hidden, len(self._labels)
        self._batches: Iterator[Array] = iter(())
        self._last_step = self.steps + settings.epochs

    def _parameters_of(self, model: Mlp) -> tuple[Array, ...]:
        w, b = model.head
        if self._problem.task == "regress":
            w, b = w / self._spread, (b - self._mean) / self._spread
        return *model.weights[:-1], w, *model.biases[:-1], b

    def _make_parameters(self, arrays: Sequence[Array]) -> None:
        """They are the weights of all layers, and then the biases."""
        weights = [(outputs, inputs) for inputs, outputs in pairwise(self._widths)]
        shapes = [*weights, *(shape[:1] for shape in weights)]
        with device_lock(self.device):
            self._parameters, self._work = Parameters(shapes, len(weights), self.device), None
            if arrays:
                self._parameters.assign(arrays)
        tensors = self._parameters.tensors
        self._layers = list(zip(tensors, tensors[len(weights) :], strict=False))

    def _draw(self, outputs: int, inputs: int, rows: int) -> tuple[Array, Array]:
        """Some rows of a layer's weights and biases: uniform in ±√(6 / (inputs + outputs)).

        Glorot and Bengio (2010).
        """
        limit = (6 / (inputs + outputs)) ** 0.5
        drawn = self._random.uniform(-limit, limit, (rows, inputs + 1)).astype(np.float32)
        return drawn[:, 1:], drawn[:, 0]

    def _initialise(self) -> Steps[None]:
        for layer in self._layers:
            outputs, inputs = layer[0].shape
            for rows in blocks(outputs, inputs, _DRAWN_AT_ONCE):
                drawn = self._draw(outputs, inputs, rows.stop - rows.start)
                for tensor, array in zip(layer, drawn, strict=True):
                    tensor.detach()[rows] = torch.from_numpy(array).to(self.device)
                if outputs * inputs > _DRAWN_AT_ONCE // 4:
                    yield None
        self.ready = True

    def _with_new_head(self, old_labels: Array) -> list[Array]:
        """The parameters with a new output layer. Classes that stay keep what they have learned."""
        arrays, (inputs, outputs) = self._parameters.arrays(), self._widths[-2:]
        _, new_rows, old_rows = np.intersect1d(self._labels, old_labels, return_indices=True)
        head = self._draw(outputs, inputs, outputs)
        for place, new in zip((len(self._layers) - 1, -1), head, strict=True):
            new[new_rows] = arrays[place][old_rows]
            arrays[place] = new
        return arrays

    def advance(self, until_step: int, deadline: float) -> None:
        threads = torch.get_num_threads()
        if batch_work(self._problem, self._settings) < _THREAD_WORK:
            torch.set_num_threads(1)
        try:
            super().advance(until_step, deadline)
        finally:
            torch.set_num_threads(threads)

    def _next_work(self) -> Steps[None]:
        """Learn from one batch. An edit that arrives meanwhile applies from the next one."""
        X, y, settings = self._problem.X, self._y, self._settings
        starts = range(0, len(y), size := settings.batch_size)
        if (batch := next(self._batches, None)) is None:
            order = self._random.permutation(len(y))
            self._batches = (order[start : start + size] for start in reversed(starts))
            batch = next(self._batches)
        operations, loss = self._operations(), 0.0
        width = max(X.shape[1] // 8, *self._widths[1:])
        for part in blocks(len(batch), width, _MOST_ACTIVATIONS):
            if part.start:
                yield None
            inputs = torch.from_numpy(X[batch[part]]).to(self.device, torch.float32)
            targets = torch.from_numpy(y[batch[part]]).to(self.device)
            loss += yield from backpropagate(operations, inputs, targets, len(batch))
        penalties = {"l1": settings.l1, "l2": settings.l2}
        yield from self._update(loss, settings.optimizer, settings.learning_rate, **penalties)
        self._batches_done += 1
        if self._batches_done >= len(starts):
            self.steps, self._batches_done = self.steps + 1, 0

    def _operations(self) -> list[Operation]:
        operations, share = [], self._settings.dropout
        for outputs, layer in zip(self._widths[1:], self._layers, strict=True):
            operations.append(Operation.dense(nn.functional.linear, *layer))
            if layer is not self._layers[-1]:
                operations.append(Operation(self._activation, PASS_COST * outputs))
                operations += [Operation(self._dropout, PASS_COST * outputs)] * bool(share)
        return operations

    def _dropout(self, h: Tensor) -> Tensor:
        keep = 1 - self._settings.dropout
        return h * torch.empty_like(h).bernoulli_(keep, generator=self._dropout_random) / keep

    def freeze(self) -> Mlp:
        arrays, count = tuple(self._parameters.arrays()), len(self._layers)
        weights, biases, activation = arrays[:count], arrays[count:], self._settings.activation
        if self._problem.task == "regress":
            w, b = (self._spread * last.astype(float) for last in (weights[-1], biases[-1]))
            return MlpRegressor((*weights[:-1], w), (*biases[:-1], b + self._mean), activation)
        image = () if self._problem.images is None else self._problem.images.shape
        return MlpModel(weights, biases, activation, image, labels=self._labels)
