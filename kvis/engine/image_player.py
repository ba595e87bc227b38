"""Training on images, and which of them the model on show is judged on."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from kvis.core.arrays import Array
from kvis.data.images.imageset import ImageSet
from kvis.engine.slow_player import SLICE, SlowPlayer
from kvis.engine.training import FOREVER, Training, curve_sample
from kvis.models.fitted import Score
from kvis.plots.context import PlotContext


class ImagePlayer(SlowPlayer):
    def __init__(self) -> None:
        super().__init__()
        self._unread = np.empty(0, int)

    def _expect(self, coming: Training) -> None:
        experiment = coming.experiment
        self._unread = np.flatnonzero(experiment.held_out & (not experiment.model.reads_pixels))

    def _chore(self, training: Training) -> str:
        has_unread = training is self._coming and training.run.ready and len(self._unread)
        return f"reading {len(self._unread):,} held-out images" if has_unread else ""

    def _do_chore(self, training: Training) -> None:
        """A model that makes its own features meets the held-out images here, where it can stop."""
        model, data = training.run.freeze(), training.experiment.data
        deadline = perf_counter() + SLICE
        assert isinstance(data, ImageSet)
        while len(self._unread) and perf_counter() < deadline:
            rows, self._unread = np.split(self._unread, [model.images_at_once])
            model.read(data.batch(rows))

    @property
    def seen(self) -> Array | None:
        return self.training.seen if self.training else None

    def posed(self, context: PlotContext, draft: bool) -> PlotContext:
        assert self._experiment
        rough = draft and not context.prediction_cache.known.all()
        return replace(
            super().posed(
                context.unless_seen(self.training.seen) if self.training else context, draft
            ),
            detail=0.5 if draft else 1.0,
            most_examined=curve_sample(self._experiment) if rough else FOREVER,
        )

    def scores(self, context: PlotContext, draft: bool) -> tuple[Score | None, Score | None]:
        """Not the last reading's, as the images may have changed since."""
        return super().scores(context, draft=False)
