"""A trained network as an ONNX file, which takes the data in its own units."""

import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from kvis.core.arrays import Array
from kvis.core.errors import KvisError, remedy
from kvis.core.files import save
from kvis.core.steps import Steps
from kvis.data.scaling import Scaler
from kvis.engine.experiment import Experiment
from kvis.export.files import trained_of
from kvis.models.contracts import Classifier
from kvis.models.convnets.model import ConvnetModel
from kvis.models.dqn.policy import Policy
from kvis.models.nets.model import Mlp
from kvis.models.svm.settings import spread_of
from kvis.plots.games import usual_frames

_CHECKED_ROWS = 32
_TOLERANCE = 1e-3  # of the largest logit, or of the values' deviation


def save_onnx(experiment: Experiment, path: Path) -> Steps[str]:
    """The file is written only if onnxruntime gives the model's outputs on a sample of the data."""
    yield None
    fitted, data = trained_of(experiment).fitted, experiment.data
    model = fitted.model
    if experiment.model.is_foreign:
        raise KvisError("kvis exports only its own networks. Yours has its library's exporters.")
    if not isinstance(model, Mlp | ConvnetModel):
        raise KvisError("An ONNX file holds only a network. Choose the model mlp, cnn or fried.")
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        how = remedy("onnx", "onnx onnxruntime")
        raise KvisError(f"ONNX export needs two more packages: {how}.")
    from kvis.export.onnx_graph import network_bytes

    X = data.X[data.sample(_CHECKED_ROWS)]
    units = "pixels from 0 to 255" if model.image else "rows in the data's own units"
    if isinstance(model, Policy):
        X, units = usual_frames(model.game).reshape(-1, len(data.features)), "frames of 0 and 1"
    kind = np.float32 if _survives_single_precision(X, fitted.scaler) else np.float64
    shape = model.image or X.shape[1:]
    names = {}
    if isinstance(model, Classifier):
        names["classes"] = [data.classes[label] for label in model.labels]
    if not model.image:
        names["features"] = list(data.features)
    content = network_bytes(model, fitted.scaler, shape, kind, names, fitted.threshold)
    yield None
    expected = fitted.scores(X).T
    difference = np.abs(_outputs(content, X.astype(kind).reshape(-1, *shape)) - expected)
    size = np.abs(expected).max(initial=1) if model.task == "classify" else spread_of(data.targets)
    if not (difference <= _TOLERANCE * size).all():
        raise KvisError(
            "In ONNX's single precision this network gives other answers, so nothing was saved. "
            "Scale the data, and train again."
        )
    sizes = ", ".join(map(str, shape))
    note = f"It takes {units}, as {np.dtype(kind)} of shape (n, {sizes})."
    if fitted.threshold:
        note += " The threshold is moved: take the class from the output decision, not from logits."
    return (yield from save(path, content, note))


def _survives_single_precision(X: Array, scaler: Scaler) -> bool:
    """Whether float32 resolves the features. It cannot for large, close values like timestamps."""
    step = np.abs(X).max(axis=0, initial=0).astype(float) * np.finfo(np.float32).eps
    return bool((step < 1e-5 * scaler.spread).all() and (scaler.spread < 1e30).all())


def _outputs(content: bytes, X: Array) -> Array:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime reports each use to Microsoft
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for builds that do not read the variable
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    return session.run(None, {"input": X})[0]
