"""Why this image, which follows the selection."""

from kvis.plots import Plot
from kvis.plots.context import PlotContext
from kvis.studies.base import Study
from kvis.ui.magnifying import keep_width
from kvis.ui.state import AppState
from kvis.ui.views.study import StudyView
from kvis.ui.widgets import STRETCH, holding, row

_REST = 60  # milliseconds, so that the images that the arrows pass over are not explained


class WhyImageView(StudyView):
    def __init__(self, app: AppState, plot: Plot, kind: type[Study]) -> None:
        self._image: object = None
        super().__init__(app, plot, kind)
        keep_width(self.form, 210, app)
        self.footer = holding(row(self.footer, STRETCH))

    @property
    def _waits_for_model(self) -> bool:
        """Until there is one, it still reads the image at full size."""
        snapshot = self.app.engine.snapshot
        has_none = snapshot.progress.state == "waiting" and not snapshot.fitted
        return super()._waits_for_model and not (
            has_none and snapshot.experiment is self.app.experiment
        )

    def _context(self) -> PlotContext:
        context, seen = super()._context(), self.app.engine.snapshot.seen
        return context if seen is None else context.unless_seen(seen)

    def _follow_views(self) -> None:
        viewpoint = self.app.engine.request.viewpoint
        if (image := (viewpoint.image, viewpoint.sketch)) != self._image:
            self._image, self._held, self._refusal = image, False, ""
            if not self._is_current:
                self.stop()
            if self.isVisible():
                self._resting.start(_REST)

    def _catch_up(self) -> None:
        self._complete()
