"""The race, the zero lines and spectral bias."""

from dataclasses import replace

import numpy as np
import pytest

from kvis.models.nets.wide import WideSettings
from kvis.models.ridge import RidgeSettings
from kvis.plots import PLOTS, items_of
from kvis.plots.items import Annotations, Axes, Markers
from kvis.plots.marks import Line
from kvis.plots.wide.parts import KERNEL_PAINT, NOT_WIDE
from kvis.plots.wide.spectral import NOTHING_TO_LEARN, eigenfunctions
from kvis.plots.wide.zero_lines import NO_LINES
from kvis.project import Project
from kvis.project.numbers import NUMBERS
from tests.engine.support import drawn, preset, solved, survey
from tests.plots.support import SIZE, assert_finite, context_of, words_of

WIDE = WideSettings(width=12, steps=40)
VIEWS = {plot.name: plot for plot in PLOTS if plot.name in ("race", "zero-lines", "spectral")}


def marks_of(name, context, kind):
    """Those of the first plot."""
    items = items_of(VIEWS[name].draw(context), SIZE)
    axes = next(item for item in items if isinstance(item, Axes))
    return [mark for mark in axes.marks if isinstance(mark, kind)]


def drawn_places(line):
    return line.places[np.isfinite(line.places[:, 0])]


@pytest.mark.parametrize("detail", [0.5, 1])
def test_each_boundary_is_its_own_models(detail):
    context = context_of(preset(WIDE, count=30, scale="standard"), detail=detail)
    _, network, kernel = marks_of("race", context, Line)
    model, f = context.fitted.model, context.fitted.space(0, 1).f

    def predicted(X):
        return model.now.limit(context.fitted.scaler(X), model.race.points) @ model.race.c

    assert (network.paint, kernel.paint) == ("ink", KERNEL_PAINT)
    network, kernel = drawn_places(network), drawn_places(kernel)
    assert abs(f(network)).max() < 0.01 < 0.05 < abs(f(kernel)).max()
    assert abs(predicted(kernel)).max() < 0.01 < 0.05 < abs(predicted(network)).max()
    assert set(marks_of("race", context, Markers)[0].ids) == set(context.data.ids)


def test_a_draft_follows_an_edit():
    memory, first = {}, preset(WIDE, count=30)
    VIEWS["race"].draw(context_of(first, detail=0.5, memory=memory))
    context = context_of(replace(first, model=replace(WIDE, activation="relu")), detail=0.5)
    after, afresh = (
        marks_of("race", c, Line)[-1] for c in (replace(context, memory=memory), context)
    )
    np.testing.assert_array_equal(after.places, afresh.places)


@pytest.mark.parametrize("name", ["xor", "sine"])
def test_a_units_line_is_where_its_sum_is_zero(name):
    context = context_of(preset(replace(WIDE, laziness=0.05), name, 30, scale="standard"))
    model, axes = context.fitted.model, items_of(VIEWS["zero-lines"].draw(context), SIZE)[0]
    lines = next(mark.items for mark in axes.marks if isinstance(mark, Annotations))
    for paint, network in ("muted", model.start), ("accent", model.now):
        ends = np.vstack([line.places for line in lines if line.paint == paint])
        X = context.fitted.scaler(context.plane.points_at(axes.graph.to_places(ends)))
        z = X @ network.weights[0].T + network.biases[0]
        assert len(X) > 12
        assert np.abs(z).min(axis=1).max() < 1e-9


def test_an_eigenfunction_extends_its_eigenvector():
    context = context_of(preset(WIDE, "step", 30))
    model = context.fitted.model
    found, race = eigenfunctions(context, model, context.data.X), model.race
    gram = model.now.limit(race.points, race.points)
    np.testing.assert_allclose(found @ gram / 30, race.values[:, None] * found, atol=1e-7)
    np.testing.assert_allclose(race.values, np.linalg.eigvalsh(gram / 30)[::-1][race.ranks], 1e-6)
    np.testing.assert_allclose(found.max(axis=1), 1, 1e-6)
    assert f"no. {race.ranks[-1] + 1}" in words_of(VIEWS["spectral"].draw(context))


def test_the_tables_end_at_the_model():
    context = Project(solved(preset(WIDE, count=30))).context()
    tables = {n.title: n.rows for n in NUMBERS if n.title in ("The race", "Spectral bias")}
    step, _, gap, change = tables["The race"](context, context.fitted)[-1]
    assert [step, gap, change] == [40, *(fact.value for fact in context.fitted.model.facts()[1:])]
    rank, _, step, left, _ = tables["Spectral bias"](context, context.fitted)[-1]
    X, y = context.data.X, 2.0 * context.data.y - 1
    u = np.linalg.eigh(context.fitted.model.now.limit(X, X))[1][:, -rank]
    assert left == pytest.approx(u @ (y - context.fitted.space(0, 1).f(X)) / (u @ y))


def test_hints():
    other = context_of(preset(RidgeSettings(), count=10))
    assert {plot.draw(other).hint for plot in VIEWS.values()} == {NOT_WIDE}
    table = survey(WIDE)
    sliced = context_of(table)
    sliced = replace(sliced, viewpoint=replace(sliced.viewpoint, plane=table.plane((0, 2))))
    assert [plot.draw(sliced).hint for plot in VIEWS.values()] == ["", NO_LINES, ""]
    sine = preset(WIDE, "sine", 10)
    level = context_of(sine.with_data(sine.data.relabelled(np.arange(10), 0.1)))
    assert [plot.draw(level).hint for plot in VIEWS.values()] == ["", "", NOTHING_TO_LEARN]


@pytest.mark.slow
@pytest.mark.parametrize(
    "experiment",
    [
        drawn([(1, 1), (1, 1)], [0, 1], WIDE),
        drawn([(1e9, 1e-9), (-1e9, 0)], [0, 1], replace(WIDE, activation="relu")),
        survey(replace(WIDE, width=1, steps=1), ("a", "b", "c")),
        *(preset(WIDE, name, 20) for name in ("line", "saddle", "sine", "three-classes")),
    ],
)
def test_every_picture_is_finite_from_the_first_step(experiment):
    context = context_of(experiment)
    run = experiment.model.start(experiment.problem()[0])
    run.advance(0, np.inf)
    for each in context, replace(context, fitted=replace(context.fitted, model=run.freeze())):
        for plot in VIEWS.values():
            for size in SIZE, (1200, 300), (160, 70):
                for item in items_of(plot.draw(each), size):
                    assert_finite(item)
