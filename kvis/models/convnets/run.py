"""Training a convolutional network with torch."""

from collections.abc import Iterator, Sequence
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
from kvis.models.convnets.forward import Tensors, has_fast_bfloat16, operations_of
from kvis.models.convnets.model import Checkpoint, ConvnetModel
from kvis.models.convnets.parts import Arrays, Convolution, Part, Pooling
from kvis.models.convnets.settings import ConvnetSettings
from kvis.models.convnets.validation import Validation, held_back
from kvis.models.nets.training import (
    PASS_COST,
    NetworkRun,
    Operation,
    Parameters,
    backpropagate,
    suits_muon,
)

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
        hidden = weights[1:-1] if settings.update == "muon" else []
        muon = [(n, name) for n, name in hidden if suits_muon(state[n][name].shape)]
        self._learned = list(dict.fromkeys(muon + weights + learned))
        shapes = [state[layer][name].shape for layer, name in self._learned]
        with device_lock(self.device):
            self._parameters = Parameters(shapes, len(weights), self.device, muon=len(muon))
        self._assign(state)
        self._seen = problem.keys[:0]  # of the images that have been, or will be, in a batch
        self._checkpoint: Checkpoint | None = None
        self._set_problem(problem, settings)

    def _assign(self, state: Sequence[Arrays]) -> None:
        with device_lock(self.device):
            self._parameters.assign([state[layer][name] for layer, name in self._learned])
            # What follows no gradient in each layer: running statistics and fixed Fastfood arrays.
            self._buffers = [
                {n: torch.tensor(own[n], device=self.device) for n in own if n not in part.learned}
                for part, own in zip(self._parts, state, strict=True)
            ]

    def carry_on(self, problem: Problem, settings: Settings) -> bool:
        if (
            self._diverged
            or not isinstance(settings, ConvnetSettings)
            or problem.images is None
            or problem.seed != self._problem.seed
            or settings.update != self._settings.update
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
        held = held_back(problem, settings.validation, self._seen)
        self._rows, self._seen = np.flatnonzero(~held), np.union1d(self._seen, problem.keys[~held])
        self._per_epoch = -(-len(self._rows) // settings.batch_size)
        self._epochs = settings.epochs_of(self._per_epoch)
        self._first_step = self.steps
        self._last_step = self.steps + self._epochs * self._per_epoch
        checked = problem.X[held], problem.y[held], self._first_step, self._last_step
        self._validation = Validation(*checked) if held.any() else None

    def _next_work(self) -> Steps[None]:
        """Learn from one batch. An edit that arrives meanwhile applies from the next one."""
        settings, validation = self._settings, self._validation
        if (rows := next(self._batches, None)) is None:
            self._batches = _even_batches(self._random.permutation(self._rows), self._per_epoch)
            rows = next(self._batches)
        images = self._problem.X[rows].reshape(-1, *self._parts[0].source)
        images = augmented(images, settings.augment, self._random)
        is_halved = settings.design == "fast" and self.device == "cpu" and has_fast_bfloat16()
        precision = torch.bfloat16 if is_halved else torch.float32
        inputs = torch.from_numpy(images).to(self.device, precision)
        targets = torch.from_numpy(self._y[rows]).to(self.device)
        # The batch changes copies of the statistics, which are kept only if they stay finite.
        buffers = [{name: each.clone() for name, each in own.items()} for own in self._buffers]
        loss = yield from backpropagate(
            self._operations(buffers), inputs, targets, len(rows), smoothing=settings.smoothing
        )
        variances = sum(own["variance"].sum().item() for own in buffers if "variance" in own)
        share = rate_share(self.steps - self._first_step, self._last_step - self._first_step)
        rate, decay = share * settings.learning_rate, settings.weight_decay
        yield from self._update(loss + variances, "adam", rate, decay=decay)
        if self._diverged:
            return
        self._buffers, self._checkpoint, step = buffers, None, self.steps + 1
        if validation and step in validation.steps:
            kept = yield from validation.check(self.freeze(), step)
            if step == self._last_step and validation is self._validation:
                self._assign(kept.state)
                self._checkpoint = kept.checkpoint
        self.steps = step

    def _operations(self, buffers: list[Tensors]) -> list[Operation]:
        state, operations = [dict(own) for own in buffers], []
        for (layer, name), tensor in zip(self._learned, self._parameters.tensors, strict=True):
            state[layer][name] = tensor
        # The first batches are averaged evenly, so that the statistics are right from the start.
        momentum = max(_MOMENTUM, 1 / (self.steps + 1))
        for before, part, own in zip((None, *self._parts), self._parts, state, strict=False):
            if self._settings.dropout and not isinstance(part, Convolution | Pooling):
                operations.append(Operation(self._dropout, 4 * PASS_COST * prod(part.source)))
            if not (isinstance(before, Convolution) and before.is_pooled_first):
                operations += operations_of(part, own, momentum)
        return operations

    def _dropout(self, h: torch.Tensor) -> torch.Tensor:
        h, keep = h.flatten(1), 1 - self._settings.dropout
        draws = torch.rand(h.shape, generator=self._dropout_random, device=self.device)
        return h * ((draws < keep) / keep)

    @property
    def phase(self) -> str:
        epoch = max(1, -((self._first_step - self.steps) // self._per_epoch))
        return f"epoch {epoch} of {max(epoch, self._epochs)}"

    def freeze(self) -> ConvnetModel:
        with device_lock(self.device):
            state = [{n: each.cpu().numpy() for n, each in own.items()} for own in self._buffers]
        for (layer, name), array in zip(self._learned, self._parameters.arrays(), strict=True):
            state[layer][name] = array
        return ConvnetModel(
            self._labels, self._parts, tuple(state), device=self.device, checkpoint=self._checkpoint
        )


def _even_batches(order: Array, count: int) -> Iterator[Array]:
    """Their sizes differ by at most one, as a tiny last batch would upset the statistics."""
    size, longer = divmod(len(order), count)
    for n in reversed(range(count)):
        yield order[n * size + min(n, longer) : (n + 1) * size + min(n + 1, longer)]


def _parts_for(problem: Problem, settings: ConvnetSettings) -> tuple[Part, ...]:
    if problem.images is None:
        raise KvisError(f"The model {settings.name} takes images, not points. Choose mlp.")
    return settings.parts(problem.images.shape, len(np.unique(problem.y)))
