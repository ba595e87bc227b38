"""The 3D pictures of images: their feature space, and the decision surface."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kvis.core.arrays import Array, blocks, grid_points
from kvis.core.palette import NO_CLASS
from kvis.data.images.batch import ImageBatch
from kvis.models.contracts import Classifier, FeatureSpace
from kvis.models.layered import Layered
from kvis.plots import regions
from kvis.plots.camera import padded_bounds
from kvis.plots.context import PlotContext
from kvis.plots.extent import Extent
from kvis.plots.images.gallery import as_photos, images_of
from kvis.plots.legend import HELD_OUT, SUPPORT, UNLABELLED, WRONG, class_entries
from kvis.plots.marks import SKETCH, HeightField, Line, Points, Scene
from kvis.plots.projection import LANDMARKS, Projection
from kvis.plots.surface import boundary_at, shadow_of
from kvis.plots.text import UNTRAINED, caption, shortened
from kvis.plots.viewpoint import PIXELS

MOST_SHOWN, MOST_THUMBNAILS = 400, 200
_MOST_NUMBERS = 20_000_000  # of a layer's activations at a time
_SIDE, _DRAFT_SIDE = 41, 15


@dataclass(frozen=True, eq=False)
class _InnerProducts:
    """Inner products ⟨φ(image), φ(landmark)⟩ at one layer. The landmarks are the first images."""

    inner: Array  # (images, landmarks)
    against: Callable[[ImageBatch], Array]  # the same, for further images


@dataclass(frozen=True, eq=False, kw_only=True)
class ImageLift(Scene):
    layers: dict[int | None, str]  # the titles of those that it can show; None is the feature space
    layer: int | None


def _layers(context: PlotContext) -> dict[int | None, str]:
    layers: dict[int | None, str] = {PIXELS: "Pixels"}
    if context.fitted:
        model = context.fitted.model
        inner, has_space = (
            model.layers() if isinstance(model, Layered) else (),
            context.fitted.has_space,
        )
        inner = inner[:-1] if has_space else inner
        layers |= {number: f"{number + 1}. {layer.title}" for number, layer in enumerate(inner)}
        layers |= {None: "Feature space φ"} if has_space else {}
    return layers


def draw_image_lift(context: PlotContext) -> Scene:
    """Images in the feature space, or at any layer on the way there."""
    data, layers, viewpoint = images_of(context), _layers(context), context.viewpoint
    layer = viewpoint.layer if viewpoint.layer in layers else [*layers][-1]
    total = len(data) + len(data.unsorted)
    if not total:
        return empty_scene(context.hint)
    labels = context.fitted.classifier.labels.tolist() if context.fitted else []
    divides = layer is None and (viewpoint.pair is not None or len(labels) == 2)
    pair = context.pair if divides and np.isin(data.y, context.pair).any() else ()
    inside = np.isin(data.y, pair) if pair else np.ones(len(data), dtype=bool)
    count = min(len(data.unsorted), max(MOST_SHOWN // 2, MOST_SHOWN - len(data)))
    loose = -1 - np.arange(count) * len(data.unsorted) // max(1, count)  # the unlabelled images
    own = np.r_[data.sample((MOST_SHOWN - count) * (3 if pair else 4) // 4, inside), loose]
    own = own[np.argsort(_at(data.ids, own, own) * 2**0.5 % 1)]  # as `shuffled`
    rows = np.r_[own, data.sample(MOST_SHOWN - len(own), ~inside)]
    which = layer, rows.tobytes(), data.unsorted
    seen = context.prediction_cache.kept(
        ("seen", *which), lambda: inner_products(context, rows, len(own), layer)
    )

    # The chosen image and the sketch come last, and are on top.
    ids, inner, photos = _at(data.ids, rows, rows), seen.inner, data.images_at(rows).pixels
    scores = _scores(context, rows) if context.fitted else np.zeros((1, len(rows)))
    chosen = SKETCH if viewpoint.image is None else viewpoint.image
    extra = np.setdiff1d(data.rows_of(np.array(chosen)), rows)
    extras = [(data.batch(extra), data.ids[extra])] if len(extra) else []
    rows = np.r_[rows, extra] if extras else rows
    extras += [(viewpoint.sketch, np.array([SKETCH]))] if viewpoint.sketch else []
    for batch, key in extras:
        ids, photos = np.r_[ids, key], np.vstack([photos, batch.pixels])
        inner = np.vstack([inner, seen.against(batch)])
        more = context.scores_for(batch) if context.fitted else np.zeros((1, 1))
        scores = np.hstack([scores, more])

    if pair and context.fitted:
        f = context.fitted.classifier.between(scores, *pair)
        places, projection = projected(context, inner, ids, context.fitted.space(*pair), f)
    else:
        places, projection = projected(context, inner, ids, None, np.zeros(len(ids)))
    space = projection.space
    y = np.r_[_at(data.y, rows, NO_CLASS), [0] * (len(ids) - len(rows))].astype(int)
    predicted = context.fitted.predictions(scores) if context.fitted else y
    y[len(rows) :] = predicted[len(rows) :]
    faint = ~np.isin(y, pair) & (ids >= 0) if pair else np.zeros(len(ids), dtype=bool)
    level = context.threshold / (space.norm or 1) if pair else 0.0  # of the plane
    wrong = ~faint & ((places[:, 2] > level) != (y == pair[1])) if pair else predicted != y
    held_out = np.r_[_at(context.held_out, rows, False), [True] * (len(ids) - len(rows))].astype(
        bool
    )
    lit = tuple(key for key in (viewpoint.image, SKETCH) if key is not None and key in ids)
    pictured = (np.arange(len(ids)) < min(len(own), MOST_THUMBNAILS)) | np.isin(ids, lit)
    support = np.isin(ids, space.support_keys)
    points = Points(places, y, ids, held_out, support, wrong & (ids >= 0), faint, lit=lit)

    has_margins = bool(pair and space.norm and context.fitted and context.fitted.model.has_margins)
    margins = (-1 / space.norm, 1 / space.norm) if has_margins else ()
    names = [shortened(data.classes[label], 16) for label in reversed(pair)]
    return ImageLift(
        layers=layers,
        layer=layer,
        caption=caption(
            context.threshold_note,
            " against ".join(names) + ", exact plane" if pair else _title(context, layer),
            "the model has no feature space" if context.fitted and None not in layers else "",
            f"{projection.share:.0%} of variance",
            f"{len(rows):,} of {total:,} images" if len(rows) < total else "",
            "" if context.fitted or viewpoint.layer == PIXELS else context.hint or UNTRAINED,
        ),
        legend=(
            *class_entries(context, pair) * bool(len(data)),
            *[UNLABELLED] * bool(count),
            *[HELD_OUT] * bool(context.held_out.any()),
            *[SUPPORT] * bool(len(space.support_keys)),
            *[WRONG] * bool(context.fitted),
        ),
        bounds=padded_bounds(places, (*margins, level) if pair else ()),
        axes=("u₁", "u₂", "u₃" if not pair else "f(x)/‖w‖" if space.norm else "f(x)"),
        equal_axes=True,
        points=replace(points, pictured=pictured, photos=as_photos(photos, data.shape)),
        has_plane=bool(pair),
        offset=level,
        margins=tuple(margin - level for margin in margins),
    )


def _at(values: Array, rows: Array, otherwise: Array | int) -> Array:
    """The values of these rows. Unlabelled images, whose rows count down from −1, have none."""
    found = np.broadcast_to(otherwise, rows.shape).astype(values.dtype)
    found[rows >= 0] = values[rows[rows >= 0]]
    return found


def _scores(context: PlotContext, rows: Array) -> Array:
    """Of labelled and unlabelled images."""
    assert context.fitted
    data, loose, at_once = images_of(context), rows[rows < 0], context.fitted.model.images_at_once
    if not len(loose):
        return context.scores_of(rows)

    def of_loose() -> Array:
        batches = (data.images_at(loose[block]) for block in blocks(len(loose), 1, at_once))
        return np.hstack([context.scores_for(batch) for batch in batches])

    guessed = context.prediction_cache.kept((data.unsorted, loose.tobytes()), of_loose)
    scores = np.empty((len(guessed), len(rows)))
    scores[:, rows < 0] = guessed
    if (rows >= 0).any():
        scores[:, rows >= 0] = context.scores_of(rows[rows >= 0])
    return scores


def shuffled(rows: Array, ids: Array) -> Array:
    """In an order that their ids fix. Only the first become landmarks, or get thumbnails."""
    return rows[np.argsort(ids[rows] * 2**0.5 % 1)]


def empty_scene(hint: str) -> Scene:
    none = np.zeros(0, dtype=bool)
    points = Points(np.zeros((0, 3)), np.zeros(0, int), np.zeros(0, int), none, none, none, none)
    bounds = np.array([(-1.0, 1.0)] * 3)
    return Scene(hint=hint, bounds=bounds, axes=("", "", ""), equal_axes=True, points=points)


def _title(context: PlotContext, layer: int | None) -> str:
    if layer is None or layer == PIXELS:
        return f"principal components{' of the pixels' if layer else ''}, no plane"
    assert context.fitted
    assert isinstance(context.fitted.model, Layered)
    return f"principal components after {context.fitted.model.layers()[layer].title}"


def inner_products(
    context: PlotContext, rows: Array, candidates: int, layer: int | None
) -> _InnerProducts:
    data, fitted = images_of(context), context.fitted
    model, size = fitted and fitted.model, data.X.shape[1]
    if isinstance(model, Layered) and layer != PIXELS:
        size = int(np.prod(model.layers()[-1 if layer is None else layer].shape))

    def rows_for(batch: ImageBatch) -> Array:
        if layer == PIXELS or not fitted:
            return batch.pixels / np.float32(255)
        X = fitted.model.read(batch)
        if isinstance(model, Layered):
            number = len(model.layers()) - 1 if layer is None else layer
            return model.activations(fitted.scaler(X), number).reshape(len(X), -1)
        return X

    most = max(4, _MOST_NUMBERS // size)
    landmarks = rows_for(data.images_at(rows[: min(candidates, LANDMARKS, most)]))
    explicit = layer == PIXELS or isinstance(model, Layered)
    space = None if explicit or not fitted else fitted.space(*context.pair)
    centre = landmarks.mean(axis=0) if explicit else 0  # or single precision would lose the spread

    def against(batch: ImageBatch) -> Array:
        X = rows_for(batch)
        inner = space.inner(X, landmarks) if space else (X - centre) @ (landmarks - centre).T
        return inner.astype(float)

    batches = blocks(len(rows), 1, min(Classifier.images_at_once, most))
    return _InnerProducts(np.vstack([against(data.images_at(rows[b])) for b in batches]), against)


def projected(
    context: PlotContext, inner: Array, ids: Array, real: FeatureSpace | None, f: Array
) -> tuple[Array, Projection]:
    """The places and their projection, turned so that the images lie where they last did.

    The projection takes rows of `inner` as its points. Without a `real` space it has no plane.
    """
    space = FeatureSpace(lambda a, b: inner[np.ix_(a, b)], f.__getitem__, 0.0, ids[:0])
    space = replace(real, inner=space.inner, f=space.f) if real else space
    everything, key = np.arange(len(ids)), "images with a plane" if real else "images"
    projection = Projection.of(space, everything[: inner.shape[1]], overview=not real)
    earlier_ids, earlier = context.memory.get(key, (ids[:0], None))
    _, now, before = np.intersect1d(ids, earlier_ids, return_indices=True)
    if len(now) > 2:
        projection = projection.aligned(now, earlier[before])
    places = projection(everything)
    context.memory[key] = ids, places
    return places, projection


def corner_rows(context: PlotContext) -> Array:
    """The last three images selected; in their place, the first of each class, then any."""
    data = context.data
    chosen = [row for key in context.viewpoint.chosen for row in data.rows_of(np.array(key))]
    firsts = np.unique(data.y, return_index=True)[1].tolist()
    others = [row for row in firsts if data.y[row] not in data.y[np.array(chosen, dtype=int)]]
    return np.array(list(dict.fromkeys([*chosen[-3:], *others, *range(min(3, len(data)))]))[:3])


def draw_image_surface(context: PlotContext) -> Scene:
    """The decision function over the plane through three images."""
    data, fitted = images_of(context), context.fitted
    if not fitted or len(data) < 3:
        return empty_scene(context.hint or (UNTRAINED if not fitted else "It takes three images."))
    rows, model = corner_rows(context), fitted.classifier
    batch = data.batch(rows)
    corners = model.read(batch).astype(np.float32)
    # True lengths and angles, with the first image at 0 and the second at 1 along the first axis.
    basis, triangle = np.linalg.qr((corners[1:] - corners[0]).T.astype(float))
    signs = np.where(np.diag(triangle) < 0, -1, 1)
    basis, triangle = basis * signs, triangle * signs[:, None]
    if np.abs(np.diag(triangle)).min() <= 1e-6 * np.abs(triangle).max():
        return empty_scene("These three images lie on one line. Select others.")
    flat, unit = np.vstack([(0, 0), triangle.T / triangle[0, 0]]), triangle[0, 0]
    extent, key = Extent.around(flat, 0.22, equal_axes=True), rows.tobytes()
    is_fine = not context.is_draft or context.prediction_cache.has((key, _SIDE))
    side = _SIDE if is_fine else _DRAFT_SIDE

    def score_grid() -> Array:
        nodes, parts = grid_points(*extent.grid(side, side)), []
        for block in blocks(len(nodes), 1, Classifier.images_at_once):
            X = corners[0] + (nodes[block] * unit @ basis.T).astype(np.float32)
            parts.append(fitted.scores(X))
        return np.hstack(parts)

    scores = context.prediction_cache.kept((key, side), score_grid)
    winners, leads = (values.reshape(side, side) for values in fitted.decide(scores))
    two = len(model.labels) == 2
    said, lead = fitted.decide(context.scores_of(rows))
    heights, level = regions.heights(fitted, winners, leads), fitted.threshold
    at_points = regions.heights(fitted, said, lead)
    low, high = min(level, heights.min()), max(heights.max(), at_points.max(), level + 1e-6)
    zero, none = regions.boundary(model, extent, winners, leads), np.zeros(3, dtype=bool)
    places, y = np.column_stack([flat, at_points]), data.y[rows]
    points = Points(
        *(places, y, data.ids[rows], context.held_out[rows], none, said != y, none),
        pictured=~none,
        photos=as_photos(batch.pixels, data.shape),
    )
    return Scene(
        caption=caption(
            context.threshold_note,
            "height = f(x)" if two else "height = the winner's lead",
            "over the plane through three images",
            "" if model.read(batch) is batch.pixels else "in the space of their features",
        ),
        advice="select others in the gallery",
        legend=tuple(class_entries(context)),
        bounds=np.reshape([*extent, low - 0.2 * (high - low), high], (3, 2)),
        axes=("first image → second", "towards the third", "f(x)" if two else "lead"),
        equal_axes=True,
        points=points,
        lines=(boundary_at(zero, level),),
        shadows=(shadow_of(zero), Line(flat[[0, 1, 2, 0]], "muted")),
        height_field=HeightField(regions.tinted(model, extent, winners, leads), heights),
        has_plane=two,
        offset=level,
    )
