"""The window's exact lift, as an array."""

import warnings
from typing import Any

import numpy as np

from kvis.api.machine import KernelMachine
from kvis.api.saved import SavedModel
from kvis.core.arrays import Array
from kvis.core.errors import KvisError
from kvis.models.contracts import Classifier
from kvis.plots.projection import LANDMARKS, Projection


def lift(model: KernelMachine | SavedModel, X: Any) -> Array:
    """X in the feature space of a fitted SVM estimator or a loaded project, shape (n, 3).

    Let v₁ and v₂ be the directions at right angles to w in which the training points vary most,
    and u = ⟨w, φ(x)⟩/‖w‖. The columns are:

    - for two classes: v₁, v₂ and f(x)/‖w‖, the signed distance to the learned plane;
    - for one class: v₁, v₂ and u, all from the origin, which the plane lies b/‖w‖ above;
    - for a regression: u, v₁ and the prediction, which lies on the plane f = ‖w‖u − b.

    If the kernel has no feature space, or w = 0, it warns and column 2 is f(x).
    """
    if not isinstance(model, KernelMachine | SavedModel):
        raise TypeError(
            "lift needs a KernelSVC, a KernelSVR, a KernelOneClassSVM or a loaded project, not "
            f"{type(model).__name__}."
        )
    if isinstance(model, SavedModel) and not model._experiment.data.has_coordinates:
        raise KvisError(f"lift needs a model of points, not of {model._experiment.kind}.")
    points = model._rows(X) if isinstance(model, SavedModel) else model._checked(X)
    own = model._fitted.model
    classes = own.labels.tolist() if isinstance(own, Classifier) else []
    if len(classes) > 2:
        raise KvisError(f"lift needs a model of two classes, not {len(classes)}.")
    if isinstance(model, SavedModel):
        data, space = model._experiment.data, model._fitted.space(*classes)
        landmarks = data.X[data.sample(LANDMARKS, ~model._experiment.held_out)]
    else:
        space, landmarks, points = model._in_space(points, *classes)
    if not space.norm:
        cause = "w = 0, so there is no plane" if space.definite else "No feature space exists"
        clipped = "" if space.definite else ", and negative eigenvalues are clipped"
        warnings.warn(f"{cause}: column 2 is f(x){clipped}.", stacklevel=2)
    projection = Projection.of(space, landmarks)
    if own.task != "regress":  # turning would mix v₁ with v₂, which a regression leaves out
        projection = projection.aligned(landmarks, landmarks[:, :2])
    places = projection(points)
    if own.task == "classify" or not space.norm:
        return places
    expansion = own.expansion()
    level = expansion.bias / space.norm if expansion else 0.0
    if own.task == "novelty":
        return places + projection.to_origin(level)
    return np.column_stack([places[:, 2] + level, places[:, 0], places[:, 2] * space.norm])
