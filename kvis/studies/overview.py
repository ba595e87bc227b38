"""A flat map of the rows or the images, by t-SNE or by PCA.

Its places belong to the contents of a row, and not to its id or its class. So the map stays as it
is while images are labelled.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from weakref import finalize
from zlib import adler32, crc32

import numpy as np

from kvis.core.arrays import Array, SavedArrays, blocks, require
from kvis.core.devices import choose_device
from kvis.core.errors import KvisError
from kvis.core.settings import Choice, Number, setting, setting_like
from kvis.core.steps import Steps, within
from kvis.data.dataset import Dataset
from kvis.data.images.imageset import ImageSet
from kvis.data.presets import SEEDS
from kvis.data.scaling import Scaler
from kvis.models.layered import Layered
from kvis.models.pretrained.model import Pretrained, PretrainedSettings, Reader
from kvis.studies.base import Finding, Study, StudyInput
from kvis.studies.parallel import Workers
from kvis.studies.tsne import tsne

METHODS = {"tsne": "t-SNE", "pca": "PCA"}
MOST_PLACED, FEWEST_PLACED = 10_000, 4
COMPONENTS = 50  # more features are first reduced to so many, as scikit-learn advises
_MOST_CELLS = 20_000_000  # of the features that those components are found on
_known_keys: dict[int, Array] = {}  # by the id of an array of images, for as long as it lives


@dataclass(frozen=True)
class _Features:
    name: str  # for a caption
    identity: str  # for a fingerprint
    of: Callable[[Array], Array]  # from rows, with the unlabelled images' counting down from −1
    at_once: int
    share: float = 0.05  # of all the work, roughly


@dataclass(frozen=True)
class Overview(Study):
    name = "overview"
    title = "Overview"
    needs_fitted = True  # but it does without

    method: str = setting(
        "tsne",
        Choice(METHODS),
        "Method",
        "t-SNE keeps each point near its neighbours, and nothing else. PCA keeps the two "
        "directions in which the points spread most.",
    )
    of: str = setting(
        "features",
        Choice({"features": "Features", "inputs": "Inputs"}),
        "Of",
        "Features are a network's last hidden layer, or a pretrained network's output. Inputs "
        "are the pixels or the columns, which are used for all other models too.",
        rare=True,
    )
    perplexity: float = setting(
        30.0,
        Number(1, 200, slider=(5, 100), log=True),
        "Perplexity",
        "About how many neighbours of each point t-SNE keeps near it.",
        rare=True,
    )
    sample: int = setting(
        2000,
        Number(FEWEST_PLACED, MOST_PLACED, whole=True),
        "At most",
        "Of more rows or images than this, a random sample is shown.",
        rare=True,
    )
    map_seed: int = setting(0, SEEDS, "Seed", "The same seed gives the same map.", rare=True)
    n_jobs: int | str = setting_like(Workers, "n_jobs", "auto")

    def chosen(self, data: Dataset) -> tuple[Array, Array]:
        """The rows to place, and a key for the contents of each. Equal rows have equal keys."""
        if not isinstance(data, ImageSet):
            rows = data.sample(self.sample)
            return rows, _keys(data.X[rows])
        rows = np.r_[np.arange(len(data)), -1 - np.arange(len(data.unsorted))]
        keys = np.r_[_kept_keys(data.X), _kept_keys(data.unsorted.pixels)]
        is_chosen = np.isin(keys, np.unique(keys)[: self.sample])
        return rows[is_chosen], keys[is_chosen]

    def fingerprint(self, study_input: StudyInput) -> str:
        keys = np.unique(self.chosen(study_input.data)[1])
        return self._digest(keys, self._features(study_input).identity)

    def uses_network(self, study_input: StudyInput) -> bool:
        """Whether it is of a pretrained network's features, which need no training."""
        return self.of == "features" and isinstance(study_input.model, PretrainedSettings)

    def run(self, study_input: StudyInput) -> Iterator[Finding]:
        data, features = study_input.data, self._features(study_input)
        rows, keys = self.chosen(data)
        keys, firsts = np.unique(keys, return_index=True)
        if len(keys) < FEWEST_PLACED or len(data.features) < 2:
            raise KvisError(
                f"An overview takes at least {FEWEST_PLACED} different {data.kind}, "
                "of two features or more."
            )
        arrays = {"keys": keys, "places": np.full((len(keys), 2), np.nan)}
        arrays["variance"] = np.full(1, np.nan)  # the share of it that PCA keeps
        perplexity = min(self.perplexity, (len(keys) - 1) / 3)
        note = features.name + f", perplexity {perplexity:.3g}" * (self.method == "tsne")
        work = self._place(features, rows[firsts], perplexity, arrays)
        return self._findings(study_input, arrays, note, work)

    def _place(
        self, features: _Features, rows: Array, perplexity: float, arrays: dict[str, Array]
    ) -> Steps[None]:
        if self.method == "pca":
            places, share = yield from _reduced(features, rows, 2, self.map_seed)
            arrays.update(places=places, variance=np.array([share]))
            return
        X, _ = yield from within(
            _reduced(features, rows, COMPONENTS, self.map_seed), 0, features.share
        )
        n_jobs = None if isinstance(self.n_jobs, str) else self.n_jobs
        steps = tsne(X, perplexity, self.map_seed, n_jobs, lambda now: arrays.update(places=now))
        arrays["places"] = yield from within(steps, features.share, 1)

    def _features(self, study_input: StudyInput) -> _Features:
        data, fitted = study_input.data, study_input.fitted if self.of == "features" else None
        model = fitted and fitted.model
        if isinstance(data, ImageSet) and self.uses_network(study_input):
            assert isinstance(study_input.model, PretrainedSettings)
            source = study_input.model.source

            def read(rows: Array) -> Array:
                if isinstance(model, Pretrained):
                    return model.read(data.images_at(rows))
                return Reader(source, choose_device("auto", worth_a_gpu=True))(data.images_at(rows))

            return _Features("the pretrained features", source, read, 8, 0.8)

        def inputs(rows: Array) -> Array:
            return data.images_at(rows).pixels if isinstance(data, ImageSet) else data.X[rows]

        if fitted and isinstance(model, Layered) and (layers := model.layers()):

            def last_layer(rows: Array) -> Array:
                X = model.read(data.images_at(rows)) if isinstance(data, ImageSet) else inputs(rows)
                return model.activations(fitted.scaler(X), len(layers) - 1).reshape(len(X), -1)

            name = "the model's last hidden layer"
            return _Features(name, study_input.fitted_text, last_layer, model.images_at_once, 0.2)
        if isinstance(data, ImageSet):
            return _Features("the pixels", "", lambda rows: inputs(rows) / np.float32(255), 256)
        # In a file's own units, the column with the largest numbers would decide all distances.
        scale = study_input.scale
        scale = "standard" if scale == "none" and not data.equal_axes else scale
        name = {"none": "the", "standard": "the standardised"}.get(scale, "the scaled") + " columns"
        return _Features(
            name, scale, lambda rows: Scaler.fit(scale, inputs(rows))(inputs(rows)), MOST_PLACED
        )

    def thaw(self, stored: SavedArrays) -> dict[str, Array]:
        keys = stored.take("keys", int, None)
        places = stored.take("places", float, len(keys), 2, gaps=True)
        variance = stored.take("variance", float, 1, gaps=True)
        is_sound = FEWEST_PLACED <= len(keys) <= MOST_PLACED and (keys[1:] > keys[:-1]).all()
        require(is_sound and not (np.abs(places) > 1e120).any(), "the overview")
        return {"keys": keys, "places": places, "variance": variance}


