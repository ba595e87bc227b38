"""Single values of a JSON file, checked as they are read. A wrong one raises."""

from typing import Any

from kvis.core.arrays import require
from kvis.core.settings import Number


def texts(values: Any) -> tuple[str, ...]:
    require(isinstance(values, list) and all(isinstance(v, str) for v in values), "a name")
    "".join(values).encode()  # raises on half a surrogate pair, which JSON allows
    return tuple(values)


def whole(value: Any, low: int, high: int) -> int:
    return int(Number(low, high, whole=True).check(value))


def row_id(value: Any) -> int | None:
    return None if value is None else whole(value, 0, 2**52)


def real(value: Any, low: float, high: float) -> float:
    return float(Number(low, high).check(value))
