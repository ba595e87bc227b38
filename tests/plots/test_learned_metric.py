from dataclasses import replace

import numpy as np
import pytest

from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment
from kvis.models.rfm import RfmSettings
from kvis.plots.input_space import draw_input_space
from kvis.plots.learned_metric import NO_METRIC, draw_learned_metric
from kvis.project.kernel_numbers import metric
from tests.engine.support import preset
from tests.plots.support import context_of, words_of


@pytest.mark.parametrize(("units", "scale"), [((1, 1), "none"), ((1, 3000), "standard")])
def test_the_ellipse_is_a_contour_of_the_kernel_along_the_stripes(units, scale):
    experiment = preset(RfmSettings(), "stripes", 100, scale=scale)
    data = replace(experiment.data, X=experiment.data.X * units, equal_axes=scale == "none")
    context = context_of(replace(experiment, data=data), detail=0.1)
    picture = draw_input_space(context)
    middle, (circle, ellipse) = picture.extent.middle, (line.places for line in picture.lines[-2:])
    assert np.ptp(context.fitted.space(0, 1).inner(middle[None], ellipse)) < 1e-9
    radii, reaches = (
        np.linalg.norm((outline - middle) / context.fitted.scaler.spread, axis=1)
        for outline in (circle, ellipse)
    )
    assert radii == pytest.approx((reaches.max() * reaches.min()) ** 0.5)
    longest = (ellipse[reaches.argmax()] - middle) / units
    assert abs(longest @ (0.6, 0.8)) < 0.06 * np.linalg.norm(longest)
    said = float(picture.caption.split()[3])
    assert said == pytest.approx(reaches.max() / reaches.min(), rel=0.05)


def test_the_feature_that_matters_comes_first_with_its_share():
    X = np.random.default_rng(0).normal(size=(80, 50))
    data = Dataset.of(X, X[:, 7] > 0, features=tuple(f"x{n}" for n in range(50)))
    context = context_of(Experiment(data, RfmSettings()))
    _, *rows = metric(context, context.fitted)
    assert sum(row[1] for row in rows) == pytest.approx(1)
    words = words_of(draw_learned_metric(context))
    assert words[2:4] == [context.data.features[7], f"{rows[7][1]:.1%}"]
    named = set(words) & set(context.data.features)
    rest = sum(row[1] for row in rows if row[0] not in named)
    assert words[-1] == f"and {50 - len(named)} more, with {rest:.1%} in all"


def test_another_model_gets_a_hint():
    assert draw_learned_metric(context_of(preset())).hint == NO_METRIC
