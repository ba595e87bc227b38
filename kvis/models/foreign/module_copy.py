"""A private copy of the user's torch module, and how rows go into it and outputs come out."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from threading import RLock
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from kvis.core.arrays import Array
from kvis.core.devices import device_lock
from kvis.core.errors import KvisError
from kvis.data.images.arrays import channels_first
from kvis.data.images.given import GivenImages
from kvis.models.foreign.tracing import Enough, Watch

_one_pass = RLock()  # a `forward` may keep its values on the module, and two threads would mix them


@dataclass(frozen=True, eq=False)
class ModuleCopy:
    module: nn.Module = field(repr=False)  # in evaluation mode, on the device of the original
    frozen: frozenset[str]  # the parameters that required no gradient there
    shape: tuple[int, ...]  # of one input
    dtype: torch.dtype
    images: GivenImages | None = None
    transposes: bool = False  # whether the images go in as N×C×H×W, although X is not so
    ends: tuple[Array, Array] | None = None  # of inputs that must be whole; ±inf for the others
    key: int | str | None = None  # of the output, if it returns several
    notes: tuple[str, ...] = ()  # sentences on what had to be assumed

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # it never changes, and scikit-learn's `clone` would copy it for every fit

    @property
    def device(self) -> torch.device:
        tensors = *self.module.parameters(), *self.module.buffers()
        return tensors[0].device if tensors else torch.device("cpu")

    def tensor(self, X: Array) -> Tensor:
        """From a table's rows, or from pixels. It has two rows at least, or `squeeze()` fails."""
        values = self.images.values_of(X) if self.images else X.reshape(-1, *self.shape)
        if self.ends:
            values = np.where(np.isfinite(self.ends[0]), np.rint(values).clip(*self.ends), values)
        values = channels_first(values) if self.transposes else values
        values = np.array(values.repeat(2, axis=0) if len(X) == 1 else values, order="C")
        return torch.from_numpy(values).to(self.dtype).to(self.device)

    @contextmanager
    def running(self, *, gradients: bool = False) -> Iterator[None]:
        with (
            _one_pass,
            device_lock(self.device.type),
            torch.inference_mode(False),
            torch.set_grad_enabled(gradients),
        ):
            yield

    def returned(self, x: Tensor, watch: Watch) -> Any:
        """Call it while `running`. None if the watch has stopped the pass."""
        try:
            with suppress(Enough), watch:
                return self.module(x)
        except (KvisError, MemoryError):
            raise
        except Exception as error:
            kind, cause = str(self.dtype).removeprefix("torch."), " ".join(str(error).split())
            raise KvisError(
                f"The module fails on a batch of {kind} of shape {shape_text(x)} "
                f"({type(error).__name__}: {cause[:200]}). Give X as the module takes it."
            ) from error
        return None

    def output(self, x: Tensor, watch: Watch) -> Tensor:
        returned = self.returned(x, watch)
        return returned if self.key is None or returned is None else parts_of(returned)[self.key]

    def outputs(self, X: Array) -> Array:
        """(len(X), outputs), as the module gives them."""
        with self.running():
            return as_rows(self.output(self.tensor(X), Watch()), len(X))

    def noting(self, sentence: str, **changes: Any) -> Self:
        return replace(self, notes=(*self.notes, sentence), **changes)


def as_rows(values: Tensor, count: int) -> Array:
    """(count, numbers), without the row that `tensor` adds to a single one."""
    values = values.detach().cpu().reshape(max(2, count), -1)[:count]
    return (values if values.dtype == torch.float64 else values.float()).numpy()


def shape_text(values: Tensor) -> str:
    return " × ".join(map(str, values.shape)) or "()"


def parts_of(returned: Any) -> dict[int | str, Any]:
    """Of a tuple, a dictionary, or an object such as a dataclass."""
    if isinstance(returned, Mapping):
        return dict(returned)
    if hasattr(returned, "_asdict"):
        return dict(returned._asdict())
    if isinstance(returned, list | tuple):
        return dict(enumerate(returned))
    return dict(getattr(returned, "__dict__", {}))
