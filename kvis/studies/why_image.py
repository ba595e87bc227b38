"""What the model on screen makes of one image: its scores, what mattered, and similar images."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from weakref import WeakKeyDictionary

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, setting
from kvis.core.steps import Steps, relayed
from kvis.data.images.batch import ImageBatch
from kvis.data.images.full_size import full_size
from kvis.data.images.imageset import ImageSet
from kvis.data.images.originals import opened
from kvis.models.contracts import Classifier, Model
from kvis.models.feature_cache import FeatureCache, digest
from kvis.models.fitted import Fitted
from kvis.models.layered import Layered
from kvis.studies.base import Finding, Study, StudyInput, counted
from kvis.studies.occlusion import Occlusion, usual_colour

NEAREST = 12
MOST_SEARCHED = 60_000  # training images
_PARTS = {"large": 3, "medium": 5, "small": 8}  # of the image's shorter side
_BY_CLASS = "leads", "chances"
_AT_ONCE = 32  # images
_FEATURE_BYTES = 128 << 20
_features: WeakKeyDictionary[Model, FeatureCache] = WeakKeyDictionary()  # of the last model


@dataclass(frozen=True)
class WhyImage(Study):
    """Its finding has a row for each of the model's `labels` in `leads`, `chances` and `falls`.

    A detector has two rows, for usual and odd. All is at the model's own threshold. Without a
    model there is only the `photo`.
    """

    name = "why-image"
    title = "Why this image"
    needs_fitted = True

    patch: str = setting(
        "medium",
        Choice({"large": "Large", "medium": "Medium", "small": "Small"}),
        "Patch",
        "The square that covers one part after another: a third, a fifth or an eighth of the "
        "image's side. A small one gives a finer map, and takes longer.",
    )

    def fingerprint(self, study_input: StudyInput) -> str:
        if not (chosen := study_input.image):
            return ""
        pixels, training = chosen.batch.pixels, study_input.data.ids[~study_input.held_out]
        content = digest(chosen.batch.originals[0] + pixels.tobytes() + training.tobytes())
        return self._digest(study_input.fitted_text, content.hex(), repr(chosen.key))

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        data, fitted, chosen = study_input.data, study_input.fitted, study_input.image
        if not (chosen and isinstance(data, ImageSet)):
            raise KvisError("There is no image to explain.")
        arrays: dict[str, Array] = {"photo": np.empty(0, np.uint8)}

        def reading() -> Steps[None]:
            steps = full_size(chosen.batch.originals[0], data.levels)
            arrays["photo"] = np.frombuffer((yield from relayed(steps, lambda _: None)), np.uint8)

        if not fitted:
            yield from self._findings(study_input, arrays, "", reading())
            return
        training, model = ~study_input.held_out, fitted.model
        colour, parts = usual_colour(data, training), _PARTS[self.patch]
        occlusion = Occlusion.of(chosen.batch.original(0), data.framing, colour, parts)
        arrays |= _verdict(fitted, chosen.batch) | {
            "nearest": data.ids[:0],
            "distances": np.empty(0),
        }
        arrays["falls"] = np.full((len(arrays["labels"]), *occlusion.shape), np.nan)
        others = training & (data.ids != chosen.key)
        rows, trouble = data.sample(MOST_SEARCHED, others), []

        def covering() -> Steps[None]:
            def score(batch: ImageBatch) -> Array:
                return _leads(model, fitted.scores(model.read_unsaved(batch)))

            at_once = min(_AT_ONCE, model.images_at_once)
            try:
                yield from occlusion.fill(arrays["falls"], score, at_once)
            except KvisError as error:  # a project's pretrained network may be out of reach
                trouble.append(f"no map: {error}")

        def work() -> Steps[None]:
            yield from reading()
            yield from _side_by_side(covering(), _search(fitted, chosen.batch, data, rows, arrays))

        space = "in the feature space" if _has_features(fitted) else "by their pixels"
        note = f"nearest of {counted(rows, others)} {study_input.training_word} images, {space}"
        for finding in self._findings(study_input, arrays, note, work()):
            yield replace(finding, note=" · ".join((*trouble, note)))

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        found = {"photo": stored.take("photo", np.uint8, None)}
        if len(found["photo"]):
            opened(found["photo"].tobytes())
        if not stored.has("labels"):
            return found
        labels, nearest = stored.take("labels", int, None), stored.take("nearest", int, None)
        found |= {"labels": labels, "nearest": nearest, "winner": stored.take("winner", int, 1)}
        found |= {name: stored.take(name, float, len(labels), gaps=True) for name in _BY_CLASS}
        found["falls"] = stored.take("falls", float, len(labels), None, None, gaps=True)
        found["distances"] = stored.take("distances", float, len(nearest))
        require(len(labels) >= 2 and labels[0] >= 0 and (np.diff(labels) > 0).all(), "labels")
        require(found["winner"][0] in labels and np.isfinite(found["leads"]).all(), "the scores")
        require(len(nearest) <= NEAREST and 0 < found["falls"][0].size <= 4096, "the map")
        return found


def _leads(model: Model, scores: Array) -> Array:
    return model.leads(scores) if isinstance(model, Classifier) else np.vstack([scores, -scores])


def _verdict(fitted: Fitted, image: ImageBatch) -> dict[str, Array]:
    model = fitted.model
    scores = fitted.scores(model.read(image))
    leads = _leads(model, scores)[:, 0]
    labels, winner, chances = np.arange(2), np.array([int(leads[0] < 0)]), None
    if isinstance(model, Classifier):
        labels, winner, chances = model.labels, model.predict(scores), model.probabilities(scores)
    chances = np.full(len(labels), np.nan) if chances is None else chances[:, 0].astype(float)
    return {"labels": labels, "winner": winner, "leads": leads, "chances": chances}


def _has_features(fitted: Fitted) -> bool:
    """A user's module may be one dense layer on the pixels."""
    return bool(fitted.model.layers()) if isinstance(fitted.model, Layered) else fitted.has_space


