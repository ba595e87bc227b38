"""A project as JSON and named arrays. Every key is spelled out, as it is a promise to old files."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.settings import Settings
from kvis.data.dataset import Dataset
from kvis.data.gamedata import GameData
from kvis.data.images.imageset import ImageSet
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.engine.trained import Trained
from kvis.project.images import encode_images
from kvis.project.layout import Layout
from kvis.project.project import Project
from kvis.studies.base import Finding

Json = dict[str, Any]


def encode(project: Project) -> tuple[Json, dict[str, Array]]:
    experiment, layout, arrays = project.experiment, project.layout, dict[str, Array]()
    manifest = {
        "data": _data(experiment.data, arrays),
        "recipe": _settings(experiment.recipe) if experiment.recipe else None,
        "touched": experiment.touched,
        "preparation": _settings(experiment.preparation),
        "model": experiment.model.name,
        "settings": _settings(experiment.model),
        "trained": _trained(experiment.trained, arrays) if experiment.trained else None,
        "layout": _layout(layout, arrays),
        "findings": {name: _finding(found, arrays) for name, found in layout.findings.items()},
        "pin": _pin(layout.pin, experiment, arrays) if layout.pin else None,
    }
    return manifest, arrays


def _settings(settings: Settings) -> Json:
    """JSON has no infinity, so that is a word."""
    return {
        key: value.name if isinstance(value, Settings) else "inf" if value == math.inf else value
        for key, _, value in settings.entries()
    }


def _finding(finding: Finding, arrays: dict[str, Array]) -> Json:
    arrays |= {f"findings/{finding.study.name}/{n}": array for n, array in finding.arrays.items()}
    return {
        "settings": _settings(finding.study),
        "fingerprint": finding.fingerprint,
        "share": float(finding.share),
        "note": finding.note,
    }


def _pin(pin: Pin, beside: Experiment, arrays: dict[str, Array]) -> Json:
    """Its model is kept only if it has caught up with the points."""
    experiment, own = pin.experiment, dict[str, Array]()
    trained = experiment.trained if pin.suits(beside.study_input) else None
    entry = {
        "preparation": _settings(experiment.preparation),
        "model": experiment.model.name,
        "settings": _settings(experiment.model),
        "trained": trained and _trained(replace(trained, alignment=pin.memory.get("lift")), own),
    }
    arrays |= {f"pin/{name}": array for name, array in own.items()}
    return entry


def _data(data: Dataset, arrays: dict[str, Array]) -> Json:
    if isinstance(data, GameData):
        return {"game": data.game.name}
    head = {
        "source": data.source.encode(errors="replace").decode(),  # a file's name need not be UTF-8
        "classes": data.classes,
    }
    if isinstance(data, ImageSet):
        return head | {"images": encode_images(data, arrays)}
    arrays |= {f"data/{name}": getattr(data, name) for name in ("X", "y", "ids", "blanks")}
    arrays["data/lots"] = data.split_keys
    schema = data.schema
    return head | {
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
    if trained.seen is not None:
        arrays["seen"] = trained.seen
    entry: Json = {"ending": trained.ending, "step": int(trained.step)}
    if trained.settings:
        entry |= {"model": trained.settings.name, "settings": _settings(trained.settings)}
    return entry


def _layout(layout: Layout, arrays: dict[str, Array]) -> Json:
    viewpoint, plane = layout.viewpoint, layout.viewpoint.plane
    if plane:
        arrays |= {f"plane/{n}": getattr(plane, n) for n in ("centre", "directions", "projector")}
    return {
        "panes": layout.panes,
        "splits": layout.splits,
        "maximised": layout.maximised,
        "closed": layout.closed,
        "size": layout.size,
        "cameras": {
            view: {"azimuth": c.azimuth, "elevation": c.elevation, "zoom": c.zoom, "pan": c.pan}
            for view, c in layout.cameras.items()
        },
        "lifted": layout.lifted,
        "extent": viewpoint.extent,
        "pair": viewpoint.pair,
        "probe": viewpoint.probe,
        "bumps": viewpoint.bumps,
        "order": viewpoint.order,
        "maps": viewpoint.maps,
        "chosen": viewpoint.chosen,
        "image": viewpoint.image,
        "layer": viewpoint.layer,
        "opened": viewpoint.opened,
        "stage": viewpoint.stage,
        "sorting": viewpoint.sorting,
        "cell": viewpoint.cell,
        "colouring": viewpoint.colouring,
        "scores": viewpoint.scores,
        "plane": plane
        and {
            "columns": plane.columns,
            "axes": plane.axes,
            "equal_axes": plane.equal_axes,
            "note": plane.note,
        },
    }
