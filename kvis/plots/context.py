"""All that a plot may look at, with the work that several plots share done once."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from kvis.core.arrays import Array, blocks, grid_points, is_among
from kvis.core.palette import NO_CLASS
from kvis.data.dataset import DataKind, Dataset
from kvis.data.images.batch import ImageBatch
from kvis.data.images.imageset import ImageSet
from kvis.kernels.mercer import Mercer
from kvis.models.contracts import Classifier, Expansion
from kvis.models.fitted import Fitted, Score, training_word
from kvis.models.settings import ModelSettings
from kvis.models.svm.settings import SvmSettings
from kvis.plots.extent import Extent
from kvis.plots.known_scores import KnownScores
from kvis.plots.marks import Paint, Points
from kvis.plots.metrics import Metrics
from kvis.plots.plane import Plane
from kvis.plots.prediction_cache import PredictionCache
from kvis.plots.readings import Curves
from kvis.plots.shapes import SIGNS
from kvis.plots.text import shortened
from kvis.plots.threshold import threshold_note
from kvis.plots.viewpoint import Viewpoint
from kvis.studies.base import Finding, StudyInput
from kvis.studies.grid import PictureGrid
from kvis.tasks import TASKS
from kvis.tasks.base import Task

Summary = Callable[[Array], tuple[Array, ...]]  # from scores to arrays with a number per point
MOST_POINTS_DRAWN = 6000  # where a view cannot take all
_MOST_CELLS_DRAWN = 20_000_000  # the points' features, or their scores
MOST_GRAM_ROWS = 300
_SLICE_SIDE = 112  # of a grid that has no fast path
_STUDY_SIDE, _STUDY_SLICE_SIDE, _STUDY_LINE = 88, 56, 320  # nodes; a study keeps many grids
_MOST_SCORES = 2_000_000  # at a time; many classes have very many pairs
_MOST_SIDE_BY_CLASSES = 12_800  # a grid's work grows with the square of this product
_FEW_CLASSES = 4  # of which each adds a sum for every other
_BLOCK = 1024  # points that are scored at a time


@dataclass(frozen=True, eq=False)
class PlotContext:
    data: Dataset
    held_out: Array
    fitted: Fitted | None
    hint: str = ""  # why there is no model
    viewpoint: Viewpoint = field(default_factory=Viewpoint)
    curves: Curves = field(default_factory=Curves)
    detail: float = 1.0  # a draft has coarser grids
    memory: dict[str, Any] = field(default_factory=dict)  # kept between frames, for steadiness
    most_examined: int = sys.maxsize  # a draft judges the model on a sample
    study_input: StudyInput | None = None  # the settings behind the model
    views: tuple[str, ...] = ()  # those on show, of which some mark the others
    findings: Mapping[str, Finding] = field(default_factory=dict)
    pinned: "PlotContext | None" = None  # the same points under another model
    lagging: bool = False  # whether the model is still that of earlier points
    kept_labels: tuple[tuple[int, float], ...] = ()  # as the experiment's

    def afresh(self, **changes: Any) -> Self:
        """In full detail, for use beside the worker and without disturbing it."""
        fresh = replace(self, detail=1.0, memory=dict(self.memory), most_examined=sys.maxsize)
        return replace(fresh, pinned=self.pinned and self.pinned.afresh(), **changes)

    def unless_seen(self, ids: Array) -> Self:
        """An image that the model has trained on is no test of it, whatever is held out now."""
        return replace(self, held_out=self.held_out & ~np.isin(self.data.ids, ids))

    @property
    def kind(self) -> DataKind:
        return self.data.kind

    @property
    def task(self) -> Task:
        return TASKS[self.data.task]

    def shows(self, kind: str) -> bool:
        """Whether marks of this kind are switched on; see hiding.py."""
        return kind not in self.viewpoint.hidden

    @property
    def is_draft(self) -> bool:
        return self.detail < 1

    @property
    def is_hurried(self) -> bool:
        """Whether it is a draft, or at least judges the model on a sample."""
        return self.is_draft or self.most_examined < len(self.data)

    @cached_property
    def prediction_cache(self) -> PredictionCache:
        cache = self.memory.get("predictions")
        if not (cache and cache.is_of(self.fitted, self.data.X)):
            self.memory["predictions"] = PredictionCache(self.fitted, self.data.X)
        return self.memory["predictions"]

    def scores_for(self, batch: ImageBatch) -> Array:
        assert self.fitted
        return self.fitted.scores(self.fitted.model.read(batch))

    def score(self, among: Array) -> Score | None:
        """On these points, or on a sample of them in a draft."""
        assert self.fitted
        rows = self.data.sample(self.most_examined, among)
        if not len(rows):
            return None
        targets = self.data.targets[rows]
        if self.data.has_coordinates and len(rows) > _BLOCK:
            if len(self.data) > min(self.most_examined, self._most_shown):
                return self.task.evaluate(self.fitted, self.inputs(rows), targets)
            scores = self.scores.take(rows, axis=1)  # which the views need too
        else:
            scores = self.scores_of(rows)
        predicted, loss = self.fitted.judged([scores], targets)
        return self.task.score(predicted, targets, loss)

    @property
    def settings(self) -> ModelSettings | None:
        return self.study_input.model if self.study_input else None

    @property
    def svm_settings(self) -> SvmSettings | None:
        """If the model solves an SVM's problem on these points: kvis's own SVM, or the user's."""
        own = self.fitted.equivalent if self.fitted else None
        settings = own or getattr(self.settings, "svm", self.settings)  # of pretrained features
        return settings if isinstance(settings, SvmSettings) else None

    @property
    def is_foreign(self) -> bool:
        return bool(self.settings and self.settings.is_foreign)

    @property
    def input_names(self) -> tuple[str, ...]:
        """Of what the model receives: the features, or what the user's pipeline makes of them."""
        return self.fitted.scaler.names(self.data.features) if self.fitted else self.data.features

    @cached_property
    def for_studies(self) -> StudyInput:
        """With what the views add to it: the model, the pinned one, and the input space's plane."""
        assert self.study_input
        if not self.data.has_coordinates:
            data = self.data
            image = self.viewpoint.chosen_image(data) if isinstance(data, ImageSet) else None
            return replace(self.study_input, fitted=self.fitted, image=image)
        side = _STUDY_SIDE if self.plane.is_whole else _STUDY_SLICE_SIDE
        shape = (2, _STUDY_LINE) if self.plane.is_line else (side, side)
        grid = PictureGrid(self.around_data(0.1), shape, self.plane.points_at)
        pinned = self.pinned.study_input if self.pinned else None
        own = replace(self.study_input, fitted=self.fitted, column=self.viewpoint.column)
        return replace(own, pinned=pinned, grid=grid)

    @cached_property
    def labels(self) -> tuple[int, ...]:
        """The classes that the model knows; none unless it is a classifier."""
        model = self.fitted and self.fitted.model
        return tuple(model.labels.tolist()) if isinstance(model, Classifier) else ()

    @cached_property
    def pair(self) -> tuple[int, ...]:
        """The two classes that a view of one f is about; likewise."""
        wanted = self.viewpoint.pair
        return wanted if wanted and set(wanted) <= set(self.labels) else self.labels[:2]

    @property
    def sign_paints(self) -> tuple[Paint, ...]:
        """For what lowers f and what raises it."""
        return self.pair or SIGNS

    @property
    def pair_note(self) -> str:
        if len(self.labels) <= 2:
            return ""
        return " against ".join(shortened(self.data.classes[c], 16) for c in reversed(self.pair))

    @property
    def threshold(self) -> float:
        return self.fitted.threshold if self.fitted else 0.0

    @cached_property
    def threshold_note(self) -> str:
        """Every picture that a moved threshold changes has this in its caption."""
        return threshold_note(self.fitted)

    @cached_property
    def expansion(self) -> Expansion | None:
        return self.fitted.model.expansion(*self.pair) if self.fitted else None

    @cached_property
    def gram(self) -> tuple[Array, Array, Mercer]:
        """Some training rows by class and from left to right, their Gram matrix, and its test."""
        assert self.fitted
        rows = self.data.sample(MOST_GRAM_ROWS, ~self.held_out)
        rows = rows[np.lexsort((self.plane.flatten(self.data.X[rows])[:, 0], self.data.y[rows]))]
        matrix = self.fitted.space(*self.pair).inner(*[self.inputs(rows)] * 2)
        return rows, matrix, Mercer.of(matrix)

    @cached_property
    def lit(self) -> tuple[tuple[int, ...], str]:
        """The ids of the points to light, and why."""
        if not self.fitted:
            return (), ""
        moved = tuple(self.fitted.model.moved(*self.pair).tolist())
        if moved and self.shows("solver"):
            return moved, "lit: " + ("the pair just moved" if moved[1:] else "the last mistake")
        if "gram" in self.views and self.fitted.has_space and self.gram[2].fails:
            rows, _, mercer = self.gram
            return tuple(self.data.ids[rows[mercer.witnesses]].tolist()), "lit: Mercer's witnesses"
        if "maps" in self.views:
            return tuple(self.data.ids[self.s_and_t].tolist()), "lit: s and t"
        if self.viewpoint.plane and (key := self.viewpoint.plane.row) is not None:
            return (key,), ""  # the slice's note names it
        return (), ""

    @cached_property
    def s_and_t(self) -> list[int]:
        """The rows last selected; until then, a point far from the origin and a middling one."""
        data, some = self.data, self.data.sample(MOST_GRAM_ROWS)
        chosen = [row for key in self.viewpoint.chosen for row in data.rows_of(np.array(key))]
        far = some[np.argsort(-np.linalg.norm(data.X[some], axis=1))[[0, len(some) // 2]]]
        return list(dict.fromkeys([*chosen[-2:], *far]))[:2]

    @cached_property
    def plane(self) -> Plane:
        return self.viewpoint.plane or Plane.of(self.data)

    @cached_property
    def _is_quick(self) -> bool:
        """Whether there are many points, and yet the model scores all of them within a frame."""
        data, is_plane = self.data, self.data.has_coordinates and len(self.data.features) <= 2
        if not (is_plane and len(data) > MOST_POINTS_DRAWN and self.fitted and self.expansion):
            return False
        some = self.fitted.scaler(data.X[:: len(data) // _BLOCK])
        return len(self.labels) <= _FEW_CLASSES and self.expansion.kernel.has_fast_sums(some)

    @cached_property
    def _most_shown(self) -> int:
        if len(self.data) <= MOST_POINTS_DRAWN or not self.data.has_coordinates:
            return MOST_POINTS_DRAWN
        if self.fitted and self.is_hurried and not self._is_quick:
            return MOST_POINTS_DRAWN
        width = max(len(self.labels) ** 2 // 2, len(self.data.features))
        return max(MOST_POINTS_DRAWN, _MOST_CELLS_DRAWN // width)

    @cached_property
    def shown(self) -> Array:
        """The rows that the model's views show: all, unless scoring them would stall a draft."""
        return self.data.sample(self._most_shown)

    @cached_property
    def shown_inputs(self) -> Array:
        return self.inputs(None if len(self.shown) == len(self.data) else self.shown)

    def inputs(self, rows: Array | None = None) -> Array:
        """These rows, or all, as the model takes them."""
        if self.fitted and self.fitted.blank_features is not None:
            return self.fitted.inputs(self.data, slice(None) if rows is None else rows)
        return self.data.X if rows is None else self.data.X.take(rows, axis=0)  # faster than []

    @property
    def sample_note(self) -> str:
        if len(self.shown) == len(self.data):
            return ""
        return f"showing {len(self.shown):,} of {len(self.data):,} points"

    @cached_property
    def scores(self) -> Array:
        """Of the points shown."""
        if len(self.data) > MOST_POINTS_DRAWN and self.data.has_coordinates:
            return self._scores_at(self.shown_inputs)
        return self.scores_of(self.shown)

    def scores_of(self, rows: Array) -> Array:
        assert self.fitted
        if isinstance(self.data, ImageSet):
            return self.prediction_cache.scores(self.data, rows)
        if len(self.data) > MOST_POINTS_DRAWN:
            return self._scores_at(self.inputs(rows))
        known = KnownScores.of(self.fitted, self.data)
        return known.at(rows, lambda some: self._scores_at(self.inputs(some)))

    def _scores_at(self, X: Array) -> Array:
        assert self.fitted
        if len(X) > _BLOCK and self._is_quick:
            return self.fitted.scores(X)
        parts = [self.fitted.scores(X[block]) for block in blocks(len(X), 1, _BLOCK)]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    @cached_property
    def examined(self) -> Array:
        """The held-out rows, or else the training rows."""
        return self.data.sample(self.most_examined, self.held_out if self.held_out.any() else None)

    @property
    def training_word(self) -> str:
        return training_word(self.fitted)

    @cached_property
    def metrics(self) -> Metrics:
        assert self.fitted
        rows, count = self.examined, self.held_out.sum() or len(self.data)
        which = "held-out" if self.held_out.any() else self.training_word
        note = f"on {'' if len(rows) == count else 'a sample of '}{len(rows):,} {which} "
        note += self.kind.removesuffix("s" if len(rows) == 1 else "")
        scores = self.scores_of(rows)
        predicted = self.fitted.predictions(scores)
        return Metrics(self.fitted.classifier, scores, self.data.y[rows], predicted, note)

    @cached_property
    def points(self) -> Points:
        rows = self.shown
        ids, labels = self.data.ids[rows], self.task.paints(self.data, rows)
        support = wrong = nothing = np.zeros(len(rows), dtype=bool)
        if self.fitted:
            if not self.fitted.model.keeps_every_point:
                support = is_among(ids, self.fitted.model.support_keys)
            predicted = self.fitted.predictions(self.scores)
            wrong = self.task.crossed(predicted, self.data.targets[rows])
        places = self.plane.places_of(
            self.data, slice(None) if len(rows) == len(self.data) else rows
        )
        held_out = self.held_out[rows]
        return Points(places, labels, ids, held_out, support, wrong, nothing, lit=self.lit[0])

    def around_data(self, padding: float) -> Extent:
        return self.plane.around_places(self._corners, padding, self.data)

    @cached_property
    def _corners(self) -> Array:
        """Of the points' range, which several views need."""
        columns = np.ascontiguousarray(self.plane.unspread(self.data).T)
        return np.array([columns.min(axis=1), columns.max(axis=1)]) if columns.size else columns.T

    def verdicts(self, extent: Extent, side: int) -> tuple[Array, Array]:
        """The winning class and its lead on a grid."""
        assert self.fitted
        winners, leads = self.on_grid(extent, side, self.fitted.decide)
        return np.where(np.isnan(leads), NO_CLASS, winners), leads

    def on_grid(self, extent: Extent, side: int, summary: Summary) -> tuple[Array, ...]:
        """The arrays that `summary` makes of the scores of a grid, which is coarser in a draft."""
        count = side if self.plane.is_whole else min(side, _SLICE_SIDE)
        count = min(count, _MOST_SIDE_BY_CLASSES // max(1, len(self.labels)))
        nodes, spread = [], []
        for ends, names in zip((extent[:2], extent[2:]), self.plane.levels, strict=True):
            if names:  # each is scored once, and fills its band of a finer grid
                along = np.floor(np.linspace(*ends, max(side, 8 * len(names))) + 0.5)
                along, copies = np.unique(along.clip(0, len(names) - 1), return_inverse=True)
            else:
                along = np.linspace(*ends, max(32, round(count * self.detail)))
                copies = np.arange(len(along))
            nodes.append(along)
            spread.append(copies)
        cells = np.ix_(*spread[::-1]) if any(self.plane.levels) else slice(None)
        return tuple(grid[cells] for grid in self._at_nodes(nodes[0], nodes[1], summary))

    def _at_nodes(self, xs: Array, ys: Array, summary: Summary) -> list[Array]:
        assert self.fitted
        fitted, side, parts = self.fitted.with_gaps(), len(xs), []
        width = max(len(self.labels) ** 2 // 2, len(self.data.features))
        for rows in blocks(len(ys), 1, cells=_MOST_SCORES // (side * width)):
            if self.plane.is_whole:
                scores = fitted.grid_scores(xs, ys[rows])
            else:
                scores = fitted.scores(self.plane.points_at(grid_points(xs, ys[rows])))
            parts.append(summary(scores))
        return [np.concatenate(each).reshape(-1, side) for each in zip(*parts, strict=True)]
