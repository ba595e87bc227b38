"""Training a convolutional network with torch."""

from math import cos, pi, prod
from time import perf_counter

import numpy as np
import torch

from kvis.core.arrays import Array
from kvis.core.devices import choose_device, memory_explained
from kvis.core.errors import KvisError
from kvis.core.settings import Settings
from kvis.models.contracts import Problem
from kvis.models.convnets.augment import augmented
from kvis.models.convnets.forward import through
from kvis.models.convnets.model import ConvnetModel
from kvis.models.convnets.parts import Convolution, Part, Pooling
from kvis.models.convnets.settings import ConvnetSettings
from kvis.models.nets.guard import GuardedRun

_WARM_UP = 20  # batches, or a tenth of a short training
_LAST_RATE = 0.01  # of the highest
_MOMENTUM = 0.1  # of batch normalisation
# Each activation takes about 12 bytes. Beyond this, the system may end the process unasked.
_MOST_CPU_ACTIVATIONS = 250_000_000


def rate_share(done: int, batches: int) -> float:
    """Of the learning rate: a short rise, and then half a cosine down."""
    rise = min(1, (done + 1) / min(_WARM_UP, batches / 10))
    return rise * max(_LAST_RATE, (1 + cos(pi * min(1, done / batches))) / 2)


class ConvnetRun(GuardedRun):
    """A step is one batch. Randomness comes from the run's own generators, never a global one."""

    @memory_explained("fewer channels or units")
    def __init__(
        self,
        problem: Problem,
        settings: ConvnetSettings,
        device: str = "auto",
        model: ConvnetModel | None = None,
        steps: int = 0,
    ) -> None:
        """With `model`, it goes on from those weights. The optimiser's memory starts afresh."""
        self._parts, self._labels = _parts_for(problem, settings), np.unique(problem.y)
        self.device = choose_device(device, worth_a_gpu=True)
        self.steps = steps
        self._random = np.random.default_rng([problem.seed, steps])
        dropout_seed = int(self._random.integers(2**62))
        self._dropout_random = torch.Generator(self.device).manual_seed(dropout_seed)
        state = model.state if model else [part.drawn(self._random) for part in self._parts]
        self._state = [
            {
                name: torch.tensor(array, device=self.device, requires_grad=name in part.learned)
                for name, array in own.items()
            }
            for part, own in zip(self._parts, state, strict=True)
        ]
        self._tensors = [tensor for own in self._state for tensor in own.values()]
        self._guard(self._tensors)
        learned = [(n, t) for own in self._state for n, t in own.items() if t.requires_grad]
        self._optimizer = torch.optim.AdamW(
            [
                {"params": [tensor for name, tensor in learned if name == "weights"]},
                {"params": [tensor for name, tensor in learned if name != "weights"]},
            ],
            weight_decay=0,
            fused=self.device != "mps",
        )
        self._pose(problem, settings)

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
        self._pose(problem, settings)
        return True

    def _pose(self, problem: Problem, settings: ConvnetSettings) -> None:
        fitting = _MOST_CPU_ACTIVATIONS // sum(prod(part.source) for part in self._parts)
        if self.device == "cpu" and min(settings.batch_size, len(problem.y)) > fitting:
            raise KvisError(
                f"A batch of these images would take more than 3 GB in this network. Choose a "
                f"batch size of at most {max(fitting, 1):,}, or fewer channels."
            )
        self._problem, self._settings = problem, settings
        self._y = np.searchsorted(self._labels, problem.y)
        self._batches: list[Array] = []
        self._per_epoch = -(-len(problem.y) // settings.batch_size)
        self._first_step = self.steps
        self._last_step = self.steps + settings.epochs * self._per_epoch
        self._optimizer.param_groups[0]["weight_decay"] = settings.weight_decay

    @memory_explained()
    def advance(self, until_step: int, deadline: float) -> None:
        """Asking for a step beyond the last epoch trains on, at the last rate."""
        while self.steps < until_step and not self._diverged:
            if not self._batches:  # of even sizes, as a tiny last one would upset the statistics
                order = self._random.permutation(len(self._y))
                self._batches = np.array_split(order, self._per_epoch)
            self._learn(self._batches.pop())
            if self.steps == self._last_step or perf_counter() > deadline:
                break
        # The newest weights have not been through a loss yet.
        if not _finite(self._tensors):
            self._go_back()

    def _learn(self, rows: Array) -> None:
        images = self._problem.X[rows].reshape(-1, *self._parts[0].source)
        images = augmented(images, self._settings.augment, self._random)
        logits = self._logits(torch.from_numpy(images).to(self.device, torch.float32))
        y = torch.from_numpy(self._y[rows]).to(self.device)
        loss = torch.nn.functional.cross_entropy(logits, y)
        if not _finite([loss, *(own["variance"] for own in self._state if "variance" in own)]):
            self._go_back()
            return
        self._optimizer.zero_grad()
        loss.backward()
        self._keep()
        share = rate_share(self.steps - self._first_step, self._last_step - self._first_step)
        for group in self._optimizer.param_groups:
            group["lr"] = share * self._settings.learning_rate
        self._optimizer.step()
        self.steps += 1

    def _logits(self, h: torch.Tensor) -> torch.Tensor:
        keep = 1 - self._settings.dropout
        momentum = max(_MOMENTUM, 1 / (self.steps + 1))  # so that the first frames are true too
        for part, own in zip(self._parts, self._state, strict=True):
            if keep < 1 and not isinstance(part, Convolution | Pooling):
                h = h.flatten(1)
                luck = torch.rand(h.shape, generator=self._dropout_random, device=self.device)
                h = h * ((luck < keep) / keep)
            h = through(part, own, h, momentum)
        return h

    @property
    def phase(self) -> str:
        epoch = max(1, -((self._first_step - self.steps) // self._per_epoch))
        return f"epoch {epoch} of {max(epoch, self._settings.epochs)}"

    @property
    def finished(self) -> bool:
        return self._diverged or self.steps >= self._last_step

    def freeze(self) -> ConvnetModel:
        state = tuple(
            {name: tensor.detach().cpu().numpy().copy() for name, tensor in own.items()}
            for own in self._state
        )
        return ConvnetModel(self._labels, self._parts, state)


def _parts_for(problem: Problem, settings: ConvnetSettings) -> tuple[Part, ...]:
    if problem.images is None:
        raise KvisError(f"The model {settings.name} takes images, not points. Choose mlp.")
    return settings.parts(problem.images.shape, len(np.unique(problem.y)))


def _finite(tensors: list[torch.Tensor]) -> bool:
    """A sum is finite only if all its terms are, and is far quicker to check."""
    sums = [tensor.detach().sum() for tensor in tensors if tensor.is_floating_point()]
    return bool(torch.stack(sums).isfinite().all())
