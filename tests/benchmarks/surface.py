"""redraw a changed, lit 128 x 128 surface with 1,000 points and a clear plane, at 800 x 600"""

from dataclasses import replace
from statistics import median

import numpy as np
from PySide6.QtWidgets import QApplication
from vispy import gloo, scene

from kvis.core.palette import LIGHT, rgb
from kvis.plots import PLOTS, regions
from kvis.plots.geometry import scene_geometry
from kvis.plots.marks import HeightField
from kvis.ui.views.renderer import Renderer
from kvis.ui.views.scene import SceneView
from tests.benchmarks.feel import real_window
from tests.benchmarks.report import milliseconds, print_table, print_targets, timed

SIZE, SIDE, FRAMES, TARGET = (800, 600), 128, 21, 3


def changing_scenes(snapshot):
    """The window's own decision surface, on the finer grid, sinking a little each time."""
    first, model = snapshot.pictures["surface"], snapshot.fitted.model
    extent = first.height_field.field.extent
    verdicts = snapshot.context.verdicts(extent, SIDE)
    field, heights = regions.tinted(model, extent, *verdicts), regions.signed_leads(1, *verdicts)
    return [
        replace(
            first,
            height_field=HeightField(field, heights * share),
            points=replace(first.points, places=first.points.places * (1, 1, share)),
        )
        for share in np.linspace(1, 0.7, FRAMES)
    ]


def with_kvis(app, renderer):
    view = SceneView(app, next(plot for plot in PLOTS if plot.name == "surface"), renderer)

    def redraw(picture):
        view.take(picture)
        view.redraw()
        view.repaint()

    return view, redraw


def with_vispy(scenes):
    """In the same box, about as large on the screen. Staging for it is not timed."""
    geometry = {picture: scene_geometry(picture, LIGHT) for picture in scenes}
    first = geometry[scenes[0]]
    canvas = scene.SceneCanvas(size=SIZE, bgcolor="white", app="pyside6")
    view, nodes = canvas.central_widget.add_view(), first.surface.places
    view.camera = scene.TurntableCamera(
        elevation=28, azimuth=-22, fov=15, scale_factor=2.1, center=(0, 0, 0)
    )
    surface = scene.SurfacePlot(nodes[0, :, 0], nodes[:, 0, 1], nodes[..., 2].T, parent=view.scene)
    markers = scene.Markers(pos=first.points.places, parent=view.scene)
    scene.Plane(*2 * first.half[:2], color=(0.5, 0.5, 0.5, 0.3), parent=view.scene)
    drawn = []
    canvas.events.draw.connect(drawn.append, position="last")
    of_classes = np.array([rgb(LIGHT.colour(label)) for label in (0, 1)])

    def redraw(picture):
        mesh, points = geometry[picture].surface, geometry[picture].points
        surface.set_data(z=mesh.places[..., 2].T, colors=mesh.colours.transpose(1, 0, 2))
        markers.set_data(points.places, face_color=of_classes[points.labels], size=7)
        drawn.clear()
        canvas.update()
        while not drawn:
            QApplication.processEvents()
        canvas.set_current()
        gloo.finish()

    return canvas.native, redraw


def measure(widget, redraw, scenes):
    widget.resize(*SIZE)
    widget.show()
    while not widget.windowHandle().isExposed():
        QApplication.processEvents()
    QApplication.processEvents()
    seconds = median(timed(redraw, picture)[0] for picture in scenes)
    widget.close()
    return seconds


def run():
    with real_window() as user:
        scenes, renderer = changing_scenes(user.app.snapshot), Renderer()
        ours = measure(*with_kvis(user.app, renderer), scenes)
        renderer.close()
        theirs = measure(*with_vispy(scenes), scenes)
    row = milliseconds(theirs), milliseconds(ours), f"{theirs / ours:.1f}"
    print_table(["vispy's SurfacePlot", "kvis", "Times faster"], [row])
    print(
        f"\nMedians of {FRAMES} frames. kvis also draws a floor, contours, axes and their labels."
    )
    return print_targets({f"{TARGET} times vispy": theirs / ours >= TARGET})
