"""L-BFGS with backtracking. Unlike torch's, it can pause inside an evaluation."""

from collections import deque
from collections.abc import Callable

from torch import Tensor

from kvis.core.steps import Steps, within

_MEMORY, _HALVINGS = 10, 20


def minimising(
    measuring: Callable[[Tensor], Steps[tuple[float, Tensor]]], x: Tensor, iterations: int
) -> Steps[Tensor]:
    """`measuring` gives the value and the gradient."""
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
