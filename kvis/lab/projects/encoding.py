"""A project as JSON and named arrays. Every key is spelled out, as it is a promise to old files."""

from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.settings import Settings
from kvis.data.dataset import ARRAYS, Dataset
from kvis.lab.layout import Layout
from kvis.lab.projects.project import Project
from kvis.lab.trained import Trained

Json = dict[str, Any]


def encode(project: Project) -> tuple[Json, dict[str, Array]]:
    experiment, arrays = project.experiment, dict[str, Array]()
    manifest = {
        "data": _data(experiment.data, arrays),
        "recipe": _settings(experiment.recipe) if experiment.recipe else None,
        "touched": experiment.touched,
        "preparation": _settings(experiment.preparation),
        "model": experiment.model.name,
        "settings": _settings(experiment.model),
        "trained": _trained(experiment.trained, arrays) if experiment.trained else None,
        "layout": _layout(project.layout, arrays),
    }
    return manifest, arrays


def _settings(settings: Settings) -> Json:
    entries = settings.entries()
    return {key: value.name if isinstance(value, Settings) else value for key, _, value in entries}


def _data(data: Dataset, arrays: dict[str, Array]) -> Json:
    arrays |= {f"data/{name}": getattr(data, name) for name in ARRAYS}
    schema = data.schema
    return {
        "source": data.source.encode(errors="replace").decode(),  # a file's name need not be UTF-8
        "classes": data.classes,
        "equal_axes": data.equal_axes,
        "inputs": [{"name": column.name, "levels": column.levels} for column in schema.inputs],
        "label": schema.label,
        "fill_blanks": schema.fill_blanks,
        "merge_spellings": schema.merge_spellings,
        "named": schema.named,
        "file_columns": schema.file_columns,
        "first_index": schema.first_index,
    }


def _trained(trained: Trained, arrays: dict[str, Array]) -> Json:
    model, scaler = trained.fitted.model, trained.fitted.scaler
    arrays |= {f"model/{name}": array for name, array in model.arrays().items()}
    arrays |= {"scaler/centre": scaler.centre, "scaler/spread": scaler.spread}
    arrays["curves"] = np.array([r.numbers for r in trained.readings], dtype=float).reshape(-1, 6)
    if trained.alignment:
        arrays["lift/landmarks"], arrays["lift/places"] = trained.alignment
    return {"ending": trained.ending, "step": int(trained.step)}


def _layout(layout: Layout, arrays: dict[str, Array]) -> Json:
    viewpoint, plane = layout.viewpoint, layout.viewpoint.plane
    if plane:
        arrays |= {f"plane/{n}": getattr(plane, n) for n in ("centre", "directions", "projector")}
    return {
        "panes": layout.panes,
        "splits": layout.splits,
        "maximised": layout.maximised,
        "size": layout.size,
        "cameras": {
            view: {"azimuth": c.azimuth, "elevation": c.elevation, "zoom": c.zoom, "pan": c.pan}
            for view, c in layout.cameras.items()
        },
        "lifted": layout.lifted,
        "extent": viewpoint.extent,
        "pair": viewpoint.pair,
        "plane": plane
        and {
            "columns": plane.columns,
            "axes": plane.axes,
            "equal_axes": plane.equal_axes,
            "note": plane.note,
        },
    }
