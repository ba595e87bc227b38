"""The diagram of neurons, and the lift through the layers."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from kvis.core.palette import LIGHT
from kvis.plots.camera import Box, caption_at
from kvis.plots.feature_space import draw_feature_space
from kvis.plots.geometry import scene_geometry
from kvis.plots.items import Heatmap, Hotspot
from kvis.plots.network import MOST_UNITS, columns_of, draw_network
from tests.engine.support import MLP, preset
from tests.plots.support import SIZE, context_of


def network(*hidden):
    return context_of(preset(replace(MLP, hidden=hidden, epochs=3)))


def test_each_map_is_its_neurons_output_with_the_top_left_first():
    context = network(3, 2)
    model, extent = context.fitted.model, context.around_data(0.1)
    values = np.array([extent.left, extent.top])
    *columns, last = columns_of(context, model)
    for column, weights, biases in zip(columns, model.weights, model.biases, strict=True):
        assert column.maps[:, 0, 0] == pytest.approx(values, abs=1e-6)
        logits = weights @ values + biases
        values = np.tanh(logits)
    assert last.maps[:, 0, 0] == pytest.approx(np.exp(logits) / np.exp(logits).sum(), abs=1e-6)


def test_a_wide_layer_shows_the_neurons_that_the_next_heeds_most_and_says_so():
    context = network(50)
    model = context.fitted.model
    shown = columns_of(context, model)[1].units
    heed = np.linalg.norm(model.weights[1], axis=0)
    assert heed[shown].min() >= np.delete(heed, shown).max()
    assert f"the {MOST_UNITS} most heeded of 50" in draw_network(context).caption


@pytest.mark.parametrize("hidden", [(1,), (16, 16), (32,) * 8])
def test_no_map_covers_another_and_each_enlarges(hidden):
    spots = [
        item for item in draw_network(network(*hidden)).items(SIZE) if isinstance(item, Hotspot)
    ]
    boxes = np.array([spot.box for spot in spots])
    assert len(boxes) == 2 + sum(hidden) + 2
    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    assert (starts >= 0).all()
    assert (ends <= SIZE).all()
    assert ((starts[:, None] < ends) & (ends[:, None] > starts)).all(axis=2).sum() == len(boxes)
    small, large = (item for item in spots[2].shows() if isinstance(item, Heatmap))
    assert large.values is small.values
    assert large.box[2] > 2 * small.box[2]


def test_the_lift_stops_at_each_layer_and_shows_one_of_three_units_undistorted():
    context = network(3, 3, 4)
    scene, model, values = draw_feature_space(context), context.fitted.model, context.data.X
    for layer in (1, 2):
        values = np.tanh(values @ model.weights[layer - 1].T + model.biases[layer - 1])
        box = Box.of(scene, layer / 3, height=1.3)
        ratios = pdist(box.place(scene_geometry(scene, LIGHT).places)) / pdist(values)
        assert ratios == pytest.approx(ratios[0], rel=1e-4)
        assert caption_at(scene, layer / 3).startswith(f"layer {layer} of 3")
