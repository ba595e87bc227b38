"""What the runs of all networks do when the loss stops being a number."""

import torch

_DIVERGED = (
    "The loss grew until it was no longer a number, so training paused at the last finite "
    "step. Lower the learning rate, or scale the data."
)


class GuardedRun:
    """It keeps the last weights whose loss was finite, to go back to."""

    _diverged = False

    def _guard(self, tensors: list[torch.Tensor]) -> None:
        self._last_finite = [(tensor, tensor.detach().clone()) for tensor in tensors]

    @torch.no_grad()
    def _keep(self) -> None:
        for tensor, kept in self._last_finite:
            kept.copy_(tensor)

    @torch.no_grad()
    def _go_back(self) -> None:
        self._diverged = True
        for tensor, kept in self._last_finite:
            tensor.copy_(kept)

    @property
    def ready(self) -> bool:
        return True

    @property
    def converged(self) -> bool | None:
        return False if self._diverged else None

    @property
    def warnings(self) -> tuple[str, ...]:
        return (_DIVERGED,) if self._diverged else ()
