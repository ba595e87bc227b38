"""A file never holds the user's own model. It names it, and holds one of kvis's in its place."""

from dataclasses import replace

from kvis.models import models_for
from kvis.models.settings import ModelSettings
from kvis.project.project import Project

MOST_NAMES, LONGEST_NAME = 2, 300  # the model on show, and the pinned one
PINNED = "pinned "


def without_foreign(project: Project) -> Project:
    """Its `left_out` then names what has gone from it now."""
    experiment, layout, names = project.experiment, project.layout, list[str]()
    if experiment.model.is_foreign:
        names.append(_name(experiment.model))
        kinds = models_for(experiment.data.form)
        kind = next(
            (kind for kind in kinds if kind.name == experiment.data.default_model), kinds[0]
        )
        experiment = experiment.with_model(experiment.default_model(kind))
        keys = project.experiment.model.declarations()
        panels = tuple(one for one in layout.figure.panels if one.key not in keys)
        layout = replace(layout, figure=replace(layout.figure, panels=panels))
    elif (trained := experiment.any_trained) and trained.settings and trained.settings.is_foreign:
        names.append(_name(trained.settings))  # still on show, while another waits for Train
        experiment = experiment.with_trained(None)
    if layout.pin and layout.pin.experiment.model.is_foreign:
        names.append(PINNED + _name(layout.pin.experiment.model))
        layout = replace(layout, pin=None)
    return Project(experiment, layout, tuple(name[:LONGEST_NAME] for name in names))


def _name(model: ModelSettings) -> str:
    """With the values that were set in the window, which would otherwise be lost."""
    changed = ((d, v) for key, d, v in model.entries() if v != getattr(type(model), key, v))
    values = (f"{declaration.label} = {declaration.kind.show(v)}" for declaration, v in changed)
    return ", ".join([model.title, *values])


def left_out_note(project: Project) -> str:
    """Of a project as it is in its file. Empty if it lacks nothing."""
    if not project.left_out:
        return ""
    names = " and ".join(f"the {' '.join(name.split())}" for name in project.left_out)
    said = f"A project never holds code, so this one leaves out {names}."
    if all(name.startswith(PINNED) for name in project.left_out):
        return said
    return f"{said} It has kvis’s own model in its place: {project.experiment.model.title}."
