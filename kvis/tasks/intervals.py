"""How far a share that was measured on a sample may be from the true one."""

import numpy as np

from kvis.core.arrays import Array

INTERVAL = "95% interval"
_Z = 1.959963984540054  # the normal distribution's 97.5% point


def wilson(share: float | Array, count: int | Array) -> Array:
    """The ends of the 95% interval for a share p of n trials (Wilson, 1927), along a last axis.

    They are (p + z²/2n ± z √(p (1 − p)/n + z²/4n²)) / (1 + z²/n).
    """
    pull = _Z**2 / count
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    ends = np.stack([share + pull / 2 - reach, share + pull / 2 + reach], axis=-1)
    return (ends / np.expand_dims(1 + pull, -1)).clip(0, 1)


def ends_text(low: float, high: float) -> str:
    """Such as "95.2–99.8%"."""
    return f"{100 * low:.1f}–{high:.1%}"


def interval_text(share: float, count: int) -> str:
    return ends_text(*wilson(share, count).tolist())


def with_interval(share: float, count: int) -> str:
    """For a caption, such as "99.1% (95% interval 95.2–99.8%)"."""
    return f"{share:.1%} ({INTERVAL} {interval_text(share, count)})"
