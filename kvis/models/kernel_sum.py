"""Models of one function f(x) = Σ cᵢ k(xᵢ, x) − b, such as SVR, ridge and the one-class SVM."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from kvis.core.arrays import Array, SavedArrays
from kvis.kernels import Kernel
from kvis.models.contracts import Expansion, FeatureSpace, Model, Weight
from kvis.models.svm.model import SvmModel, precision_arrays, saved_vectors


@dataclass(frozen=True, eq=False)
class KernelSum(Model):
    kernel: Kernel
    vectors: Array  # (s, features), scaled
    support_keys: Array
    c: Array
    bias: float
    squared_norm: float  # cᵀKc = ‖w‖², and 0 if that is lost in rounding
    device: str | None = field(default=None, kw_only=True)  # as `SvmModel` has it

    @cached_property
    def _svm(self) -> SvmModel:
        """The same function as a two-class SVM's, which has the fast field and its error bound."""
        count, figures = len(self.c), np.array([[self.bias], [self.squared_norm], [0.0]])
        vectors = np.arange(count), self.support_keys, self.vectors, np.array([count, 0])
        svm = SvmModel(self.kernel, np.arange(2), *vectors, self.c[None], *figures)
        return replace(svm, device=self.device) if self.device else svm

    def scores(self, X: Array) -> Array:
        return self._svm.scores(X)

    def grid_scores(self, xs: Array, ys: Array) -> Array:
        return self._svm.grid_scores(xs, ys)

    def space(self, *classes: int) -> FeatureSpace:
        return self._svm.space(0, 1)

    def expansion(self, *classes: int) -> Expansion:
        return self._svm.expansion(0, 1)

    def check_domain(self, X: Array) -> None:
        self._svm.check_domain(X)

    def named_weights(self, inputs: tuple[str, ...], classes: tuple[str, ...]) -> list[Weight]:
        return [(name, "f", w) for name, _, w in self._svm.named_weights(inputs, ("", ""))]

    def arrays(self) -> dict[str, Array]:
        names = "vectors", "support_keys", "c", "bias", "squared_norm"
        arrays = {name: np.asarray(getattr(self, name)) for name in names}
        arrays |= precision_arrays(self.vectors, self.device)
        return arrays | {"gamma": np.array(float(getattr(self.kernel, "gamma", 0)))}

    @staticmethod
    def saved_fields(stored: SavedArrays, kernel: Kernel, features: int) -> dict[str, Any]:
        """The fields of this class, from what `arrays` gave."""
        if "gamma" in kernel.declarations():  # the number that `scale` or `auto` came to
            kernel = kernel.with_value("gamma", stored.take("gamma", float).item())
        vectors, device = saved_vectors(stored, kernel, features)
        return {
            "device": device,
            "kernel": kernel.resolved(vectors),
            "vectors": vectors,
            "support_keys": stored.take("support_keys", int, len(vectors)),
            "c": stored.take("c", float, len(vectors)),
            "bias": stored.take("bias", float).item(),
            "squared_norm": stored.take("squared_norm", float).item(),
        }
