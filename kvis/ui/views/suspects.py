"""Suspect labels, with the buttons that accept a suggestion or keep the label."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, Qt

from kvis.core.arrays import Array
from kvis.plots import Plot
from kvis.plots.context import PlotContext
from kvis.plots.marks import Picture
from kvis.plots.suspects import ACCEPTED, KEPT, OPEN, SuspectList
from kvis.studies.base import Study
from kvis.studies.suspects import Suspects
from kvis.ui.state import AppState
from kvis.ui.views.listing import ListingView
from kvis.ui.views.study import StudyView
from kvis.ui.widgets import STRETCH, action, button, holding, row

_FORM_WIDTH = 360  # pixels, or its one slider would span a maximised pane


class SuspectsView(ListingView, StudyView):
    """The list stays as it is while the user works through it."""

    shows_model = False

    def __init__(self, app: AppState, plot: Plot, kind: type[Study]) -> None:
        super().__init__(app, plot, kind)
        help = "Give the selected suspects their suggested labels."
        self.accept = action(self, "Accept Suggestion", self._accept, help=help, short="Accept")
        help = "The labels of the selected suspects are right."
        self.keep = action(self, "Keep Label", self._keep, help=help, short="Keep")
        self.addActions([self.accept, self.keep])
        assert self.footer
        choices = row(button(self.accept, "tile"), button(self.keep, "tile"), gap=4)
        self.form.setMaximumWidth(_FORM_WIDTH)
        self.footer = holding(row(choices, self.footer, STRETCH, gap=6))
        app.pointer.selected.connect(self._show_choices)
        app.edited.connect(self._follow_labels)
        self._follow_labels()
        self._show_choices()

    @property
    def _suspects(self) -> SuspectList:
        return self.picture if isinstance(self.picture, SuspectList) else SuspectList()

    def _selected_unless(self, state: str) -> Array:
        """Their places."""
        suspects = self._suspects
        is_selected = np.isin(suspects.ids, self.app.pointer.selection)
        return np.flatnonzero(is_selected & (suspects.states != state))

    def why_button(self, place: int) -> QRectF:
        """On the right, where it covers neither the image, the row's name nor the held-out mark."""
        box, cell = super().why_button(place), self.cells()[place]
        return box.translated(cell.right() - box.right() - 22, 3)

    def take(self, picture: Picture) -> None:
        super().take(picture)
        self._show_choices()

    def run(self) -> None:
        self.rewind()
        super().run()

    def _context(self) -> PlotContext:
        """With the model on screen, whose pretrained features need not be computed again."""
        context, snapshot = super()._context(), self.app.engine.snapshot
        context = context if snapshot.seen is None else context.unless_seen(snapshot.seen)
        return replace(context, fitted=snapshot.fitted)

    def _catch_up(self) -> None:
        """After other edits of images it waits for Run, as their training waits for Train."""
        if self.isVisible() and self.is_offered and self.finding and len(self._suspects.ids):
            is_reviewed = Suspects.is_reviewed(self.finding, self._context().for_studies)
            if is_reviewed or self.app.experiment.waits_for_train:
                return
        self._complete()

    def _follow_labels(self) -> None:
        self.form.setEnabled(not self.app.experiment.model.is_given)  # it has no folds
        if self.isVisible():
            self._refresh()

    def _show_choices(self) -> None:
        self.accept.setEnabled(len(self._selected_unless(ACCEPTED)) > 0)
        self.keep.setEnabled(len(self._selected_unless(KEPT)) > 0)
        self.explain.setEnabled(len(self.app.pointer.selection) > 0)

    def _accept(self) -> None:
        suspects, places = self._suspects, self._selected_unless(ACCEPTED)
        assert suspects.found
        data = self.app.data.relabelled(suspects.rows[places], suspects.found.suggested[places])
        self.app.edit_data(data, "Accept Suggestion")
        self._go_on(places[-1])

    def _keep(self) -> None:
        """Those that were given another label get back the one that they had."""
        suspects, places, experiment = (
            self._suspects,
            self._selected_unless(KEPT),
            self.app.experiment,
        )
        assert suspects.found
        rows, labels = suspects.rows[places], suspects.found.labels[places]
        if (experiment.data.targets[rows] != labels).any():
            experiment = experiment.with_data(experiment.data.relabelled(rows, labels))
        self.app.edit(experiment.with_labels_kept(rows), "Keep Label")
        self._go_on(places[-1])

    def _go_on(self, place: int) -> None:
        """To the next that is undecided."""
        later = np.flatnonzero(self._suspects.states[place:] == OPEN)
        if len(later):
            self.go_to(int(place + later[0]))
        self.setFocus(Qt.FocusReason.OtherFocusReason)
