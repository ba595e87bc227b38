"""w itself, where the feature map is written out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kvis.core.arrays import Array
from kvis.data.scaling import Scaler
from kvis.kernels import ExplicitMap, Linear
from kvis.plots.context import PlotContext
from kvis.plots.text import figure, shortened

MOST_WRITTEN = 16  # components


@dataclass(frozen=True, eq=False)
class Weights:
    """f = w · coordinates − b."""

    w: Array
    b: float
    coordinates: tuple[str, ...]

    @classmethod
    def of(cls, context: PlotContext) -> Self | None:
        """On the scaled inputs, or on their typed map."""
        expansion = context.expansion
        if expansion and isinstance(expansion.kernel, Linear):
            lifted, names = expansion.vectors, context.input_names
        elif expansion and isinstance(expansion.kernel, ExplicitMap):
            lifted, names = expansion.kernel.lift(expansion.vectors), expansion.kernel.axes
        else:
            return None
        w = expansion.c @ lifted
        rounding = 1e-12 * (np.abs(expansion.c) @ np.abs(lifted))
        return cls(np.where(np.abs(w) > rounding, w, 0), expansion.bias, names)

    def unscaled(self, scaler: Scaler) -> Self:
        w = self.w / scaler.spread
        return type(self)(w, self.b + float(w @ scaler.centre), self.coordinates)

    @property
    def equation(self) -> str:
        return f"{self.terms} = 0"

    @property
    def terms(self) -> str:
        """f, written out."""
        terms = [
            f"{_signed(w)} {_factor(name)}"
            for w, name in zip(self.w[:MOST_WRITTEN].tolist(), self.coordinates, strict=False)
        ]
        terms += ["+ …"] * (len(self.w) > MOST_WRITTEN)
        text = " ".join([*terms, _signed(-tidy_bias(self.b))])
        return text[2:] if text[0] == "+" else "−" + text[2:]


def tidy_bias(bias: float) -> float:
    """For show. f is ±1 on the margins, so anything this small is rounding."""
    return bias if abs(bias) > 1e-10 else 0.0


def vector(values: Array, most: int = 4) -> str:
    texts = ["blank" if np.isnan(value) else figure(value) for value in values[:most].tolist()]
    return f"({', '.join(texts + ['…'] * (len(values) > most))})"


def _signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {figure(abs(value))}"


def _factor(name: str) -> str:
    name = shortened(name, 24)
    return f"({name})" if set(name) & set(" +−-") or name[:1].isdigit() else name
