"""The gallery, which sorts and filters its images."""

from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QToolButton

from kvis.plots import Plot
from kvis.plots.images.gallery import SORTINGS, Gallery
from kvis.plots.marks import Picture
from kvis.ui.state import AppState
from kvis.ui.views.listing import ListingView
from kvis.ui.widgets import STRETCH, Picker, action, button, holding, row

_ROOM_FOR_BUTTONS = 380


class GalleryView(ListingView):
    shows_model = False

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot)
        self.sorter = Picker("Order")
        self.sorter.addItems(list(SORTINGS.values()))
        self.sorter.setMinimumContentsLength(13)
        self.sorter.activated.connect(lambda index: app.engine.look(sorting=[*SORTINGS][index]))
        self.unfilter = action(self, "Show all", lambda: app.engine.look(cell=None))
        self._unfilter = button(self.unfilter, "link")
        self._commands = row(gap=4)
        self._buttons = holding(self._commands)
        self._buttons.setMinimumWidth(1)
        self.footer = holding(row(self.sorter, self._unfilter, STRETCH, self._buttons, gap=6))
        self._order: object = None

    def offer(self, *commands: QAction) -> None:
        """What can be done with a selection."""
        for command in commands:
            self._commands.addWidget(button(command, "tile"))
        self.addActions(commands)

    def take(self, picture: Picture) -> None:
        assert isinstance(picture, Gallery)
        super().take(picture)
        viewpoint = self.app.engine.request.viewpoint
        self.sorter.setCurrentIndex([*SORTINGS].index(viewpoint.sorting))
        self.sorter.setVisible(bool(picture.sortings))
        self._unfilter.setVisible(bool(picture.sortings) and viewpoint.cell is not None)
        for tile in self._buttons.findChildren(QToolButton):
            tile.setVisible(tile.defaultAction().isVisible())
        if (order := (viewpoint.sorting, viewpoint.cell, self.app.data.origin)) != self._order:
            self._order = order
            self.rewind()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._buttons.setVisible(self.area[0] > _ROOM_FOR_BUTTONS)  # else the context menu serves
        super().resizeEvent(event)
