"""The two views in which a game goes on: played by the network, and by the user."""

from collections import deque
from typing import TypeVar

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QFocusEvent, QHideEvent, QKeyEvent, QPainter, QShowEvent

from kvis.core.arrays import Array
from kvis.data.games import Game, GameData, Match, Turn
from kvis.plots import Plot
from kvis.plots.games import policy_of, usual_turns
from kvis.plots.items import Drawing
from kvis.plots.play import MOVES_PER_SECOND, NetworkPlay, UserPlay, watched_match
from kvis.ui.canvas2d.view import CanvasView
from kvis.ui.state import AppState
from kvis.ui.style import set_glyph
from kvis.ui.views.items import draw_items
from kvis.ui.widgets import action

Shown = TypeVar("Shown", bound=Drawing)
_LAST_LOOK, _READY = 3, 2  # ticks of rest: on the network's last frame, and on the user's first
_USER_PACE = 220  # milliseconds for each move
_MOST_TAPS, _MOST_SCORES = 3, 1000
_LEFT, _STAY, _RIGHT = range(3)
_ACTIONS: dict[int, int] = {Qt.Key.Key_Left: _LEFT, Qt.Key.Key_Right: _RIGHT}


class _LiveView(CanvasView[Shown]):
    """The board lies over the canvas's frame, so a move leaves the view up to date."""

    def __init__(self, app: AppState, plot: Plot, pace: int) -> None:
        super().__init__(app, plot)
        self.match: Match | None = None
        self.clock = QTimer(self, interval=pace, timerType=Qt.TimerType.PreciseTimer)
        self.clock.timeout.connect(self.tick)
        self._rest = 0  # ticks

    def tick(self) -> None:
        if self._rest:
            self._rest -= 1
        else:
            self.make_move()

    def make_move(self) -> None:
        raise NotImplementedError

    @property
    def now(self) -> Drawing | None:
        raise NotImplementedError

    def draw_over(self, painter: QPainter) -> None:
        if drawing := self.now:
            draw_items(painter, self.veiled(drawing.items(self.area)), self.app)

    def _is_playing(self, game: type[Game]) -> bool:
        return self.match is not None and type(self.match.game) is game

    @property
    def is_current(self) -> bool:
        """False from a change of game until its first picture."""
        data = self.app.data
        return isinstance(data, GameData) and self._is_playing(data.game)


class GameView(_LiveView[NetworkPlay]):
    """Each move is chosen by the network on show at that moment."""

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot, 1000 // MOVES_PER_SECOND)
        self.pause = action(self, "Pause or go on (Space)", self._toggle)
        self.next_move = action(self, "One move (→)", self._step, glyph="ph.skip-forward")
        self.again = action(self, "New episode", self._begin, glyph="ph.arrow-clockwise")
        self.buttons = [self.pause, self.next_move, self.again]
        self._valued: tuple[Turn, Array] | None = None  # the last turn whose Q-values have come
        self._steps_owed = 0  # presses of →, each of which waits for its turn's Q-values
        self._follow_pause()

    @property
    def is_paused(self) -> bool:
        return self.app.engine.request.viewpoint.turn is not None

    @property
    def _shown(self) -> tuple[Turn, Array] | None:
        """A frame that is pointed at in the feature space stands in for the game's own."""
        if self.picture and self.is_current and (row := self.app.pointer.hovered) is not None:
            return usual_turns(self.picture.game)[row], self.picture.usual_values[row]
        return self._valued

    @property
    def turn(self) -> Turn | None:
        return self._shown[0] if self._shown else None

    @property
    def now(self) -> Drawing | None:
        return self.picture.at(*self._shown) if self.picture and self._shown else None

    def take(self, picture: NetworkPlay) -> None:
        self.picture = picture
        if not self._is_playing(picture.game):
            self.match, self._valued, self._steps_owed = watched_match(picture.game), None, 0
        self._follow_pause()
        self._ask_for_values()

    def _ask_for_values(self) -> None:
        context = self.app.engine.snapshot.context
        if not (context and self.match and self.is_current and context.data is self.app.data):
            return
        turn = self.app.engine.request.viewpoint.turn or self.match.turn

        def show(values: Array) -> None:
            self._valued = turn, values
            self.update()
            if self._steps_owed:
                self._steps_owed -= 1
                self.make_move()
                self._hold(True)

        self.app.jobs.query(self, lambda: policy_of(context).q_values(turn.frame[None])[0], show)

    def tick(self) -> None:
        if self.app.pointer.hovered is None:
            super().tick()

    def make_move(self) -> None:
        if self.match and self._valued and self._valued[0] is self.match.turn:
            self.match.play(int(self._valued[1].argmax()))
            self._rest = _LAST_LOOK if self.match.turn.is_last else 0
        self._ask_for_values()

    def _hold(self, paused: bool) -> None:
        """The viewpoint has the paused frame, so that a figure shows it too."""
        turn = self.match.turn if paused and self.match and self.is_current else None
        self.app.engine.look(turn=turn)
        self._follow_pause()
        self._ask_for_values()

    def _toggle(self) -> None:
        self._hold(not self.is_paused)

    def _step(self) -> None:
        self._steps_owed += 1
        self._hold(True)

    def _begin(self) -> None:
        if self.match:
            self.match.begin()
            self._hold(self.is_paused)

    def _follow_pause(self) -> None:
        set_glyph(self.pause, "ph.play" if self.is_paused else "ph.pause", self.theme)
        if self.is_paused or not self.isVisible():
            self.clock.stop()
        elif not self.clock.isActive():
            self.clock.start()

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_pause()

    def hideEvent(self, event: QHideEvent) -> None:
        self.clock.stop()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space:
            self._toggle()
        elif event.key() == Qt.Key.Key_Right:
            self._step()
        else:
            super().keyPressEvent(event)


