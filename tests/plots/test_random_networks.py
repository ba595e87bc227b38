"""Really drawn networks against the kernel, by Monte Carlo, and the view of them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from kvis.core.steps import finish
from kvis.kernels import Nngp
from kvis.models.gp import GpSettings
from kvis.models.nets.drawn import drawn_functions, drawn_outputs
from kvis.plots import items_of
from kvis.plots.items import Hotspot
from kvis.plots.regression.random_networks import NETWORKS, Histogram, draw_random_networks
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project, read_project, write_project
from kvis.project.kernel_numbers import histograms, random_networks
from kvis.project.layout import Layout
from tests.engine.support import preset
from tests.models.oracle import gram
from tests.plots.support import SIZE, assert_finite, context_of

X = np.array([(1.0, 0), (0, 1), (-0.5, 2)])
GP = GpSettings(Nngp(), 0.1, 4.0)


@pytest.mark.slow
@pytest.mark.parametrize("kernel", [Nngp(), Nngp(3), Nngp(1, "erf"), Nngp(3, "erf")], ids=repr)
def test_wide_networks_are_normal_with_the_kernel_as_their_covariance(kernel):
    outputs, K = drawn_functions(kernel, 100, X, 3000), gram(kernel, X, X)
    deviations = np.sqrt(K.diagonal())
    errors = (outputs.T @ outputs / 3000 - K) / np.outer(deviations, deviations)
    assert abs(errors).max() < 4 * (2 / 3000) ** 0.5  # four standard errors
    assert stats.kstest(outputs[:, 2] / deviations[2], "norm").pvalue > 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("kernel", [Nngp(), Nngp(3), Nngp(2, "erf")], ids=repr)
def test_drawing_the_units_is_the_same_as_drawing_the_weights_even_at_width_2(kernel):
    by_weights = drawn_functions(kernel, 2, X[2:], 6000)[:, 0]
    assert stats.ks_2samp(by_weights, drawn_outputs(kernel, 2, 2.125, 50_000)).pvalue > 1e-3


@pytest.mark.parametrize("width", [2, 8])
def test_the_excess_kurtosis_of_one_relu_layer_falls_as_one_over_the_width(width):
    """A unit's input has the variance q = 2.1, so its output's square has the variance 5q²/4."""
    outputs = drawn_outputs(Nngp(), width, 1.0, 200_000)
    assert outputs.var() == pytest.approx(2.2, rel=0.02)
    assert stats.kurtosis(outputs) == pytest.approx(15 * (2.1 / 2.2) ** 2 / width, rel=0.1)


def test_the_gap_is_kolmogorovs_distance():
    scores = drawn_outputs(Nngp(), 4, 0.5, NETWORKS) / 1.2**0.5
    assert Histogram.of(Nngp(), 4, X[0]).gap == pytest.approx(stats.kstest(scores, "norm")[0])


def test_the_view_draws_networks_of_the_chosen_width_in_the_values_units():
    experiment = preset(GP, "sine", 20, scale="standard")
    context = context_of(experiment, viewpoint=Viewpoint(random_width=1, probe=(-1.5,)))
    picture = draw_random_networks(context)
    draws, data = picture.draws, experiment.data
    scaled = (draws.xs[:, None] - data.X.mean()) / data.X.std()
    expected = data.targets.mean() + 2 * drawn_functions(Nngp(), 1, scaled, 8)
    np.testing.assert_allclose(draws.networks, expected)
    bends = abs(np.diff(draws.networks, 2)) > 1e-9
    assert bends.sum(axis=1).max() == 2  # one unit has one kink, between two nodes
    gaps = [each.gap for each in draws.histograms]
    assert gaps[0] > 0.15 > gaps[1] > 0.03 > gaps[-1]
    items = items_of(picture, SIZE)
    for item in items:
        assert_finite(item)
    looks = [item.looks for item in items if isinstance(item, Hotspot)]
    assert [look["random_width"] for look in looks[-5:]] == [1, 4, 16, 64, 256]
    assert looks[0]["probe"][0] == pytest.approx(draws.xs[0] + np.ptp(draws.xs) / 80)
    np.testing.assert_allclose(np.array(random_networks(context, None)[1:])[:, 3:11].T, expected)
    assert histograms(context, None)[1][:3] == [-1.5, 1, gaps[0]]


def test_it_says_what_it_needs():
    assert "NNGP" in draw_random_networks(context_of(preset(GpSettings(), "sine"))).hint
    assert "on a line" in draw_random_networks(context_of(preset(GP, "saddle"))).hint


def test_a_project_keeps_the_width(tmp_path):
    layout = replace(Layout.first_for("values"), viewpoint=Viewpoint(random_width=128))
    path = finish(write_project(Project(preset(GP, "sine"), layout), tmp_path / "p.kvis"))
    assert read_project(path).layout.viewpoint.random_width == 128
