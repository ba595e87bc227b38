"""The user's torch module as a frozen model, with the capabilities that a trace of it shows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from math import prod

import numpy as np

from kvis.core.arrays import Array, blocks
from kvis.data.images.given import Box
from kvis.expressions.tree import FormulaError
from kvis.models.contracts import Fact, FeatureSpace, Model, Regressor
from kvis.models.foreign.module_copy import ModuleCopy, as_rows
from kvis.models.foreign.module_layers import ACTIVATIONS, ModuleLayer
from kvis.models.foreign.module_tangent import Part, module_network
from kvis.models.foreign.tracing import Tap, Watch
from kvis.models.layered import ActivationDetail, Layer, Layered, Network, inner_products
from kvis.models.multiclass import HighestScore
from kvis.models.nets.tangent import DenseNetwork

_CELLS = 1 << 21  # in the largest tensor of one block of rows
_TINY = 1e-30  # stands for a probability of 0, which has no logarithm


@dataclass(frozen=True, eq=False)
class Head:
    """The module's last dense layer: scores = `weights` · φ + `biases`."""

    weights: Array
    biases: Array
    factors: Array  # of each score by that layer's own output, such as 1/temperature


@dataclass(frozen=True, eq=False)
class ModuleModel(Model):
    """X is a table's rows, or pixels from 0 to 255."""

    copy: ModuleCopy
    widest: int  # the most numbers in one tensor, for one row
    outputs: int
    meaning: str  # of the outputs, such as "logits" or "probabilities"
    logits: Tap | None  # the input of its final softmax or sigmoid, if the trace shows one
    inside: tuple[ModuleLayer, ...]
    last: Head | None
    parts: tuple[Part, ...]  # of its tangent kernel

    is_given = True
    support_keys = Network.support_keys

    def _blocks(self, X: Array) -> Iterator[slice]:
        return blocks(len(X), self.widest, _CELLS)

    def _tapped(self, X: Array, tap: Tap, width: int) -> Array:
        is_single = self.copy.images and self.copy.dtype.itemsize < 8
        result = np.empty((len(X), width), np.float32 if is_single else float)
        for rows in self._blocks(X):
            with self.copy.running():
                self.copy.returned(self.copy.tensor(X[rows]), watch := Watch([tap], stops=True))
                result[rows] = as_rows(watch.values[tap], len(X[rows]))
        return result

    def scores(self, X: Array) -> Array:
        if self.logits:
            return self._tapped(X, self.logits, self.outputs).T.astype(float)
        scores = np.empty((self.outputs, len(X)))
        for rows in self._blocks(X):
            scores[:, rows] = self.copy.outputs(X[rows]).T
        return scores

    def layers(self) -> tuple[Layer, ...]:
        return tuple(layer.shown for layer in self.inside)

    def activations(self, X: Array, layer: int) -> Array:
        return self._units(layer, X).reshape(len(X), *self.inside[layer].shown.shape)

    def _units(self, layer: int, X: Array) -> Array:
        return self._tapped(X, self.inside[layer].tap, prod(self.inside[layer].shown.shape))

    def features(self, X: Array) -> Array:
        return self._units(-1, X) if self.inside else X

    def hidden_layers(self) -> tuple[Callable[[Array], Array], ...]:
        return tuple(partial(self._units, layer) for layer in range(len(self.inside)))

    def dense_weights(self) -> tuple[Array, ...]:
        weights = [layer.weights for layer in self.inside if layer.weights is not None]
        widths = [prod(self.copy.shape), *(layer.shown.shape[0] for layer in self.inside)]
        if not self.last or [each.shape[1] for each in weights] != widths[:-1]:
            return ()
        return *weights, self.last.weights

    def _network(self, signs: Array) -> DenseNetwork | None:
        if not (self.parts and self.last):
            return None
        titles = (t for layer in self.inside for t in layer.after if t in ACTIVATIONS.values())
        usual = Counter(titles).most_common(1) or [("", 0)]
        return module_network(self.copy, self.parts, signs * self.last.factors, usual[0][0])

    def account(self, x: Array, layer: int, place: tuple[int, int, int]) -> ActivationDetail | None:
        own, (channel, row, column) = self.inside[layer], place
        if not (window := own.window):
            return None
        with self.copy.running():
            watch = Watch([window.input, own.tap], stops=True)
            self.copy.returned(self.copy.tensor(x[None]), watch)
            maps = watch.values[window.input][0].double().cpu().numpy()
            activation = float(watch.values[own.tap][0, channel, row, column])
        top, left = np.multiply((row, column), window.stride) - window.padding
        (height, width), weights = window.size, own.shown.filters
        padded = np.pad(maps, ((0, 0), (height, height), (width, width)), constant_values=np.nan)
        patch = padded[:, top + height : top + 2 * height, left + width : left + 2 * width]
        if weights is None:
            patch = patch[[channel]]
            sums = [("the largest", float(np.nanmax(patch)))] if window.is_largest else []
        else:
            sums = [("patch · filter", float(np.nansum(patch * weights[channel])))]
            if window.biases is not None:
                sums.append(("with the bias", sums[0][1] + float(window.biases[channel])))
        if own.after or not sums:
            sums.append((f"after {', '.join(own.after)}" if own.after else "the mean", activation))
        box: Box = int(left), int(top), width, height
        if self.copy.images and layer == 0:  # its patch is marked on the square picture
            box = self.copy.images.on_picture(box, maps.shape[1:], is_resized=window.is_resized)
        weights = weights if weights is None else weights[channel]
        return ActivationDetail(np.nan_to_num(patch), weights, box, tuple(sums))

    def check_domain(self, X: Array) -> None:
        raise FormulaError("The module gives NaN or infinity there.")

    def facts(self) -> tuple[Fact, ...]:
        count = sum(parameter.numel() for parameter in self.copy.module.parameters())
        help = "What kvis takes the module's output for."
        return (
            Fact("n_parameters", "Parameters", count, "All weights and biases."),
            Fact("outputs", "Output", self.outputs, help, text=self.meaning),
        )

    def arrays(self) -> dict[str, Array]:
        """A project stores nothing of it."""
        return {}

    @property
    def nbytes(self) -> int:
        return sum(parameter.nbytes for parameter in self.copy.module.parameters())


