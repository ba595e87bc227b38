"""The accuracy and cost of random feature maps by their size, beside the exact Gaussian kernel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from time import thread_time

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.errors import KvisError
from kvis.core.settings import Number, setting, setting_like
from kvis.core.steps import Steps, within
from kvis.features import MAPS, FeatureMap
from kvis.kernels import Gaussian
from kvis.models.contracts import Model, Problem
from kvis.models.features.model import FeaturesModel, FeaturesSettings
from kvis.models.fitted import Fitted
from kvis.models.settings import ModelSettings
from kvis.models.svm.settings import SvmSettings
from kvis.studies.base import Finding, Split, Study, StudyInput, counted, solving
from kvis.studies.tuning import Tuning

MEASURES = "kernel error", "accuracy", "seconds", "bytes"
PROBES = 200  # the number of test points on whose pairs the kernel error is measured
_TWO_POINTS = Problem(np.eye(2), np.arange(2), np.arange(2), ("A", "B"))


@dataclass(frozen=True)
class Approximation(Study):
    """`measured` has the shape (MAPS, `features`, MEASURES), and `exact` holds the SVM's MEASURES.

    Nyström's entries stay NaN where there would be more features than training points.
    """

    name = "approximation"
    title = "Approximating the kernel"

    most_features: int = setting(
        2048,
        Number(4, 8192, slider=(64, 8192), log=True, whole=True),
        "Most features",
        "The number of features doubles from 2 up to this.",
    )
    sample: int = setting_like(Tuning, "sample", 2000)

    @property
    def _features(self) -> Array:
        return 2 ** np.arange(1, self.most_features.bit_length())

    def split(self, study_input: StudyInput) -> tuple[Array, Array]:
        """The rows to train on and to test on: the held-out ones, or else every fourth."""
        training = study_input.sample(~study_input.held_out, self.sample)
        if study_input.held_out.any():
            return training, study_input.sample(study_input.held_out, self.sample)
        return np.delete(training, np.s_[::4]), training[::4]

    def fingerprint(self, study_input: StudyInput) -> str:
        data, model = study_input.data, _gamma_and_c(study_input.model)
        points = (array[rows] for rows in self.split(study_input) for array in (data.X, data.y))
        sizes = len(data), int(study_input.held_out.sum())
        return self._digest(*model, study_input.scale, study_input.seed, *points, *sizes)

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        (gamma, C), (training, test) = _gamma_and_c(study_input.model), self.split(study_input)
        if len(np.unique(study_input.data.y[training])) < 2 or len(test) < 2:
            raise KvisError("The comparison needs two classes to train on, and points to test on.")
        study_input.check_size(max(training, test, key=len))
        split = Split.of(study_input, training, test, SvmSettings())
        model = FeaturesSettings(gamma=gamma, C=C).resolved(split.problem)
        arrays = {
            "features": self._features,
            "measured": np.full((len(MAPS), len(self._features), len(MEASURES)), np.nan),
            "exact": np.full(len(MEASURES), np.nan),
        }
        held_out = study_input.held_out
        tested = f"{counted(test, held_out)} held-out" if held_out.any() else f"{len(test):,} other"
        note = (
            f"Gaussian kernel, γ = {model.gamma:.3g}, C = {C:.3g}; "
            f"trained on {len(training):,} points and tested on {tested} points."
        )
        yield from self._findings(study_input, arrays, note, _fill(arrays, split, model))

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        features = stored.take("features", int, None)
        require(np.array_equal(features, self._features), "features")
        shapes = {"measured": (len(MAPS), len(features)), "exact": ()}
        arrays = {
            name: stored.take(name, float, *shape, len(MEASURES), gaps=True)
            for name, shape in shapes.items()
        }
        for name, values in arrays.items():
            require(not (values < 0).any() and not (values[..., 1] > 1).any(), name)
        return {"features": features} | arrays


def _gamma_and_c(model: ModelSettings) -> tuple[float | str, float]:
    """The model's γ if its kernel is Gaussian, else "scale"; its C if that is finite, else 1."""
    values = {key: value for key, _, value in model.entries()}
    is_gaussian = isinstance(model, FeaturesSettings) or isinstance(values.get("kernel"), Gaussian)
    C = values.get("C", inf)
    return values["gamma"] if is_gaussian else "scale", C if inf > C else 1.0


def _fill(arrays: dict[str, Array], split: Split, model: FeaturesSettings) -> Steps[None]:
    kernel = Gaussian(model.gamma)
    fits: list[tuple[ModelSettings, Array]] = [(SvmSettings(kernel, model.C), arrays["exact"])]
    for place, count in enumerate(arrays["features"]):
        for name, measured in zip(MAPS, arrays["measured"], strict=True):
            if name != "nystrom" or count <= len(split.problem.y):
                fits.append((replace(model, map=name, n_components=count), measured[place]))
    for settings, _ in fits[:2]:  # warm up, so that loading compiled code is not timed
        yield from within(solving(settings.start(_TWO_POINTS, "cpu")), 0, 0)
    probes = split.scaler(split.X[:: -(-len(split.X) // PROBES)])
    for done, (settings, measures) in enumerate(fits):
        work = _measuring(settings, split, kernel, probes)
        measures[:] = yield from within(work, done / len(fits), (done + 1) / len(fits))


def _measuring(
    settings: ModelSettings, split: Split, kernel: Gaussian, probes: Array
) -> Steps[tuple[float, ...]]:
    """The MEASURES of one model. Time is this thread's CPU time, so other work adds none."""
    work, seconds = _training_and_testing(settings, split), 0.0
    while True:
        started = thread_time()
        try:
            next(work)
        except StopIteration as stop:
            model, accuracy = stop.value
            break
        finally:
            seconds += thread_time() - started
        yield None
    error = 0.0
    if isinstance(model, FeaturesModel):
        error = yield from _kernel_error(model.map, kernel, probes)
    return error, accuracy, seconds, model.nbytes


def _training_and_testing(settings: ModelSettings, split: Split) -> Steps[tuple[Model, float]]:
    run = settings.start(split.problem, "cpu")
    yield from solving(run)
    model = run.freeze()
    return model, (yield from split.metric(Fitted(model, split.scaler)))


def _kernel_error(map: FeatureMap, kernel: Gaussian, X: Array) -> Steps[float]:
    """√mean((z(xᵢ)·z(xⱼ) − k(xᵢ, xⱼ))²) over the pairs i < j of rows of X, (n, features)."""
    features = np.empty((len(X), map.width))
    for rows in blocks(len(X), 1, cells=16):
        features[rows] = map(X[rows])
        yield None
    errors = (features @ features.T - kernel(X, X))[np.triu_indices(len(X), 1)]
    return float(np.sqrt(np.mean(errors**2)))
