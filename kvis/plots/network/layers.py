"""What each hidden layer makes of a point, and where the lift shows it on its way."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kvis.core.arrays import Array
from kvis.models.nets.model import MlpModel
from kvis.plots.box import half_sizes, into_cube
from kvis.plots.context import PlotContext
from kvis.plots.marks import Stop
from kvis.plots.sheet import Lift, Sheet

Layer = Callable[[Array], Array]  # from points in the data's units to a column for each unit
_LANDMARKS = 250


def layers_of(context: PlotContext, model: MlpModel) -> list[Layer]:
    assert context.fitted
    scaler = context.fitted.scaler

    def up_to(end: int) -> Layer:
        front = replace(model, weights=model.weights[:end], biases=model.biases[:end])
        return lambda X: front.features(scaler(X))

    return [up_to(end) for end in range(2, len(model.weights) + 1)]


def way_through(
    layers: list[Layer], sheet: Sheet, end: Array, bounds: Array
) -> list[tuple[Stop, Lift]]:
    """A stop for each layer before the last. `end` has the sheet's nodes in the last layer.

    A layer is seen along its first three principal components, turned to lie as near as they can
    to the straight way from the flat sheet to the last layer (orthogonal Procrustes).
    """
    some = slice(None, None, 1 + len(end) // _LANDMARKS)
    half = half_sizes(np.ptp(bounds, axis=1), equal_axes=True)
    start = into_cube(sheet.nodes[some], np.reshape(sheet.extent, (2, 2))) * half
    finish = into_cube(end[some], bounds) * half

    def stop(number: int, layer: Layer) -> tuple[Stop, Lift]:
        units = layer(sheet.points[some])
        centred = units - units.mean(axis=0)
        _, sizes, components = np.linalg.svd(centred, full_matrices=False)
        seen = np.pad(components[:3].T, ((0, 0), (0, max(0, 3 - len(components)))))
        wanted = start + (finish - start) * number / len(layers)
        left, _, right = np.linalg.svd((centred @ seen).T @ wanted)
        seen = seen @ left @ right
        places = units @ seen
        middle = (places.min(axis=0) + places.max(axis=0)) / 2
        reach = half * ((np.ptp(places, axis=0) / (2 * half)).max() * 1.06 or 1.0)
        share = (sizes[:3] ** 2).sum() / (sizes**2).sum() if sizes.any() else 1
        text = f"layer {number} of {len(layers)} · principal components · {share:.0%} of variance"
        return Stop(text, np.column_stack([-reach, reach])), lambda X: layer(X) @ seen - middle

    return [stop(number, layer) for number, layer in enumerate(layers[:-1], 1)]