@dataclass(frozen=True, eq=False)
class ModuleRegressor(ModuleModel, Regressor):
    def space(self, *classes: int) -> FeatureSpace | None:
        if not self.last:
            return None
        inner, norm = partial(inner_products, self.features), np.linalg.norm(self.last.weights)
        return FeatureSpace(inner, lambda X: self.scores(X)[0], float(norm), self.support_keys)

    def network(self, *classes: int) -> DenseNetwork | None:
        return self._network(np.ones(1))


@dataclass(frozen=True, eq=False)
class ModuleClassifier(ModuleModel, HighestScore):
    """Its scores are logits. One output is the second class's logit, and the first has 0."""

    labels: Array = field(kw_only=True)
    gives_probabilities: bool = field(kw_only=True)  # with no logits to be found behind them
    is_softmax: bool = field(kw_only=True)  # and not a sigmoid for each of several classes

    loss_name = Network.loss_name

    def scores(self, X: Array) -> Array:
        scores = super().scores(X)
        if self.gives_probabilities:
            chances = np.vstack([1 - scores, scores]) if self.outputs == 1 else scores
            return np.log(chances.clip(min=_TINY))
        return self._by_class(scores)

    def _by_class(self, rows: Array) -> Array:
        return np.concatenate([np.zeros_like(rows), rows]) if self.outputs == 1 else rows

    def probabilities(self, scores: Array) -> Array | None:
        return Network.probabilities(self, scores) if self.is_softmax else None  # type: ignore[arg-type]

    def loss(self, scores: Array, y: Array) -> float | None:
        return Network.loss(self, scores, y) if self.is_softmax else None  # type: ignore[arg-type]


class LayeredModule(ModuleClassifier, Layered):
    """It has layers to show, but does not end in a dense one. So it has no plane."""


class ModuleNetwork(LayeredModule, Network):  # type: ignore[misc]
    @property
    def head(self) -> tuple[Array, Array]:
        assert self.last
        return self._by_class(self.last.weights), self._by_class(self.last.biases)

    def network(self, *classes: int) -> DenseNetwork | None:
        return self._network(self.between(self._by_class(np.eye(self.outputs)), *classes))
