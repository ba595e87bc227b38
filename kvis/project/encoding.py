"""A project as JSON and named arrays. Saved files rely on every key here, so none may change."""

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from kvis.core.arrays import Array
from kvis.core.settings import Settings
from kvis.engine.experiment import Experiment
from kvis.engine.pin import Pin
from kvis.engine.trained import Trained
from kvis.project.figure import FigureEdits
from kvis.project.layout import Layout
from kvis.project.left_out import without_foreign
from kvis.project.project import Project
from kvis.project.trials import encode_trials
from kvis.studies.base import Finding
from kvis.studies.compare import Compare

Json = dict[str, Any]
_VIEWPOINT_KEYS = (
    *("extent", "pair", "probe", "bumps", "order", "maps", "chosen"),
    *("image", "layer", "opened", "stage", "sorting", "cell", "colouring", "scores"),
    "columns_3d",
    "uncertainty",
    "random_width",
    "feature_count",
    "own_kernel",
    "column",
    "explained",
    "row",
)


def encode(project: Project) -> tuple[Json, dict[str, Array]]:
    project = without_foreign(project)
    experiment, layout = project.experiment, project.layout
    data, arrays = experiment.data.saved()
    manifest = {
        "data": data,
        "recipe": _settings(experiment.recipe) if experiment.recipe else None,
        "touched": experiment.touched,
        **_choices(experiment),
        "trained": _trained(experiment.trained, arrays) if experiment.trained else None,
        "layout": _layout(layout, arrays),
        "findings": {
            name: _finding(found, experiment.data.task, arrays)
            for name, found in layout.findings.items()
        },
        "pin": _pin(layout.pin, experiment, arrays) if layout.pin else None,
    }
    if experiment.kept_labels:
        manifest["kept_labels"] = experiment.kept_labels
    if project.left_out:
        manifest["left_out"] = project.left_out
    if layout.figure != FigureEdits():
        manifest["figure"] = asdict(layout.figure)
    # Under a key of its own, as a reader that knows no such model must not apply it to the data.
    if (trained := experiment.other_size) and trained.framing:
        manifest["other_size"] = _trained(trained, arrays) | {"framing": asdict(trained.framing)}
    return manifest, arrays


def _choices(experiment: Experiment) -> Json:
    moved = {"threshold": experiment.threshold} if experiment.threshold else {}
    return {"preparation": _settings(experiment.preparation), **_model(experiment.model), **moved}


def _model(model: Settings) -> Json:
    return {"model": model.name, "settings": _settings(model)}


def _settings(settings: Settings) -> Json:
    """JSON has no infinity, so it is written as the string "inf"."""
    return {
        key: value.name if isinstance(value, Settings) else "inf" if value == math.inf else value
        for key, _, value in settings.entries()
    }


def _finding(finding: Finding, task: str, arrays: dict[str, Array]) -> Json:
    arrays |= {f"findings/{finding.study.name}/{n}": array for n, array in finding.arrays.items()}
    study = finding.study
    return {
        **(encode_trials(study, task, _model, arrays) if isinstance(study, Compare) else {}),
        "settings": {k: v for k, v in _settings(finding.study).items() if k != "n_jobs"},
        "fingerprint": finding.fingerprint,
        "share": float(finding.share),
        "note": finding.note,
    }


def _pin(pin: Pin, beside: Experiment, arrays: dict[str, Array]) -> Json:
    """The pinned model's weights are saved only if it was trained on the current points."""
    experiment, own = pin.experiment, dict[str, Array]()
    trained = experiment.trained if pin.suits(beside.study_input) else None
    entry = trained and _trained(replace(trained, alignment=pin.memory.get("lift")), own)
    arrays |= {f"pin/{name}": array for name, array in own.items()}
    return _choices(experiment) | {"trained": entry}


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
    return entry | _model(trained.settings) if trained.settings else entry


def _layout(layout: Layout, arrays: dict[str, Array]) -> Json:
    viewpoint, plane = layout.viewpoint, layout.viewpoint.plane
    if viewpoint.sketch:
        arrays |= viewpoint.sketch.saved("sketch/")
    if plane:
        arrays |= {f"plane/{n}": getattr(plane, n) for n in ("centre", "directions", "projector")}
        arrays |= {"plane/binary": plane.categories.binary} if plane.categories else {}
    return {
        "panes": layout.panes,
        "splits": layout.splits,
        "maximised": layout.maximised,
        "closed": layout.closed,
        "size": layout.size,
        "cameras": {view: asdict(camera) for view, camera in layout.cameras.items()},
        "rows": asdict(layout.rows),
        "lifted": layout.lifted,
        "net": "net" not in viewpoint.hidden,  # the only mark that is hidden unless asked for
        "hidden": [kind for kind in viewpoint.hidden if kind != "net"],
        **{key: getattr(viewpoint, key) for key in _VIEWPOINT_KEYS},
        "plane": plane
        and {k: getattr(plane, k) for k in ("columns", "axes", "equal_axes", "note", "row")},
    }
