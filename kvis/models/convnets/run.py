"""Training a convolutional network with torch."""

from collections.abc import Iterator
from math import cos, pi, prod

import numpy as np
import torch

from kvis.core.arrays import Array
from kvis.core.devices import choose_device, device_lock, memory_explained
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.core.steps import Steps
from kvis.models.augmentation import augmented
from kvis.models.contracts import Problem
from kvis.models.convnets.forward import Tensors, operations_of
from kvis.models.convnets.model import ConvnetModel
from kvis.models.convnets.parts import Convolution, Part, Pooling
from kvis.models.convnets.settings import ConvnetSettings
from kvis.models.nets.training import PASS_COST, NetworkRun, Operation, Parameters, backpropagate

_WARM_UP = 20  # batches, or a tenth of a short training
_LAST_RATE = 0.01  # of the highest
_MOMENTUM = 0.1  # of batch normalisation
# Each activation takes about 12 bytes. Beyond this, the system may end the process unasked.
_MOST_CPU_ACTIVATIONS = 250_000_000


def rate_share(done: int, batches: int) -> float:
    """Of the learning rate: a short rise, and then half a cosine down."""
    rise = min(1, (done + 1) / min(_WARM_UP, batches / 10))
    return rise * max(_LAST_RATE, (1 + cos(pi * min(1, done / batches))) / 2)


class ConvnetRun(NetworkRun):
    """A step is one batch. Randomness comes from the run's own generators, never a global one."""

    @memory_explained("fewer channels or units")
    def __init__(
        self,
        problem: Problem,
        settings: ConvnetSettings,
        device: str,
        model: ConvnetModel | None,
        steps: int,
    ) -> None:
        """With `model`, it goes on from those weights. The optimiser's memory starts afresh."""
        self._parts, self._labels = _parts_for(problem, settings), np.unique(problem.y)
        self.device = choose_device(device, worth_a_gpu=True)
        self.steps = steps
        self._random = np.random.default_rng([problem.seed, steps])
        dropout_seed = int(self._random.integers(2**62))
        self._dropout_random = torch.Generator(self.device).manual_seed(dropout_seed)
        state = model.state if model else [part.drawn(self._random) for part in self._parts]
        learned = [(n, name) for n, part in enumerate(self._parts) for name in part.learned]
        weights = [key for key in learned if key[1] == "weights"]
        self._learned = weights + [key for key in learned if key not in weights]
        arrays = [state[layer][name] for layer, name in self._learned]
        with device_lock(self.device):
            self._parameters = Parameters([a.shape for a in arrays], len(weights), self.device)
            self._parameters.assign(arrays)
            # What follows no gradient in each layer: running statistics and fixed Fastfood arrays.
            self._buffers = [
                {n: torch.tensor(own[n], device=self.device) for n in own if n not in part.learned}
                for part, own in zip(self._parts, state, strict=True)
            ]
        self._set_problem(problem, settings)

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        if (
            self._diverged
            or not isinstance(settings, ConvnetSettings)
            or problem.images is None
            or problem.seed != self._problem.seed
            or not np.array_equal(np.unique(problem.y), self._labels)
            or _parts_for(problem, settings) != self._parts
        ):
            return False
        self._set_problem(problem, settings)
        return True

    def _set_problem(self, problem: Problem, settings: ConvnetSettings) -> None:
        fitting = _MOST_CPU_ACTIVATIONS // sum(prod(part.source) for part in self._parts)
        if self.device == "cpu" and min(settings.batch_size, len(problem.y)) > fitting:
            raise KvisError(
                f"A batch of these images would take more than 3 GB in this network. Choose a "
                f"batch size of at most {max(fitting, 1):,}, or fewer channels."
            )
        self._problem, self._settings = problem, settings
        self._y = np.searchsorted(self._labels, problem.y)
        self._batches: Iterator[Array] = iter(())
        self._per_epoch = -(-len(problem.y) // settings.batch_size)
        self._first_step = self.steps
        self._last_step = self.steps + settings.epochs * self._per_epoch

    def _next_work(self) -> Steps[None]:
        """Learn from one batch. An edit that arrives meanwhile applies from the next one."""
        settings = self._settings
        if (rows := next(self._batches, None)) is None:
            self._batches = _even_batches(self._random.permutation(len(self._y)), self._per_epoch)
            rows = next(self._batches)
        images = self._problem.X[rows].reshape(-1, *self._parts[0].source)
        images = augmented(images, settings.augment, self._random)
        inputs = torch.from_numpy(images).to(self.device, torch.float32)
        targets = torch.from_numpy(self._y[rows]).to(self.device)
        # The batch changes copies of the statistics, which are kept only if they stay finite.
        buffers = [{name: each.clone() for name, each in own.items()} for own in self._buffers]
        loss = yield from backpropagate(self._operations(buffers), inputs, targets, len(rows))
        variances = sum(own["variance"].sum().item() for own in buffers if "variance" in own)
        share = rate_share(self.steps - self._first_step, self._last_step - self._first_step)
        rate, decay = share * settings.learning_rate, settings.weight_decay
        yield from self._update(loss + variances, "adam", rate, decay=decay)
        if not self._diverged:
            self._buffers, self.steps = buffers, self.steps + 1

    def _operations(self, buffers: list[Tensors]) -> list[Operation]:
        state, operations = [dict(own) for own in buffers], []
        for (layer, name), tensor in zip(self._learned, self._parameters.tensors, strict=True):
            state[layer][name] = tensor
        # The first batches are averaged evenly, so that the statistics are right from the start.
        momentum = max(_MOMENTUM, 1 / (self.steps + 1))
        for part, own in zip(self._parts, state, strict=True):
            if self._settings.dropout and not isinstance(part, Convolution | Pooling):
                operations.append(Operation(self._dropout, 4 * PASS_COST * prod(part.source)))
            operations += operations_of(part, own, momentum)
        return operations

    def _dropout(self, h: torch.Tensor) -> torch.Tensor:
        h, keep = h.flatten(1), 1 - self._settings.dropout
        draws = torch.rand(h.shape, generator=self._dropout_random, device=self.device)
        return h * ((draws < keep) / keep)

    @property
    def phase(self) -> str:
        epoch = max(1, -((self._first_step - self.steps) // self._per_epoch))
        return f"epoch {epoch} of {max(epoch, self._settings.epochs)}"

    def freeze(self) -> ConvnetModel:
        with device_lock(self.device):
            state = [{n: each.cpu().numpy() for n, each in own.items()} for own in self._buffers]
        for (layer, name), array in zip(self._learned, self._parameters.arrays(), strict=True):
            state[layer][name] = array
        return ConvnetModel(self._labels, self._parts, tuple(state))


def _even_batches(order: Array, count: int) -> Iterator[Array]:
    """Their sizes differ by at most one, as a tiny last batch would upset the statistics."""
    size, longer = divmod(len(order), count)
    for n in reversed(range(count)):
        yield order[n * size + min(n, longer) : (n + 1) * size + min(n + 1, longer)]


def _parts_for(problem: Problem, settings: ConvnetSettings) -> tuple[Part, ...]:
    if problem.images is None:
        raise KvisError(f"The model {settings.name} takes images, not points. Choose mlp.")
    return settings.parts(problem.images.shape, len(np.unique(problem.y)))