class PlayView(_LiveView[UserPlay]):
    """A tap is one move, however short. A key that is held goes on moving."""

    def __init__(self, app: AppState, plot: Plot) -> None:
        super().__init__(app, plot, _USER_PACE)
        self._taps: deque[int] = deque(maxlen=_MOST_TAPS)
        self._held: list[int] = []
        self.clear = action(self, "Clear your scores", self._clear, glyph="ph.eraser")
        self.buttons = [self.clear]
        app.edited.connect(self._follow_edit)

    @property
    def prompt(self) -> tuple[str, ...]:
        if self.clock.isActive() or not self.match:
            return ()
        turn = self.match.turn
        what = "play again" if turn.is_last else "go on" if turn.moves else "start"
        heading = f"Press Space to {what}" if self.hasFocus() else "Click here to play"
        return heading, "← and → move the paddle"

    @property
    def now(self) -> Drawing | None:
        picture, match = self.picture, self.match
        return picture.at(match.turn, self.prompt) if picture and match else None

    def take(self, picture: UserPlay) -> None:
        self.picture = picture
        if not self._is_playing(picture.game):
            self._stop()
            self.match = Match(picture.game)

    def make_move(self) -> None:
        assert self.match
        self.match.play(self._taps.popleft() if self._taps else [_STAY, *self._held][-1])
        self.update()
        if self.match.turn.is_last:
            self._stop()
            scores = *self.app.engine.request.viewpoint.scores, self.match.turn.score
            self.app.engine.look(scores=scores[-_MOST_SCORES:])

    def _start(self) -> None:
        if self.match and self.is_current:
            if self.match.turn.is_last:
                self.match.begin()
            self._taps.clear()
            self._rest = _READY
            self.clock.start()
            self.update()

    def _stop(self) -> None:
        self.clock.stop()
        self.update()

    def _clear(self) -> None:
        self.app.engine.look(scores=())

    def _follow_edit(self) -> None:
        """Or an episode could end as a score of other work."""
        self._stop()

    def event(self, event: QEvent) -> bool:
        """These keys are the game's, whatever else they are bound to."""
        if event.type() == QEvent.Type.ShortcutOverride:
            assert isinstance(event, QKeyEvent)
            if event.key() in (*_ACTIONS, Qt.Key.Key_Space):
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (*_ACTIONS, Qt.Key.Key_Space):
            super().keyPressEvent(event)
        elif event.isAutoRepeat():
            return
        elif event.key() in _ACTIONS:
            self._taps.append(_ACTIONS[event.key()])
            self._held.append(_ACTIONS[event.key()])
        elif self.clock.isActive():
            self._stop()
        else:
            self._start()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if not event.isAutoRepeat():
            self._held = [held for held in self._held if held != _ACTIONS.get(event.key())]

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._held.clear()
        self._stop()

    def hideEvent(self, event: QHideEvent) -> None:
        self._stop()