def _reduced(features: _Features, rows: Array, count: int, seed: int) -> Steps[tuple[Array, float]]:
    """The rows' features along `count` principal components, and the share of variance kept.

    Fewer features stay as they are. Very many would fill the memory, so the components are then
    those of the first rows, which are a random sample.
    """
    from sklearn.decomposition import PCA

    pca, parts = None, list[Array]()
    for block in blocks(len(rows), 1, features.at_once):
        X = features.of(rows[block])
        parts.append(pca.transform(X) if pca else X)
        is_full = block.stop > count and block.stop * X.shape[1] > _MOST_CELLS
        if not pca and (is_full or block.stop == len(rows)):
            X = np.vstack(parts)
            if not (np.isfinite(X).all() and np.ptp(X, axis=0).any()):
                raise KvisError(f"There is nothing to map: {features.name} tell no two apart.")
            if X.shape[1] > count or count == X.shape[1] == 2:
                pca = PCA(min(count, len(X)), random_state=seed)
                parts = [pca.fit_transform(X)]
        yield block.stop / len(rows)
    X = np.vstack(parts).astype(float)
    X = np.pad(X, ((0, 0), (0, max(0, 2 - X.shape[1]))))  # a layer may have a single neuron
    return X, float(pca.explained_variance_ratio_.sum()) if pca else 1.0


def _keys(X: Array) -> Array:
    """A hash of 52 bits for each row."""
    rows = map(np.ascontiguousarray, X)
    return np.array([crc32(row) << 20 | adler32(row) & 0xFFFFF for row in rows], dtype=np.int64)  # type: ignore[arg-type]


def _kept_keys(pixels: Array) -> Array:
    if id(pixels) not in _known_keys:
        _known_keys[id(pixels)] = _keys(pixels)
        finalize(pixels, _known_keys.pop, id(pixels), None)
    return _known_keys[id(pixels)]
