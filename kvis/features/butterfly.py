"""The Walsh-Hadamard butterfly, compiled. Importing this module loads numba."""

from kvis.core.arrays import Array
from kvis.core.compiled import compiled


@compiled()
def butterfly(x: Array, done: int, size: int) -> None:
    """Runs of `done` numbers are already transformed. Join them, in place, into runs of `size`."""
    while done < size:
        for start in range(0, len(x), 2 * done):
            a, b = x[start : start + done], x[start + done : start + 2 * done]
            for k in range(done):
                a[k], b[k] = a[k] + b[k], a[k] - b[k]
        done *= 2