def _search(
    fitted: Fitted, image: ImageBatch, data: ImageSet, rows: Array, arrays: dict[str, Array]
) -> Steps[None]:
    """Keeps the ids and the distances of the nearest images so far in `arrays`."""
    measure, ids, found = _distances_from(fitted, image), data.ids[:0], np.empty((2, 0))
    for some in blocks(len(rows), 1, _AT_ONCE):
        ids = np.r_[ids, data.ids[rows[some]]]
        found = np.hstack([found, measure(data.batch(rows[some]))])
        best = np.lexsort(found[::-1])[:NEAREST]
        ids, found = ids[best], found[:, best]
        arrays["nearest"], arrays["distances"] = ids, found[0]
        yield some.stop / len(rows)


def _distances_from(fitted: Fitted, image: ImageBatch) -> Callable[[ImageBatch], Array]:
    """Gives (2, images): ‖φ(a) − φ(b)‖, and the distance of the model's inputs to break ties.

    A narrow Gaussian kernel has many: it puts nearly all images √2 apart.
    """
    model, space = fitted.model, None
    read: Callable[[ImageBatch], Array] = model.read
    if isinstance(model, Layered) and model.layers():
        read = partial(_last_layer, fitted, model)
    elif _has_features(fitted):
        space = fitted.space(*(model.labels[:2] if isinstance(model, Classifier) else ()))
    own = read(image)

    def measure(batch: ImageBatch) -> Array:
        X = read(batch)
        apart = np.linalg.norm(X.astype(float) - own, axis=1)
        if space is None:
            return np.tile(apart / (255 if X.dtype == np.uint8 else 1), (2, 1))
        both = np.vstack([own, X])
        inner = space.inner(both, both)
        squares = inner[0, 0] + np.diag(inner)[1:] - 2 * inner[0, 1:]
        return np.vstack([np.sqrt(squares.clip(min=0)), apart])

    return measure


def _last_layer(fitted: Fitted, model: Layered, batch: ImageBatch) -> Array:
    """Kept, as the next image that the user selects is compared with the same ones."""
    if (cache := _features.get(model)) is None:
        _features.clear()
        cache = _features[model] = FeatureCache(_FEATURE_BYTES)

    def anew(rows: list[int]) -> Array:
        X = fitted.scaler(model.read(batch.take(np.array(rows))))
        return model.activations(X, len(model.layers()) - 1).reshape(len(X), -1)

    return cache.rows([digest(pixels.tobytes()) for pixels in batch.pixels], anew)


def _side_by_side(*works: Steps[None]) -> Steps[None]:
    """Each gets the same time, so a quick one never waits for a slow one."""
    spent, shares = dict.fromkeys(works, 0.0), dict.fromkeys(works, 0.0)
    while spent:
        work, started = min(spent, key=spent.__getitem__), perf_counter()
        try:
            shares[work] = next(work) or 0
            spent[work] += perf_counter() - started
        except StopIteration:
            shares[work] = 1
            del spent[work]
        yield min(shares.values())
