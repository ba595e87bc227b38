"""What kvis says of a module that it never trains, against the module's own outputs."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from kvis.api.inputs import read_inputs
from kvis.core.steps import finish
from kvis.plots import items_of, plots_for
from kvis.plots.marks import Map, Scene
from kvis.plots.suspects import draw_suspects
from kvis.project import Project
from tests.api.test_modules import own
from tests.models.modules import (
    BYTES,
    KINDS,
    NORMALISED,
    POINTS,
    THREE,
    TWO,
    VALUES,
    Convnet,
    Written,
    chain,
    made,
)
from tests.plots.support import words_of


def explained(X, y, module, *views):
    project = Project(read_inputs(X, y, module).experiment)
    return finish(project.with_findings(views)).context()


@pytest.mark.parametrize(
    ("X", "y", "build"), [(POINTS, THREE, lambda: Written(3)), (NORMALISED, KINDS, Convnet)]
)
def test_suspects_are_its_own_mistakes_with_the_worst_first(X, y, build):
    module = made(build)
    shown, logits = draw_suspects(explained(X, y, module, "suspects")), own(module, X)
    gaps = logits.max(axis=1) - logits[np.arange(len(y)), y]
    np.testing.assert_array_equal(shown.rows, np.argsort(-gaps)[: np.count_nonzero(gaps)])
    np.testing.assert_array_equal(shown.found.suggested, logits.argmax(axis=1)[shown.rows])
    chances = torch.tensor(logits).softmax(1)[np.arange(len(y)), y]
    np.testing.assert_allclose(shown.found.chances, chances[shown.rows], atol=1e-6)
    assert "not cross-validated" in shown.caption


def test_a_value_far_from_its_prediction_is_the_one_suspect():
    module = made(lambda: Written(1))
    y = own(module).ravel() + np.resize([0.01, -0.01], 60) + (np.arange(60) == 7)
    assert draw_suspects(explained(POINTS, y, module, "suspects")).rows.tolist() == [7]


def test_importance_is_the_fall_of_its_own_score():
    from sklearn.metrics import roc_auc_score

    module = torch.nn.Linear(2, 1)
    module.weight.data = torch.tensor([[1.0, 0.0]])
    found = explained(POINTS, TWO, module, "importance").findings["importance"].arrays
    assert found["score"] == roc_auc_score(TWO, own(module)) == 1
    assert found["importances"][0].mean() == pytest.approx(0.5, abs=0.1)
    assert not found["importances"][1].any()


def test_the_map_of_an_image_lies_on_the_only_pixel_that_it_reads():
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 12 * 12, 3))
    module[1].weight.data *= 0
    module[1].weight.data[0, (1 * 12 + 10) * 3] = 1  # row 1 and column 10, with channels last
    X = BYTES.transpose(0, 2, 3, 1) / 255
    X[0, 1, 10, 0] = 1
    falls = explained(X, KINDS, module, "why-image").findings["why-image"].arrays["falls"][0]
    rows, columns = np.nonzero(falls)
    assert (rows.max(), columns.min(), falls.shape) == (2, 7, (10, 10))
    assert falls.max() == pytest.approx(0.5, abs=0.05)  # down to the median, which covers it


@pytest.mark.slow
@pytest.mark.parametrize(
    ("X", "y", "build"),
    [
        (POINTS, TWO, lambda: chain(2)),
        (POINTS, 0 * TWO, lambda: chain(3)),
        (POINTS[:1], TWO[:1], lambda: chain(1)),
        (POINTS, VALUES, lambda: Written(1)),
        (NORMALISED, KINDS, Convnet),
        (NORMALISED, 0 * KINDS, Convnet),
    ],
)
def test_no_explanation_calls_its_rows_training_rows(X, y, build):
    """Rows of one class would train nothing, but the module can be shown on them."""
    views = ["dependence", "suspects", "why-image", *["importance"] * bool(np.ptp(y))]
    context = explained(X, y, made(build), *views)
    assert not context.hint
    for plot in plots_for(context.data.form):
        if isinstance(picture := plot.draw(context), Map | Scene):
            continue
        items_of(picture, (640, 480))
        if plot.group in ("Explain", "Evaluation"):
            assert "training" not in f"{picture.caption} {words_of(picture)}".lower(), plot.name


def test_a_class_that_it_has_no_output_for_is_no_suspect():
    experiment = read_inputs(POINTS, TWO, made(lambda: chain(2))).experiment
    data = replace(experiment.data, classes=("0", "1", "new")).relabelled(np.arange(60), 2)
    project = Project(experiment.with_data(data).with_trained(experiment.given))
    assert not len(draw_suspects(finish(project.with_findings(["suspects"])).context()).rows)
