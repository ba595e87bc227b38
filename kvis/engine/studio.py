"""The worker's work, without its thread: follow requests, train in slices, make snapshots."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from operator import methodcaller
from time import perf_counter
from typing import Any

from kvis.core.errors import explain
from kvis.engine.game_player import GamePlayer
from kvis.engine.image_player import ImagePlayer
from kvis.engine.messages import Request, Snapshot
from kvis.engine.player import Player, is_sampled
from kvis.engine.rota import Rota
from kvis.engine.training import CURVE_SAMPLE, FOREVER
from kvis.models.svm.separation import Inseparable
from kvis.plots import plots_for
from kvis.plots.context import PlotContext

Command = Callable[[Player], None]

_PLAYERS = {"points": Player, "images": ImagePlayer, "games": GamePlayer}
_LEAST_DETAIL, _FAIR_DETAIL = 0.2, 0.5
_REST = 0.12  # seconds without news before a draft is redone in full
_PATIENCE = 0.4  # seconds that a newer request waits for the last one's first picture


class Superseded(Exception):
    """A newer request is waiting, so slow finishing work gives way."""


class Studio:
    def __init__(self, pause: Callable[[], None] = lambda: None) -> None:
        """`pause` is called during slow finishing work, and may raise Superseded."""
        self._pause = pause
        self._player = Player()
        self._request: Request | None = None
        self._number = 0
        self._is_hopeless = self._is_rough = False
        self._memory: dict[str, Any] = {}
        self._rota = Rota()
        self._detail = 0.7
        self._last: Snapshot | None = None
        self._owed = False  # a snapshot, for the last request or slice
        self._finish_at: float | None = None

    def take(self, number: int, request: Request | None, commands: list[Command]) -> None:
        self._number = number
        self._last = None if request or commands else self._last
        if request:
            old, new = self._request and self._request.experiment, request.experiment
            if type(self._player) is not _PLAYERS[new.kind]:
                self._player = _PLAYERS[new.kind]()
            if not (old and self._player.is_same_work(old, new)):
                self._memory, self._rota, self._player.failure = {}, Rota(), ""
            if new.trained and new is not old:
                self._memory = {"lift": new.trained.alignment} if new.trained.alignment else {}
            self._request = request
            self._attempt(lambda player: player.adopt(new, request.device))
        for command in commands:
            self._attempt(methodcaller("obey", command))
        self._owed = self._request is not None

    @property
    def wait(self) -> float | None:
        """Seconds until there is work; None if there will be none."""
        if self._owed:
            return 0.0
        finish = None if self._finish_at is None else max(0.0, self._finish_at - perf_counter())
        return min((w for w in (self._player.wait, finish) if w is not None), default=None)

    def work(self) -> Snapshot | None:
        if self._finish_at is not None and perf_counter() >= self._finish_at and not self._owed:
            self._finish_at = None
            try:
                return self._snapshot(draft=False)
            except Superseded:
                return None
        if not self._train() or not self._owed:
            return None
        self._owed, started = False, perf_counter()
        progress, frame = self._player.progress, self._player.frame
        last, is_running = self._last, progress.state == "training"
        if last and is_running and last.fitted is (frame and frame.fitted):
            self._last = replace(last, progress=progress)
            return None if progress == last.progress else self._last
        snapshot = self._last = self._snapshot(draft=True)
        rough = self._is_rough or snapshot.sampled
        resting = snapshot.progress.state != "training"
        self._finish_at = perf_counter() + _REST if rough and resting else None
        self._adapt(perf_counter() - started)
        return replace(snapshot, settled=snapshot.settled and not rough)

    def _train(self) -> bool:
        """One slice, or more to catch up with an edit: else a drag could outrun every picture."""
        deadline = perf_counter() + _PATIENCE
        while perf_counter() < deadline:
            if self._attempt(lambda player: player.work()):
                self._owed = True
            if self._player.caught_up:
                return True
        return False

    def _adapt(self, seconds: float) -> None:
        self._player.picture_time = seconds
        finer = min(1.0, self._detail / 0.85)
        if seconds > _time_for(self._detail):
            self._detail = max(_LEAST_DETAIL, self._detail * 0.85)
        elif seconds < _time_for(finer) / 2:
            self._detail = finer

    def _attempt(self, action: Callable[[Player], object]) -> object:
        try:
            return action(self._player)
        except Exception as error:
            self._player.fail()
            self._player.failure, self._owed = explain(error), True
            self._is_hopeless = isinstance(error, Inseparable)
            return None

    def _snapshot(self, draft: bool) -> Snapshot:
        assert self._request
        request, player = self._request, self._player
        experiment, frame = request.experiment, player.frame
        snapshot = Snapshot(self._number, experiment, player.progress, settled=player.wait is None)
        if player.has_failed and not self._is_hopeless:  # the last pictures stay, dimmed
            self._is_rough = False
            return replace(snapshot, trouble=player.failure)

        context = experiment.context(
            frame.fitted if frame else None,
            views=request.plots,
            findings=request.findings,
            viewpoint=request.viewpoint,
            curves=player.curves,
            detail=self._detail if draft else 1.0,
            pause=None if draft else self._pause,
            memory=self._memory,
            most_examined=CURVE_SAMPLE if draft else FOREVER,
        )
        context = player.posed(context, draft)
        pictures = self._rota.resting(request.plots) if draft and frame else {}
        self._is_rough = context.is_draft or bool(pictures)
        if request.pin and experiment.kind == "points":
            context = request.pin.beside(context)
        trouble = player.trouble
        with _noting(trouble):
            snapshot = self._scored(snapshot, context, draft)
        for plot in plots_for(experiment.kind):
            if plot.name in request.plots and plot.name not in pictures:
                with _noting(trouble):
                    pictures[plot.name] = self._rota.draw(plot.name, partial(plot.draw, context))
        return replace(
            snapshot,
            pictures=pictures,
            trouble=" ".join(dict.fromkeys(trouble)),
            context=context.afresh(),
            seen=player.seen,
            settings=player.training.experiment.model if player.training else None,
            frames=tuple(player.training.timeline.frames if player.training else ()),
        )

    def _scored(self, snapshot: Snapshot, context: PlotContext, draft: bool) -> Snapshot:
        if context.fitted is None or self._player.training is None:
            return snapshot
        parts = ~context.held_out, context.held_out
        if (pinned := context.pinned) and pinned.fitted and not pinned.lagging:
            own = pinned.score(parts[0])
            assert own
            snapshot = replace(snapshot, pinned=(pinned.fitted, own, pinned.score(parts[1])))
        scores = self._player.scores(context, draft)
        sampled = is_sampled(context.held_out, context.most_examined)
        return replace(
            snapshot, fitted=context.fitted, training=scores[0], held_out=scores[1], sampled=sampled
        )


def _time_for(detail: float) -> float:
    """Seconds that a draft may take. More than fair detail is not worth a frame."""
    return 0.03 if detail <= _FAIR_DETAIL else 0.01


@contextmanager
def _noting(trouble: list[str]) -> Iterator[None]:
    try:
        yield
    except Superseded:
        raise
    except Exception as error:
        trouble.append(explain(error))
