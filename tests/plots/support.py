"""From an experiment to its pictures."""

from dataclasses import replace
from functools import cache

import numpy as np

from kvis.core.palette import DARK, LIGHT
from kvis.data.dataset import Dataset
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.engine.training import FOREVER, Training
from kvis.plots import items_of, plots_for
from kvis.plots.axes import frame, lay_out_map
from kvis.plots.camera import Box, Camera
from kvis.plots.extent import Graph
from kvis.plots.geometry import scene_geometry
from kvis.plots.items import Annotations, Axes, Markers
from kvis.plots.marks import Map, Scene
from kvis.plots.readings import Curves
from kvis.plots.text import Label
from kvis.plots.viewpoint import Viewpoint
from kvis.project import Project
from kvis.project.layout import Layout
from kvis.studies.approximation import Approximation
from kvis.studies.bias_variance import BiasVariance
from kvis.studies.compare import Compare
from kvis.studies.cover import Cover
from kvis.studies.dependence import Dependence
from kvis.studies.double_descent import DoubleDescent
from kvis.studies.importance import Importance
from kvis.studies.more_data import MoreData
from kvis.studies.suspects import Suspects
from kvis.studies.tuning import Tuning
from tests.engine.support import MLP, SVM, preset, solved

SIZE = (640, 480)
CLASS_NAMES = {
    "signs": ("-1", "1"),
    "words": ("cat", "dog"),
    "dozen": tuple(f"kind {number}" for number in range(12)),
}


def context_of(experiment, **options):
    fitted, curves = None, Curves()
    if not experiment.obstacle:
        training = Training(experiment)
        for step in (0, 1, FOREVER):
            training.advance(step, np.inf)
            training.record()
        fitted = training.freeze()
        curves = Curves(training.timeline.readings, experiment.model.step_name)
    return experiment.context(fitted, curves=curves, **options)


def pictures_of(experiment, **options):
    context = context_of(experiment, **options)
    return {plot.name: plot.draw(context) for plot in plots_for("points")}


def assert_drawable(pictures):
    """Everything lands on finite pixels, with the points in their frames."""
    flat = pictures["input"]
    graph = Graph.of_map(SIZE, flat.extent, flat.equal_axes)
    assert graph.holds(graph.to_pixels(flat.points.places)).all()
    labels = []
    for item in lay_out_map(flat, graph):
        assert_finite(item)
    for picture in pictures.values():
        if not isinstance(picture, Map | Scene):
            for item in items_of(picture, SIZE) + items_of(picture, (160, 70)):
                assert_finite(item)
    for name, theme in (("lift", LIGHT), ("surface", DARK), ("bumps", LIGHT)):
        geometry, box = scene_geometry(pictures[name], theme), Box.of(pictures[name])
        assert (np.abs(box.place(geometry.places)) <= box.half + 1e-9).all()
        assert np.isfinite(geometry.strokes.ends).all()
        if pictures[name].height_field:
            assert np.isfinite([*geometry.mesh.places, geometry.mesh.colours]).all()
        labels += frame(box, box.projector(Camera(), SIZE)).labels
    assert np.isfinite([(label.x, label.y) for label in labels]).all()


def assert_finite(item):
    """Only a line may hold NaN, which lifts its pen."""
    for name, value in vars(item).items():
        if name in ("x", "y", "size", "box", "outline", "pixels", "values"):
            assert np.isfinite(value).all(), item
    assert "nan" not in getattr(item, "text", "").split()
    if isinstance(item, Markers):
        assert np.isfinite(item.places).all()
    if isinstance(item, Axes):
        assert np.isfinite([*item.graph.box, *item.graph.extent]).all()
        assert all(np.isfinite(at) and text != "nan" for at, text in ticks_of(item))
        for mark in item.marks:
            for part in mark.items if isinstance(mark, Annotations) else [mark]:
                assert_finite(part)


def ticks_of(axes):
    return [tick for ticks in axes.ticks.values() for tick in ticks]


def words_of(picture, size=SIZE):
    items = items_of(picture, size)
    ticks = [text for item in items if isinstance(item, Axes) for _, text in ticks_of(item)]
    return [item.text for item in items if isinstance(item, Label)] + ticks


def whole_lab():
    """A project with a pinned model and every study, on few points."""
    project = _whole_lab()
    pin = replace(project.layout.pin, memory={})  # which a drawing of its lift would fill for all
    return replace(project, layout=replace(project.layout, pin=pin))


@cache
def _whole_lab():
    experiment = solved(
        preset(replace(SVM, C=np.inf, probability="on"), "circles", 24, holdout=0.25)
    )
    studies = Tuning(folds=2), Cover(dimensions=2, trials=20), Approximation(most_features=8)
    studies += BiasVariance(resamples=2), MoreData(repeats=2, sample=20), DoubleDescent(points=4)
    studies += Importance(repeats=2), Dependence(), Compare(folds=2), Suspects(folds=2)
    pin = Pin.of(solved(replace(experiment, model=MLP)))
    given = Project(experiment, Layout(pin=pin)).context().for_studies
    findings = {study.name: [*study.run(given)][-1] for study in studies}
    viewpoint = Viewpoint(
        probe=(0.5, -0.25),
        bumps=3,
        feature_count=8,
        order=("role", False),
        maps=("dot(s, t)", "x", "-x"),
        chosen=(4, 7),
    )
    panes = "input", "probe", "pinned-lift", "tuning"
    return Project(experiment, Layout(panes, viewpoint=viewpoint, findings=findings, pin=pin))


def islands(names):
    """One point of each class, well apart."""
    y = np.arange(len(names))
    return Experiment(Dataset.of(3 * np.column_stack(np.divmod(y, 3)), y, names), SVM)
