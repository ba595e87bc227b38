"""Training a multilayer perceptron with torch."""

from itertools import pairwise
from time import perf_counter

import numpy as np
import torch
from torch import nn

from kvis.core.devices import choose_device, memory_explained
from kvis.core.settings import Settings
from kvis.models.contracts import Problem
from kvis.models.nets.activations import ACTIVATIONS
from kvis.models.nets.guard import GuardedRun
from kvis.models.nets.model import MlpModel
from kvis.models.nets.settings import MlpSettings

_GPU_WORK = 10_000_000  # the `batch_work` from which a GPU is the faster
_THREAD_WORK = 2_000_000  # below this, threads only wait for each other: long, if a core is busy


def batch_work(problem: Problem, settings: MlpSettings) -> int:
    """The hidden layers' weights times the points in a batch."""
    weights = sum(a * b for a, b in pairwise((problem.X.shape[1], *settings.hidden)))
    return weights * min(settings.batch_size, len(problem.y))


class MlpRun(GuardedRun):
    """A step is one epoch. Randomness comes from the run's own generators, never a global one."""

    @memory_explained("fewer units or less data")
    def __init__(self, problem: Problem, settings: MlpSettings, device: str = "auto") -> None:
        widths = (problem.X.shape[1], *settings.hidden)
        self.device = choose_device(device, worth_a_gpu=batch_work(problem, settings) >= _GPU_WORK)
        self.steps = self._batches_done = 0
        self._random = np.random.default_rng(problem.seed)
        self._dropout_random = torch.Generator(self.device).manual_seed(problem.seed)
        self._bend = getattr(nn, ACTIVATIONS[settings.activation].torch_name)()
        self._labels = np.unique(problem.y)
        self._layers = [self._new_layer(*ends) for ends in pairwise((*widths, len(self._labels)))]
        self._problem, self._settings = problem, settings
        self._make_optimizer()
        self._pose(problem, settings)

    @torch.no_grad()
    def take_over(self, model: MlpModel, steps: int) -> None:
        """Go on from these weights. The optimiser's memory starts afresh."""
        for layer, *saved in zip(self._layers, model.weights, model.biases, strict=True):
            for part, array in zip(layer, saved, strict=True):
                part.copy_(torch.tensor(array))
        self.steps = steps
        self._make_optimizer()

    @memory_explained("less data")
    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        old, labels = self._settings, np.unique(problem.y)
        if (
            self._diverged
            or not isinstance(settings, MlpSettings)
            or (settings.hidden, settings.activation) != (old.hidden, old.activation)
            or (problem.seed, problem.X.shape[1]) != (self._problem.seed, self._problem.X.shape[1])
        ):
            return False
        self._problem, self._settings = problem, settings
        if not np.array_equal(labels, self._labels):
            self._change_classes(labels)
            self._make_optimizer()
        elif settings.optimizer != old.optimizer:
            self._make_optimizer()
        self._pose(problem, settings)
        return True

    def _pose(self, problem: Problem, settings: MlpSettings) -> None:
        self._X = torch.tensor(problem.X, dtype=torch.float32).to(self.device)
        self._y = torch.tensor(np.searchsorted(self._labels, problem.y), device=self.device)
        self._batches: list[torch.Tensor] = []
        self._last_epoch = self.steps + settings.epochs
        self._optimizer.param_groups[0]["lr"] = settings.learning_rate

    def _new_layer(self, inputs: int, outputs: int) -> tuple[torch.Tensor, torch.Tensor]:
        reach = (6 / (inputs + outputs)) ** 0.5  # Glorot's
        drawn = self._random.uniform(-reach, reach, (outputs, inputs + 1)).astype(np.float32)
        weights, biases = (
            torch.tensor(part, device=self.device, requires_grad=True)
            for part in (drawn[:, 1:], drawn[:, 0])
        )
        return weights, biases

    @torch.no_grad()
    def _change_classes(self, labels: np.ndarray) -> None:
        """A new output layer, in which the classes that stay keep what they have learned."""
        head = self._new_layer(self._settings.hidden[-1], len(labels))
        _, new_rows, old_rows = np.intersect1d(labels, self._labels, return_indices=True)
        for new, old in zip(head, self._layers[-1], strict=True):
            new[new_rows.tolist()] = old[old_rows.tolist()]
        self._layers[-1], self._labels = head, labels

    def _make_optimizer(self) -> None:
        self._parameters = [part for layer in self._layers for part in layer]
        self._guard(self._parameters)
        name = self._settings.optimizer
        self._optimizer: torch.optim.Optimizer
        if name == "adam":
            self._optimizer = torch.optim.Adam(self._parameters, fused=self.device != "mps")
        elif name == "rmsprop":
            self._optimizer = torch.optim.RMSprop(self._parameters)
        else:
            momentum = 0.9 if name == "momentum" else 0
            self._optimizer = torch.optim.SGD(self._parameters, momentum=momentum)

    @memory_explained()
    def advance(self, until_step: int, deadline: float) -> None:
        """Asking for a step beyond the last epoch trains on."""
        threads = torch.get_num_threads()
        if batch_work(self._problem, self._settings) < _THREAD_WORK:
            torch.set_num_threads(1)
        try:
            self._train(until_step, deadline)
        finally:
            torch.set_num_threads(threads)

    def _train(self, until_step: int, deadline: float) -> None:
        batches_per_epoch = -(-len(self._y) // self._settings.batch_size)
        while self.steps < until_step and not self._diverged:
            if not self._batches:
                order = torch.tensor(self._random.permutation(len(self._y)), device=self.device)
                self._batches = list(order.split(self._settings.batch_size))
            self._learn(self._batches.pop())
            self._batches_done += 1
            if self._batches_done >= batches_per_epoch:
                self.steps, self._batches_done = self.steps + 1, 0
            if self.steps == self._last_epoch and not self._batches_done:
                break
            if perf_counter() > deadline:
                break
        # The newest weights have not been through a loss yet.
        if not all(part.isfinite().all() for part in self._parameters):
            self._go_back()

    def _learn(self, rows: torch.Tensor) -> None:
        loss = nn.functional.cross_entropy(self._logits(self._X[rows]), self._y[rows])
        if not loss.isfinite():
            self._go_back()
            return
        self._optimizer.zero_grad()
        loss.backward()
        self._keep()
        with torch.no_grad():
            self._add_penalty_gradients()
        self._optimizer.step()

    def _logits(self, h: torch.Tensor) -> torch.Tensor:
        keep = 1 - self._settings.dropout
        for layer in self._layers[:-1]:
            h = self._bend(nn.functional.linear(h, *layer))
            if keep < 1:
                h = h * torch.empty_like(h).bernoulli_(keep, generator=self._dropout_random) / keep
        return nn.functional.linear(h, *self._layers[-1])

    def _add_penalty_gradients(self) -> None:
        for weights, _ in self._layers:
            assert weights.grad is not None
            if self._settings.l1:
                weights.grad.add_(weights.sign(), alpha=self._settings.l1)
            if self._settings.l2:
                weights.grad.add_(weights, alpha=2 * self._settings.l2)

    @property
    def finished(self) -> bool:
        return self._diverged or self.steps >= self._last_epoch

    def freeze(self) -> MlpModel:
        arrays = [part.detach().cpu().numpy().copy() for part in self._parameters]
        weights, biases = tuple(arrays[::2]), tuple(arrays[1::2])
        image = () if self._problem.images is None else self._problem.images.shape
        return MlpModel(self._labels, weights, biases, self._settings.activation, image)
